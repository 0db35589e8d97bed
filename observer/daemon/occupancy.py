"""Decides whether the agent that holds a pane still sits in it, and what may follow it there. Pure."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from observer.base.seats import SeatSummary
from observer.sources.tmux.poller import Sample
from observer.state.records import Seat
from triggers.profile import Profile
from triggers.view import read_view, recognise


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


def may_succeed(last: SeatSummary | None, sample: Sample, profile: Profile, profiles: Iterable[Profile]) -> bool:
    """Whether what runs in a targeted pane may take an ended agent's name, and so its handshake.

    A build or a server's log reads like an unknown agent's prose, so after a known agent it takes an input box.
    """
    if sample.occupant.agent or not last or not (last.pid or (last.remote and last.program != "generic")):
        return True
    if not sample.screen or sample.occupant.bare_shell:
        return False
    view = read_view(profile, sample.screen)
    if view.ended:
        return False
    if sample.occupant.remote:
        return view.input is not None or (view.recognised and profile.name != "generic")
    # A known program that ran here would be found by its process: this is the screen that it left behind.
    same_pane = (last.server, last.pane) == (sample.pane.server, sample.pane.id)
    left_behind = same_pane and (recognise(profiles, sample.screen) or profile).process
    return view.input is not None and not left_behind
