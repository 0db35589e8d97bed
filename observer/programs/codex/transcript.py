"""Codex: `sessions/Y/M/D/rollout-*.jsonl`. Versions differ in which of several copies of a message they write."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from observer.base.ours import MARKER
from observer.extraction import observations as seen
from observer.programs.codex import rollouts, subagents, tools
from observer.sources.transcripts import reader
from observer.sources.transcripts.arguments import mapping, string
from observer.sources.transcripts.reader import Batch, Began, Children, Happened, Item, Json, Parser, Reader, text_of
from observer.state.records import Cursor, Prompter
from triggers.kinds import Kind

# The exact forms of what Codex writes in the user's place.
_INJECTED = re.compile(
    r"<(environment_context|user_instructions|user_shell_command|user_action|turn_aborted|skill|recommended_plugins"
    r"|codex_internal_context|goal_context|image_resize_notice|permissions instructions)(?: [^>]*)?>.*</\1>"
    r"|# AGENTS\.md instructions(?: for .*)?\n\n<INSTRUCTIONS>|Another language model started to solve this problem"
    r"|Warning: (?:apply_patch was requested via|The maximum number of unified exec processes"
    r"|Your account was flagged for potentially)",
    re.DOTALL,
)
_AUTOMATIC = re.compile(r"<(hook_prompt|subagent_notification|heartbeat)(?: [^>]*)?>.*</\1>", re.DOTALL)
_SENDERS: dict[str, Prompter] = {"hook_prompt": "hook", "subagent_notification": "agent", "heartbeat": "schedule"}
_PLAN_GIVEN = re.compile(
    r"(?:PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below to accomplish the user's task\.[^\n]*)\n"
)
_PROPOSED_PLAN = re.compile(r"^<proposed_plan>$(.*?)^</proposed_plan>$", re.DOTALL | re.MULTILINE)
_LIMITED = re.compile(r"(?i)(?:usage|rate|credit|spend(?:ing)?).(?:limit|cap)|out of credits|quota|\b429\b")


class CodexParser(Parser):
    """Turns the rows of a Codex rollout into items."""

    def row(self, row: Json) -> Iterator[Item]:
        wrapped = "payload" in row
        outer, payload = row.get("type"), row.get("payload", row)
        kind = string(payload.get("type"))
        if outer == "session_meta" or (not wrapped and "id" in row and not kind):
            yield from self._began(payload)
        elif outer == "compacted":
            yield Happened(self.at, "compaction")
        elif outer == "event_msg":
            yield from self._event(kind, payload)
        elif kind == "message" and not wrapped:  # before there were events
            yield from self._message(string(payload["role"]), text_of(payload["content"]), None)
        elif kind == "message":
            yield from self._beside_events(payload.get("role"), text_of(payload.get("content")))
        elif kind == "agent_message":
            yield from subagents.messaged(self, payload)
        elif kind.endswith("_call") and kind != "image_generation_call":
            yield from tools.called(self, payload)
        elif kind.endswith("_output"):
            yield from tools.returned(self, payload)

    def _began(self, meta: Json) -> Iterator[Item]:
        if not self.has_changed("began"):  # a fork's copy of its parent's
            return
        self.memory["subagent"] = "subagent" in mapping(meta.get("source"))
        yield Began(self.at, string(meta.get("id")), string(meta.get("cwd")))
        yield from self.on_branch(mapping(meta.get("git")).get("branch"))

    def _event(self, kind: str, event: Json) -> Iterator[Item]:
        if kind in ("user_message", "agent_message"):
            yield from self._message(kind.split("_")[0], text_of(event["message"]), event.get("phase"), kind)
        elif kind == "item_completed":
            yield from self._completed(event["item"])
        elif kind == "exec_command_end":
            yield from tools.command_ended(self, event)
        elif kind == "patch_apply_end":
            yield from tools.patch_ended(self, event)
        elif kind == "collab_waiting_end":
            yield from subagents.statuses(self, event.get("statuses"))
        elif kind == "turn_aborted":
            yield seen.Interrupted(self.at)
        elif kind == "thread_rolled_back" and (times := self.memory.get("prompts", [])):
            kept = max(0, len(times) - event["num_turns"])
            yield seen.Rewound(self.at, times[kept])
            del times[kept:]
        elif kind == "token_count":
            self._count(event)
        elif kind == "error":
            yield self._failure(event)
        elif kind == "task_complete":
            yield from tools.left_behind(self)
            if event.get("error"):
                yield self._failure(event["error"])

    def _count(self, event: Json) -> None:
        limits = mapping(event.get("rate_limits"))
        windows = [mapping(limits.get(place)) for place in ("primary", "secondary")]
        self.note_quotas(
            [(each.get("window_minutes"), each.get("used_percent"), each.get("resets_at")) for each in windows]
        )
        usage = mapping(event.get("info"))
        if window := usage.get("model_context_window"):
            self.context_used = min(100, int(100 * usage["last_token_usage"]["total_tokens"] // window))

    def _completed(self, item: Json) -> Iterator[Item]:
        kind = item["type"]
        if kind in ("UserMessage", "AgentMessage"):
            role = kind.removesuffix("Message").lower()
            yield from self._message(role, text_of(item["content"]), item.get("phase"), "item_completed")
        elif kind == "CommandExecution" and item.get("source") != "user_shell":
            yield from tools.command_ended(self, item)
        elif kind == "FileChange":
            yield from tools.patch_ended(self, item)
        elif kind == "Plan":
            yield from self._planned(string(item.get("text")))

    def _failure(self, error: Json) -> Happened:
        message = string(error.get("message"))
        cause = f"{error.get('codex_error_info')} {message}"
        if "usage_limit_exceeded" in cause:
            self.note_refusal()
        kind: Kind = "api_error"
        if "context_window" in cause:
            kind = "ceiling"
        elif _LIMITED.search(cause):
            kind = "rate_limit"
        return Happened(self.at, kind, message)

    def _beside_events(self, role: object, text: str) -> Iterator[Item]:
        """A message as the model got or wrote it. Events repeat all of it but a notification and a plan."""
        if role == "user" and text.startswith("<subagent_notification>"):
            yield from subagents.notified(self, text)
        elif role == "assistant" and (plan := _PROPOSED_PLAN.search(text)):
            yield from self._planned(plan[1])

    def _planned(self, text: str) -> Iterator[Item]:
        if text.strip() and self.has_changed("plan", reader.checksum(text)):
            yield seen.Planned(self.at, text.strip())

    def _message(self, role: str, text: str, phase: object, carrier: str = "") -> Iterator[Item]:
        """A prompt or a reply. The same words in another kind of row, its `carrier`, are a copy and are left out."""
        speaker = "user" if role == "user" else "agent"
        mark = reader.checksum(text)
        last_mark, last_carrier = self.memory.pop(speaker, None) or ("", "")
        if (mark == last_mark and carrier != last_carrier) or role in ("system", "developer"):
            return
        self.memory[speaker] = [mark, carrier]
        self.memory.pop("awaited", None)  # a message ends the running call, so the next poll starts it again
        if speaker == "user":
            yield from self._prompt(text.strip())
        else:
            yield from self._beside_events("assistant", text)
            yield seen.AgentSaid(self.at, _PROPOSED_PLAN.sub("", text), closes_turn=phase != "commentary")

    def _prompt(self, text: str) -> Iterator[Item]:
        if automatic := _AUTOMATIC.match(text):
            yield from self._beside_events("user", text)
            yield seen.Prompted(self.at, _SENDERS[automatic[1]])
        elif not _INJECTED.match(text) and not self.memory.get("subagent"):
            self.memory["prompts"] = [*self.memory.get("prompts", []), self.at][-12:]
            if not text.startswith(MARKER):  # ours may quote that heading, and must keep its marker
                text = text.rpartition("## My request for Codex:")[2].strip()
            if given := _PLAN_GIVEN.match(text):
                yield seen.PlanGiven(self.at, text[given.end() :].strip())
            else:
                yield seen.UserSaid(self.at, text)


class ChildParser(CodexParser):
    """Reads a subagent's rollout, without the rows that a fork has copied."""

    def row(self, row: Json) -> Iterator[Item]:
        payload = mapping(row.get("payload"))
        if row.get("type") == "session_meta" and "own_from" not in self.memory:
            self.memory["own_from"] = payload.get("subagent_history_start_ordinal")
            self.memory["nested"] = subagents.spawn_of(payload).get("depth", 1) != 1
        elif subagents.is_copied(row, self.memory.get("own_from")):
            return
        if (task := subagents.task_in(payload)) is not None:
            yield seen.UserSaid(self.at, task)
            return
        yield from super().row(row)
        if payload.get("type") == "task_started":
            yield seen.Prompted(self.at, "agent")
        elif payload.get("type") == "task_complete":
            yield seen.AgentSaid(self.at, string(payload.get("last_agent_message")), closes_turn=True)


def _read(cursor: Cursor, at_rest: bool) -> Batch:
    batch = reader.read_rows(CodexParser, cursor, at_rest)
    first = batch.items[0] if batch.items else None
    if isinstance(first, Began) and (since := rollouts.taken_back_since(Path(cursor.path))):
        batch.items.insert(1, seen.Rewound(first.at, since))
    return batch


def _recognises(head: bytes) -> bool:
    return any(key in head[:4000] for key in (b'"session_meta"', b'"record_type"', b'"response_item"', b'"event_msg"'))


READER = Reader(
    "codex",
    _recognises,
    _read,
    rollouts.exact,
    rollouts.candidates,
    children=Children(subagents.rollouts_of, partial(reader.read_rows, ChildParser)),
)
