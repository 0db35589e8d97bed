"""Gemini CLI: `tmp/<project>/chats/session-*.jsonl`, or in older versions one `.json` document that is rewritten."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from observer.extraction import observations as seen
from observer.sources.processes import AgentProcess
from observer.sources.transcripts import reader
from observer.sources.transcripts.arguments import mapping, string
from observer.sources.transcripts.reader import Batch, Began, Candidate, Happened, Item, Json, Reader, text_of
from observer.sources.transcripts.stored import Stored, in_files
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
    """Turns Gemini CLI's rows into items. A message is written again each time that it grows, and passed on once."""

    tools = _TOOLS

    def row(self, row: Json) -> Iterator[Item]:
        kind, identity = row.get("type"), reader.checksum(str(row.get("id")))
        if "sessionId" in row and self.has_changed("began"):
            self.at = reader.moment(row.get("startTime"), self.at)
            yield Began(self.at, str(row["sessionId"]))
        elif "$rewindTo" in row:
            # The program also rewinds a request that failed, and that takes back nothing that the user said.
            since = self.recall("prompts", reader.checksum(row["$rewindTo"]))
            if since and since < self.memory.get("answered", 0):
                yield seen.Rewound(self.at, since)
        elif kind == "user" and self._is_new(identity):
            yield from self._user(row, identity)
        elif kind == "gemini":
            yield from self._reply(row, identity)
        elif kind in ("info", "error", "warning") and self._is_new(identity):
            text = text_of(row.get("content"))
            if text.startswith("Request cancelled"):
                yield seen.Interrupted(self.at)
            yield from reader.first_episode(self.at, text, _NOTICES)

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
        """Whether this row is a copy: a compression writes the history that it keeps once more, all at one moment."""
        return bool(abs(self.at - self.memory.get("summarised", -1)) < 0.02)

    def _reply(self, row: Json, identity: str) -> Iterator[Item]:
        text, calls = text_of(row.get("content")).strip(), row.get("toolCalls") or []
        count = len(calls) if isinstance(calls, list) else 0
        tokens = mapping(row.get("tokens")).get("input")
        if tokens and isinstance(tokens, int):
            self.context_used = min(100, 100 * tokens // WINDOW)
        if self._is_rewritten() or text.startswith("[The previous response was interrupted"):
            return
        if text and self._is_new(identity + reader.checksum(text), count):
            if not calls:
                self.memory["answered"] = self.at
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
        elif call.name == "ask_user" and (answered := reader.object_in(output)):
            for number, answer in answered["answers"].items():
                yield seen.UserAnswered(self.at, given["questions"][int(number)]["question"], answer)
        elif call.name == "exit_plan_mode" and (plan := re.search(r"approved .*plan is stored at: (.+)", output)):
            yield seen.PlanApproved(self.at, plan[1])
        elif call.sort == "subagent" and (report := _REPORT.match(output)):
            yield seen.SubagentReported(self.at, call.about, report[2], failed=report[1] != "GOAL")
        elif call.sort == "shell" and (job := _BACKGROUND.match(output)):
            yield seen.Job(self.at, job[1], call.about, running=True, detached=False)  # its end is not recorded


def _read(cursor: Cursor, at_rest: bool) -> Batch:
    with open(cursor.path, "rb") as file:
        head = file.read(2000)
    if _DOCUMENT.match(head):
        return _read_document(cursor, at_rest)
    return reader.read_rows(GeminiParser, cursor, at_rest)


def _read_document(cursor: Cursor, at_rest: bool) -> Batch:
    """Reads an older version's transcript. Here the position's offset counts messages."""
    if os.path.getsize(cursor.path) > LARGEST_DOCUMENT:
        raise reader.Unreadable("it is one JSON document of over 32 MB")
    document = reader.object_at(cursor.path)
    if not isinstance(messages := document.get("messages"), list):
        if at_rest:
            raise reader.Unreadable("it is not a whole JSON document with messages")
        return Batch([], cursor)
    cursor = reader.copied(cursor)
    session = str(document.get("sessionId"))
    if len(messages) < cursor.offset or cursor.memory.get("session", session) != session:
        cursor = Cursor(cursor.path, cursor.session, at=cursor.at, known_until=cursor.at)
    cursor.memory["session"] = session
    parser = GeminiParser(cursor.memory, cursor.at)
    if cursor.offset:  # the last message may have grown
        items = reader.parsed(parser, messages[cursor.offset - 1], again=True)
    else:
        items = reader.parsed(parser, {key: document.get(key) for key in ("sessionId", "startTime")})
    items += [item for row in messages[cursor.offset :] for item in reader.parsed(parser, row)]
    cursor.offset, cursor.at = len(messages), parser.at
    return Batch(items, cursor, context_used=parser.context_used)


def _candidates(process: AgentProcess) -> Iterator[Candidate]:
    home = reader.home_of(process, "GEMINI_CLI_HOME", "") / ".gemini"
    name = _names_of_folders(home).get(process.folder) or _hashed(process.folder)
    for path in reader.changed_since((home / "tmp" / name / "chats").glob("session-*.json*"), process.started):
        header = _header_of(path)
        if header.get("kind", "main") == "main":
            yield Candidate(str(path), header.get("sessionId", ""), reader.moment(header.get("startTime"), 0))


def _exact(process: AgentProcess) -> Candidate | None:
    session = process.argument("--resume", "-r")
    return next((found for found in _candidates(process) if found.session == session), None) if session else None


READER = Reader("gemini", lambda head: b'"projectHash"' in head[:600], _read, _exact, _candidates)


def _names_of_folders(home: Path) -> dict[str, str]:
    """The name under `tmp/` of each folder that it has run in. Older versions use the folder's hash."""
    with suppress(OSError):
        names = mapping(reader.object_at(home / "projects.json").get("projects"))
        return {folder: string(name) for folder, name in names.items()}
    return {}


def _hashed(folder: str) -> str:
    return hashlib.sha256(os.fsencode(folder)).hexdigest()


def _header_of(path: Path) -> dict[str, str]:
    with path.open("rb") as file:
        return dict(re.findall(r'"(sessionId|startTime|kind)": ?"([^"]*)"', file.read(600).decode(errors="replace")))


def stored(project: str | None, since: float) -> Iterator[Stored]:
    """The stored sessions. They name no folder: `projects.json` does, or in older versions a hash."""
    home = reader.folder_in(os.environ, "GEMINI_CLI_HOME", "") / ".gemini"
    folders = {name: folder for folder, name in _names_of_folders(home).items()}
    if project:
        folders[_hashed(project)] = project

    def session(path: Path, changed_at: float) -> Iterator[Stored]:
        if (header := _header_of(path)).get("kind", "main") == "main":
            yield Stored(header.get("sessionId", ""), path, folders.get(path.parts[-3], ""), changed_at)

    return in_files(home.glob("tmp/*/chats/session-*.json*"), since, session)
