"""Gemini CLI: `tmp/<project>/chats/session-*.jsonl`, or in older versions one `.json` document that is rewritten."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from observer.base.files import read_if_there
from observer.extraction import observations as seen
from observer.programs.arguments import mapping, string
from observer.sources.processes import AgentProcess
from observer.sources.transcripts import reader
from observer.sources.transcripts.reader import Batch, Began, Candidate, Happened, Item, Json, Reader, decoded, text_of
from observer.sources.transcripts.stored import Stored, in_files, own_home
from observer.sources.transcripts.tools import Call, Tool, ToolParser
from observer.state.records import Cursor
from triggers.kinds import Kind

LARGEST_DOCUMENT = 32 << 20
WINDOW = 1_048_576
_DOCUMENT = re.compile(rb'\A(?:\xef\xbb\xbf)?\s*\{\s*\n|\A[^\n]*"messages": ?\[')
_NOT_TYPED = re.compile(
    r"<session_context>.*</session_context>|System: Potential loop detected\. |(?:System: )?Please continue\.\Z"
    r"|This is the Gemini CLI\. We are setting up the context|I ran the following shell command:\n```sh\n",
    re.DOTALL,
)
_ATTACHED = re.compile(r"<hook_context>.*?</hook_context>|\n?--- Content from referenced files ---.*", re.DOTALL)
_BUILT_IN_COMMAND = re.compile(
    r"/(?:clear|compress|quit|exit|stats|model|help|memory|chat|mcp|auth|settings|resume|about|tools)(?:\s|$)"
)
_NOTICES: tuple[tuple[Kind, str], ...] = (
    ("compaction", r"^Failed to compress"),
    ("ceiling", r"maximum number of turns|might exceed the context|token count.*exceeds|Session at \d+ turns"),
    ("rate_limit", r"(?is)^\[API Error.*(?:\b429\b|quota|exhausted \(|RESOURCE_EXHAUSTED)"),
    ("api_error", r"^\[API Error"),
)
_SHELL_WRAPPER = re.compile(
    r"\A(?:<untrusted_context>\n)?(?:Command: .*\nDirectory: .*\n)?(?:(?:Output|Stdout): (?:\(empty\))?)?"
    r"|(?:\n(?:Error: \(none\)|Stderr: \(empty\)|(?:Exit Code|Signal|Background PIDs|Process Group PGID): .*)){0,6}"
    r"(?:\n</untrusted_context>)?\Z"
)
_BACKGROUND = re.compile(r"Command (?:is running in background\. |moved to background \()PID: (\d+)")
_REPORT = re.compile(r"(?s)Subagent '[^\n]*' finished\.\nTermination Reason: (\w+)\nResult:\n(.*)")
_TOOLS = {
    "run_shell_command": Tool("shell", "command"),
    "read_file": Tool("read", "file_path", "absolute_path"),
    **dict.fromkeys(("write_file", "replace", "edit"), Tool("edit", "file_path")),
    "invoke_agent": Tool("subagent", "prompt", "agent_name"),
    **dict.fromkeys(("glob", "grep_search", "search_file_content"), Tool("other", "pattern", "dir_path", "path")),
    "list_directory": Tool("other", "dir_path", "path"),
    "web_fetch": Tool("other", "url", "prompt"),
    "google_web_search": Tool("other", "query"),
    "update_topic": Tool("other", "summary"),
}


class GeminiParser(ToolParser):
    """A message is written again under its id each time that it grows, so what has been passed on is remembered."""

    tools = _TOOLS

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

    def _is_new(self, key: str, calls: int = 0) -> bool:
        known = self.recall("passed", key)
        self.remember("passed", key, 1, 40 + 2 * calls)
        return not known

    def _user(self, row: Json, identity: str) -> Iterator[Item]:
        text = _ATTACHED.sub("", text_of(row.get("displayContent") or row["content"])).strip()
        if text.startswith("<state_snapshot>") and "</state_snapshot>" in text:
            self.memory["summarised"] = self.at
            yield Happened(self.at, "compaction")
        elif text and not (_NOT_TYPED.match(text) or _BUILT_IN_COMMAND.match(text) or self._is_rewritten()):
            self.remember("prompts", identity, self.at, 12)
            yield seen.UserSaid(self.at, text)

    def _is_rewritten(self) -> bool:
        """A compression writes the part of the history that it keeps once more, all at one moment."""
        return bool(abs(self.at - self.memory.get("summarised", -1)) < 0.02)

    def _reply(self, row: Json, identity: str) -> Iterator[Item]:
        text, calls = text_of(row.get("content")).strip(), row.get("toolCalls") or []
        count = len(calls) if isinstance(calls, list) else 0
        if isinstance(row.get("tokens"), dict) and isinstance(tokens := row["tokens"].get("input"), int) and tokens:
            self.context_used = min(100, 100 * tokens // WINDOW)
        if self._is_rewritten() or text.startswith("[The previous response was interrupted"):
            return
        if text and self._is_new(identity + reader.checksum(text), count):
            self.memory["answered"] = self.at if not calls else self.memory.get("answered", 0)
            yield seen.AgentSaid(self.at, text, closes_turn=not calls)
        for call in calls:
            yield from self.guarded(self._call(call, count))

    def _call(self, call: Json, count: int) -> Iterator[Item]:
        identity, status = call.get("id"), call.get("status")
        if self._is_new(reader.checksum(f"{identity} started"), count):
            self.memory["answered"] = 0
            yield from self.guarded(self.started(identity, call["name"], call.get("args")))
        if status in ("success", "error", "cancelled") and self._is_new(reader.checksum(f"{identity} ended"), count):
            self.at = max(self.at, reader.moment(call.get("timestamp"), 0))
            yield from self._result(self.call(identity, call["name"]), call)

    def _result(self, call: Call, record: Json) -> Iterator[Item]:
        if record["status"] == "cancelled":
            yield self.refused(call)
            return
        parts = (part.get("functionResponse", {}).get("response", {}) for part in record.get("result") or [])
        report = "\n".join(text_of(part.get("output") or part.get("error")) for part in parts)
        failed = record["status"] == "error"
        if call.sort == "shell":
            failed = failed or bool(re.search(r"(?m)^Exit Code: [1-9]", report))
        output = _SHELL_WRAPPER.sub("", report)
        yield from self.ended(call, output, failed, self._particular(call, record.get("args") or {}, output))

    def _particular(self, call: Call, given: Json, output: str) -> Iterator[Item]:
        if call.name == "write_todos":
            yield reader.todos(self.at, given["todos"], "description")
        elif call.name == "ask_user" and (answered := reader.decoded(output.encode())):
            for number, answer in answered["answers"].items():
                yield seen.UserAnswered(self.at, given["questions"][int(number)]["question"], answer)
        elif call.name == "exit_plan_mode" and (plan := re.search(r"approved .*plan is stored at: (.+)", output)):
            yield seen.PlanApproved(self.at, plan[1])
        elif call.sort == "subagent" and (report := _REPORT.match(output)):
            yield seen.SubagentReported(self.at, call.about, report[2], failed=report[1] != "GOAL")
        elif call.sort == "shell" and (job := _BACKGROUND.match(output)):
            yield seen.Job(self.at, job[1], call.about, running=True, detached=False)  # its end is not recorded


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
    cursor, session = reader.copied(cursor), str(document.get("sessionId"))
    if len(messages) < cursor.offset or cursor.memory.get("session", session) != session:
        cursor = Cursor(cursor.path, cursor.session, at=cursor.at, known_until=cursor.at)
    cursor.memory["session"] = session
    parser = GeminiParser(cursor.memory, cursor.at)
    # Here the offset counts messages. The last one is read again, since it may have grown, but is counted once.
    last = (
        messages[cursor.offset - 1] if cursor.offset else {key: document.get(key) for key in ("sessionId", "startTime")}
    )
    items = reader.parsed(parser, last, again=cursor.offset > 0)
    items += [item for row in messages[cursor.offset :] for item in reader.parsed(parser, row)]
    cursor.offset, cursor.at = len(messages), parser.at
    return Batch(items, cursor, context_used=parser.context_used)


def _candidates(process: AgentProcess) -> Iterator[Candidate]:
    home = reader.home_of(process, "GEMINI_CLI_HOME", "") / ".gemini"
    names = (reader.decoded(read_if_there(home / "projects.json") or b"") or {}).get("projects", {})
    name = names.get(process.folder) or hashlib.sha256(os.fsencode(process.folder)).hexdigest()
    for path in reader.changed_since((home / "tmp" / name / "chats").glob("session-*.json*"), process.started):
        header = header_of(path)
        if header.get("kind", "main") == "main":
            yield Candidate(str(path), header.get("sessionId", ""), reader.moment(header.get("startTime"), 0))


def _exact(process: AgentProcess) -> Candidate | None:
    session = process.argument("--resume", "-r")
    return next((found for found in _candidates(process) if found.session == session), None) if session else None


READER = Reader("gemini", lambda head: b'"projectHash"' in head[:600], _read, _exact, _candidates)


def header_of(path: Path) -> dict[str, str]:
    with path.open("rb") as file:
        return dict(re.findall(r'"(sessionId|startTime|kind)": ?"([^"]*)"', file.read(600).decode(errors="replace")))


def stored(project: str | None, since: float) -> Iterator[Stored]:
    """The stored sessions. They name no folder: `projects.json` does, or in older versions a hash."""
    home = own_home("GEMINI_CLI_HOME", "") / ".gemini"
    folders = {hashlib.sha256(os.fsencode(project)).hexdigest(): project} if project else {}
    with suppress(OSError):
        names = mapping(mapping(decoded(read_if_there(home / "projects.json") or b"")).get("projects"))
        folders |= {string(name): folder for folder, name in names.items()}

    def session(path: Path, changed_at: float) -> Iterator[Stored]:
        if (header := header_of(path)).get("kind", "main") == "main":
            yield Stored(header.get("sessionId", ""), path, folders.get(path.parts[-3], ""), changed_at)

    return in_files(home.glob("tmp/*/chats/session-*.json*"), since, session)
