"""Claude Code: reads `projects/<folder>/<session>.jsonl`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from observer.base.redact import redact
from observer.extraction import observations as seen
from observer.programs.claude.sessions import candidates, exact
from observer.sources.transcripts import reader
from observer.sources.transcripts.reader import Began, Happened, Item, Json, Parser, Reader, text_of
from triggers.profile import Kind

_EDITS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
# The transcript does not give the window. These are the sizes of which Claude Code shows its own percentage.
_WINDOWS = (200_000, 400_000, 1_000_000)
_SMALL_WINDOW_MODEL = re.compile(r"haiku|claude-(?:[a-z]+-)?[34]\b")
_INJECTED = re.compile(r"<(system[-_]\w+|ide_\w+|local-command-caveat|[\w-]*hook[\w-]*)\b[^>]*>.*?</\1>", re.DOTALL)
_NOT_TYPED = re.compile(
    r"<(?!pasted)[a-z]+[-_][\w-]+[ >]|Caveat: The messages below|This session is being continued from"
    r"|Base directory for this skill|Warmup$"
    r"|\{\"task_id\"|Unknown (?:skill|slash command)|Tool loaded\.$"
)
_FROM_AGENT = re.compile(r"(?:[^\n<]{0,120}\n)?<(?:teammate|agent|cross-session|peer)[-_]message\b|<channel\b")
_FROM_HOOK = re.compile(
    r"Operation stopped by hook|[\w:]+ hook (?:feedback|error|blocking error)|A session-scoped \w+ hook"
)
_BUILT_IN_COMMAND = re.compile(
    r"/(?:clear|compact|exit|quit|model|effort|plugins?|reload-plugins|config|context|cost|usage|status|statusline|resume|rename|help"
    r"|login|logout|mcp|memory|permissions|agents|hooks|ide|doctor|export|theme|rewind|add-dir|fast|tasks|todos|skills|copy|btw"
    r"|remote-control|autocompact|terminal-setup|output-style|release-notes|upgrade|sandbox|vim|rate-limit-options|extra-usage)(?:\s|$)"
)


def _tag(name: str, text: str) -> str:
    match = re.search(f"<{name}>(.*?)</{name}>", text, re.DOTALL)
    return match[1].strip() if match else ""


def _is_human(row: Json) -> bool:
    by_system = row.get("promptSource") == "system" or row.get("isMeta")
    return bool((row.get("origin") or {}).get("kind", "human") == "human" and not by_system)


def _not_the_users(at: float, text: str) -> list[Item]:
    if _FROM_AGENT.match(text):
        return [seen.Prompted(at, "agent")]
    return [seen.Prompted(at, "hook")] if _FROM_HOOK.match(text) else []


def _error_kind(row: Json, text: str) -> Kind:
    if "too long" in text:
        return "ceiling"
    limited = row.get("error") == "rate_limit" or re.search(r"(?i)\b429\b|limit reached|usage limit|hit your", text)
    return "rate_limit" if limited else "api_error"


def _answers(at: float, text: str, details: Json) -> list[Item]:
    answers = details.get("answers") or dict(re.findall(r'"(.+?)"="(.*?)"(?=, "|\. You can|\.?$)', text, re.DOTALL))
    return [seen.UserAnswered(at, question, str(answer)) for question, answer in answers.items()]


class ClaudeParser(Parser):
    """Turns the rows of a Claude Code transcript into items."""

    def row(self, row: Json) -> Iterator[Item]:
        if row.get("isSidechain"):
            return
        if "cwd" in row and "began" not in self.memory:
            self.memory["began"] = True
            yield Began(self.at, str(row.get("sessionId", "")), str(row["cwd"]))
        kind = row.get("type")
        if kind in ("user", "assistant"):
            self.memory["idle"] = row["message"].get("stop_reason") == "end_turn"
        if row.get("subtype") == "scheduled_task_fire" or row.get("turnOrigin") == "scheduled":
            yield from self._scheduled(row.get("prompt") or (row.get("message") or {}).get("content"))
        elif kind == "user" and row.get("isMeta"):
            yield from _not_the_users(self.at, text_of(row["message"]["content"]))
        elif kind == "user" and not row.get("isCompactSummary"):
            yield from self._user(row)
        elif kind == "assistant":
            yield from self._assistant(row)
        else:
            yield from self._event(row)

    def _event(self, row: Json) -> Iterator[Item]:
        """A row that is not a message."""
        kind, attachment = row.get("type"), row.get("attachment") or {}
        if kind == "queue-operation" and row.get("operation") == "enqueue" and not self.memory.get("idle"):
            # What is queued in mid-turn may stand nowhere else. Otherwise it comes again, in a row that says whose it is.
            yield from self._typed(row.get("content"), queued=True)
        elif attachment.get("type") == "queued_command" and _is_human(attachment):
            yield from self._typed(attachment.get("prompt"))
        elif row.get("subtype") == "compact_boundary":
            self.context_used = None
            yield Happened(self.at, "compaction")
        elif kind == "pr-link" and not self.recall("links", row["prUrl"]):
            self.remember("links", row["prUrl"], True, 4)
            yield seen.ToolRan(self.at, "gh pr create", row["prUrl"], False)

    def _user(self, row: Json) -> Iterator[Item]:
        content = row["message"]["content"]
        results = (
            [block for block in content if block.get("type") == "tool_result"] if isinstance(content, list) else []
        )
        for result in results:
            details = row.get("toolUseResult")
            yield from self._result(result, details if isinstance(details, dict) else {})
        if results:
            return
        items = list(self._typed(content))
        if not _is_human(row):
            items = [item for item in items if not isinstance(item, seen.UserSaid)]
            items += self._taken_back(content)
        if any(isinstance(item, seen.UserSaid) for item in items) and (parent := row.get("parentUuid")):
            # Two prompts that follow the same row: the first was taken back.
            if (earlier := self.recall("prompts", parent[:8])) and earlier < self.at:
                yield seen.Rewound(self.at, earlier)
            self.remember("prompts", parent[:8], self.at, 12)
        yield from items

    def _scheduled(self, content: object) -> Iterator[Item]:
        yield from self._taken_back(content)
        self.remember("scheduled", reader.checksum(text_of(content)), True, 8)
        yield seen.Prompted(self.at, "schedule")

    def _taken_back(self, content: object) -> Iterator[Item]:
        """The queue does not say whose a prompt is. Only a later row does."""
        if queued_at := self.recall("queued", reader.checksum(text_of(content)), forget=True):
            yield seen.Disowned(self.at, queued_at)

    def _typed(self, content: object, queued: bool = False) -> Iterator[Item]:
        text = _INJECTED.sub("", text_of(content)).strip()
        if prompted := _not_the_users(self.at, text):
            yield from [] if queued else prompted
            return
        if queued and self.recall("scheduled", reader.checksum(text)):
            return
        if text.startswith("<task-notification"):
            yield seen.Job(self.at, _tag("task-id", text), "", running=False)
        elif text.startswith("[Request interrupted by user"):
            yield seen.Interrupted(self.at)
        elif text.startswith("<command-"):
            text = f"/{_tag('command-name', text).lstrip('/')} {_tag('command-args', text)}".strip()
        if (
            not text
            or text.startswith("[Request interrupted")
            or _NOT_TYPED.match(text)
            or _BUILT_IN_COMMAND.match(text)
        ):
            return
        if queued:
            self.remember("queued", reader.checksum(text), self.at, 8)
        elif self.recall("queued", reader.checksum(text), forget=True):
            return
        yield seen.UserSaid(self.at, text)

    def _assistant(self, row: Json) -> Iterator[Item]:
        message = row["message"]
        text = text_of(message["content"]).strip()
        if row.get("isApiErrorMessage") or (message.get("model") == "<synthetic>" and text.startswith("API Error")):
            yield Happened(self.at, _error_kind(row, text), text, row.get("error") == "authentication_failed")
            return
        self._count_context(message)
        calls = [block for block in message["content"] if isinstance(block, dict) and block.get("type") == "tool_use"]
        if text:
            goes_on = bool(calls) or message.get("stop_reason") == "tool_use" or text.endswith(":")
            yield seen.AgentSaid(self.at, text, closes_turn=not goes_on)
        for call in calls:
            yield from self._call(call["id"], call["name"], call.get("input") or {})

    def _count_context(self, message: Json) -> None:
        usage = message.get("usage") or {}
        counts = (usage.get(f"{part}input_tokens") for part in ("", "cache_creation_", "cache_read_"))
        tokens = sum(count for count in counts if isinstance(count, int))
        if tokens <= 0:
            return
        model = str(message.get("model"))
        least = _WINDOWS[0] if _SMALL_WINDOW_MODEL.search(model) else _WINDOWS[1]
        # A session that has outgrown a window has a larger one.
        least = max(least, tokens, self.recall("windows", model) or 0)
        window = next((size for size in _WINDOWS if size >= least), least)
        self.remember("windows", model, window, 4)
        self.context_used = 100 * tokens // window

    def _call(self, identity: str, name: str, given: Json) -> Iterator[Item]:
        about = ""
        if name == "Bash":
            about = reader.kept_command(given.get("command"))
            yield seen.ToolStarted(self.at, about)
        elif name in _EDITS:
            about = redact(given.get("file_path") or given["notebook_path"])
            yield seen.ToolStarted(self.at, f"{name} {about}")
        elif name == "TodoWrite":
            yield reader.todos(self.at, given["todos"], "content")
        elif name == "TaskCreate":
            about = redact(given["subject"])[:200]
        elif name == "TaskUpdate" and (subject := self.recall("tasks", str(given["taskId"]))):
            if given.get("status") in ("completed", "deleted"):
                self.recall("tasks", str(given["taskId"]), forget=True)
            listed = reader.todos(self.at, [given | {"subject": subject}], "subject").items
            yield seen.TodoList(
                self.at, ((subject, "dropped"),) if given.get("status") == "deleted" else listed, partial=True
            )
        elif name in ("CronCreate", "ScheduleWakeup"):
            self.remember("scheduled", reader.checksum(str(given.get("prompt"))), True, 8)
        elif name in ("KillShell", "KillBash", "TaskStop"):
            yield seen.Job(self.at, str(given.get("shell_id") or given.get("task_id")), "", running=False)
        elif name in ("Task", "Agent"):
            about = redact(str(given.get("description", "")))[:200]
            yield seen.ToolStarted(self.at, f"subagent: {about}")
        self.remember("calls", identity[-12:], [name, about])

    def _result(self, result: Json, details: Json) -> Iterator[Item]:
        name, about = self.recall("calls", result["tool_use_id"][-12:], forget=True) or ("", "")
        text, failed = text_of(result.get("content")), bool(result.get("is_error"))
        if failed and text.startswith("The user doesn't want to"):
            yield seen.Interrupted(self.at)
            if reason := text.partition("the user said:")[2].split("\n\nNote: The user's")[0].strip():
                yield seen.UserSaid(self.at, _INJECTED.sub("", reason))
        elif job := details.get("backgroundTaskId") or (details.get("isAsync") and details.get("agentId")):
            yield seen.Job(self.at, str(job), about, running=True)
        elif name == "Bash":
            yield seen.ToolRan(self.at, about, reader.ends_of(text), failed)
        elif failed or name in ("Task", "Agent"):
            yield seen.ToolRan(self.at, "", "", None)
        elif name in _EDITS:
            yield seen.Edited(self.at, about)
        else:
            yield from self._planning_result(name, about, text, details)

    def _planning_result(self, name: str, about: str, text: str, details: Json) -> Iterator[Item]:
        """The result of a tool that keeps tasks, plans or questions."""
        if name == "TaskCreate":
            number = re.search(r"#(\w+)", text)
            count = self.memory["created"] = self.memory.get("created", 0) + 1
            self.remember(
                "tasks", str((details.get("task") or {}).get("id") or (number[1] if number else count)), about, 40
            )
            yield seen.TodoList(self.at, ((about, "open"),), partial=True)
        elif name == "AskUserQuestion":
            yield from _answers(self.at, text, details)
        elif name == "ExitPlanMode":
            saved = re.search(r"saved to: (\S+)", text)
            if path := details.get("filePath") or (saved and saved[1]):
                yield seen.PlanApproved(self.at, path)
        elif name in ("BashOutput", "TaskOutput") and _tag("status", text) in ("completed", "failed", "killed"):
            yield seen.Job(self.at, str(details.get("shellId") or _tag("task_id", text)), "", running=False)


def _recognises(head: bytes) -> bool:
    return any(key in head for key in (b'"parentUuid"', b'"leafUuid"', b'"file-history-snapshot"', b'"isSidechain"'))


READER = Reader("claude", _recognises, partial(reader.read_rows, ClaudeParser), exact, candidates)
