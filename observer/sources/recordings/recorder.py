"""Writes a pane's screens as an asciicast. They are plain text that was redacted, and never the raw output."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator

from triggers.view import Screen

_MAIN, _ALTERNATE, _CLEAR = "\x1b[?1049l", "\x1b[?1049h", "\x1b[H\x1b[K\x1b[B\x1b[J\x1b[H"


def cast_lines(screens: Iterable[tuple[float, Screen]], started: float) -> Iterator[str]:
    """A version 2 header, then one event for each screen that differs from the one before."""
    before: Screen | None = None
    for at, screen in screens:
        width, height = screen.width, max(len(screen.rows), 2)
        if before is None:
            yield _line({"version": 2, "width": width, "height": height, "timestamp": int(started)})
        elif (width, len(screen.rows)) != (before.width, len(before.rows)):
            yield _line([at, "r", f"{width}x{height}"])
        if screen != before:
            buffer = _ALTERNATE if screen.alternate else _MAIN
            scrolled = screen.scrolled if before else []
            yield _line([at, "o", buffer + _CLEAR + "\r\n".join([*scrolled, *screen.rows])])
        before = screen


def _line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) + "\n"
