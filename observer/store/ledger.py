"""An agent's append-only history: a folder of numbered JSONL segments."""

from __future__ import annotations

import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import msgspec

from observer.base.errors import Refused
from observer.base.files import open_private, sync_folder, write_all, write_atomic
from observer.state.records import FORMAT, Row, check_times, seconds

SEGMENT_SIZE = 4 << 20
MOST_SEGMENTS = 10_000  # that are looked for, whatever number a stray file has
DAMAGE = (msgspec.DecodeError, ValueError, OverflowError)  # what reading a damaged record raises
SEGMENT = re.compile(r"(\d{6,})\.jsonl(?:\.gz)?")
_VERSION = re.compile(rb'\{"v":(\d+),')
_decode = msgspec.json.Decoder(Row).decode

_KINDS = {"step": "task", "asked": "task", "chore": "task", "earlier": "prompt"}
_ROLES = {"step": "request", "talk": "request", "follow-up": "request", "chore": "request"}


class Place(msgspec.Struct, frozen=True, order=True):
    """A position in the ledger: a segment's number, and a byte offset in it."""

    segment: int = 1
    offset: int = 0


@dataclass
class Reading:
    """What a pass over the ledger found besides its rows."""

    end: Place = field(default_factory=Place)  # just past the last whole append
    damaged: list[tuple[Place, bytes]] = field(default_factory=list)
    torn: bytes = b""  # an append that was cut short, or that is being written right now


class Ledger:
    """The segments of one agent's ledger, to read and to append to."""

    def __init__(self, agent_folder: str) -> None:
        self.folder = Path(agent_folder, "ledger")

    def path(self, segment: int) -> Path:
        return self.folder / f"{segment:06}.jsonl"

    def segments(self) -> list[int]:
        names = os.listdir(self.folder) if self.folder.is_dir() else []
        return sorted({int(match[1]) for name in names if (match := SEGMENT.fullmatch(name))})

    def _archive(self, segment: int) -> Path:
        return self.folder / f"{segment:06}.jsonl.gz"

    def holds(self, end: Place) -> bool:
        """Whether the segment is still there, and has not been cut short of this place."""
        try:
            return self.path(end.segment).stat().st_size >= end.offset
        except FileNotFoundError:
            return self._archive(end.segment).exists() and self._archive(end.segment).stat().st_size > 0

    def lost_segments(self) -> list[int]:
        """The segments before the last that are missing or empty."""
        last = max(self.segments(), default=0)
        return [number for number in range(1, min(last, MOST_SEGMENTS)) if not self.holds(Place(number, 1))]

    def archive_before(self, current: int) -> None:
        """Gzips the segments that are full. Each keeps its time."""
        for segment in self.segments():
            if segment < current and (path := self.path(segment)).exists():
                written = path.stat()
                write_atomic(self._archive(segment), gzip.compress(path.read_bytes(), compresslevel=3))
                os.utime(self._archive(segment), ns=(written.st_atime_ns, written.st_mtime_ns))
                path.unlink()

    def written_at(self, segment: int) -> float:
        return os.path.getmtime(self.path(segment) if self.path(segment).exists() else self._archive(segment))

    def first_written_after(self, moment: float) -> Place:
        """The start of the first segment that may hold a row from after `moment`. No earlier segment holds a later row."""
        segments = self.segments() or [1]
        return Place(next((number for number in segments[:-1] if self.written_at(number) >= moment), segments[-1]))

    def open(self, segment: int) -> IO[bytes]:
        try:
            return self.path(segment).open("rb")
        except FileNotFoundError:
            return io.BytesIO(unpacked(self._archive(segment).read_bytes()))

    def rows(self, start: Place | None = None, reading: Reading | None = None) -> Iterator[Row]:
        """The rows from `start` on. Those of one append are given together or not at all.

        `reading` is filled in with how far the ledger was read, and with any damage.
        """
        start = start or Place()
        reading = reading or Reading()
        reading.end = start
        for segment in (number for number in self.segments() if number >= start.segment):
            with self.open(segment) as file:
                offset = file.seek(start.offset if segment == start.segment else 0)
                reading.end = Place(segment, offset)
                batch: list[Row] = []
                unfinished: list[bytes] = []
                for line in file:
                    row = self._parse(line, Place(segment, offset), reading) if line.endswith(b"\n") else None
                    offset += len(line)
                    if row:
                        batch.append(row)
                    if not line.endswith(b"\n") or (row and row.data.more):
                        unfinished.append(line)
                    else:
                        reading.end = Place(segment, offset)
                        yield from batch
                        batch.clear()
                        unfinished.clear()
                reading.torn = b"".join(unfinished)

    def _parse(self, line: bytes, place: Place, reading: Reading) -> Row | None:
        if (version := _VERSION.match(line)) and int(version[1]) > FORMAT:
            raise Refused(f"{self.path(place.segment)} was written by a newer release; upgrade tmbridge")
        try:
            row = decoded_row(line)
            seconds(row.timestamp)
            if row.data.episode:
                check_times(row.data.episode)
        except DAMAGE:
            if line.strip():
                reading.damaged.append((place, line))
            return None
        return row

    def rewrite(self, segment: int, content: bytes) -> None:
        """Replaces a segment's content. Only for a purge."""
        write_atomic(self.path(segment), content)
        self._archive(segment).unlink(missing_ok=True)

    def append(self, rows: list[Row], end: Place) -> Place:
        """Writes rows at `end`, and returns the new end.

        Durable on return. Whatever an earlier, failed attempt left past `end` is written over.
        """
        if end.offset >= SEGMENT_SIZE:
            end = Place(end.segment + 1, 0)
        for row in rows:
            row.data.more = row is not rows[-1]
        data = b"".join(msgspec.json.encode(row) + b"\n" for row in rows)
        descriptor = open_private(self.path(end.segment), os.O_WRONLY | os.O_APPEND)
        try:
            if os.fstat(descriptor).st_size > end.offset:
                os.ftruncate(descriptor, end.offset)
            write_all(descriptor, data)
            os.fsync(descriptor)
            size = os.fstat(descriptor).st_size
        finally:
            os.close(descriptor)
        if end.offset == 0:
            sync_folder(self.folder)
        return Place(end.segment, size)


