"""GitHub Copilot CLI: `session-state/<session>/events.jsonl`, beside which a lock file names the process that uses it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from observer.extraction import observations as seen
from observer.programs.copilot import todos
from observer.sources.processes import AgentProcess
from observer.sources.transcripts import reader
from observer.sources.transcripts.arguments import mapping, string
from observer.sources.transcripts.reader import Began, Candidate, Happened, Item, Json, Reader
from observer.sources.transcripts.stored import Stored, head_row, in_files
from observer.sources.transcripts.tools import Call, Tool, ToolParser
from triggers.causes import kind_of
from triggers.kinds import Kind

EVENTS = "events.jsonl"
_ERROR_KINDS: dict[str, Kind] = {"rate_limit": "rate_limit", "quota": "rate_limit", "context_limit": "ceiling"}
_SHELL_TRAILER = re.compile(r"\n?<(?:shellId: \S+ completed|exited) with exit code (-?\d+)>\s*\Z")
_STILL_RUNNING = re.compile(r"(?:\A|\n)<command (?:started in .*)?with shellId: ([\w-]+).*>\s*\Z")
_IN_BACKGROUND = re.compile(r"Agent started in background with agent_id: ([\w-]+)")
_REMINDER = re.compile(r"<(reminder|system_reminder|system_notification)>.*?</\1>", re.DOTALL)
_TOOLS = {
    "bash": Tool("shell", "command"),
    **dict.fromkeys(("view", "str_replace_editor view"), Tool("read", "path")),
    **dict.fromkeys(("create", "edit", "str_replace_editor"), Tool("edit", "path")),
    "apply_patch": Tool("patch", "input"),
    "task": Tool("subagent", "description", "prompt"),
    "exit_plan_mode": Tool("plan", "summary"),
    **dict.fromkeys(("grep", "rg", "glob"), Tool("other", "pattern", "path", "paths")),
    **dict.fromkeys(("web_fetch", "web_search"), Tool("other", "url", "query")),
    "ask_user": Tool("other", "question", "message"),
    "sql": Tool("other", "description"),
}


class CopilotParser(ToolParser):
    """Reads the session's events. It remembers the calls that are under way, recent prompts and the todo list."""

    tools = _TOOLS

    def row(self, row: Json) -> Iterator[Item]:
        kind, data = row["type"], row["data"]
        if row.get("agentId") or data.get("parentToolCallId"):
            # Of a subagent's work, only the files that it changed are the session's.
            yield from (seen.Edited(self.at, edit["path"]) for edit in data.get("fileEdits") or ())
        elif kind == "user.message":
            yield from self._user(str(row.get("id")), data)
        elif kind == "assistant.message" and (text := reader.text_of(data.get("content")).strip()):
            yield seen.AgentSaid(self.at, text, closes_turn=not data.get("toolRequests"))
        elif kind == "tool.execution_start":
            yield from self._tool_started(data)
        elif kind == "tool.execution_complete":
            yield from self._tool_ended(data)
        elif kind == "abort":
            yield seen.Interrupted(self.at)
        else:
            yield from self._session_event(kind, data)

    def _session_event(self, kind: str, data: Json) -> Iterator[Item]:
        if kind == "session.start":
            yield Began(self.at, str(data["sessionId"]), str((data.get("context") or {}).get("cwd") or ""))
        if kind in ("session.start", "session.resume", "session.context_changed"):
            yield from self.on_branch((data.get("context") or data).get("branch"))
        elif kind == "session.compaction_complete" and data.get("success"):
            yield Happened(self.at, "compaction")
        elif kind == "session.error":
            yield self._error(data)
        elif kind == "session.task_complete" and data.get("summary"):
            yield seen.AgentSaid(self.at, reader.text_of(data["summary"]), closes_turn=True)
        elif kind == "session.snapshot_rewind" and (since := self.recall("prompts", data["upToEventId"])):
            yield seen.Rewound(self.at, since)
        elif kind == "session.usage_record":
            usage = data["usage"]
            if usage.get("interactionType") == "conversation-agent" and usage.get("maxPromptTokens"):
                self.context_used = min(100, int(100 * usage["inputTokens"] / usage["maxPromptTokens"]))

    def _error(self, data: Json) -> Happened:
        text, category, status = str(data["message"]), str(data.get("errorType")), data.get("statusCode")
        if category == "authentication" or status == 401:
            return Happened(self.at, "api_error", text, login=True)
        if status in (402, 429):
            return Happened(self.at, "rate_limit", text)
        return Happened(self.at, _ERROR_KINDS.get(category, kind_of(text)), text)

    def _user(self, identity: str, data: Json) -> Iterator[Item]:
        """A prompt. Skills, schedules, other agents and its own autopilot send some, and name themselves in `source`."""
        source, text = data.get("source") or "user", _REMINDER.sub("", data["content"]).strip()
        if source.startswith("agent-"):
            yield seen.Prompted(self.at, "agent")
        elif source.startswith("schedule"):
            yield seen.Prompted(self.at, "schedule")
        elif text and source == "user" and not data.get("isAutopilotContinuation"):
            self.remember("prompts", identity, self.at, 12)
            yield seen.UserSaid(self.at, text)

    def _tool_started(self, data: Json) -> Iterator[Item]:
        name, given = data["toolName"], data.get("arguments") or {}
        yield from self.started(data["toolCallId"], name, given)
        if name == "sql" and "todos" in given["query"].lower() and given.get("database", "session") == "session":
            # Calls that run together build on each other, so the list changes at a call's start.
            before = self.memory.get("todos", [])
            self.memory["todos"] = todos.after_query(before, given["query"])
            if self.memory["todos"] != before:
                self.remember("todo_calls", data["toolCallId"], True)

    def _tool_ended(self, data: Json) -> Iterator[Item]:
        call, execution = self.call(data["toolCallId"]), data.get("shellExecution") or {}
        if data.get("isUserRequested"):
            return
        if not data.get("success") and not execution:
            yield self.refused(call)
            return
        output = reader.text_of((data.get("result") or {}).get("content") or (data.get("error") or {}).get("message"))
        code = execution.get("exitCode")
        if call.sort == "shell" and (trailer := _SHELL_TRAILER.search(output)):
            output = output[: trailer.start()]
            code = int(trailer[1])  # older versions give it only here
        yield from self.ended(call, output, None if code is None else code != 0, self._particular(call, data, output))

    def _particular(self, call: Call, data: Json, output: str) -> Iterator[Item]:
        if self.recall("todo_calls", data["toolCallId"], forget=True):
            yield todos.as_list(self.at, self.memory["todos"])
        elif call.name == "ask_user" and (answer := re.match(r"(?s)User (?:selected|responded): (.+)", output)):
            yield seen.UserAnswered(self.at, call.about, answer[1])
        elif call.sort in ("shell", "subagent"):
            if job := _STILL_RUNNING.search(output) or _IN_BACKGROUND.match(output):
                # Its end is not read.
                yield seen.Job(self.at, job[1], call.about, True, detached=False, is_subagent=call.sort == "subagent")
        elif not call.paths:
            yield from (seen.Edited(self.at, edit["path"]) for edit in data.get("fileEdits") or ())


