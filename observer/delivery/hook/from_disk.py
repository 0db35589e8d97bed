"""The hook's answer when the daemon is dead or hung: the saved warm start, and how old it is."""

import os
import re
import time

from observer.base.durations import age
from observer.base.files import read_if_there, write_atomic
from observer.base.lineage import Process, ancestors, process, program_run_by
from observer.base.paths import HANDSHAKE, WARM_START, agent_folder, project_folder
from observer.base.seats import SeatSummary, is_shared_server, nearest_run, read_seats
from observer.base.tmux import Tmux, TmuxError
from observer.delivery.hook.call import Call, answer, caller_of, has_resumed, read_call
from observer.delivery.hook.newer_handshake import with_handshake

TMUX_TIMEOUT = 2
_CONVERSATION = re.compile(r"(?m)^## Conversation\n(?:(?!#).*\n)*")


def from_disk(home: str, payload: bytes, as_json: bool, hung: bool) -> str:
    call, lineage, seats = read_call(payload, os.getcwd()), ancestors(os.getpid()), read_seats(home)
    if not (seat := caller_of(call, lineage, seats) or _inherited(call, lineage, seats)):
        return ""
    folder = project_folder(home, seat.name, seat.project)
    path = os.path.join(folder, WARM_START)
    if not (saved := read_if_there(path)) or (call.recurring and _was_given(home, seat, call)):
        return ""
    text, saved_at = _brought_up_to_date(saved.decode(errors="replace"), os.path.getmtime(path), folder)
    preface, _, rest = text.partition("\n")
    if has_resumed(call, seat.session):
        rest = _CONVERSATION.sub("", rest)
    fault, old = "does not answer" if hung else "is not running", age(time.time() - saved_at)
    warning = f"Warning: the daemon {fault}. This was saved {old} ago, and lacks whatever happened since."
    warning += " `tmbridge kindle` adds newer notes, and checks it against git."
    return answer(call, f"{preface}\n{warning}\n{rest}", as_json)


def _brought_up_to_date(saved: str, saved_at: float, folder: str) -> tuple[str, float]:
    """The warm start is saved less often than the handshake. Returns the text, and the time that it stands for."""
    path = os.path.join(folder, HANDSHAKE)
    handshake = read_if_there(path)
    if handshake and (written_at := os.path.getmtime(path)) > saved_at:
        newer = with_handshake(saved, handshake.decode(errors="replace"))
        if newer:
            return newer, written_at
    return saved, saved_at


def _inherited(call: Call, lineage: list[Process], seats: list[SeatSummary]) -> SeatSummary | None:
    """For a process that no daemon has seen: its pane's stopped agent, else the only one of its session."""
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


def _was_given(home: str, seat: SeatSummary, call: Call) -> bool:
    """With nobody to see a compaction, a new session is the only loss of context that can be told."""
    receipt = os.path.join(agent_folder(home, seat.name), "given-without-daemon")
    if read_if_there(receipt) == call.session.encode() and not call.pointed:
        return True
    write_atomic(receipt, call.session, durable=False)
    return False
