"""Says which agent a sighting is, for the daemon, the hook, the commands and `restore`. Pure, and standard library only.

The grounds are tried in order, from proof to guess, and each caller says which it accepts. In doubt nothing is inherited.
"""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import count
from operator import attrgetter

from observer.base.seats import SeatSummary, project_name

START_JITTER = 2  # seconds by which two readings of one process's start may differ

# What is known of a running program. `pids` are the processes that may be it, nearest first; `started` is None where
# that cannot be afforded. `given` is a name from config, the environment or a flag. `one_off` is None where
# only its process or its session can count.
Sighting = namedtuple(
    "Sighting",
    "program project pids started sessions given socket server pane tmux_session window pane_index one_off",
    defaults=((), None, (), None, "", "", "", "", "", "", None),
)
Identity = namedtuple("Identity", "name ground")

SAME_RUN = "same run"  # the process that the agent was last seen as
GIVEN = "given"
SESSION = "session"  # it has the agent's conversation
PANE = "pane"  # the agent stopped in this pane
HEIR = "heir"  # the one stopped agent of this project and tmux session that fits
NAMESAKE = "namesake"  # its tmux session has the name of an agent that worked elsewhere
NEW = "new"

_PANE = attrgetter("socket", "server", "pane")
_POSITION = attrgetter("socket", "tmux_session", "window", "pane_index")


def identify(
    seen: Sighting, seats: Iterable[SeatSummary], taken: Collection[str] = (), true_name: Callable[[str], str] = str
) -> Identity:
    """`seats` says where each known agent last sat, and `taken` names those that run as some other process."""
    known = {seat.name: seat for seat in seats}
    free = [seat for seat in known.values() if seat.name not in taken and seen.one_off in (None, seat.one_off)]
    same_run = next((seat.name for pid in seen.pids or (0,) for seat in free if _is_same_run(seat, seen, pid)), None)
    if seen.one_off:
        return Identity(same_run, SAME_RUN) if same_run else _one_off(seen, known, free, taken, true_name)
    if seen.given:
        name = next(name for name in map(true_name, _numbered(seen.given)) if name not in taken)
        return Identity(name, SAME_RUN if name == same_run else GIVEN)
    if same_run:
        return Identity(same_run, SAME_RUN)
    if owner := _owner_of_session(seen, free):
        return Identity(owner, SESSION)
    if last_here := _last_in_pane(seen, free):
        return Identity(last_here, PANE)
    neighbours = [seat for seat in free if seat.project == seen.project and _same_tmux_session(seat, seen)]
    if heir := _heir(seen, neighbours):
        return Identity(heir, HEIR)
    by_project = _is_named_by_project(seen)
    base = project_name(seen.project) if by_project else seen.tmux_session
    if not neighbours and not by_project and (name := true_name(base)) not in taken:
        return Identity(name, NAMESAKE if name in known else NEW)  # a capsule is kept for each project
    unused = (name for name in map(true_name, _numbered(base)) if name not in known and name not in taken)
    return Identity(next(unused), NEW)


def _one_off(
    seen: Sighting,
    known: Collection[str],
    free: list[SeatSummary],
    taken: Collection[str],
    true_name: Callable[[str], str],
) -> Identity:
    """A project's one-off runs continue each other, so there are only as many agents as have run at once."""
    heirs = {seat.name for seat in free if seen.given or seat.project == seen.project}
    names = map(true_name, _numbered(f"{seen.given or project_name(seen.project)}-run"))
    name = next(name for name in names if name in heirs or (name not in known and name not in taken))
    return Identity(name, HEIR if name in heirs else NEW)


def _is_same_run(seat: SeatSummary, seen: Sighting, pid: int) -> bool:
    if seat.pid != pid:
        return False
    if not pid:
        return bool(seen.pane) and (_PANE(seat), seat.program, seat.project) == (
            _PANE(seen),
            seen.program,
            seen.project,
        )
    if seen.started is None:
        return bool(seat.running)
    return bool(abs(seat.started - seen.started) < START_JITTER)


def _owner_of_session(seen: Sighting, free: list[SeatSummary]) -> str | None:
    owners = [seat for seat in free if seat.session and seat.session in seen.sessions]
    owners = [seat for seat in owners if seat.project == seen.project] or owners
    return owners[0].name if len(owners) == 1 else None


def _last_in_pane(seen: Sighting, free: list[SeatSummary]) -> str | None:
    here = [seat for seat in free if seen.pane and _PANE(seat) == _PANE(seen)]
    return next((seat.name for seat in here if seat.project == seen.project or not _is_named_by_project(seen)), None)


def _heir(seen: Sighting, candidates: list[SeatSummary]) -> str | None:
    """Narrows the stopped agents by program, and then by position."""
    candidates = [seat for seat in candidates if seat.program == seen.program] or candidates
    if not seen.pane:  # it has no position, so the one that began last is taken
        return max(candidates, key=attrgetter("started")).name if candidates else None
    if len(candidates) > 1:
        candidates = [seat for seat in candidates if seat.window and _POSITION(seat) == _POSITION(seen)]
    if len(candidates) > 1:
        # Each tmux server has had its own agent in that position. The last server's counts.
        newest = max(candidates, key=attrgetter("started"))
        candidates = [seat for seat in candidates if seat.server == newest.server]
    return candidates[0].name if len(candidates) == 1 else None


def _is_named_by_project(place: Sighting | SeatSummary) -> bool:
    """A number names another session after each restart of tmux."""
    return bool(place.tmux_session.isdecimal() or not place.tmux_session)


def _same_tmux_session(seat: SeatSummary, seen: Sighting) -> bool:
    if not seen.pane and seat.name == project_name(seen.project):
        return True
    return seat.tmux_session == seen.tmux_session or (_is_named_by_project(seat) and _is_named_by_project(seen))


def _numbered(base: str) -> Iterator[str]:
    yield base
    yield from (f"{base}-{number}" for number in count(2))
