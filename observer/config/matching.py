"""Matches the names in a config: targets against panes, and the keys under `agents:` against agents."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from observer.base.errors import Problem

_PANE_ID = re.compile(r"%\d+")
_PLACE = re.compile(r"=?(?P<session>[^:]+)(?::(?P<window>[^.]*)(?:\.(?P<pane>\d+))?)?", re.DOTALL)

EVERY_AGENT = "*"
OF_ONE_AGENT = ("target", "handshake")


def fault_in_target(target: str) -> str | None:
    if _PANE_ID.fullmatch(target) or _PLACE.fullmatch(target):
        return None
    return f"`{target}` is not a target; write SESSION, a glob such as 'work-*', SESSION:WINDOW.PANE or %ID"


def is_glob(target: str) -> bool:
    return any(character in target for character in "*?[")


def matches_target(target: str, pane_id: str, session: str, window: tuple[str, str], pane_index: str) -> bool:
    """Whether a target names this pane. `window` is its window's index and name."""
    if _PANE_ID.fullmatch(target) or not (place := _PLACE.fullmatch(target)):
        return target == pane_id
    wanted = place["session"]
    # tmux stores a `.` in a session's name as `_`.
    named = session in (wanted, wanted.replace(".", "_")) or fnmatchcase(session, wanted)
    return named and (not place["window"] or place["window"] in window) and place["pane"] in (None, pane_index)


def narrowness(key: str) -> float:
    """How few names a key under `agents:` matches, as a number to sort by. A plain name is the narrowest."""
    return len(key.replace("*", "")) if is_glob(key) else float("inf")


def key_for(name: str, keys: Collection[str]) -> str | None:
    """The key that holds an agent's settings: its name, or else the narrowest glob that matches it."""
    if name in keys:
        return name
    return max((key for key in keys if fnmatchcase(name, key)), key=narrowness, default=None)


def with_inherited(entries: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """Each entry, laid over those of the wider globs that cover its key."""
    widest_first = sorted(entries, key=narrowness)
    merged: dict[str, dict[str, Any]] = {}
    for key, own in entries.items():
        inherited: dict[str, Any] = {}
        for glob in widest_first:
            if narrowness(glob) < narrowness(key) and fnmatchcase(key, glob):
                inherited.update(entries[glob])
        merged[key] = {**inherited, **own}
    return merged


def unmatched_warnings(keys: Iterable[str], names: Collection[str]) -> list[Problem]:
    """A warning for each key that matches none of these agents."""
    warnings = []
    for key in keys:
        if key == EVERY_AGENT or key in names or any(fnmatchcase(name, key) for name in names):
            continue
        close = difflib.get_close_matches(key, names, 1)
        fix = f"did you mean `{close[0]}`?" if close else "`tmbridge status --all` lists the names"
        warnings.append(Problem(f"`{key}` under `agents:` in config matches no agent", fix))
    return warnings
