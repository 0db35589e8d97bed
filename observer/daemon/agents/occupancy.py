"""Decides whether the agent that holds a pane still sits in it. Pure: the fleet acts on the verdict."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from observer.sources.tmux.poller import Sample
from observer.state.records import Seat
from triggers.profile import Profile

START_JITTER = 2  # seconds by which two readings of one process's start may differ


class Verdict(Enum):
    """What becomes of a pane's holder. Where it ends, the value is the rule of its exit."""

    STAYS = "stays"
    RELEASED = "released"  # it runs on, but is no longer to be watched
    PROCESS_GONE = "process-gone"
    PANE_REUSED = "pane-reused"
    UNWATCHED = "unwatched"


@dataclass(frozen=True)
class Holder:
    """Who held a pane at the last poll."""

    seat: Seat
    sample: Sample
    profile: Profile
    placeholder: bool = False
    exited: bool = False

    @property
    def idle(self) -> bool:
        return self.placeholder or self.exited

    @property
    def yields_to_another_profile(self) -> bool:
        return not self.seat.pid and (self.idle or self.seat.program == "generic")


def judge(holder: Holder, sample: Sample, moved_to: str | None, profile: Profile | None) -> Verdict:
    """The verdict on a new sample, given the project of its folder if that changed, and the profile that fits it."""
    agent, pid = sample.occupant.agent, holder.seat.pid
    if pid and not (agent and agent.pid == pid):
        return Verdict.PROCESS_GONE
    if not pid and _is_superseded(holder, sample, moved_to, profile):
        return Verdict.PANE_REUSED
    if sample.wanted and sample.screen:
        return Verdict.STAYS
    return Verdict.RELEASED if pid else Verdict.UNWATCHED


def _is_superseded(holder: Holder, sample: Sample, moved_to: str | None, profile: Profile | None) -> bool:
    """For a seat without a known process: something else has taken the pane, or it has moved before it began."""
    seat, before = holder.seat, holder.sample.pane
    if sample.occupant.agent or (sample.pane.pid, sample.pane.dead) != (before.pid, before.dead):
        return True
    if seat.remote != sample.occupant.remote:
        return True
    if seat.program == "generic" and not holder.placeholder and sample.occupant.bare_shell:
        return True
    if holder.idle and moved_to not in (None, seat.project):
        return True
    return holder.yields_to_another_profile and profile not in (None, holder.profile)


def is_same_run(last: Seat, seat: Seat) -> bool:
    """Whether two seats are one run of a program, as after a restart of the daemon alone."""
    same_process = last.pid == seat.pid and abs(last.started - seat.started) < START_JITTER
    same_pane = (last.socket, last.server, last.pane) == (seat.socket, seat.server, seat.pane)
    same_work = (last.program, last.project) == (seat.program, seat.project)
    return same_process and same_pane and (bool(seat.pid) or same_work)
