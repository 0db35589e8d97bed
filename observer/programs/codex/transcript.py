"""Codex: `sessions/Y/M/D/rollout-*.jsonl`. Versions differ in which of several copies of a message they write."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Iterator
from functools import partial

from observer.base.redact import redact
from observer.extraction import observations as seen
from observer.sources.processes import AgentProcess, open_files
from observer.sources.transcripts import reader
from observer.sources.transcripts.reader import Began, Candidate, Happened, Item, Json, Parser, Reader, text_of
from triggers.profile import Kind

_PATCHED = re.compile(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): ([^\n\\]+)")
_EXIT_CODE = re.compile(r'(?:exited with code|Exit code:|"exit_code":) ?(-?\d+)')
_RUNNING = re.compile(r"Process running with session ID (\d+)")
_INJECTED = re.compile(
    r"\s*(?:<[a-z]+[_ ][\w ]+>|<skill>|# AGENTS\.md instructions|Warning: |Another language model started)"
)
_AUTOMATIC = re.compile(r"\s*<(hook_prompt|subagent_notification|heartbeat)\b")
_ROLLOUT = re.compile(r"/rollout-[\dT-]{19}-([\w-]+)\.jsonl$")
_SHELLS = ("shell", "shell_command", "exec_command", "container.exec", "local_shell")
_PLAN_STEP = re.compile(r"""step["']?: ?("(?:[^"\\]|\\.)*"|'[^']*'), ?["']?status["']?: ?["'](\w+)""")
_LIMITED = re.compile(r"(?i)(?:usage|rate|credit|spend(?:ing)?).(?:limit|cap)|out of credits|quota|\b429\b")


def _command(value: object) -> str:
    if isinstance(value, list):
        return str(value[2]) if len(value) == 3 and value[1] in ("-c", "-lc") else shlex.join(map(str, value))
    return str(value or "")


def _unquoted(literal: str) -> str:
    return str(json.loads(literal)) if literal[0] == '"' else literal[1:-1]


def _patched_paths(given: Json, source: str) -> list[str]:
    patch = text_of(given.get("command") or given.get("cmd") or given.get("input") or source)
    folder = str(given.get("workdir") or "")
    return [redact(os.path.join(folder, path).strip()) for path in _PATCHED.findall(patch)[:30]]


class CodexParser(Parser):
    """Turns the rows of a Codex rollout into items."""

    def row(self, row: Json) -> Iterator[Item]:
        wrapped = "payload" in row
        outer, payload = row.get("type"), row.get("payload", row)
        kind = payload.get("type")
        if outer == "session_meta" or (not wrapped and "id" in row and kind is None):
            if "began" not in self.memory:
                self.memory["began"] = True
                self.memory["subagent"] = isinstance(payload.get("source"), dict)
                yield Began(self.at, str(payload["id"]), str(payload.get("cwd", "")))
        elif outer == "compacted":
            yield Happened(self.at, "compaction")
        elif outer == "event_msg":
            yield from self._event(kind, payload)
        elif kind == "message" and not wrapped:  # before there were events
            yield from self._message(payload["role"], text_of(payload["content"]), None)
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            yield from self._call(payload)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            yield from self._output(payload["call_id"], payload.get("output"))

    def _event(self, kind: str, event: Json) -> Iterator[Item]:
        if kind in ("user_message", "agent_message"):
            yield from self._message(kind.split("_")[0], event["message"], event.get("phase"), kind)
        elif kind == "item_completed":
            yield from self._completed(event["item"])
        elif kind == "exec_command_end" and (job := str(event.get("process_id"))) in self.memory.get("jobs", {}):
            yield from self._job_ended(job, event.get("aggregated_output") or "", event.get("exit_code") != 0)
        elif kind == "turn_aborted":
            yield seen.Interrupted(self.at)
        elif kind == "thread_rolled_back" and (times := self.memory.get("prompts", [])):
            kept = max(0, len(times) - event["num_turns"])
            yield seen.Rewound(self.at, times[kept])
            del times[kept:]
        elif kind == "token_count" and event["info"] and (window := event["info"].get("model_context_window")):
            self.context_used = min(100, 100 * event["info"]["last_token_usage"]["total_tokens"] // window)
        elif kind == "error":
            yield self._failure(event)
        elif kind == "task_complete" and event.get("error"):
            yield self._failure(event["error"])

    def _completed(self, item: Json) -> Iterator[Item]:
        kind = item["type"]
        if kind in ("UserMessage", "AgentMessage"):
            yield from self._message(kind[:4].lower(), text_of(item["content"]), item.get("phase"), "item_completed")
        elif kind == "CommandExecution" and item.get("source") != "user_shell":
            output = reader.ends_of(item.get("aggregated_output") or "")
            yield seen.ToolRan(self.at, _command(item["command"]), output, item.get("exit_code") != 0)
        elif kind == "FileChange" and item.get("status") == "completed":
            yield from (seen.Edited(self.at, path) for path in item["changes"])

    def _failure(self, error: Json) -> Happened:
        cause = f"{error.get('codex_error_info')} {error['message']}"
        kind: Kind = "api_error"
        if "context_window" in cause:
            kind = "ceiling"
        elif _LIMITED.search(cause):
            kind = "rate_limit"
        return Happened(self.at, kind, error["message"])

    def _message(self, role: str, text: str, phase: str | None, carrier: str = "") -> Iterator[Item]:
        speaker = "user" if role == "user" else "agent"
        last, now = self.memory.get(speaker), [reader.checksum(text), carrier]
        self.memory[speaker] = now
        if (last and last[0] == now[0] and last[1] != carrier) or role in ("system", "developer"):
            self.memory[speaker] = None
        elif speaker == "agent":
            yield seen.AgentSaid(self.at, text, closes_turn=phase != "commentary")
        elif automatic := _AUTOMATIC.match(text):
            yield self._automatic_prompt(automatic[1])
        elif not _INJECTED.match(text) and not self.memory.get("subagent"):
            self.memory["prompts"] = [*self.memory.get("prompts", []), self.at][-12:]
            yield seen.UserSaid(self.at, text.rpartition("## My request for Codex:")[2].strip())

    def _automatic_prompt(self, tag: str) -> seen.Prompted:
        if tag == "heartbeat":
            return seen.Prompted(self.at, "schedule")
        return seen.Prompted(self.at, "hook" if tag == "hook_prompt" else "agent")

    def _call(self, call: Json) -> Iterator[Item]:
        name, source = call.get("name", "local_shell"), call.get("input") or call.get("arguments") or ""
        given = call.get("action") or reader.decoded(source.encode(errors="replace")) or {}
        if name == "exec":  # JavaScript, whose commands and patches come as items of their own
            yield from self._script(source)
        elif name == "update_plan":
            yield reader.todos(self.at, given["plan"], "step")
        elif name == "apply_patch" or (name in _SHELLS and "*** Begin Patch" in source):
            self.remember("calls", call["call_id"][-12:], ["patch", _patched_paths(given, source)])
        elif name in _SHELLS:
            text = reader.kept_command(_command(given.get("cmd") or given.get("command")))
            self.remember("calls", call["call_id"][-12:], ["run", text])
            yield seen.ToolStarted(self.at, text)
        elif name == "write_stdin":
            self.remember("calls", call["call_id"][-12:], ["poll", str(given["session_id"])])

    def _script(self, source: str) -> Iterator[Item]:
        if (start := source.find("tools.update_plan(")) >= 0:
            plan = [{"step": _unquoted(step), "status": status} for step, status in _PLAN_STEP.findall(source[start:])]
            yield reader.todos(self.at, plan, "step")
        if command := re.search(r'exec_command\(\{"?cmd"?: ?("(?:[^"\\]|\\.)*")', source):
            yield seen.ToolStarted(self.at, json.loads(command[1]))

    def _output(self, identity: str, content: object) -> Iterator[Item]:
        sort, about = self.recall("calls", identity[-12:], forget=True) or ("", "")
        text = str(content.get("content", "")) if isinstance(content, dict) else text_of(content)
        wrapper = reader.decoded(text.encode(errors="replace")) if text.startswith('{"') else None
        code = _EXIT_CODE.search(text[-300:] if wrapper else text[:300])
        failed = code[1] != "0" if code else None
        output = reader.ends_of(str(wrapper.get("output", "")) if wrapper else text.split("Output:\n", 1)[-1])
        if (
            sort == "patch"
            and not failed
            and not re.match(r"(?i)apply_patch \w+ failed|.{0,40}(?:rejected|failed|aborted)", text)
        ):
            yield from (seen.Edited(self.at, path) for path in about)
        elif sort == "run" and (running := _RUNNING.search(text[:300])):
            self.remember("jobs", running[1], about, 8)
            yield seen.Job(self.at, running[1], about, running=True, detached=False)
        elif sort == "run":
            yield seen.ToolRan(self.at, about, output, failed)
        elif sort == "poll" and code:
            yield from self._job_ended(about, output, bool(failed))

    def _job_ended(self, job: str, output: str, failed: bool) -> Iterator[Item]:
        if command := self.recall("jobs", job, forget=True):
            yield seen.Job(self.at, job, "", running=False)
            yield seen.ToolRan(self.at, command, reader.ends_of(output), failed)


def _exact(process: AgentProcess) -> Candidate | None:
    """Only a client that runs its own turns holds its rollout open. The shared server holds every pane's."""
    held = [
        Candidate(path, match[1]) for path in open_files(process.pid, "app-server") if (match := _ROLLOUT.search(path))
    ]
    if len(held) == 1:
        return held[0]
    session = process.argument("resume") or ""
    found = reader.home_of(process, "CODEX_HOME", ".codex").glob(f"sessions/*/*/*/rollout-*-{session}.jsonl")
    return (
        next((Candidate(str(path), session) for path in found), None)
        if re.fullmatch(r"[0-9a-f-]{36}", session)
        else None
    )


def _candidates(process: AgentProcess) -> Iterator[Candidate]:
    rollouts = reader.home_of(process, "CODEX_HOME", ".codex").glob("sessions/*/*/*/rollout-*.jsonl")
    for path in reader.changed_since(rollouts, process.started):
        for row in reader.first_rows(path):
            meta = row.get("payload", row)
            if meta.get("cwd") == process.folder and not isinstance(meta.get("source"), dict):
                yield Candidate(str(path), str(meta.get("id", "")), reader.moment(meta.get("timestamp"), 0))


def _recognises(head: bytes) -> bool:
    return any(key in head[:4000] for key in (b'"session_meta"', b'"record_type"', b'"response_item"', b'"event_msg"'))


READER = Reader("codex", _recognises, partial(reader.read_rows, CodexParser), _exact, _candidates)
