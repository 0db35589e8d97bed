"""What all transcript readers share: their results, their position, and reading a file line by line."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import IO, Any, TypeGuard

import msgspec

from observer.base.files import read_if_there
from observer.extraction.observations import Observation, OnBranch, TodoList, TodoState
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
STEP = 1e-4  # seconds between two items that have no believable time, so that they keep their order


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
    left_nothing: bool = False  # it need not be read again once the file is at rest
    shared: bool = False  # others write to this file too, so what is older than the process is not its own

    def is_full(self, start: int) -> bool:
        """Whether a read of a file that began at this offset has taken enough for now."""
        return self.cursor.offset - start >= BATCH_BYTES or len(self.items) >= BATCH_ITEMS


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
        """Keeps a value for later rows. A table that holds `most` entries drops its oldest."""
        entries = self.memory.setdefault(table, {})
        entries[str(key)] = value
        for old in list(entries)[:-most]:
            del entries[old]

    def recall(self, table: str, key: object, forget: bool = False) -> Any:
        entries = self.memory.get(table, {})
        return entries.pop(str(key), None) if forget else entries.get(str(key))

    def has_changed(self, name: str, value: object = True) -> bool:
        """Keeps a value, and says whether it differs from the last. With no value, that is so only the first time."""
        before = self.memory.get(name)
        self.memory[name] = value
        return before != value

    def on_branch(self, name: object) -> Iterator[Item]:
        """The branch that a row names, if that is news. A detached `HEAD` is none."""
        if isinstance(name, str) and name not in ("", "HEAD") and self.has_changed("branch", checksum(name)):
            yield OnBranch(self.at, name)

    def note_quotas(self, windows: list[tuple[Any, Any, Any]]) -> None:
        """Keeps each quota window's minutes, percentage used and reset time. With none, the last ones still hold."""
        self.memory.pop("spent_until", None)
        if sound := [
            [int(minutes), int(min(used, 100)), resets_at, self.at]
            for minutes, used, resets_at in windows
            if all(map(is_time, (minutes, used, resets_at)))
        ]:
            self.memory["quotas"] = sorted(sound)

    def note_refusal(self) -> None:
        """Notes that a request was refused for a spent quota. A full window alone stops nothing: credits may pay."""
        windows = _quotas_in(self.memory)
        self.memory["spent_until"] = max((each.resets_at for each in windows if each.used == 100), default=0)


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
    """Whether many of the rows just before this position were odd."""
    return int(cursor.memory.get("recently_odd", 0)).bit_count() >= TOO_MANY_ODD