def _sessions(process: AgentProcess) -> Path:
    return reader.home_of(process, "COPILOT_HOME", ".copilot") / "session-state"


def _locked_by(process: AgentProcess) -> list[Path]:
    """The folders of the sessions that it has open. npm's launcher runs the program itself as a child."""
    pids = [process.pid]
    with suppress(psutil.Error):
        pids += [child.pid for child in psutil.Process(process.pid).children()]
    locks = [lock for pid in pids for lock in _sessions(process).glob(f"*/inuse.{pid}.lock")]
    return [lock.parent for lock in reader.changed_since(locks, process.started)]


def _exact(process: AgentProcess) -> Candidate | None:
    """The one session that it has open. With several, the pane's prompts must tell which it shows."""
    folders = _locked_by(process)
    if len(folders) == 1 and (folders[0] / EVENTS).exists():
        return Candidate(str(folders[0] / EVENTS), folders[0].name)
    return None


def _candidates(process: AgentProcess) -> Iterator[Candidate]:
    locked = _locked_by(process)
    paths = [folder / EVENTS for folder in locked or _sessions(process).glob("*")]
    for path in reader.changed_since(paths, process.started):
        for row in reader.first_rows(path):
            for item in reader.parsed(CopilotParser({}, 0), row):
                if isinstance(item, Began) and (locked or item.folder == process.folder):
                    yield Candidate(str(path), item.session, item.at)


def _recognises(head: bytes) -> bool:
    return b'"session.start"' in head[:200] and b'"copilotVersion"' in head[:600]


READER = Reader("copilot", _recognises, partial(reader.read_rows, CopilotParser), _exact, _candidates)


def stored(_project: str | None, since: float) -> Iterator[Stored]:
    return in_files(
        reader.folder_in(os.environ, "COPILOT_HOME", ".copilot").glob(f"session-state/*/{EVENTS}"), since, _session
    )


def _session(path: Path, changed_at: float) -> Iterator[Stored]:
    context = mapping(mapping(head_row(path, "data").get("data")).get("context"))
    yield Stored(path.parent.name, path, string(context.get("cwd")), changed_at)
