"""Finds whose agent a process is, when no daemon has seen it start."""

import os
from functools import partial

from observer.agents.identity import Sighting, identify
from observer.base.lineage import Process, process, program_run_by
from observer.base.seats import SeatSummary, is_shared_server, nearest_run
from observer.base.tmux import Tmux, TmuxError
from observer.delivery.hook.call import Call, program_above
from observer.store.agents import true_name

TMUX_TIMEOUT = 2


def inherited(home: str, call: Call, lineage: list[Process], seats: list[SeatSummary]) -> SeatSummary | None:
    """The seat that the caller takes over, as the daemon would decide it."""
    run = nearest_run(lineage)
    if not run or is_shared_server(run) or nearest_run(lineage[lineage.index(run[-1]) + 1 :]):
        return None
    taken = {seat.name for seat in seats if _is_running(seat, run)}
    for socket in {seat.socket for seat in seats if seat.project == call.project and seat.name not in taken}:
        if place := _pane_above(socket, lineage):
            given = os.environ.get("TMBRIDGE_AGENT")
            seen = Sighting(program_above(lineage), call.project, (), None, (call.session,), given, socket, *place)
            name, _ = identify(seen, seats, taken, partial(true_name, home))
            return next((seat for seat in seats if (seat.name, seat.project) == (name, call.project)), None)
    return None


def _is_running(seat: SeatSummary, callers_run: list[Process]) -> bool:
    """After a restart of the machine its pid may be another process's, even the caller's."""
    found = process(seat.pid) if seat.pid > 0 else None
    if not found or any(each.pid == seat.pid for each in callers_run):
        return False
    program = program_run_by(found.command)
    return bool(program and program[0] == seat.program)


def _pane_above(socket: str, lineage: list[Process]) -> list[str] | None:
    listing = "#{pane_pid} #{pid}-#{start_time} #{pane_id} #{window_index} #{pane_index} #{session_name}"
    try:
        rows = Tmux(socket, timeout=TMUX_TIMEOUT).run("list-panes", "-a", "-F", listing)
    except TmuxError:
        return None
    pids = {str(each.pid) for each in lineage}
    for pid, server, pane, window, index, session in (row.split(" ", 5) for row in rows.splitlines()):
        if pid in pids:
            return [server, pane, session, window, index]
    return None
