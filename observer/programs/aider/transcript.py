"""aider: `.aider.chat.history.md` in the repository's root. `####` marks the user, `>` marks aider, and the model is bare."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from observer.base.project import is_inside, project_of
from observer.extraction import observations as seen
from observer.programs.aider import options
from observer.sources.processes import AgentProcess
from observer.sources.transcripts import reader
from observer.sources.transcripts.reader import Batch, Began, Candidate, Item, Json, Reader
from observer.sources.transcripts.stored import Stored, in_files
from observer.state.records import Cursor
from triggers.kinds import Kind

HISTORY = ".aider.chat.history.md"
LONGEST_MESSAGE = 200_000
_STARTED = re.compile(r"# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)")
_EDIT_BLOCK = re.compile(
    r"^(?:\S+\n+)?(?:```.*\n)?(?:\S+\n)?<{5,9} (?:SEARCH|ORIGINAL)[\s\S]*?(?:^>{5,9} \w+\n(?:```\n)?|\Z)", re.M
)
_FILE_NAME = re.compile(r"^[\w./-]+\.\w+\n(?=```)", re.MULTILINE)
_CONFIRMATION = re.compile(r"\(Y\)es/\(N\)o.*\]: \w*$")  # some versions write their own question as the user's
_NOTICES: tuple[tuple[Kind, str], ...] = (
    ("rate_limit", r"^litellm\.(?:RateLimit|BudgetExceeded)Error"),
    ("ceiling", r"^(?:Your estimated chat context|Input tokens:.*exhausted context|Output tokens: ~0 )"),
    ("ceiling", r"^litellm\.ContextWindow"),
    ("api_error", r"^litellm\.\w*(?:Error|Timeout)"),
    ("reset", r"^All (?:files dropped and )?chat history cleared"),
)


def _speaker(line: str, previous: str, memory: Json) -> str:
    """Whose line it is: `user`, `model` or `aider`, or `start` for a session's heading."""
    if _STARTED.match(line):
        return "start"
    if line.rstrip() == "####" or line.startswith("#### "):
        # The model writes headings too, but aider ends each of the user's lines with two spaces.
        is_heading = previous == "model" and not line.endswith("  ") and memory.get("pads")
        return "model" if is_heading else "user"
    return "aider" if line.rstrip() == ">" or line.startswith("> ") else "model"


def _skip_other_sessions(file: IO[bytes], cursor: Cursor) -> None:
    """Moves to the last heading. aider appends one as it starts, so all above is another's, and may have come by git."""
    began, offset = None, cursor.offset
    for raw, _ in reader.whole_lines(file):
        if heading := _STARTED.match(raw[:80].decode("utf-8-sig", "replace")):
            began, cursor.offset = reader.moment(heading[1], 0), offset
        offset = file.tell()
    if began is not None:
        cursor.memory.pop("caught_up", None)
        if reader.is_ahead(began, time.time()):  # nothing under it is known to be ours, until more is appended
            cursor.offset, cursor.at = offset, time.time()
            cursor.memory["began"] = True
    file.seek(cursor.offset)


@dataclass
class _Message:
    """The lines of one speaker. Each of aider's own lines is a message by itself."""

    speaker: str
    lines: list[str]
    size: int = 0
    end: int = 0  # its offset in the file
    next_speaker: str = ""  # none for the last message of a file at rest


def _messages(file: IO[bytes], memory: Json, at_rest: bool) -> Iterator[_Message]:
    """The messages that have ended. One ends only where the next begins, or when the file rests."""
    message = _Message("", [])
    for raw, finished in reader.whole_lines(file):
        if not (finished or at_rest):
            break
        line = raw.decode("utf-8-sig", "replace").rstrip("\r\n")
        speaker = _speaker(line, message.speaker, memory)
        if speaker != message.speaker or speaker in ("aider", "start"):
            if message.lines:
                yield replace(message, next_speaker=speaker)
            message = _Message(speaker, [])
        message.size += len(line)
        message.end = file.tell()
        if message.size <= LONGEST_MESSAGE or not message.lines:
            message.lines.append(line)
    if at_rest and message.lines:
        yield message


def _read(cursor: Cursor, at_rest: bool) -> Batch:
    """Reads the next batch of messages. A reply is taken together with aider's notices under it."""
    with open(cursor.path, "rb") as file:
        cursor = reader.resumed(file, cursor)
        if cursor.known_until:  # a process is being followed; a replay reads every session
            _skip_other_sessions(file, cursor)
        batch = Batch([], cursor, shared=True)
        start = cursor.offset
        live = "caught_up" in cursor.memory and time.time() - os.fstat(file.fileno()).st_mtime < 60
        held: list[_Message] = []
        for message in _messages(file, cursor.memory, at_rest):
            held.append(message)
            if held[0].speaker == "model" and message.next_speaker == "aider" and len(held) < reader.BATCH_ITEMS:
                continue
            batch.items += _steps_first([item for each in held for item in _items_of(each, cursor, live)])
            cursor.offset = message.end
            held = []
            batch.more = bool(message.next_speaker) and batch.is_full(start)
            if batch.more:
                break
        cursor.mark = reader.mark_at(file, cursor.offset)
    if start == 0 and cursor.offset and not ("began" in cursor.memory or batch.items or batch.more):
        raise reader.Unreadable("it holds no aider session")
    if at_rest and not batch.more:
        cursor.memory["caught_up"] = True
    return batch


