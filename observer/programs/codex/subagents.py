"""Codex's subagents, whose reports stand in several rows and count once."""

from __future__ import annotations

from collections.abc import Iterator

from observer.extraction import observations as seen
from observer.programs.arguments import brief, mapping, string
from observer.sources.transcripts import reader
from observer.sources.transcripts.reader import Item, Json, Parser, text_of


def spawned(parser: Parser, about: str, result: Json) -> Iterator[Item]:
    if agent := string(result.get("agent_id") or result.get("task_name")):
        parser.remember("agents", agent, about)
        yield seen.Job(parser.at, agent, about, running=True, is_subagent=True)


def statuses(parser: Parser, by_agent: object) -> Iterator[Item]:
    """A status is a word while an agent works or once it is closed, and otherwise holds its last words."""
    for agent, status in mapping(by_agent).items():
        if status in ("shutdown", "not_found"):
            yield seen.Job(parser.at, agent, "", running=False)
        for state, words in mapping(status).items():
            if state in ("completed", "errored"):
                yield from _reported(parser, agent, string(words), failed=state == "errored")


def notified(parser: Parser, text: str) -> Iterator[Item]:
    """A `<subagent_notification>`."""
    inside = text.partition(">")[2].rpartition("</")[0]
    notice = reader.decoded(inside.encode(errors="replace")) or {}
    return statuses(parser, {string(notice.get("agent_path") or notice.get("agent_id")): notice.get("status")})


def messaged(parser: Parser, message: Json) -> Iterator[Item]:
    """A message between agents."""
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
