"""What the readers of SQLite transcripts share."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from observer.sources.transcripts.reader import Unreadable, file_fingerprint, is_time
from observer.sources.transcripts.stored import Stored, in_files


@contextmanager
def read_only(path: str) -> Iterator[sqlite3.Connection]:
    """A connection that gives text as bytes, since a program may store bad UTF-8."""
    try:
        with closing(sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True, timeout=1)) as database:
            database.text_factory = bytes
            yield database
    except sqlite3.Error as error:
        raise Unreadable(str(error)) from None


def text_in(value: object) -> str:
    """A column's value as text. SQLite lets any column hold any type."""
    return value.decode(errors="replace") if isinstance(value, bytes) else ""


def is_database(head: bytes) -> bool:
    return head.startswith(b"SQLite format 3")


def database_fingerprint(path: str) -> tuple[object, ...]:
    """A value that changes with each write. SQLite writes to its log first, and leaves the database as it is."""
    return file_fingerprint(path, f"{path}-wal")


def sessions_in(paths: Iterable[Path], query: str, since: float) -> Iterator[Stored]:
    """The sessions in these databases. `query` takes `since`, and gives each one's id, folder and time."""

    def listed(path: Path, _changed_at: float) -> list[Stored]:
        with read_only(str(path)) as database:
            rows = database.execute(query, [since])
            return [Stored(text_in(session), path, text_in(folder), at) for session, folder, at in rows if is_time(at)]

    return in_files(paths, 0, listed)  # the file's own time lags behind its log's