def _steps_first(items: list[Item]) -> list[Item]:
    """Puts a reply's steps before it. aider carries a reply out after showing it, yet that reply closes the turn."""
    if not (items and isinstance(items[0], seen.AgentSaid)):
        return items
    steps = [item for item in items if isinstance(item, seen.ToolCall)]
    early = [replace(step, at=items[0].at - 1e-6 * (len(steps) - place)) for place, step in enumerate(steps)]
    return [*early, *(item for item in items if not isinstance(item, seen.ToolCall))]


def _items_of(message: _Message, cursor: Cursor, live: bool) -> Iterator[Item]:
    speaker, lines = message.speaker, message.lines
    memory = cursor.memory
    # Only a session has a time. What is appended while we watch was said just now.
    cursor.at = max(cursor.at + 1e-3, time.time() if live else 0)
    if speaker == "start":
        cursor.at = reader.moment(lines[0].removeprefix("# aider chat started at ")[:19], 0)
        memory.update(began=True, command=False)
        yield Began(cursor.at, f"aider-{cursor.at:.0f}")
    elif speaker == "user":
        memory["pads"] = lines[0].endswith("  ")
        text = "\n".join(line[5:].rstrip() for line in lines).strip()
        text = re.sub(r"^/(?:ask|code|architect)\s+", "", text)
        memory["command"] = text.startswith(("/", "!"))  # what follows it, bare, is that command's output
        if text and text != "<blank>" and not memory["command"] and not _CONFIRMATION.search(text[-200:]):
            yield seen.UserSaid(cursor.at, text)
    elif speaker == "aider":
        yield from _notice(lines[0][2:].strip(), cursor.at, memory)
    elif not memory.get("command", True) and not (memory.get("continues") and lines[0].strip()):
        text = _FILE_NAME.sub("", _EDIT_BLOCK.sub("", "\n".join(lines) + "\n")).strip()
        if text:
            yield seen.AgentSaid(cursor.at, text, closes_turn=True)
    memory["continues"] = speaker == "aider"


def _notice(text: str, at: float, memory: Json) -> Iterator[Item]:
    if edit := re.match(r"Applied edit to (.+)", text):
        yield seen.Edited(at, edit[1])
    elif commit := re.match(r"Commit ([0-9a-f]{7,}) (?:aider: )?(.+)", text):
        yield seen.Committed(at, commit[2], commit[1])
    elif undone := re.match(r"Removed: ([0-9a-f]{7,})|Commit `?([0-9a-f]{7,}).* was reset", text):
        yield seen.CommitUndone(at, undone[1] or undone[2])
    elif text.startswith("Running ") and not memory.get("command"):  # neither its output nor its end is recorded
        command = reader.kept_command(text.removeprefix("Running "))
        yield from (seen.ToolStarted(at, command), seen.ToolRan(at, command))
    elif text.startswith("The LLM did not conform to the edit format"):
        yield seen.ToolUsed(at, "edit", failed=True)
    elif text.startswith("^C"):
        yield seen.Interrupted(at)
    elif text.startswith("Attempt to fix"):
        memory["command"] = False
    yield from reader.first_episode(at, text, _NOTICES)


def _history_of(process: AgentProcess) -> str:
    if named := options.in_effect(process, "chat-history-file"):
        return os.path.join(process.folder, named.values[-1])
    return os.path.join(project_of(process.folder), HISTORY)


def _candidates(process: AgentProcess) -> list[Candidate]:
    path = _history_of(process)
    return [Candidate(path, "", process.started)] if os.path.exists(path) else []


READER = Reader(
    "aider", lambda head: b"# aider chat started at" in head, _read, lambda _: None, _candidates, shared_file=True
)


def stored(project: str | None, since: float) -> Iterator[Stored]:
    """The project's history. aider keeps no list of projects, so no other is found."""
    if not project:
        return
    path = os.path.normpath(_history_of(AgentProcess(0, 0, "aider", project, (), None, tuple(os.environ.items()))))
    if not is_inside(path, project):  # it may hold the sessions of any project
        path = os.path.join(project, HISTORY)
    identity = f"aider-{reader.checksum(path)}"
    yield from in_files([Path(path)], since, lambda file, changed_at: [Stored(identity, file, project, changed_at)])
