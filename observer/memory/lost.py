"""The notice that the vault or the charters went with a deleted state folder. It stands until a person deletes it."""

from __future__ import annotations

import os

from observer.base.errors import Problem
from observer.base.files import append, read_if_there
from observer.base.paths import with_tilde

NOTICE = "lost-memory.txt"
_PARTS = ("vault", "charters")


def loss_warnings(home: str) -> list[Problem]:
    path = os.path.join(home, NOTICE)
    listed = (read_if_there(path) or b"").decode(errors="replace").split()
    if not (lost := " and the ".join(part for part in _PARTS if part in listed)):
        return []
    fix = f"a person can put back a copy, and deletes {with_tilde(path)} to end this warning"
    text = f"the state folder was deleted, and the {lost} with it, so lasting rules and memories may be missing"
    return [Problem(text, fix)]


class LossWatch:
    """Remembers which parts of the lasting memory there were, since the daemon cannot write those again."""

    def __init__(self, home: str) -> None:
        self._home = home
        self._seen: set[str] = set()
        self.folder_was_deleted = False

    def look(self) -> list[Problem]:
        """Leaves the notice if a part has just gone, and then returns its warning."""
        present = {part for part in _PARTS if os.path.isdir(os.path.join(self._home, part))}
        self._seen |= present
        if not (self.folder_was_deleted and self._seen - present):
            return []
        append(os.path.join(self._home, NOTICE), "".join(f"{part}\n" for part in self._seen - present).encode())
        self._seen = present
        return loss_warnings(self._home)
