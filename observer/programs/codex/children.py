"""Finds the rollouts of Codex's subagents, and their briefs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from observer.programs.arguments import mapping, string
from observer.sources.transcripts.reader import Candidate, Json, decoded, first_rows, text_of, whole_lines


def find(lead: Candidate) -> Iterator[Candidate]:
    """A child's rollout is younger than its lead's, and names sort by time."""
    path = Path(lead.path)
    days = path.parents[3].glob("*/*/*") if path.match("sessions/*/*/*/*") else [path.parent]
    for day in (day for day in days if day >= path.parent):
        for other in day.glob("rollout-*.jsonl"):
            if other.name > path.name:
                with suppress(OSError, IndexError):
                    session, name = _lead_and_name(other)
                    if session and session == lead.session:
                        yield Candidate(str(other), name)


def spawn_of(meta: Json) -> Json:
    """Empty for a lead, and for the program's own chores, such as a review."""
    return mapping(mapping(mapping(meta.get("source")).get("subagent")).get("thread_spawn"))


@lru_cache(maxsize=4096)
def _lead_and_name(path: Path) -> tuple[str, str]:
    """Raises `IndexError` while the first row is not written, so that no answer is kept."""
    meta = mapping(first_rows(path)[0].get("payload"))
    if not (spawn := spawn_of(meta)):
        return "", ""
    lead = meta.get("session_id") or spawn.get("parent_thread_id")
    return string(lead), string(spawn.get("agent_path") or meta.get("id"))


def is_copied(row: Json, own_from: object) -> bool:
    """A fork begins with a copy of its lead's rows."""
    ordinal = row.get("ordinal")
    return isinstance(ordinal, int) and isinstance(own_from, int) and ordinal < own_from


def task_in(payload: Json) -> str | None:
    """The brief, if this row gives one. An encrypted one is empty."""
    if payload.get("type") == "user_message":
        return text_of(payload.get("message"))
    if (item := mapping(payload.get("item"))).get("type") == "UserMessage":
        return text_of(item.get("content"))
    head, _, words = text_of(payload.get("content")).partition("\nPayload:\n")
    return (
        words.strip() if payload.get("type") == "agent_message" and head.startswith("Message Type: NEW_TASK") else None
    )


def subagent_brief(transcript: str, subagent: str) -> str:
    """The brief, or nothing if it cannot be read. `transcript` is the subagent's own."""
    with suppress(OSError):
        if not (transcript.endswith(f"-{subagent}.jsonl") and Path(transcript).is_file()):
            return ""
        with open(transcript, "rb") as file:
            rows = (decoded(line) or {} for line, _ in whole_lines(file))
            own_from = mapping(next(rows, {}).get("payload")).get("subagent_history_start_ordinal")
            for row in rows:
                if not is_copied(row, own_from) and (task := task_in(mapping(row.get("payload")))) is not None:
                    return task
    return ""
