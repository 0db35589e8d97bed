"""The readers, by program and by content. A file's name says nothing."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from observer.base.errors import BadUsage
from observer.programs.registry import readers
from observer.sources.transcripts.reader import Item, Reader, Unreadable, skipped
from observer.state.records import Cursor

SNIFFED = 1 << 20


def reader_for(path: Path, profile: str | None) -> Reader:
    try:
        with path.open("rb") as file:
            head = file.read(SNIFFED)
    except OSError as error:
        raise BadUsage(f"{path}: {error.strerror}") from None
    if found := readers().get(profile or "") or next(
        (each for each in readers().values() if each.recognises(head)), None
    ):
        return found
    raise BadUsage(f"{path}: not a transcript of a known program; name it with --profile ({', '.join(readers())})")


def read_whole(reader: Reader, path: Path, odd_rows: dict[Path, int] | None = None) -> Iterator[Item]:
    """A transcript's items. If it had to skip rows, their number is put in `odd_rows`."""
    cursor, more, empty = Cursor(str(path)), True, True
    while more:
        try:
            batch = reader.read(cursor, True)
        except Unreadable as error:
            raise BadUsage(f"{path}: not readable as a {reader.program} transcript: {error}") from None
        cursor, more, empty = batch.cursor, batch.more, empty and not batch.items
        yield from batch.items
    if odd_rows is not None and skipped(cursor):
        odd_rows[path] = skipped(cursor)
    if empty and cursor.offset > 2000:
        raise BadUsage(f"{path}: no row in it is known as {reader.program}'s; is --profile right?")