def is_time(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and 0 <= value <= LAST_TIME


def moment(value: object, default: float) -> float:
    """An ISO time in seconds, or the default if it is missing or damaged."""
    try:
        at = datetime.fromisoformat(value).timestamp() if isinstance(value, str) else default
    except (ValueError, OverflowError, OSError):
        return default
    return at if is_time(at) else default


def checksum(text: str) -> str:
    return f"{zlib.crc32(text.strip().encode(errors='replace')):08x}"


def text_of(content: object) -> str:
    """A message's text, without its thoughts. It is a string in one version, and a list of parts in another."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return "" if content.get("thought") else text_of(content.get("text"))
    return content if isinstance(content, str) else ""


def ends_of(output: str) -> str:
    """The start and the end of a long output. Only whole lines are kept, since half a secret is not recognised."""
    if len(output) <= KEPT_OUTPUT:
        return output
    start = output[: KEPT_OUTPUT // 2].rpartition("\n")[0]
    end = output[-KEPT_OUTPUT // 2 :].partition("\n")[2]
    return f"{start}\n{end}"


def kept_command(command: object) -> str:
    """A command or a path as it may be stored with the position: redacted, and then cut."""
    return redact(str(command or "")[:4000])[:600]


def todos(at: float, items: Iterable[Json], *text_keys: str) -> TodoList:
    """A todo list from a tool's items, each with a `status` and its text under one of these keys."""
    known = [item for item in items if item.get("status") in _TODO_STATES]
    listed = tuple((next(filter(None, map(item.get, text_keys)), ""), _TODO_STATES[item["status"]]) for item in known)
    numbers = tuple(str(item["id"]) for item in known if isinstance(item.get("id"), str | int))
    return TodoList(at, listed, numbers=numbers if len(numbers) == len(listed) else ())


def first_episode(at: float, text: str, signs: Iterable[tuple[Kind, str]]) -> list[Happened]:
    """The episode that a program's notice tells of, by the first of these patterns that it holds."""
    return [Happened(at, kind, text) for kind, sign in signs if re.search(sign, text)][:1]


def folder_in(variables: Mapping[str, str], variable: str, default: str) -> Path:
    """Where a program keeps its files: where the variable says, or else at `default` in the home folder."""
    if named := variables.get(variable):
        return Path(os.path.expanduser(named))
    return Path(variables.get("HOME") or Path.home(), default)


def home_of(process: AgentProcess, variable: str, default: str) -> Path:
    """Where this process keeps its files, by its own environment."""
    return folder_in(process.variables, variable, default)


def changed_since(paths: Iterable[Path], started: float) -> list[Path]:
    return [path for path in paths if path.exists() and path.stat().st_mtime >= started - 1]


def decoded(line: bytes) -> Json | None:
    """The JSON object in these bytes, or None."""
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


def object_in(text: str) -> Json:
    """The JSON object in a text, or an empty one."""
    return decoded(text.encode(errors="replace")) or {}


def object_at(path: Path | str) -> Json:
    """The JSON object in a file, or an empty one if the file is missing or holds none."""
    return decoded(read_if_there(path) or b"") or {}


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
    """A checksum of a file's first bytes and of those before an offset, by which a position knows its file again."""
    size = min(HEAD, offset)
    return zlib.crc32(os.pread(file.fileno(), size, 0) + os.pread(file.fileno(), size, offset - size))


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
    """Reads the next batch of a file that has one JSON row a line."""
    with open(cursor.path, "rb") as file:
        cursor = resumed(file, cursor)
        parser = parser_type(cursor.memory, cursor.at)
        batch = Batch([], cursor)
        start = cursor.offset
        has_rows = has_other_text = False
        for line, finished in whole_lines(file):
            if not finished and not (at_rest and decoded(line) is not None):
                break
            cursor.offset = file.tell()
            for row in _rows_in(line):
                has_rows |= row is not None
                has_other_text |= row is None and bool(line)
                batch.items += parsed(parser, row)
            batch.more = batch.is_full(start)
            if batch.more:
                break
        else:
            batch.left_nothing = True
        if start == 0 and has_other_text and not has_rows:
            raise Unreadable("it holds no JSON rows")
        cursor.mark = mark_at(file, cursor.offset)
    cursor.at = parser.at
    batch.context_used = parser.context_used
    return batch


def _rows_in(line: bytes) -> list[Json | None]:
    """A line's rows, with None for a damaged one. A program that died in mid-row writes its next straight behind it."""
    if (row := decoded(line)) is not None:
        return [row]
    if line.isspace():
        return []
    for start in _OBJECT_START.finditer(line, 1):
        try:
            last = msgspec.json.decode(memoryview(line)[start.start() :])
        except (ValueError, RecursionError, msgspec.DecodeError):
            continue
        if "timestamp" in last:  # else it is the last part of the torn row
            return [decoded(line[: start.start()]), last]
    return [None]


def parsed(parser: Parser, row: object, again: bool = False) -> list[Item]:
    """A row's items, each with the types that it declares. Whatever is odd is left out.

    The row is counted, unless it is read `again`.
    """
    at = parser.at
    if isinstance(row, dict):
        at = moment(row.get("timestamp"), at + STEP)
    parser.at = at
    parser.odd = False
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
    """The items, with those that are dated in the future given a believable time.

    Each comes just before the next believable item, else just before `end`. With neither it stays as it is.
    """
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
