"""Finds whose agent a process is, when no daemon has seen it start. Standard library only."""

import os

from observer.base.lineage import Process, process, program_run_by
from observer.base.seats import SeatSummary, is_shared_server, nearest_run
from observer.base.tmux import Tmux, TmuxError
from observer.delivery.hook.call import Call

TMUX_TIMEOUT = 2


def inherited(call: Call, lineage: list[Process], seats: list[SeatSummary]) -> SeatSummary | None:
    """The seat that the caller takes over: its pane's stopped agent, else the only one of its session."""
    run = nearest_run(lineage)
    if not run or is_shared_server(run) or nearest_run(lineage[lineage.index(run[-1]) + 1 :]):
        return None
    stopped = [seat for seat in seats if seat.project == call.project and not _is_running(seat, run)]
    for socket in {seat.socket for seat in stopped}:
        if place := _pane_above(socket, lineage):
            server, pane, session = place
            if name := os.environ.get("TMBRIDGE_AGENT"):
                return next((seat for seat in stopped if seat.name == name), None)
            here = [seat for seat in stopped if (seat.socket, seat.server, seat.pane) == (socket, server, pane)]
            here = here or [seat for seat in stopped if seat.tmux_session == session]
            return here[0] if len(here) == 1 else None
    return None


def _is_running(seat: SeatSummary, callers_run: list[Process]) -> bool:
    """After a restart of the machine its pid may be another process's, even the caller's."""
    found = process(seat.pid) if seat.pid > 0 else None
    if not found or any(each.pid == seat.pid for each in callers_run):
        return False
    program = program_run_by(found.command)
    return bool(program and program[0] == seat.program)


def _pane_above(socket: str, lineage: list[Process]) -> list[str] | None:
    listing = "#{pane_pid} #{pid}-#{start_time} #{pane_id} #{session_name}"
    try:
        rows = Tmux(socket, timeout=TMUX_TIMEOUT).run("list-panes", "-a", "-F", listing)
    except TmuxError:
        return None
    pids = {str(each.pid) for each in lineage}
    return next((row.split(" ", 3)[1:] for row in rows.splitlines() if row.partition(" ")[0] in pids), None)
