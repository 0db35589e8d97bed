"""Decides which agent a pane's occupant is. When in doubt, it inherits nothing."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from operator import attrgetter

from observer.state.records import Seat


def choose_name(
    seat: Seat, given: str | None, seats: Mapping[str, Seat], running: set[str], true_name: Callable[[str], str] = str
) -> str:
    """`given` comes from config, the environment or a flag. `seats` holds where each known agent last sat."""
    stopped = {name: last for name, last in seats.items() if name not in running}
    if given:
        return next(name for name in map(true_name, _numbered(given)) if name not in running)
    if last_here := _last_in_pane(seat, stopped):
        return last_here
    numbered = seat.tmux_session.isdecimal()
    neighbours = [name for name, last in stopped.items() if last.project == seat.project and _same_session(last, seat)]
    if heir := _singled_out(seat, {name: stopped[name] for name in neighbours}):
        return heir
    base = (os.path.basename(seat.project) or "root") if numbered else seat.tmux_session
    if not neighbours and not numbered and true_name(base) not in running:
        return true_name(base)  # it may have worked elsewhere, but a capsule is kept for each project
    return next(name for name in map(true_name, _numbered(base)) if name not in seats and name not in running)


def _last_in_pane(seat: Seat, stopped: Mapping[str, Seat]) -> str | None:
    """In a numbered session an agent is named for its project, so there the project must be the same too."""
    for name, last in stopped.items():
        if _place(last) == _place(seat) and (last.project == seat.project or not seat.tmux_session.isdecimal()):
            return name
    return None


def _singled_out(seat: Seat, candidates: dict[str, Seat]) -> str | None:
    """Narrows the stopped agents of a project and session by program, and then by position."""
    candidates = {name: last for name, last in candidates.items() if last.program == seat.program} or candidates
    if len(candidates) > 1:
        candidates = {name: last for name, last in candidates.items() if _same_position(last, seat)}
    if len(candidates) > 1:
        # Each tmux server has had its own agent in that position. The last server's counts.
        newest = max(candidates.values(), key=lambda last: last.started)
        candidates = {name: last for name, last in candidates.items() if last.server == newest.server}
    return next(iter(candidates)) if len(candidates) == 1 else None


def _same_position(first: Seat, second: Seat) -> bool:
    """A seat that an earlier release stored has no position."""
    position = attrgetter("socket", "tmux_session", "window", "pane_index")
    return bool(first.window) and position(first) == position(second)


def _place(seat: Seat) -> tuple[str, str, str]:
    return seat.socket, seat.server, seat.pane


def _same_session(first: Seat, second: Seat) -> bool:
    """A number names another session after each restart of tmux, so all numbered sessions count as one."""
    return first.tmux_session == second.tmux_session or (first.tmux_session + second.tmux_session).isdecimal()


def _numbered(base: str) -> Iterator[str]:
    yield base
    yield from (f"{base}-{number}" for number in count(2))
