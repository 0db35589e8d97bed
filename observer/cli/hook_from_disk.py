"""The hook's answer when the daemon is dead or hung: it renders the stored state itself, and says how old that is."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from dataclasses import astuple
from functools import partial

import msgspec

from observer.agents.identity import Sighting, identify
from observer.agents.settings import with_aliases
from observer.base.errors import BadUsage
from observer.base.files import read_if_there, write_atomic
from observer.base.lineage import ancestors, program_run_by
from observer.base.lineage import process as process_by_pid
from observer.base.names import aliases
from observer.base.paths import agent_folder
from observer.base.seats import SeatSummary, is_shared_server, nearest_run, read_seats
from observer.config.cues import Cues
from observer.config.load import load_config
from observer.config.schema import Config, all_profiles
from observer.delivery.hook.call import Call, caller_of, program_above
from observer.delivery.hook.occasion import Arrival, occasion_of
from observer.extraction.classifier import Classifier
from observer.memory.lasting import LastingMemoryCache
from observer.operations.hook_answer import answer_for, arrival_of, rules_alone
from observer.sources.callers import CallingRun, calling_run
from observer.sources.processes import is_switched_off
from observer.state.records import AgentState, Delivery
from observer.store.agents import true_name
from observer.text.words import age
from observer.writer.pending_notes import with_pending

RECEIPT = "given-without-daemon"


def from_disk(home: str, call: Call, hung: bool) -> str:
    """The text for this hook. Two hooks of one event read the same files, and so cut the same text."""
    if call.subagent and call.recurring:
        return ""  # only the daemon knows whether it has had the rules
    lineage = ancestors(os.getpid())
    seats = read_seats(home)
    cache = LastingMemoryCache(home, _config(home))
    seat = known = caller_of(call, lineage, seats)
    if not seat:
        caller = calling_run(lineage, call.folder, all_profiles(cache.config), cache.config.tmux)
        if not caller:
            return ""
        seat = _inherited(home, call, caller, seats)
        # A target is a pane, and only its agent's heir can be known to be in it.
        if caller.is_excluded(msgspec.structs.replace(cache.config, targets=()) if seat else cache.config):
            return ""
        if not seat:
            return rules_alone(call, None, cache)
    if is_shared_server(nearest_run(lineage)) and seat.pid and is_switched_off(seat.pid):
        return ""
    state = with_pending(cache, seat.name)
    program = program_above(lineage) or seat.program
    if known and state.seat:
        arrival = arrival_of(call, program, seat.project, seat.pid, state.seat.started)
    else:
        arrival = arrival_of(call, program, seat.project, nearest_run(lineage)[-1].pid, time.time())
    return _deliver(state, arrival, cache, hung)


def _deliver(state: AgentState, arrival: Arrival, cache: LastingMemoryCache, hung: bool) -> str:
    """Renders what the occasion calls for, and keeps a receipt in place of the daemon's ledger row."""
    call = arrival.call
    now = time.time()
    receipt = os.path.join(agent_folder(cache.home, state.name), RECEIPT)
    if not call.source:  # else the receipt may be that of this event's other hook
        _take_in(receipt, state)
    occasion = occasion_of(state, arrival, now, Classifier(Cues(cache.config.cues)).only_says_carry_on)
    if occasion == "running":
        if call.prompt and state.delivered and state.delivered.occasion == "new_work":
            # Nobody else will record that the session has work of its own now.
            _keep(receipt, msgspec.structs.replace(state.delivered, at=now, occasion="running"))
        return ""  # only the daemon knows which rules are new
    answer = answer_for(occasion, state, arrival, cache, [_warning(hung, now - state.written_at)])
    if call.second:
        return answer.second
    if answer.row and answer.row.data.delivery:
        _keep(receipt, answer.row.data.delivery)
    return answer.first


def _inherited(home: str, call: Call, caller: CallingRun, seats: list[SeatSummary]) -> SeatSummary | None:
    """The stopped agent that the caller takes over, as the daemon would decide it."""
    if caller.nested or caller.served:
        return None
    process = caller.process
    taken = {seat.name for seat in seats if seat.running and seat.pid != process.pid and _still_runs(seat)}
    place = astuple(caller.place) if caller.place else ()
    seen = Sighting(process.program, call.project, (), None, (call.session,), process.name, *place)
    name, _ = identify(seen._replace(one_off=caller.process.one_off), seats, taken, partial(true_name, home))
    return next((seat for seat in seats if (seat.name, seat.project) == (name, call.project)), None)


def _still_runs(seat: SeatSummary) -> bool:
    """Whether the seat's process is still that program.

    After a restart of the machine its pid may be another process's.
    """
    if not (seat.pid or seat.pane):
        return True  # a session on a server
    found = process_by_pid(seat.pid) if seat.pid else None
    program = program_run_by(found.command) if found else None
    return bool(program and program[0] == seat.program)


def _config(home: str) -> Config:
    """The config, or defaults if it is broken, so that an agent still gets what is its own."""
    try:
        return with_aliases(load_config(), aliases(home))
    except BadUsage:
        return Config(reads=())


def _warning(hung: bool, old: float) -> str:
    fault = "does not answer" if hung else "is not running"
    return f"the daemon {fault}. This was saved {age(old)} ago, and lacks whatever happened since."


def _take_in(receipt: str, state: AgentState) -> None:
    """Counts the last delivery without a daemon, which is in no ledger."""
    with suppress(OSError, ValueError):  # there may be none
        given = msgspec.json.decode(read_if_there(receipt) or b"", type=Delivery)
        if not state.delivered or state.delivered.at < given.at:
            state.delivered = given


def _keep(receipt: str, delivery: Delivery) -> None:
    with suppress(OSError):  # on a full disk, too often is better than never
        write_atomic(receipt, msgspec.json.encode(delivery), durable=False)
