"""Matches targets, the values of `-t`: an exact session name, a glob, or a pane. Never tmux's own prefix match."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

_PANE_ID = re.compile(r"%\d+")
_PLACE = re.compile(r"=?(?P<session>[^:]+)(?::(?P<window>[^.]*)(?:\.(?P<pane>\d+))?)?", re.DOTALL)


def fault_in(target: str) -> str | None:
    if _PANE_ID.fullmatch(target) or _PLACE.fullmatch(target):
        return None
    return f"`{target}` is not a target; write SESSION, a glob such as 'work-*', SESSION:WINDOW.PANE or %ID"


def is_glob(target: str) -> bool:
    return any(character in target for character in "*?[")


def matches(target: str, pane_id: str, session: str, window: tuple[str, str], pane_index: str) -> bool:
    """`window` is its index and its name."""
    if _PANE_ID.fullmatch(target) or not (place := _PLACE.fullmatch(target)):
        return target == pane_id
    wanted = place["session"]
    # tmux stores a `.` in a session's name as `_`.
    named = session in (wanted, wanted.replace(".", "_")) or fnmatchcase(session, wanted)
    return named and (not place["window"] or place["window"] in window) and place["pane"] in (None, pane_index)
