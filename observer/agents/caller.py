"""Who runs this command: which agent it runs under, and whether a person gave it."""

import os

from observer.agents.identity import SAME_RUN, Sighting, identify
from observer.base.catalogue import process_patterns
from observer.base.errors import Refused
from observer.base.lineage import Process, ancestors, program_run_by
from observer.base.notes import Caller
from observer.base.project import project_of
from observer.base.seats import SeatSummary, is_shared_server, nearest_run, own_pids, read_seats


def who_calls(home: str) -> Caller:
    """By its ancestors, else by TMBRIDGE_AGENT. Never by the pane alone."""
    lineage, seats = ancestors(os.getpid()), read_seats(home)
    run = nearest_run(lineage)
    if is_shared_server(run):
        here = seats_it_may_have(lineage, seats)
        if len(here) == 1:
            return Caller(here[0].name, here[0].project, here[0].pid, False)
        return Caller(None, "", run[0].pid, False)
    name, ground = identify(Sighting("", "", own_pids(lineage)), seats)
    if ground == SAME_RUN:
        seat = next(seat for seat in seats if seat.name == name)
        return Caller(seat.name, seat.project, seat.pid, False)
    return Caller(os.environ.get("TMBRIDGE_AGENT") or None, "", run[0].pid if run else 0, os.isatty(0) and not run)


def seats_it_may_have(lineage: list[Process], seats: list[SeatSummary]) -> list[SeatSummary]:
    """The running agents above a process. Under a shared server: the one with its session, else its project's."""
    running, run = [seat for seat in seats if seat.running], nearest_run(lineage)
    if not is_shared_server(run):
        return [seat for seat in running if any(seat.pid == each.pid for each in lineage)]
    program = (program_run_by(run[0].command) or ("",))[0]
    served = [seat for seat in running if seat.program == program]
    session = os.environ.get(process_patterns()[program].get("session_variable", ""))
    if named := [seat for seat in served if session and seat.session == session]:
        return named
    project = project_of(os.getcwd())
    return [seat for seat in served if seat.project == project]


def refuse_an_agent(caller: Caller, deed: str, instead: str) -> None:
    """An agent runs our commands unasked, so they must not take it past its program's own rules."""
    if caller.pid:
        raise Refused(f"an agent may not {deed}; {instead}")
