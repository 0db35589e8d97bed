"""What all transcript readers share: their results, their position, and reading a file line by line."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import IO, Any, TypeGuard

import msgspec

from observer.extraction.observations import Observation, TodoList, TodoState
from observer.redaction.masking import redact
from observer.sources.processes import AgentProcess
from observer.state.records import Cursor, Quota
from triggers.kinds import Kind

LONGEST_LINE = 16 << 20  # a longer row is an attachment, and is skipped
BATCH_BYTES, BATCH_ITEMS = 2 << 20, 300
HEAD = 256  # bytes by which a file is known again
KEPT_OUTPUT = 3000
LAST_TIME = 7_258_118_400  # the year 2200; a later time is no clock's mistake, but a damaged value
RECENT_ROWS, TOO_MANY_ODD = 50, 5  # so many odd rows among the recent ones suggest that the format has changed
_ODD_SHAPE = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError)
_OBJECT_START = re.compile(rb'\{"')
_TODO_STATES: dict[str, TodoState] = {"completed": "done", "in_progress": "active", "pending": "open"}

Json = dict[str, Any]
SKEW = 2  # seconds by which a program's clock may be ahead of ours
STEP = 1e-4


class Unreadable(Exception):
    """A transcript that is not in the form that its reader knows."""


@dataclass(frozen=True)
class Began:
    """A session starts in the transcript."""

    at: float
    session: str
    folder: str = ""


@dataclass(frozen=True)
class Happened:
    """The transcript's own record of an episode."""

    at: float
    kind: Kind
    text: str = ""
    login: bool = False  # the transcript says that the login is lost, whatever the wording


Item = Observation | Began | Happened


@dataclass
class Batch:
    """The items of one read, and the position after them."""

    items: list[Item]
    cursor: Cursor
    more: bool = False
    context_used: int | None = None
    shared: bool = False  # others write to this file too, so what is older than the process is not its own


@dataclass(frozen=True)
class Candidate:
    """A transcript that may be a process's own."""

    path: str
    session: str = ""
    started: float = 0


def file_fingerprint(*paths: str) -> tuple[object, ...]:
    """A value that changes whenever one of these files is written or replaced."""
    found = [os.stat(path) for path in paths if os.path.exists(path)]
    return tuple((each.st_ino, each.st_size, each.st_mtime_ns) for each in found)


def is_json_lines(path: str) -> bool:
    return path.endswith(".jsonl")


@dataclass(frozen=True)
class Children:
    """How to find and read the transcripts of a session's subagents.

    A found one's `session` is the id by which its lead knows it. `read` gives its brief as `UserSaid`, and sets
    `nested` in the position's memory if another subagent started it.
    """

    find: Callable[[Candidate], Iterable[Candidate]]
    read: Callable[[Cursor, bool], Batch]


@dataclass(frozen=True)
class Reader:
    """How to find and read one program's transcripts.

    `read` takes a position, and whether the file has come to rest: then an unfinished end is taken as it is.
    """

    program: str
    recognises: Callable[[bytes], bool]
    read: Callable[[Cursor, bool], Batch]
    exact: Callable[[AgentProcess], Candidate | None]
    candidates: Callable[[AgentProcess], Iterable[Candidate]]
    shared_file: bool = False  # every process in a project appends to the same one
    fingerprint: Callable[[str], tuple[object, ...]] = file_fingerprint  # changes when there is more to read
    starts_anywhere: Callable[[str], bool] = is_json_lines  # whether this file can be read from its middle
    children: Children | None = None


@dataclass
class Parser:
    """Turns one row into items. `memory` is stored with the position, so it holds little, and no secret."""

    memory: Json
    at: float
    context_used: int | None = None
    odd: bool = False  # something in the current row was skipped

    def row(self, row: Json) -> Iterator[Item]:
        raise NotImplementedError

    def guarded(self, items: Iterable[Item]) -> Iterator[Item]:
        """A generator's items, up to where it meets a shape that it does not know. The rest of the row goes on."""
        try:
            yield from items
        except _ODD_SHAPE:
            self.odd = True

    def remember(self, table: str, key: object, value: Any, most: int = 24) -> None:
        entries = self.memory.setdefault(table, {})
        entries[str(key)] = value
        for old in list(entries)[:-most]:
            del entries[old]

    def note_quotas(self, windows: list[tuple[Any, Any, Any]]) -> None:
        """Each window's minutes, the percentage used, and when it resets. With none, the last ones still hold."""
        self.memory.pop("spent_until", None)
        if sound := [
            [int(minutes), int(min(used, 100)), resets_at, self.at]
            for minutes, used, resets_at in windows
            if all(map(is_time, (minutes, used, resets_at)))
        ]:
            self.memory["quotas"] = sorted(sound)

    def note_refusal(self) -> None:
        """A request was refused for a spent quota. Without that, a full window stops nothing: credits may pay."""
        windows = _quotas_in(self.memory)
        self.memory["spent_until"] = max((each.resets_at for each in windows if each.used == 100), default=0)

    def recall(self, table: str, key: object, forget: bool = False) -> Any:
        entries = self.memory.get(table, {})
        return entries.pop(str(key), None) if forget else entries.get(str(key))


