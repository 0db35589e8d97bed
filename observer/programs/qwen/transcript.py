"""Qwen Code: `projects/<folder>/chats/<session>.jsonl`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from observer.extraction import observations as seen
from observer.programs.qwen import sessions
from observer.sources.transcripts import reader
from observer.sources.transcripts.reader import Began, Happened, Item, Json, Parser, Reader, text_of

_OURS = re.compile(rb'\A[^\n]{0,20}"uuid": ?"[^"]*", ?"parentUuid": ?[^,]*, ?"sessionId": ?"[^"]*", ?"timestamp"')
_ATTACHED = re.compile(
    r"<(qwen:user-prompt-submit-context|system-reminder)>.*?</\1>|\n?--- Content from referenced files ---.*", re.DOTALL
)
_SHELL_OUTPUT = re.compile(r"(?ms)^Output: (.*)^Error: ")
_FAILED_EXIT = re.compile(r"(?m)^Exit Code: [1-9]")
_OVERFLOW = re.compile(r"(?i)context.(?:length|window)|(?:prompt|input) is too long|range of input length")
_COMPRESSED = 1
RETRY_DELAY = 30  # seconds of hidden retries after which they count as an episode


class QwenParser(Parser):
    """A tool's result does not repeat its arguments, so each call is remembered until it returns."""

    def row(self, row: Json) -> Iterator[Item]:
        if row.get("isSidechain"):
            return
        if "began" not in self.memory and "sessionId" in row:
            self.memory["began"] = True
            yield Began(self.at, str(row["sessionId"]), str(row.get("cwd") or ""))
        kind, payload = row.get("type"), row.get("systemPayload") or {}
        if kind == "user":
            yield from self._user(row, payload)
        elif kind == "assistant":
            yield from self._reply(row)
        elif kind == "tool_result":
            yield from self._results(row)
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
            return
        # The prompt that follows a custom command is that command's template, and not the user's words.
        typed = self.memory.pop("expanded", None) or payload.get("displayText") or text_of(row["message"]["parts"])
        if text := _ATTACHED.sub("", typed).strip():
            # A rewind hangs its row from the parent of the first prompt that it takes back.
            self.remember("prompts", str(row.get("parentUuid")), self.at, 12)
            self._start_afresh()
            yield seen.UserSaid(self.at, text)

    def _reply(self, row: Json) -> Iterator[Item]:
        parts = row["message"]["parts"]
        calls = [part["functionCall"] for part in parts if "functionCall" in part]
        self._start_afresh()
        tokens, window = (row.get("usageMetadata") or {}).get("promptTokenCount"), row.get("contextWindowSize")
        if tokens and window:
            self.context_used = min(100, 100 * tokens // window)
        if text := text_of(parts).strip():
            yield seen.AgentSaid(self.at, text, closes_turn=not calls)
        for call in calls:
            given = call.get("args") or {}
            if call["name"] == "run_shell_command":
                command = reader.kept_command(given.get("command"))
                self.remember("commands", str(call.get("id")), command)
                yield seen.ToolStarted(self.at, command)
            elif call["name"] in ("edit", "replace", "write_file", "notebook_edit"):
                self.remember("edits", str(call.get("id")), given.get("file_path") or given.get("notebook_path"))

    def _start_afresh(self) -> None:
        for key in ("compressed", "failing_since", "expanded"):
            self.memory.pop(key, None)

    def _results(self, row: Json) -> Iterator[Item]:
        outcome = row.get("toolCallResult") or {}
        status, shown = outcome.get("status"), outcome.get("resultDisplay")
        for result in (part["functionResponse"] for part in row["message"]["parts"] if "functionResponse" in part):
            command = self.recall("commands", str(result.get("id")), forget=True)
            path = self.recall("edits", str(result.get("id")), forget=True)
            if status == "cancelled":
                yield seen.Interrupted(self.at)
            elif command:
                yield _shell_result(self.at, command, result.get("response") or {}, status)
            elif path and status == "success":
                yield seen.Edited(self.at, str(path))
            elif result.get("name") == "todo_write" and isinstance(shown, dict):
                yield reader.todos(self.at, shown["todos"], "content")
            elif result.get("name") == "ask_user_question" and isinstance(shown, dict):
                yield from (seen.UserAnswered(self.at, each["question"], each["answer"]) for each in shown["answers"])
            else:
                yield seen.ToolRan(self.at, "", "", None)

    def _compression(self, info: Json) -> Iterator[Item]:
        if info.get("compressionStatus") == _COMPRESSED:
            self.memory["compressed"] = True
            yield Happened(self.at, "compaction")

    def _telemetry(self, event: Json, session: str) -> Iterator[Item]:
        """Failed requests are recorded here while the screen still hides them behind its spinner."""
        is_main_turn = str(event.get("prompt_id")).startswith(f"{session}########")
        if event.get("event.name") != "qwen-code.api_error" or not is_main_turn:
            return
        status, message = event.get("status_code") or 0, str(event.get("error_message"))
        text = f"[API Error: {message}]"
        if status == 429 or status >= 500:
            if self.at - self.memory.setdefault("failing_since", self.at) >= RETRY_DELAY:
                yield Happened(self.at, "rate_limit" if status == 429 else "api_error", text)
        elif _OVERFLOW.search(message):
            # It answers the first overflow by compacting, and stops only at the second.
            if self.memory.get("compressed"):
                yield Happened(self.at, "ceiling", text)
        elif status >= 400:
            yield Happened(self.at, "api_error", text, login=status == 401)


def _shell_result(at: float, command: str, response: Json, status: object) -> seen.ToolRan:
    report = str(response.get("output") or response.get("error") or "")
    output = found[1].strip() if (found := _SHELL_OUTPUT.search(report)) else report
    failed = status == "error" or bool(_FAILED_EXIT.search(report[found.end() :] if found else report))
    return seen.ToolRan(at, command, reader.ends_of(output), failed)


READER = Reader(
    "qwen",
    lambda head: _OURS.match(head) is not None,
    partial(reader.read_rows, QwenParser),
    sessions.exact,
    sessions.candidates,
)
