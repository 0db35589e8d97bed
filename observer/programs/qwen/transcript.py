"""Qwen Code: `projects/<folder>/chats/<session>.jsonl`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from html import unescape

from observer.extraction import observations as seen
from observer.programs.qwen import sessions
from observer.sources.transcripts import reader
from observer.sources.transcripts.arguments import mapping, mappings
from observer.sources.transcripts.reader import Began, Happened, Item, Json, Reader, text_of
from observer.sources.transcripts.tools import Call, Tool, ToolParser
from triggers.causes import kind_of

_OURS = re.compile(rb'\A[^\n]{0,20}"uuid": ?"[^"]*", ?"parentUuid": ?[^,]*, ?"sessionId": ?"[^"]*", ?"timestamp"')
_ATTACHED = re.compile(
    r"<(qwen:user-prompt-submit-context|system-reminder)>.*?</\1>|\n?--- Content from referenced files ---.*", re.DOTALL
)
_SHELL_REPORT = re.compile(r"(?ms)^Output: (?:\(empty\))?(.*)^Error: .*^Exit Code: ([1-9])?")
_BACKGROUND = re.compile(r"Background (?:shell started|agent launched successfully)\.\n(?:task_)?id: (\S+)")
_COMPRESSED = 1
RETRY_DELAY = 30  # seconds of hidden retries after which they count as an episode
_TOOLS = {
    "run_shell_command": Tool("shell", "command"),
    "read_file": Tool("read", "file_path", "absolute_path"),
    **dict.fromkeys(("edit", "replace", "write_file", "notebook_edit"), Tool("edit", "file_path", "notebook_path")),
    **dict.fromkeys(("agent", "task"), Tool("subagent", "description", "prompt")),
    "exit_plan_mode": Tool("plan", "plan"),
    **dict.fromkeys(("glob", "grep_search", "list_directory"), Tool("other", "pattern", "path")),
    **dict.fromkeys(("web_fetch", "web_search"), Tool("other", "url", "query")),
}


class QwenParser(ToolParser):
    """Turns the rows of a Qwen Code transcript into items."""

    tools = _TOOLS

    def row(self, row: Json) -> Iterator[Item]:
        if row.get("isSidechain"):
            return
        if "sessionId" in row and self.has_changed("began"):
            yield Began(self.at, str(row["sessionId"]), str(row.get("cwd") or ""))
        yield from self.on_branch(row.get("gitBranch"))
        kind, payload = row.get("type"), row.get("systemPayload") or {}
        if kind == "user":
            yield from self._user(row, payload)
        elif kind == "assistant":
            yield from self._reply(row)
        elif kind == "tool_result":
            for part in row["message"]["parts"]:
                yield from self.guarded(self._result(part, row.get("toolCallResult") or {}))
        elif row.get("subtype") == "chat_compression":
            yield from self._compression(payload["info"])
        elif row.get("subtype") == "ui_telemetry":
            yield from self._telemetry(payload["uiEvent"], row["sessionId"])
        elif row.get("subtype") == "slash_command" and payload.get("sentToModel"):
            self.memory["expanded"] = reader.kept_command(payload["rawCommand"])
        elif row.get("subtype") == "rewind" and (since := self.recall("prompts", str(row.get("parentUuid")))):
            yield seen.Rewound(self.at, since)

    def _user(self, row: Json, payload: Json) -> Iterator[Item]:
        subtype = row.get("subtype")
        if subtype not in (None, "mid_turn_user_message") or row.get("provenance", "real_user") != "real_user":
            if subtype == "cron":
                yield seen.Prompted(self.at, "schedule")
            elif subtype == "notification":
                yield from self._notified(text_of(row["message"]["parts"]))
            return
        # The prompt that follows a custom command is that command's template, and not the user's words.
        typed = self.memory.pop("expanded", None) or payload.get("displayText") or text_of(row["message"]["parts"])
        if text := _ATTACHED.sub("", typed).strip():
            # A rewind hangs its row from the parent of the first prompt that it takes back.
            self.remember("prompts", str(row.get("parentUuid")), self.at, 12)
            self._start_afresh()
            yield seen.UserSaid(self.at, text)

    def _notified(self, text: str) -> Iterator[Item]:
        """The ends of work in the background."""
        for notice in text.split("<task-notification>")[1:]:
            tags = dict(re.findall(r"(?s)<(task-id|status|result)>(.*?)</\1>", notice))
            if tags.get("status") == "running":
                continue
            job = tags["task-id"]
            yield seen.Job(self.at, job, "", running=False)
            if about := self.recall("agents", job, forget=True):
                failed = tags.get("status") != "completed"
                yield seen.SubagentReported(self.at, about, unescape(tags.get("result", "")), job, failed)

    def _reply(self, row: Json) -> Iterator[Item]:
        parts = row["message"]["parts"]
        calls = [mapping(part["functionCall"]) for part in mappings(parts) if "functionCall" in part]
        self._start_afresh()
        if text := text_of(parts).strip():
            yield seen.AgentSaid(self.at, text, closes_turn=not calls)
        for call in calls:
            yield from self.guarded(self.started(call.get("id"), call.get("name", ""), call.get("args")))
        tokens, window = (row.get("usageMetadata") or {}).get("promptTokenCount"), row.get("contextWindowSize")
        if tokens and window:
            self.context_used = min(100, 100 * tokens // window)

    def _start_afresh(self) -> None:
        for key in ("compressed", "failing_since", "expanded"):
            self.memory.pop(key, None)

    def _result(self, part: Json, outcome: Json) -> Iterator[Item]:
        if not (result := part.get("functionResponse")):
            return
        call, response = self.call(result.get("id"), result.get("name", "")), result.get("response") or {}
        if outcome.get("status") == "cancelled":
            yield from (self.refused(call), seen.Interrupted(self.at))
            return
        output = text_of(response.get("output") or response.get("error"))
        failed = outcome.get("status") == "error" or "error" in response
        if call.sort == "shell" and (report := _SHELL_REPORT.search(output)):
            output, failed = report[1].strip(), failed or bool(report[2])
        yield from self.ended(call, output, failed, self._particular(call, output, outcome.get("resultDisplay")))

    def _particular(self, call: Call, output: str, shown: object) -> Iterator[Item]:
        if call.name == "todo_write" and isinstance(shown, dict):
            yield reader.todos(self.at, shown["todos"], "content")
        elif call.name == "ask_user_question" and isinstance(shown, dict):
            yield from (seen.UserAnswered(self.at, each["question"], each["answer"]) for each in shown["answers"])
        elif call.sort in ("shell", "subagent") and (job := _BACKGROUND.match(output)):
            if call.sort == "subagent":
                self.remember("agents", job[1], call.about)
            yield seen.Job(self.at, job[1], call.about, running=True, is_subagent=call.sort == "subagent")

    def _compression(self, info: Json) -> Iterator[Item]:
        if info.get("compressionStatus") == _COMPRESSED:
            self.memory["compressed"] = True
            yield Happened(self.at, "compaction")

    def _telemetry(self, event: Json, session: str) -> Iterator[Item]:
        """The episode of a failed request, which is recorded here while the screen still hides it behind its spinner."""
        is_main_turn = str(event.get("prompt_id")).startswith(f"{session}########")
        if event.get("event.name") != "qwen-code.api_error" or not is_main_turn:
            return
        status, message = event.get("status_code") or 0, str(event.get("error_message"))
        text = f"[API Error: {message}]"
        if status == 429 or status >= 500:
            if self.at - self.memory.setdefault("failing_since", self.at) >= RETRY_DELAY:
                yield Happened(self.at, "rate_limit" if status == 429 else "api_error", text)
        elif kind_of(message) == "ceiling":
            # It answers the first overflow by compacting, and stops only at the second.
            if self.memory.get("compressed"):
                yield Happened(self.at, "ceiling", text)
        elif status >= 400:
            yield Happened(self.at, "api_error", text, login=status == 401)


READER = Reader(
    "qwen",
    lambda head: _OURS.match(head) is not None,
    partial(reader.read_rows, QwenParser),
    sessions.exact,
    sessions.candidates,
)