def count_row(memory: Json, odd: bool) -> None:
    """Keeps, with the position, the number of odd rows and a bit for each recent row."""
    if odd:
        memory["skipped"] = memory.get("skipped", 0) + 1
    if recent := (memory.pop("recently_odd", 0) << 1 | odd) % (1 << RECENT_ROWS):
        memory["recently_odd"] = recent


def skipped(cursor: Cursor) -> int:
    """How many rows before this position were skipped, whole or in part."""
    return int(cursor.memory.get("skipped", 0))


def quotas(cursor: Cursor) -> list[Quota]:
    """The account's windows, as last reported before this position."""
    return _quotas_in(cursor.memory)


def _quotas_in(memory: Json) -> list[Quota]:
    return [Quota(*each) for each in memory.get("quotas", [])]


def spent_until(cursor: Cursor) -> float:
    """If the last request was refused: when every spent window will have reset. Else 0."""
    return float(cursor.memory.get("spent_until", 0))


def format_seems_changed(cursor: Cursor) -> bool:
    return int(cursor.memory.get("recently_odd", 0)).bit_count() >= TOO_MANY_ODD


def is_time(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and 0 <= value <= LAST_TIME


def moment(value: object, default: float) -> float:
    try:
        at = datetime.fromisoformat(value).timestamp() if isinstance(value, str) else default
    except (ValueError, OverflowError, OSError):
        return default
    return at if is_time(at) else default


def checksum(text: str) -> str:
    return f"{zlib.crc32(text.strip().encode(errors='replace')):08x}"


def text_of(content: object) -> str:
    """Content is a string in one version of a program, and a list of parts in another."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return "" if content.get("thought") else text_of(content.get("text"))
    return content if isinstance(content, str) else ""


def ends_of(output: str) -> str:
    return (
        output
        if len(output) <= KEPT_OUTPUT
        else f"{output[: KEPT_OUTPUT // 2].rpartition(chr(10))[0]}\n{output[-KEPT_OUTPUT // 2 :].partition(chr(10))[2]}"
    )


def kept_command(command: object) -> str:
    return redact(str(command or "")[:4000])[:600]


def todos(at: float, items: Iterable[Json], *text_keys: str) -> TodoList:
    known = [item for item in items if item.get("status") in _TODO_STATES]
    listed = tuple((next(filter(None, map(item.get, text_keys)), ""), _TODO_STATES[item["status"]]) for item in known)
    numbers = tuple(str(item["id"]) for item in known if isinstance(item.get("id"), str | int))
    return TodoList(at, listed, numbers=numbers if len(numbers) == len(listed) else ())


def home_of(process: AgentProcess, variable: str, default: str) -> Path:
    """Where this process keeps its files, by its own environment."""
    settings = dict(process.environment)
    return Path(settings.get(variable) or os.path.join(settings.get("HOME") or os.path.expanduser("~"), default))


def changed_since(paths: Iterable[Path], started: float) -> list[Path]:
    return [path for path in paths if path.stat().st_mtime >= started - 1]


def decoded(line: bytes) -> Json | None:
    try:
        row = msgspec.json.decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        import json

        try:  # more tolerant: of a BOM, of bad UTF-8 and of the half surrogate pairs that a cut string leaves
            row = json.loads(line.decode("utf-8-sig", "replace"))
            whole = json.dumps(row, ensure_ascii=False).encode(errors="replace")  # such halves cannot be stored
            row = json.loads(whole)
        except (ValueError, RecursionError):
            return None
    return row if isinstance(row, dict) else None


def first_rows(path: Path | str, count: int = 1) -> list[Json]:
    with open(path, "rb") as file:
        return [row for _ in range(count) if (row := decoded(file.readline(LONGEST_LINE)))]


def copied(cursor: Cursor) -> Cursor:
    """A position for a read to move. The caller's own stays, until it has taken the batch."""
    return msgspec.json.decode(msgspec.json.encode(cursor), type=Cursor)


def resumed(file: IO[bytes], cursor: Cursor) -> Cursor:
    """A copy of the position, or the file's start if it was truncated or replaced."""
    cursor = copied(cursor)
    if cursor.offset and cursor.mark != mark_at(file, cursor.offset):
        cursor = Cursor(cursor.path, cursor.session, at=cursor.at, known_until=max(cursor.at, cursor.known_until))
    file.seek(cursor.offset)
    return cursor


def mark_at(file: IO[bytes], offset: int) -> int:
    head, tail = (
        os.pread(file.fileno(), min(HEAD, offset), 0),
        os.pread(file.fileno(), min(HEAD, offset), max(0, offset - HEAD)),
    )
    return zlib.crc32(head + tail)


def whole_lines(file: IO[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Each line, and whether it is finished. A line past the limit comes as an empty one."""
    while line := file.readline(LONGEST_LINE):
        if len(line) == LONGEST_LINE and not line.endswith(b"\n"):
            while (line := file.readline(1 << 20)) and not line.endswith(b"\n"):
                pass
            yield b"", bool(line)
        else:
            yield line, line.endswith(b"\n")


def read_rows(parser_type: type[Parser], cursor: Cursor, at_rest: bool) -> Batch:
    with open(cursor.path, "rb") as file:
        cursor = resumed(file, cursor)
        parser, start = parser_type(cursor.memory, cursor.at), cursor.offset
        batch, good, bad = Batch([], cursor), 0, 0
        for line, finished in whole_lines(file):
            row = decoded(line) if finished or at_rest else None
            if not finished and row is None:
                break
            cursor.offset = file.tell()
            rows = [row]
            if row is None:
                rows = [] if line.isspace() else _torn_apart(line)
            for each in rows:
                good, bad = good + (each is not None), bad + (each is None and bool(line))
                batch.items += parsed(parser, each)
            batch.more = cursor.offset - start >= BATCH_BYTES or len(batch.items) >= BATCH_ITEMS
            if batch.more:
                break
        if bad and not good and start == 0:
            raise Unreadable("it holds no JSON rows")
        cursor.mark, cursor.at, batch.context_used = mark_at(file, cursor.offset), parser.at, parser.context_used
    return batch


def _torn_apart(line: bytes) -> list[Json | None]:
    """The rows of a line that is not one. A program that died in mid-row writes its next row straight behind it."""
    for start in _OBJECT_START.finditer(line, 1):
        try:
            row = msgspec.json.decode(memoryview(line)[start.start() :])
        except (ValueError, RecursionError, msgspec.DecodeError):
            continue
        if "timestamp" in row:  # else it is the last part of the torn row
            return [decoded(line[: start.start()]), row]
    return [None]


def parsed(parser: Parser, row: object, again: bool = False) -> list[Item]:
    """A row's items, each with the types that it declares. Whatever is odd is left out.

    The row is counted, unless it is read `again`.
    """
    at = parser.at
    if isinstance(row, dict):
        at = moment(row.get("timestamp"), at + 1e-4)
    parser.at, parser.odd = at, False
    found = list(parser.guarded(_items_of(parser, row)))
    if not is_time(parser.at):
        parser.at = at
    if not (isinstance(parser.context_used, int) and parser.context_used >= 0):
        parser.context_used = None
    items = list(filter(_is_sound, (item if is_time(item.at) else replace(item, at=parser.at) for item in found)))
    if not again:
        count_row(parser.memory, parser.odd or len(items) < len(found))
    return items


def _items_of(parser: Parser, row: object) -> Iterator[Item]:
    if not isinstance(row, dict):
        raise TypeError("a row is an object")
    yield from parser.row(row)


def _is_sound(item: Item) -> bool:
    try:
        msgspec.convert(vars(item), type(item))
    except msgspec.ValidationError:
        return False
    return True


def is_ahead(at: float, now: float) -> bool:
    return at > now + SKEW


def redated(items: Iterable[Item], now: float, end: float | None = None) -> Iterator[Item]:
    """Each comes just before the next believable item, else just before `end`. With neither it stays as it is."""
    held: list[Item] = []
    for item in items:
        if is_ahead(item.at, now):
            held.append(item)
        else:
            yield from _just_before(held, item.at)
            yield item
            held = []
    if end is not None:
        held = _just_before(held, end)
    yield from held


def _just_before(items: list[Item], moment: float) -> list[Item]:
    return [replace(item, at=moment - STEP * (len(items) - place)) for place, item in enumerate(items)]
