"""Keeps an agent to its own notes and claims. A person and a script may act for any agent."""

import os

from observer.agents.caller import seats_it_may_have
from observer.base.errors import Refused
from observer.base.lineage import ancestors, process
from observer.base.notes import Caller
from observer.base.seats import read_seats
from observer.store.agents import true_name


def require_own(home: str, caller: Caller, name: str) -> None:
    """An agent whose name we do not know may take any name but that of another running agent."""
    if not caller.pid:
        return
    name = true_name(home, name)
    if caller.name:
        if name != true_name(home, caller.name):
            raise Refused(f"an agent may not act for another: you are `{caller.name}`, so leave out --agent {name}")
        return
    seats = read_seats(home)
    possible = seats_it_may_have(ancestors(os.getpid()), seats)
    if any(seat.name == name and seat.running and seat not in possible and process(seat.pid) for seat in seats):
        raise Refused(f"an agent may not act for another: `{name}` runs elsewhere, so give a name of your own")
