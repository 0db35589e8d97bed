"""Codex's subagents: their rollouts, their briefs, and their reports, which stand in several rows and count once."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from observer.extraction import observations as seen
from observer.sources.transcripts import reader
from observer.sources.transcripts.arguments import brief, mapping, string
from observer.sources.transcripts.reader import Candidate, Item, Json, Parser, decoded, first_rows, text_of, whole_lines


def spawned(parser: Parser, about: str, result: Json) -> Iterator[Item]:
    if agent := string(result.get("agent_id") or result.get("task_name")):
        parser.remember("agents", agent, about)
        yield seen.Job(parser.at, agent, about, running=True, is_subagent=True)


def statuses(parser: Parser, by_agent: object) -> Iterator[Item]:
    """The ends of subagents. A status is a word while one works or once it is closed, and else holds its last words."""
    for agent, status in mapping(by_agent).items():
        if status in ("shutdown", "not_found"):
            yield seen.Job(parser.at, agent, "", running=False)
        for state, words in mapping(status).items():
            if state in ("completed", "errored"):
                yield from _reported(parser, agent, string(words), failed=state == "errored")


def notified(parser: Parser, text: str) -> Iterator[Item]:
    """The end that a `<subagent_notification>` tells of."""
    notice = reader.object_in(text.partition(">")[2].rpartition("</")[0])
    return statuses(parser, {string(notice.get("agent_path") or notice.get("agent_id")): notice.get("status")})


def messaged(parser: Parser, message: Json) -> Iterator[Item]:
    """The report in a message between agents, if it is a final answer."""
    head, _, words = text_of(message.get("content")).partition("\nPayload:\n")
    if head.startswith("Message Type: FINAL_ANSWER"):
        yield from _reported(parser, string(message.get("author")), words, failed=False)


def _reported(parser: Parser, agent: str, report: str, failed: bool) -> Iterator[Item]:
    mark = reader.checksum(f"{agent} {report.strip()}")
    if not parser.recall("reports", mark):
        parser.remember("reports", mark, True)
        about = parser.recall("agents", agent) or brief(agent)
        yield seen.Job(parser.at, agent, about, running=False)
        yield seen.SubagentReported(parser.at, about, report.strip(), agent, failed)


def rollouts_of(lead: Candidate) -> Iterator[Candidate]:
    """The rollouts of a session's subagents. Each is younger than its lead's, and names sort by time."""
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
    """How a thread was spawned. Empty for a lead, and for the program's own chores, such as a review."""
    return mapping(mapping(mapping(meta.get("source")).get("subagent")).get("thread_spawn"))


@lru_cache(maxsize=4096)
def _lead_and_name(path: Path) -> tuple[str, str]:
    """A subagent's lead and its own name. It raises `IndexError` until the first row is written, so no answer is kept."""
    meta = mapping(first_rows(path)[0].get("payload"))
    if not (spawn := spawn_of(meta)):
        return "", ""
    lead = meta.get("session_id") or spawn.get("parent_thread_id")
    return string(lead), string(spawn.get("agent_path") or meta.get("id"))


def is_copied(row: Json, own_from: object) -> bool:
    """Whether a row is one of its lead's, with copies of which a fork begins."""
    ordinal = row.get("ordinal")
    return isinstance(ordinal, int) and isinstance(own_from, int) and ordinal < own_from


def task_in(payload: Json) -> str | None:
    """The brief, if this row gives one. An encrypted one is empty."""
    if payload.get("type") == "user_message":
        return text_of(payload.get("message"))
    if (item := mapping(payload.get("item"))).get("type") == "UserMessage":
        return text_of(item.get("content"))
    head, _, words = text_of(payload.get("content")).partition("\nPayload:\n")
    if payload.get("type") == "agent_message" and head.startswith("Message Type: NEW_TASK"):
        return words.strip()
    return None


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
