"""What one agent's ledger says about a period: requests, results, stops and our own acts. Pure."""

from __future__ import annotations

from collections.abc import Iterable

import msgspec

from observer.extraction.commits import PULL_REQUEST
from observer.extraction.draft import RECENT
from observer.extraction.prompts import request_in
from observer.state.fact_kinds import FACT_KINDS
from observer.state.forgetting import covers
from observer.state.records import REBOOTS, AgentState, Fact, Row, seconds, stamp
from observer.text.words import one_line
from triggers.episodes import Episode
from triggers.kinds import Kind

# A full capsule also retires facts, to make room. It never does so to one with fewer newer ones than this.
_SAFE_FROM_CROWDING = {"prompt": RECENT, "done": FACT_KINDS["done"].cap - 1}


class Entry(msgspec.Struct):
    """Something that was asked or finished."""

    at: str
    text: str


class Commit(msgspec.Struct):
    """A commit that the agent made. Its hash is not always shown."""

    at: str
    subject: str
    sha: str | None


class Action(msgspec.Struct):
    """Something that we did for an agent."""

    at: str
    kind: str  # an act's kind, or `handshake` for a delivery
    text: str
    failed: bool = False


class Period(msgspec.Struct):
    """One agent's part of the period. Lists are oldest first, and times lost are in seconds."""

    asked: list[Entry]
    finished: list[Entry]
    commits: list[Commit]
    edited: list[str]
    compactions: int
    lost_to_limits: int
    lost_to_errors: int
    actions: list[Action]


def period_of(state: AgentState, rows: Iterable[Row], since: float, until: float) -> Period:
    """`rows` may begin before `since`. An episode that is still open counts up to `until`."""
    facts: dict[str, Fact] = {}
    episodes: dict[tuple[Kind, float], Episode] = {}
    actions = []
    for row in rows:
        _follow_facts(facts, row, since)
        if episode := row.data.episode:
            episodes[episode.kind, episode.at] = episode
        if (action := _action_in(row)) and seconds(row.timestamp) >= since:
            actions.append(action)
    known = _facts_to_tell(facts, state, since)
    stops = [*(each for each in episodes.values() if each.until), *state.episodes.values()]
    return Period(
        asked=[Entry(stamp(fact.at), request_in(fact)) for fact in known if _asks_for_work(fact)],
        finished=[Entry(stamp(fact.at), one_line(fact.text)) for fact in known if _is_finished_item(fact)],
        commits=[Commit(stamp(fact.at), fact.text, fact.detail or None) for fact in known if _is_commit(fact)],
        edited=[fact.text for fact in known if fact.kind == "file"],
        compactions=sum(kind == "compaction" and at >= since for kind, at in episodes),
        lost_to_limits=_time_in(stops, "rate_limit", since, until),
        lost_to_errors=_time_in(stops, "api_error", since, until),
        actions=actions,
    )


def _facts_to_tell(facts: dict[str, Fact], state: AgentState, since: float) -> list[Fact]:
    """Oldest first. The state may hold notes that are not in the ledger yet."""
    for capsule in state.capsules.values():
        facts = facts | {note.id: note for note in capsule.notes("task", "done") if note.at >= since}
    return sorted((fact for fact in facts.values() if not covers(fact, state.tombstones)), key=lambda fact: fact.at)


def _follow_facts(facts: dict[str, Fact], row: Row, since: float) -> None:
    """Keeps what the capsule has since dropped for lack of room, and drops what was undone."""
    for fact in row.data.add:
        if fact.at >= since and fact.kind in ("prompt", "done", "file", "note"):
            facts[fact.id] = fact
        elif fact.kind == "todo" and row.data.retire:
            for reopened in [key for key in row.data.retire if key in facts and facts[key].text == fact.text]:
                del facts[reopened]
    retired = [facts[key] for key in row.data.retire if key in facts]
    for fact in [each for each in retired if _was_undone(each, facts)]:
        del facts[fact.id]


def _was_undone(retired: Fact, facts: dict[str, Fact]) -> bool:
    """Whether a prompt was rewound, or a commit amended, reset or reverted."""
    if retired.kind != "prompt" and not _is_commit(retired):
        return False
    room = _SAFE_FROM_CROWDING[retired.kind]
    for fact in reversed(facts.values()):
        if fact is retired:
            break
        room -= fact.kind == retired.kind
        if not room:
            return False
    return True


def _is_commit(fact: Fact) -> bool:
    return fact.kind == "done" and fact.tag == "commit" and fact.detail != PULL_REQUEST


def _is_finished_item(fact: Fact) -> bool:
    return (fact.kind == "done" and not _is_commit(fact)) or (fact.kind, fact.tag) == ("note", "done")


def _asks_for_work(fact: Fact) -> bool:
    return (fact.kind, fact.tag) in (("prompt", "request"), ("prompt", "plan"), ("note", "task"))


def _action_in(row: Row) -> Action | None:
    if row.data.act:
        kind = "reboot" if row.data.act.kind in REBOOTS else row.data.act.kind
        return Action(row.timestamp, kind, row.event, failed=row.event_code == "ERROR")
    if row.data.delivery:
        return Action(row.timestamp, "handshake", row.event)
    return None


def _time_in(episodes: Iterable[Episode], kind: Kind, since: float, until: float) -> int:
    """Time that two episodes share, as those of merged agents may, counts once."""
    total, counted_to = 0.0, since
    for episode in sorted((each for each in episodes if each.kind == kind), key=lambda each: each.at):
        start, end = max(episode.at, counted_to), min(episode.until or until, until)
        if end > start:
            total += end - start
            counted_to = end
    return round(total)
