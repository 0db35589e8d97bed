"""Keeps an ended agent's name, and so its handshake, from whatever else runs in a targeted session."""

from __future__ import annotations

from collections.abc import Iterable

from observer.sources.tmux.poller import Sample
from observer.state.records import Seat
from triggers.profile import Profile
from triggers.view import read_view, recognise


def may_succeed(last: Seat | None, sample: Sample, profile: Profile, profiles: Iterable[Profile]) -> bool:
    """A build or a server's log reads like an unknown agent's prose, so after a known agent it takes an input box."""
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
