"""aider: `.aider.chat.history.md` in the repository's root. `####` marks the user, `>` marks aider, and the model is bare."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

from observer.base.project import project_of
from observer.extraction import observations as seen
from observer.programs.aider import options
from observer.sources.processes import AgentProcess
from observer.sources.transcripts import reader
from observer.sources.transcripts.reader import (
    Batch,
    Began,
    Candidate,
    Happened,
    Item,
    Json,
    Reader,
    checksum,
    is_ahead,
)
from observer.sources.transcripts.stored import Stored, in_files
from observer.state.records import Cursor
from triggers.kinds import Kind

LONGEST_MESSAGE = 200_000
_STARTED = re.compile(r"# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)")
_EDIT_BLOCK = re.compile(
    r"^(?:\S+\n+)?(?:```.*\n)?(?:\S+\n)?<{5,9} (?:SEARCH|ORIGINAL)[\s\S]*?(?:^>{5,9} \w+\n(?:```\n)?|\Z)", re.M
)
_FILE_NAME = re.compile(r"^[\w./-]+\.\w+\n(?=```)", re.MULTILINE)
_CONFIRMATION = re.compile(r"\(Y\)es/\(N\)o.*\]: \w*$")  # some versions write their own question as the user's
_NOTICES: tuple[tuple[Kind, str], ...] = (
    ("rate_limit", r"litellm\.(?:RateLimit|BudgetExceeded)Error"),
    (
        "ceiling",
        r"Your estimated chat context|Input tokens:.*exhausted context|Output tokens: ~0 |litellm\.ContextWindow",
    ),
    ("api_error", r"litellm\.\w*(?:Error|Timeout)"),
    ("reset", r"All (?:files dropped and )?chat history cleared"),
)


def _speaker(line: str, previous: str, memory: Json) -> str:
    if _STARTED.match(line):
        return "start"
    if line.rstrip() == "####" or line.startswith("#### "):
        # The model writes headings too, but aider ends each of the user's lines with two spaces.
        is_heading = previous == "model" and not line.endswith("  ") and memory.get("pads")
        return "model" if is_heading else "user"
    return "aider" if line.rstrip() == ">" or line.startswith("> ") else "model"


def _skip_other_sessions(file: IO[bytes], cursor: Cursor) -> None:
    """aider appends its heading as it starts, so all above the last heading is another's, and may have come by git."""
    began, offset = None, cursor.offset
    for raw, _ in reader.whole_lines(file):
        if heading := _STARTED.match(raw[:80].decode("utf-8-sig", "replace")):
            began, cursor.offset = reader.moment(heading[1], 0), offset
        offset = file.tell()
    if began is not None:
        cursor.memory.pop("caught_up", None)
        if is_ahead(began, time.time()):  # nothing under it is known to be ours, until more is appended
            cursor.offset, cursor.at = offset, time.time()
            cursor.memory["began"] = True
    file.seek(cursor.offset)


def _read(cursor: Cursor, at_rest: bool) -> Batch:
    """A message ends only where the next begins, so the position stays before the last one until the file rests.

    A reply is taken together with aider's notices under it.
    """
    with open(cursor.path, "rb") as file:
        cursor = reader.resumed(file, cursor)
        if cursor.known_until:  # a process is being followed; a replay reads every session
            _skip_other_sessions(file, cursor)
        batch, start, end = Batch([], cursor, shared=True), cursor.offset, cursor.offset
        live = cursor.memory.get("caught_up") and time.time() - os.fstat(file.fileno()).st_mtime < 60
        speaker, lines, size = "", list[str](), 0
        held: list[tuple[str, list[str]]] = []

        def finish() -> None:
            items: list[Item] = []
            for who, said in held:
                # Only a session has a time. What is appended while we watch was said just now.
                cursor.at = max(cursor.at + 1e-3, time.time() if live and who != "start" else 0)
                items += _message(who, said, cursor)
            batch.items += _steps_first(items)
            cursor.offset = end
            held.clear()

        for raw, finished in reader.whole_lines(file):
            if not (finished or at_rest):
                break
            line = raw.decode("utf-8-sig", "replace").rstrip("\r\n")
            now_speaking = _speaker(line, speaker, cursor.memory)
            if lines and (now_speaking != speaker or speaker in ("aider", "start")):
                held.append((speaker, lines))
                if not (held[0][0] == "model" and now_speaking == "aider" and len(held) < reader.BATCH_ITEMS):
                    finish()
                lines, size = [], 0
                batch.more = cursor.offset - start >= reader.BATCH_BYTES or len(batch.items) >= reader.BATCH_ITEMS
                if batch.more:
                    break
            speaker, size, end = now_speaking, size + len(line), file.tell()
            if size <= LONGEST_MESSAGE or not lines:
                lines.append(line)
        if at_rest and lines:
            held.append((speaker, lines))
            finish()
        if start == 0:
            _require_session(batch)
        cursor.mark = reader.mark_at(file, cursor.offset)
        if at_rest and not batch.more:
            cursor.memory["caught_up"] = True
    return batch


def _steps_first(items: list[Item]) -> list[Item]:
    """aider carries a reply out after showing it. That reply closes the turn all the same, so it is put last."""
    if not (items and isinstance(items[0], seen.AgentSaid)):
        return items
    steps = [item for item in items if isinstance(item, seen.ToolCall)]
    early = [replace(step, at=items[0].at - 1e-6 * (len(steps) - place)) for place, step in enumerate(steps)]
    return [*early, *(item for item in items if not isinstance(item, seen.ToolCall))]


def _require_session(first: Batch) -> None:
    if first.cursor.offset and "began" not in first.cursor.memory and not first.items and not first.more:
        raise reader.Unreadable("it holds no aider session")


def _message(speaker: str, lines: list[str], cursor: Cursor) -> Iterator[Item]:
    memory = cursor.memory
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
    yield from [Happened(at, kind, text) for kind, sign in _NOTICES if re.match(sign, text)][:1]


def _candidates(process: AgentProcess) -> list[Candidate]:
    named = options.in_effect(process, "chat-history-file")
    if named and named.values:
        path = os.path.join(process.folder, named.values[-1])
    else:
        path = os.path.join(project_of(process.folder), ".aider.chat.history.md")
    return [Candidate(path, "", process.started)] if os.path.exists(path) else []


READER = Reader(
    "aider", lambda head: b"# aider chat started at" in head, _read, lambda _: None, _candidates, shared_file=True
)


def stored(project: str | None, since: float) -> Iterator[Stored]:
    """The project's one history. aider keeps no list of projects, so no other is found."""

    def history(path: Path, changed_at: float) -> Iterator[Stored]:
        yield Stored(f"aider-{checksum(str(path))}", path, str(path.parent), changed_at)

    return in_files([Path(project, ".aider.chat.history.md")] if project else [], since, history)
