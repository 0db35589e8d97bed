"""Decides which agent a pane's occupant is. When in doubt, it inherits nothing."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from itertools import count

from observer.state.records import Seat


def choose_name(
    seat: Seat, given: str | None, seats: Mapping[str, Seat], running: set[str], true_name: Callable[[str], str] = str
) -> str:
    """`given` comes from config, the environment or a flag. `seats` holds where each known agent last sat."""
    stopped = {name: last for name, last in seats.items() if name not in running}
    if given:
        return next(name for name in map(true_name, _numbered(given)) if name not in running)
    same_pane = [name for name, last in stopped.items() if _place(last) == _place(seat)]
    numbered = seat.tmux_session.isdecimal()
    for name in same_pane:
        if stopped[name].project == seat.project or not numbered:
            return name
    neighbours = [name for name, last in stopped.items() if last.project == seat.project and _same_session(last, seat)]
    if len(neighbours) == 1:
        return neighbours[0]
    base = (os.path.basename(seat.project) or "root") if numbered else seat.tmux_session
    if not neighbours and not numbered and true_name(base) not in running:
        return true_name(base)  # it may have worked elsewhere, but a capsule is kept for each project
    return next(name for name in map(true_name, _numbered(base)) if name not in seats and name not in running)


def _place(seat: Seat) -> tuple[str, str, str]:
    return seat.socket, seat.server, seat.pane


def _same_session(first: Seat, second: Seat) -> bool:
    """A number names another session after each restart of tmux, so all numbered sessions count as one."""
    return first.tmux_session == second.tmux_session or (first.tmux_session + second.tmux_session).isdecimal()


def _numbered(base: str) -> Iterator[str]:
    yield base
    yield from (f"{base}-{number}" for number in count(2))
