"""The dated copies of an agent's handshake."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from observer.base.files import write_atomic
from observer.state.records import Row, seconds

HISTORY = "history"
KEPT_COPIES = 50
_NAME = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d)(\d\d)(\d\d)Z-(\d+)-(\w+)\.md")


class Copy(NamedTuple):
    """One dated copy of a handshake, made for an episode."""

    at: float
    seq: int
    episode: str
    path: Path


def dated_copies(agent_folder: Path) -> list[Copy]:
    """The dated copies of earlier handshakes, oldest first."""
    copies = []
    for path in agent_folder.glob(f"{HISTORY}/*.md"):
        if found := _NAME.fullmatch(path.name):
            with suppress(ValueError):  # no such date, so not a name that we gave
                at = seconds("{}T{}:{}:{}Z".format(*found.groups()))
                copies.append(Copy(at, int(found[5]), found[6], path))
    return sorted(copies)


def keep_copy(agent_folder: Path, row: Row, text: str) -> None:
    write_atomic(agent_folder / HISTORY / f"{row.timestamp[:19].replace(':', '')}Z-{row.seq}-{row.episode}.md", text)
    for old in dated_copies(agent_folder)[:-KEPT_COPIES]:
        old.path.unlink()