def decoded_row(line: bytes) -> Row:
    """A row of this format or an earlier one. Raises one of `DAMAGE`."""
    version = _VERSION.match(line)
    return _decode(line if version and int(version[1]) == FORMAT else upgraded(line))


def unpacked(archive: bytes) -> bytes:
    """The content of a gzipped file. If that is damaged, all from there on reads as one damaged row."""
    unpacker = zlib.decompressobj(wbits=31)
    parts = []
    with suppress(zlib.error):
        for start in range(0, len(archive), 1024):
            parts.append(unpacker.decompress(archive[start : start + 1024]))
    return b"".join(parts) + (b"" if unpacker.eof else b"[the archive is damaged from here on]\n")


def upgraded(content: bytes) -> bytes:
    """A record of an earlier format, in the present one. Raises `msgspec.DecodeError` for what is not a JSON object."""
    record = msgspec.json.decode(content, type=dict[str, Any])
    _upgrade_parts(record)
    return msgspec.json.encode(record | {"v": FORMAT})


def _upgrade_parts(value: Any) -> None:
    if isinstance(value, list):
        for item in value:
            _upgrade_parts(item)
    elif isinstance(value, dict) and value.keys() >= {"id", "kind", "speaker"}:
        _upgrade_fact(value)
    elif isinstance(value, dict) and value.keys() >= {"program", "project", "session"}:
        value["origin"] = {key: value.pop(key) for key in ("command", "variables", "withheld") if key in value}
    elif isinstance(value, dict):
        _upgrade_parts(list(value.values()))


def _upgrade_fact(fact: dict[str, Any]) -> None:
    kind, tag = str(fact["kind"]), str(fact.get("tag", ""))
    fact["kind"] = kind = _KINDS.get(kind, kind)
    if kind in ("prompt", "task"):
        fact["tag"] = _ROLES.get(tag, tag)
    elif kind in ("job", "condition"):
        fact.update(key=tag, tag="")
        if fact.get("detail") == "until the turn ends":
            fact.update(tag="attached", detail="")
    elif kind == "check" or (kind, tag) == ("context", "failure"):
        fact.update(kind="check", tag=tag.replace("failure", "failed"), count=fact.get("count") or 1)
