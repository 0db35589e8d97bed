"""What the programs' listings of their stored sessions share."""

from __future__ import annotations

import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from observer.sources.transcripts.reader import LONGEST_LINE, Json, Unreadable, decoded

HEAD_ROWS = 40


@dataclass(frozen=True)
class Stored:
    """A session as its program keeps it."""

    id: str
    path: Path
    folder: str
    changed_at: float
    one_off: bool = False
    earlier: tuple[Path, ...] = ()  # the files that it was in before this one, oldest first


def in_files(
    paths: Iterable[Path], since: float, sessions_in: Callable[[Path, float], Iterable[Stored]]
) -> Iterator[Stored]:
    """The sessions that `sessions_in` finds in each file that has changed. An unreadable file hides no other."""
    for path in paths:
        with suppress(OSError, Unreadable):
            found = path.stat()
            if stat.S_ISREG(found.st_mode) and found.st_mtime >= since:
                yield from sessions_in(path, found.st_mtime)


def head_row(path: Path, key: str) -> Json:
    """The first of a file's first rows that has this key, or else an empty one."""
    with path.open("rb") as file:
        for _ in range(HEAD_ROWS):
            line = file.readline(LONGEST_LINE)
            if f'"{key}"'.encode() in line and key in (row := decoded(line) or {}):
                return row
            if not line.endswith(b"\n"):
                break
    return {}
