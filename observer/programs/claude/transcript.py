"""Claude Code: reads `projects/<folder>/<session>.jsonl`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from observer.extraction import observations as seen
from observer.programs.claude import jobs, sessions, tools, wording
from observer.sources.transcripts import reader
from observer.sources.transcripts.arguments import mapping, mappings, string
from observer.sources.transcripts.reader import Batch, Began, Children, Happened, Item, Json, Parser, Reader, text_of
from observer.state.records import Cursor, Prompter
from triggers.causes import kind_of
from triggers.kinds import Kind

# The transcript does not give the window. These are the sizes of which Claude Code shows its own percentage.
_WINDOWS = (200_000, 400_000, 1_000_000)
_LARGE_WINDOW_MODEL = re.compile(r"\[1m\]|opus-4[-.]8\b|haiku-5[-.]5\b")
_SMALL_WINDOW_MODEL = re.compile(r"haiku|claude-(?:[a-z]+-)?[34]\b")
_ORIGINS: dict[str, Prompter] = {"auto-continuation": "schedule", "peer": "agent", "channel": "agent"}


def _is_human(row: Json) -> bool:
    """Whether a row's own fields leave it the user's."""
    by_system = row.get("promptSource") == "system" or row.get("isMeta")
    return mapping(row.get("origin")).get("kind", "human") == "human" and not by_system


def _error_kind(row: Json, text: str) -> Kind:
    kind = kind_of(text)
    limited = row.get("error") == "rate_limit" or re.search(r"(?i)limit reached|hit your", text)
    return "rate_limit" if limited and kind == "api_error" else kind


class ClaudeParser(Parser):
    """Turns the rows of a Claude Code transcript into items."""

    def row(self, row: Json) -> Iterator[Item]:
        if row.get("isSidechain"):
            return
        if "cwd" in row and self.has_changed("began"):
            yield Began(self.at, string(row.get("sessionId")), string(row["cwd"]))
        yield from self.on_branch(row.get("gitBranch"))
        kind, message = row.get("type"), mapping(row.get("message"))
        if kind in ("user", "assistant"):
            self.memory["idle"] = message.get("stop_reason") == "end_turn"
        if row.get("subtype") == "scheduled_task_fire" or row.get("turnOrigin") == "scheduled":
            yield from self._scheduled(row.get("prompt") or message.get("content"))
        elif kind == "user" and not row.get("isCompactSummary"):
            yield from self._user(row, message.get("content"))
        elif kind == "assistant":
            yield from self._assistant(row, message)
        else:
            yield from self._event(row)

    def _event(self, row: Json) -> Iterator[Item]:
        """A row that is not a message."""
        kind, attachment = row.get("type"), mapping(row.get("attachment"))
        if kind == "queue-operation" and row.get("operation") == "enqueue":
            yield from self._queued(wording.typed(text_of(row.get("content"))))
        elif attachment.get("type") == "queued_command":
            yield from self._prompt(attachment, attachment.get("prompt"))
        elif row.get("subtype") == "compact_boundary":
            self.context_used = None
            yield Happened(self.at, "compaction")
        elif kind == "pr-link" and (url := string(row.get("prUrl"))) and not self.recall("links", url):
            self.remember("links", url, True, 4)
            yield seen.ToolRan(self.at, "gh pr create", url, False)

    def _user(self, row: Json, content: object) -> Iterator[Item]:
        results = [block for block in mappings(content) if block.get("type") == "tool_result"]
        for result in results:
            yield from tools.returned(self, result, mapping(row.get("toolUseResult")))
        if results:
            return
        items = list(self._prompt(row, content))
        if any(isinstance(item, seen.UserSaid) for item in items) and (parent := string(row.get("parentUuid"))):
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
        """Disowns a queued prompt that proves not to be the user's. The queue does not say whose it is."""
        if queued_at := self.recall("queued", reader.checksum(text_of(content)), forget=True):
            yield seen.Disowned(self.at, queued_at)

    def _queued(self, text: str) -> Iterator[Item]:
        """A prompt that was queued in mid-turn, which may stand nowhere else. Any other comes again, with its sender."""
        yield from self._reports(text)
        mark = reader.checksum(text)
        if self.memory.get("idle") or self.recall("scheduled", mark):
            return
        if not wording.sender(text) and not wording.is_no_prompt(text):
            self.remember("queued", mark, self.at, 8)
            yield seen.UserSaid(self.at, text)

    def _prompt(self, row: Json, content: object) -> Iterator[Item]:
        """A message in the user's place, in a row or an attachment that may say whose it is."""
        text = wording.typed(text_of(content))
        by = wording.sender(text) or _ORIGINS.get(string(mapping(row.get("origin")).get("kind")))
        plan, words = wording.plan_and_words(text, string(row.get("planContent")))
        if by or not _is_human(row):
            yield from self._taken_back(text)
        yield from self._reports(text)
        if by:
            yield seen.Prompted(self.at, by)
        elif plan:
            yield seen.PlanGiven(self.at, plan)
            if words:
                yield seen.UserSaid(self.at, words)
        elif text.startswith(wording.INTERRUPTION):
            yield seen.Interrupted(self.at)
        elif text.split()[:1] == ["/clear"]:
            yield Happened(self.at, "reset")
        elif _is_human(row) and not wording.is_no_prompt(text):
            was_queued = self.recall("queued", reader.checksum(text), forget=True)
            if not was_queued:
                yield seen.UserSaid(self.at, text)

    def _reports(self, text: str) -> Iterator[Item]:
        if text.startswith("<task-notification>"):
            yield from jobs.notified(self, text)
        elif wording.sender(text) == "agent":
            yield from jobs.teammates_reports(self, text)

    def _assistant(self, row: Json, message: Json) -> Iterator[Item]:
        text = text_of(message.get("content")).strip()
        if row.get("isApiErrorMessage") or (message.get("model") == "<synthetic>" and text.startswith("API Error")):
            yield Happened(self.at, _error_kind(row, text), text, row.get("error") == "authentication_failed")
            return
        if message.get("model") == "<synthetic>":
            return  # the program's own filler, such as "No response requested."
        self._count_context(message)
        calls = [block for block in mappings(message.get("content")) if block.get("type") == "tool_use"]
        if text:
            goes_on = bool(calls) or message.get("stop_reason") == "tool_use" or text.endswith(":")
            yield seen.AgentSaid(self.at, text, closes_turn=not goes_on)
        for call in calls:
            yield from tools.called(self, call)

    def _count_context(self, message: Json) -> None:
        usage = mapping(message.get("usage"))
        counts = (usage.get(f"{part}input_tokens") for part in ("", "cache_creation_", "cache_read_"))
        tokens = sum(count for count in counts if isinstance(count, int))
        if tokens <= 0:
            return
        model = str(message.get("model"))
        least = _WINDOWS[0] if _SMALL_WINDOW_MODEL.search(model) else _WINDOWS[1]
        if _LARGE_WINDOW_MODEL.search(model):
            least = _WINDOWS[2]
        # A session that has outgrown a window has a larger one.
        least = max(least, tokens, self.recall("windows", model) or 0)
        window = next((size for size in _WINDOWS if size >= least), least)
        self.remember("windows", model, window, 4)
        self.context_used = 100 * tokens // window


class ChildParser(ClaudeParser):
    """Reads a subagent's transcript, whose first message is its brief."""

    def row(self, row: Json) -> Iterator[Item]:
        if row.get("type") == "user" and self.has_changed("briefed"):
            yield seen.UserSaid(self.at, text_of(mapping(row.get("message")).get("content")))
        else:
            yield from super().row(row | {"isSidechain": False})


def _read_child(cursor: Cursor, at_rest: bool) -> Batch:
    batch = reader.read_rows(ChildParser, cursor, at_rest)
    batch.cursor.memory["nested"] = sessions.is_nested(cursor.path)
    return batch


def _recognises(head: bytes) -> bool:
    return any(key in head for key in (b'"parentUuid"', b'"leafUuid"', b'"file-history-snapshot"', b'"isSidechain"'))


READER = Reader(
    "claude",
    _recognises,
    partial(reader.read_rows, ClaudeParser),
    sessions.exact,
    sessions.candidates,
    children=Children(sessions.subagent_transcripts, _read_child),
)
