"""An agent's phases, and what moves it from one to the next. Pure.

The phase is never stored. `phase_of` reads it from the folded ledger, so the daemon and every command agree on it.
A run starts and ends by the pipeline's rows, and a reboot by its own. Every other change goes through `row_for`, which
gives no row where `TRANSITIONS` has no entry.

A shutdown ends processes a moment before the tmux server, and may end the daemon in between. So every end but a quit
counts as `DOWN` at once, and becomes `STOPPED` when the server is seen to outlive it.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from typing import Literal

from observer.base.seats import SeatSummary
from observer.state.fold import is_rebooting
from observer.state.records import AgentState, Data, Row, Seat, stamp

LAG = 5  # seconds by which the screen may show a clear or a compaction after a hook has told of it


class Phase(Enum):
    """Where an agent stands between its runs."""

    UNSEEN = auto()  # it has notes or imports, and was never watched
    RUNNING = auto()
    REBOOTING = auto()  # we have ended it, to start it again
    DOWN = auto()  # it ended with its tmux server or the machine, so `restore` brings it back
    STOPPED = auto()  # it was quit, or ended alone
    DISMISSED = auto()  # out of `status` and `restore`


class Event(Enum):
    """What can happen to an agent."""

    STARTS = auto()
    ENDS = auto()
    IS_REBOOTED = auto()
    GOES_DOWN = auto()
    IS_OUTLIVED = auto()  # by its tmux server
    IS_DISMISSED = auto()


TRANSITIONS: dict[Event, dict[Phase, Phase]] = {
    Event.STARTS: dict.fromkeys(Phase, Phase.RUNNING),
    Event.ENDS: {Phase.RUNNING: Phase.STOPPED},
    Event.IS_REBOOTED: dict.fromkeys((Phase.RUNNING, Phase.DOWN, Phase.STOPPED), Phase.REBOOTING),
    Event.GOES_DOWN: {Phase.STOPPED: Phase.DOWN, Phase.REBOOTING: Phase.REBOOTING},
    Event.IS_OUTLIVED: {Phase.DOWN: Phase.STOPPED, Phase.REBOOTING: Phase.REBOOTING},
    Event.IS_DISMISSED: {phase: Phase.DISMISSED for phase in Phase if phase not in (Phase.RUNNING, Phase.DISMISSED)},
}
_ROWS: dict[Event, tuple[str, Callable[[], Data]]] = {
    Event.GOES_DOWN: ("It counts for `restore`, unless its tmux server runs on.", lambda: Data(went_down=True)),
    Event.IS_OUTLIVED: ("Its tmux server ran on, so `restore` leaves it.", lambda: Data(went_down=False)),
    Event.IS_DISMISSED: ("Dismissed.", lambda: Data(dismissed=True)),
}

IsThere = Callable[[Seat], bool]
Loss = Literal["start", "compaction", "clear"]


def phase_of(state: AgentState, now: float, is_there: IsThere | None = None) -> Phase:
    """With `is_there` the system is asked too, since no daemon may have seen the run end."""
    if state.dismissed:
        return Phase.DISMISSED
    if not state.seat:
        return Phase.UNSEEN
    if not state.end:
        return Phase.RUNNING if not is_there or is_there(state.seat) else Phase.STOPPED
    if is_rebooting(state, now):
        return Phase.REBOOTING
    return Phase.DOWN if state.went_down else Phase.STOPPED


def runs(state: AgentState, is_there: IsThere | None = None) -> bool:
    return phase_of(state, state.written_at, is_there) is Phase.RUNNING


def row_for(event: Event, state: AgentState, now: float, is_there: IsThere | None = None) -> Row | None:
    """The row that records an event, or None if it cannot happen in the agent's phase."""
    if phase_of(state, now, is_there) not in TRANSITIONS[event]:
        return None
    sentence, data = _ROWS[event]
    return Row(timestamp=stamp(now), event=sentence, data=data())


def unanswered_loss(state: AgentState, pid: int, started: float, slack: float = 0) -> Loss | None:
    """Whether a run is owed a handshake, and for what. A delivery up to `slack` seconds before a compaction answers it."""
    last = state.delivered
    if state.compacted_at > max(last.at + slack if last else 0, started, state.cleared_at):
        return "compaction"
    if not last or last.pid != pid:
        return "start"
    return "clear" if last.at < max(state.compacted_at - slack, state.cleared_at - LAG) else None


def summary_of(state: AgentState) -> SeatSummary | None:
    """What `seat.json` keeps, which is enough to know the agent again."""
    if not (seat := state.seat):
        return None
    derived = {"name": state.name, "running": runs(state)}
    return SeatSummary(*(derived[field] if field in derived else getattr(seat, field) for field in SeatSummary._fields))
