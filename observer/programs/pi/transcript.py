"""Pi: `sessions/--<folder>--/<time>_<session>.jsonl`, whose rows form a tree by `id` and `parentId`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from observer.extraction import observations as seen
from observer.sources.processes import AgentProcess
from observer.sources.transcripts import reader
from observer.sources.transcripts.arguments import string
from observer.sources.transcripts.reader import Began, Candidate, Happened, Item, Json, Reader, text_of
from observer.sources.transcripts.stored import Stored, head_row, in_files
from observer.sources.transcripts.tools import Tool, ToolParser
from triggers.causes import cause_of

_HEADER = re.compile(rb'\A[^\n]{0,3}\{"type": ?"session",[^\n]*"cwd"')
_SKILL = re.compile(r'(?s)\A<skill name="([^"]+)" location="[^"]+">\n.*?\n</skill>(?:\n\n|\Z)')
_ATTACHED = re.compile(r'(?ms)^<file name="(?:/|\w:)[^\n]*?">.*?</file>\n?')
_EXIT_LINE = re.compile(r"\A\(no output\)|\n*Command exited with code \d+\Z")
_TOOLS = {
    "bash": Tool("shell", "command"),
    "read": Tool("read", "path"),
    **dict.fromkeys(("edit", "write"), Tool("edit", "path")),
    **dict.fromkeys(("grep", "find", "ls"), Tool("other", "pattern", "path")),
}


class PiParser(ToolParser):
    """Reads the rows in the order in which they were written, and reports a step back in the tree as a rewind."""

    tools = _TOOLS

    def row(self, row: Json) -> Iterator[Item]:
        kind = row.get("type")
        if since := self.recall("prompts", row.get("parentId"), forget=True):
            yield seen.Rewound(self.at, since)
        if kind == "session":
            yield Began(self.at, str(row["id"]), str(row.get("cwd", "")))
        elif kind == "compaction":
            yield Happened(self.at, "compaction")
        elif kind == "message":
            yield from self._message(row["message"], row.get("parentId"))

    def _message(self, message: Json, parent: str | None) -> Iterator[Item]:
        """One message. A `bashExecution` is the user's own `!command`, and no work of the agent's."""
        role, text = message["role"], text_of(message.get("content")).strip()
        if role == "user" and (typed := _typed(text)):
            if parent:  # a second child of this row takes the prompt back
                self.remember("prompts", parent, self.at)
            yield seen.UserSaid(self.at, typed)
        elif role == "assistant":
            yield from self._reply(message, text)
        elif role == "toolResult":
            call = self.call(message["toolCallId"], message.get("toolName", ""))
            yield from self.ended(call, _EXIT_LINE.sub("", text), bool(message.get("isError")))

    def _reply(self, message: Json, text: str) -> Iterator[Item]:
        stop = message.get("stopReason")
        if stop == "error":
            error = str(message.get("errorMessage") or "Unknown error")
            cause = cause_of(error)
            yield Happened(self.at, "api_error", error, login=bool(cause and cause.login))
            return
        calls = [part for part in message["content"] if isinstance(part, dict) and part.get("type") == "toolCall"]
        if text:
            yield seen.AgentSaid(self.at, text, closes_turn=stop == "stop" and not calls)
        if stop == "aborted":
            yield seen.Interrupted(self.at)
            return
        for call in calls:
            yield from self.guarded(self.started(call.get("id"), call.get("name", ""), call.get("arguments")))


def _typed(prompt: str) -> str:
    """What the user typed, before Pi put in the text of a skill and of the files that were named."""
    return _SKILL.sub(r"/skill:\1 ", _ATTACHED.sub("", prompt).strip()).strip()


def _session_folders(folder: str, variables: Mapping[str, str]) -> tuple[Path, Path | None]:
    """Where it keeps sessions by default, with a folder for each project, and the one folder chosen instead, if any.

    Pi overwrites its own command line, so only its environment and its settings can show the choice.
    """

    def resolved(path: str) -> Path:
        return Path(folder, re.sub(r"^~(?=/|$)", lambda _: variables.get("HOME") or os.path.expanduser("~"), path))

    home = resolved(variables.get("PI_CODING_AGENT_DIR") or "~/.pi/agent")
    chosen = variables.get("PI_CODING_AGENT_SESSION_DIR")
    for each in (resolved(".pi"), home):
        chosen = chosen or string(reader.object_at(each / "settings.json").get("sessionDir"))
    return home / "sessions", resolved(chosen) if chosen else None


def _candidates(process: AgentProcess) -> Iterator[Candidate]:
    default, chosen = _session_folders(process.folder, process.variables)
    name = re.sub(r"[/\\:]", "-", process.folder.removeprefix("/"))
    for path in reader.changed_since((chosen or default / f"--{name}--").glob("*.jsonl"), process.started):
        for header in reader.first_rows(path):
            if header.get("type") == "session" and header.get("cwd") == process.folder:
                yield Candidate(str(path), str(header.get("id", "")), reader.moment(header.get("timestamp"), 0))


READER = Reader(
    "pi",
    recognises=lambda head: _HEADER.match(head[:5000]) is not None,
    read=partial(reader.read_rows, PiParser),
    exact=lambda process: None,
    candidates=_candidates,
)


def stored(project: str | None, since: float) -> Iterator[Stored]:
    default, chosen = _session_folders(project or os.getcwd(), os.environ)
    yield from in_files(default.glob("*/*.jsonl"), since, _session)
    if chosen:
        yield from in_files(chosen.glob("*.jsonl"), since, _session)


def _session(path: Path, changed_at: float) -> Iterator[Stored]:
    header = head_row(path, "cwd")
    yield Stored(string(header.get("id")), path, string(header.get("cwd")), changed_at)
