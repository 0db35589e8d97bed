"""The sessions that the programs have stored, whether or not anything watched them."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from observer.base.project import project_of
from observer.programs.registry import programs, read_whole, readers
from observer.sources.transcripts.children import grown
from observer.sources.transcripts.reader import Candidate, Item, redated
from observer.sources.transcripts.stored import Stored
from observer.state.records import Cursor


@dataclass(frozen=True, kw_only=True)
class StoredSession(Stored):
    """A stored session, with its program and its project."""

    program: str
    project: str


def stored_sessions(project: str | None = None, since: float = 0) -> list[StoredSession]:
    """Newest first, without subagents. Only the files' names, times and first rows are read."""
    found: dict[tuple[str, str], StoredSession] = {}
    project_at = cache(project_of)
    for name, program in programs().items():
        with suppress(OSError):  # a store that cannot be listed hides no other
            for each in program.stored(project, since) if program.stored and program.reader else ():
                if each.id and each.folder.startswith("/") and "\0" not in each.folder:
                    known = found.get((name, each.id))
                    if project in (None, project_at(each.folder)) and not (
                        known and known.changed_at > each.changed_at
                    ):
                        found[name, each.id] = StoredSession(
                            **vars(each), program=name, project=project_at(each.folder)
                        )
    return sorted(found.values(), key=lambda each: each.changed_at, reverse=True)


def items_of(session: StoredSession) -> Iterator[Item]:
    """All of it, in order. It raises `BadUsage` if a file is not in its program's form, and `OSError` if it is gone."""
    for path in (*session.earlier, session.path):
        yield from redated(read_whole(readers()[session.program], path, session=session.id), time.time())


def work_of_subagents(session: StoredSession) -> Iterator[Item]:
    """What its subagents did, by their own transcripts."""
    children, cursors, more = readers()[session.program].children, dict[str, Cursor](), True
    while children and more:
        growths = list(grown(children, Candidate(str(session.path), session.id), cursors))
        cursors |= {growth.cursor.path: growth.cursor for growth in growths}
        more = any(growth.more for growth in growths)
        yield from (growth.worked for growth in growths if growth.worked)
