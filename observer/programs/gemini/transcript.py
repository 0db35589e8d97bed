"""Gemini CLI: `tmp/<project>/chats/session-*.jsonl`, or in older versions one `.json` document that is rewritten."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator

import msgspec

from observer.base.files import read_if_there
from observer.extraction import observations as seen
from observer.sources.processes import AgentProcess
from observer.sources.transcripts import reader
from observer.sources.transcripts.reader import Batch, Began, Candidate, Happened, Item, Json, Parser, Reader, text_of
from observer.state.records import Cursor
from triggers.profile import Kind

LARGEST_DOCUMENT = 32 << 20
WINDOW = 1_048_576
_DOCUMENT = re.compile(rb'\A(?:\xef\xbb\xbf)?\s*\{\s*\n|\A[^\n]*"messages": ?\[')
_NOT_TYPED = re.compile(
    r"<session_context>|<state_snapshot>|System: |This is the Gemini CLI|I ran the following shell command|Please continue\.$"
)
_ATTACHED = re.compile(r"<hook_context>.*?</hook_context>|\n?--- Content from referenced files ---.*", re.DOTALL)
_BUILT_IN_COMMAND = re.compile(
    r"/(?:clear|compress|quit|exit|stats|model|help|memory|chat|mcp|auth|settings|resume|about|tools)\b"
)
_NOTICES: tuple[tuple[Kind, str], ...] = (
    ("compaction", r"^Failed to compress"),
    ("ceiling", r"maximum number of turns|might exceed the context|token count.*exceeds|Session at \d+ turns"),
    ("rate_limit", r"(?is)^\[API Error.*(?:\b429\b|quota|exhausted \(|RESOURCE_EXHAUSTED)"),
    ("api_error", r"^\[API Error"),
)


class GeminiParser(Parser):
    """A message is written again under its id each time that it grows, so what has been passed on is remembered."""

    def row(self, row: Json) -> Iterator[Item]:
        kind, identity = row.get("type"), reader.checksum(str(row.get("id")))
        if "sessionId" in row and "began" not in self.memory:
            self.memory["began"] = True
            self.at = reader.moment(row.get("startTime"), self.at)
            yield Began(self.at, str(row["sessionId"]))
        elif "$rewindTo" in row:
            # The program also rewinds a request that failed, and that takes back nothing that the user said.
            if (since := self.recall("prompts", reader.checksum(row["$rewindTo"]))) and since < self.memory.get(
                "answered", 0
            ):
                yield seen.Rewound(self.at, since)
        elif kind == "user" and self._is_new(identity):
            yield from self._user(row, identity)
        elif kind == "gemini":
            yield from self._reply(row, identity)
        elif kind in ("info", "error", "warning") and self._is_new(identity):
            text = text_of(row.get("content"))
            if text.startswith("Request cancelled"):
                yield seen.Interrupted(self.at)
            yield from [Happened(self.at, episode, text) for episode, sign in _NOTICES if re.search(sign, text)][:1]

    def _is_new(self, key: str) -> bool:
        known = self.recall("passed", key)
        self.remember("passed", key, 1, 40)
        return not known

    def _user(self, row: Json, identity: str) -> Iterator[Item]:
        text = _ATTACHED.sub("", text_of(row.get("displayContent") or row["content"])).strip()
        if text.startswith("<state_snapshot>"):
            self.memory["summarised"] = self.at
            yield Happened(self.at, "compaction")
        elif text and not (_NOT_TYPED.match(text) or _BUILT_IN_COMMAND.match(text) or self._is_rewritten()):
            self.remember("prompts", identity, self.at, 12)
            yield seen.UserSaid(self.at, text)

    def _is_rewritten(self) -> bool:
        """A compression writes the part of the history that it keeps once more, all at one moment."""
        return bool(abs(self.at - self.memory.get("summarised", 0)) < 0.02)

    def _reply(self, row: Json, identity: str) -> Iterator[Item]:
        text, calls = text_of(row.get("content")).strip(), row.get("toolCalls") or []
        if tokens := (row.get("tokens") or {}).get("input"):
            self.context_used = min(100, 100 * tokens // WINDOW)
        if self._is_rewritten() or text.startswith("[The previous response was interrupted"):
            return
        if text and self._is_new(identity + reader.checksum(text)):
            self.memory["answered"] = self.at if not calls else self.memory.get("answered", 0)
            yield seen.AgentSaid(self.at, text, closes_turn=not calls)
        for call in calls:
            if self._is_new(reader.checksum(f"{call.get('id')} {call.get('status')}")):
                yield from self._call(call, max(self.at, reader.moment(call.get("timestamp"), 0)))

    def _call(self, call: Json, at: float) -> Iterator[Item]:
        name, given, status = call["name"], call.get("args") or {}, call.get("status")
        self.memory["answered"] = 0
        if name == "run_shell_command" and status in ("success", "error"):
            parts = (part.get("functionResponse", {}).get("response", {}) for part in call.get("result") or [])
            output = "\n".join(str(part.get("output") or part.get("error") or "") for part in parts)
            failed = status == "error" or bool(re.search(r"(?m)^Exit Code: [1-9]", output))
            yield seen.ToolRan(
                at, given["command"], reader.ends_of(re.sub(r"(?m)^(?:Output|Stdout): ", "", output)), failed
            )
        elif name == "run_shell_command" and status != "cancelled":
            yield seen.ToolStarted(at, given["command"])
        elif name in ("write_file", "replace", "edit") and status == "success":
            yield seen.Edited(at, given["file_path"])
        elif name == "write_todos" and status == "success":
            yield reader.todos(at, given["todos"], "description")
        else:
            yield seen.ToolRan(at, "", "", None)


def _is_document(path: str) -> bool:
    with open(path, "rb") as file:
        return _DOCUMENT.match(file.read(2000)) is not None


def _read(cursor: Cursor, at_rest: bool) -> Batch:
    if not _is_document(cursor.path):
        return reader.read_rows(GeminiParser, cursor, at_rest)
    if os.path.getsize(cursor.path) > LARGEST_DOCUMENT:
        raise reader.Unreadable("it is one JSON document of over 32 MB")
    document = reader.decoded(read_if_there(cursor.path) or b"")
    if document is None or not isinstance(messages := document.get("messages"), list):
        if at_rest:
            raise reader.Unreadable("it is not a whole JSON document with messages")
        return Batch([], cursor)
    cursor = msgspec.json.decode(msgspec.json.encode(cursor), type=Cursor)
    if len(messages) < cursor.offset or cursor.memory.setdefault("session", document.get("sessionId")) != document.get(
        "sessionId"
    ):
        cursor = Cursor(cursor.path, cursor.session, at=cursor.at, known_until=cursor.at)
    parser = GeminiParser(cursor.memory, cursor.at)
    # Here the offset counts messages. The last one is read again, since it may have grown.
    rows = [{key: document.get(key) for key in ("sessionId", "startTime")}, *messages[max(0, cursor.offset - 1) :]]
    items = [item for row in rows if isinstance(row, dict) for item in reader.parsed(parser, row)]
    cursor.offset, cursor.at = len(messages), parser.at
    return Batch(items, cursor, context_used=parser.context_used)


def _candidates(process: AgentProcess) -> Iterator[Candidate]:
    home = reader.home_of(process, "GEMINI_CLI_HOME", "") / ".gemini"
    names = (reader.decoded(read_if_there(home / "projects.json") or b"") or {}).get("projects", {})
    name = names.get(process.folder) or hashlib.sha256(os.fsencode(process.folder)).hexdigest()
    for path in reader.changed_since((home / "tmp" / name / "chats").glob("session-*.json*"), process.started):
        with path.open("rb") as file:
            header = dict(
                re.findall(r'"(sessionId|startTime|kind)": ?"([^"]*)"', file.read(600).decode(errors="replace"))
            )
        if header.get("kind", "main") == "main":
            yield Candidate(str(path), header.get("sessionId", ""), reader.moment(header.get("startTime"), 0))


def _exact(process: AgentProcess) -> Candidate | None:
    session = process.argument("--resume", "-r")
    return next((found for found in _candidates(process) if found.session == session), None) if session else None


READER = Reader("gemini", lambda head: b'"projectHash"' in head[:600], _read, _exact, _candidates)
