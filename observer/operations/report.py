"""What `report` shows: where each agent stands now, and what its ledger says about a period."""

from __future__ import annotations

from collections.abc import Iterable

import msgspec

from observer.base.errors import Problem, Refused
from observer.base.paths import agent_folder
from observer.config.schema import Config
from observer.extraction.draft import RECENT
from observer.extraction.prompts import request_in
from observer.extraction.steps import has_verdict
from observer.extraction.surroundings import PULL_REQUEST
from observer.memory.lasting import LastingMemoryCache
from observer.operations.access import open_memory
from observer.operations.status import AgentReport, DaemonReport, EpisodeReport, by_urgency, current_report, words_of
from observer.state.fact_kinds import FACT_KINDS
from observer.state.forgetting import covers
from observer.state.records import REBOOTS, AgentState, Capsule, Fact, Row, seconds, stamp
from observer.state.rows import open_items
from observer.state.tags import UNCOMMITTED
from observer.store.agents import DORMANT_AFTER
from observer.store.ledger import Ledger, Reading
from observer.text.abridging import restored, within
from observer.text.words import counted, one_line
from observer.writer.pending_notes import with_pending
from triggers.episodes import Episode
from triggers.kinds import STUCK, Kind

# A full capsule also retires facts, to make room. It never does so to one with fewer newer ones than this.
_SAFE_FROM_CROWDING = {"prompt": RECENT, "done": FACT_KINDS["done"].cap - 1}
CHECK_LIFE = 4  # turns
LONGEST_LAST_WORDS = 200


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


class Stuck(msgspec.Struct):
    """A stall or a loop that has ended."""

    kind: Kind
    since: str
    until: str
    text: str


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
    stuck: list[Stuck]


def period_of(state: AgentState, rows: Iterable[Row], since: float, until: float) -> Period:
    """Sums up a ledger's rows for a period.

    `rows` may begin before `since`. An episode that is still open counts up to `until`.
    """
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
        compactions=sum(
            each.kind == "compaction" and each.at >= since and not each.failed for each in episodes.values()
        ),
        lost_to_limits=_time_in(stops, "rate_limit", since, until),
        lost_to_errors=_time_in(stops, "api_error", since, until),
        actions=actions,
        stuck=[
            Stuck(each.kind, stamp(each.at), stamp(each.until), words_of(each, state))
            for each in stops
            if each.kind in STUCK and each.until and each.until >= since
        ],
    )


def _facts_to_tell(facts: dict[str, Fact], state: AgentState, since: float) -> list[Fact]:
    """The period's facts that are not forgotten, oldest first.

    The state may hold notes that are not in the ledger yet.
    """
    for capsule in state.capsules.values():
        facts = facts | {note.id: note for note in capsule.notes("task", "done") if note.at >= since}
    return sorted((fact for fact in facts.values() if not covers(fact, state.tombstones)), key=lambda fact: fact.at)


def _follow_facts(facts: dict[str, Fact], row: Row, since: float) -> None:
    """Applies a row to `facts`.

    It keeps what the capsule has since dropped for lack of room, and drops what was undone.
    """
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
    """The seconds spent in episodes of a kind.

    Time that two episodes share, as those of merged agents may, counts once.
    """
    total = 0.0
    counted_to = since
    for episode in sorted((each for each in episodes if each.kind == kind), key=lambda each: each.at):
        start, end = max(episode.at, counted_to), min(episode.until or until, until)
        if end > start:
            total += end - start
            counted_to = end
    return round(total)


class Account(AgentReport, kw_only=True):
    """One agent in the report: all that `status` shows of it, and its work."""

    last_active: str | None
    stop: EpisodeReport | None  # the open episode that holds it up, or its exit
    last_words: str | None
    check: str | None  # how the latest test or build ended: passed or failed
    open_items: list[str]
    uncommitted: list[str]
    period: Period


class FleetReport(msgspec.Struct):
    """All that `report` shows. Agents that need the operator come first."""

    since: str
    until: str
    daemon: DaemonReport
    warnings: list[Problem]
    agents: list[Account]


def fleet_report(home: str, config: Config, since: float, now: float) -> FleetReport:
    status = current_report(home, everything=now - since > DORMANT_AFTER, config=config)
    report = FleetReport(stamp(since), stamp(now), status.daemon, status.warnings, [])
    lasting_cache = LastingMemoryCache(home, config)
    readable = [agent for agent in by_urgency(status) if _may_read(home, config, agent.name)]
    if closed := len(status.agents) - len(readable):
        left_out = f"{counted(closed, 'agent')} left out, whose memory the calling agent may not read"
        report.warnings.append(Problem(left_out))
    for agent in readable:
        try:
            state = with_pending(lasting_cache, agent.name)
            if _belongs(agent, state, since):
                # With no daemon, nobody knows how long an open episode went on.
                until = now if status.daemon.running else min(now, state.written_at)
                report.agents.append(_account(home, agent, state, since, until))
        except (Refused, OSError) as error:
            report.warnings.append(Problem.of(error).about(agent.name))
    return report


def _may_read(home: str, config: Config, name: str) -> bool:
    try:
        open_memory(home, config, name)
    except Refused:
        return False
    return True


def _belongs(agent: AgentReport, state: AgentState, since: float) -> bool:
    if state.dismissed:
        return False
    return bool(agent.needs_operator) or state.updated >= since or agent.state in ("busy", "idle", "waiting")


def _account(home: str, agent: AgentReport, state: AgentState, since: float, until: float) -> Account:
    ledger = Ledger(agent_folder(home, agent.name))
    reading = Reading()
    period = period_of(state, ledger.rows(ledger.first_written_after(since), reading), since, until)
    warnings = list(agent.warnings)
    if damaged := len(reading.damaged):
        warnings.append(Problem(f"{counted(damaged, 'damaged row')} skipped, so its account may lack something"))
    capsule = state.capsule(agent.project or "")
    return Account(
        **msgspec.structs.asdict(msgspec.structs.replace(agent, warnings=warnings)),
        last_active=stamp(capsule.updated) if capsule.updated else None,
        stop=_stop(agent, state),
        last_words=_last_words(capsule),
        check=_last_check(capsule),
        open_items=open_items(capsule),
        uncommitted=[fact.text for fact in capsule.of("file") if fact.tag == UNCOMMITTED],
        period=period,
    )


def _stop(agent: AgentReport, state: AgentState) -> EpisodeReport | None:
    if episode := state.episodes.get(agent.episode.kind if agent.episode else "exit"):
        return EpisodeReport(episode.kind, stamp(episode.at), episode.resets_at, text=words_of(episode, state))
    return None


def _last_check(capsule: Capsule) -> str | None:
    """How the latest command ended that printed a verdict, or that was run again."""
    checks = [fact for fact in capsule.of("check") if fact.tag in ("passed", "failed")]
    checks = [fact for fact in checks if fact.count > 1 or has_verdict(fact.detail)]
    return checks[-1].tag if checks and capsule.counters.turn - checks[-1].turn <= CHECK_LIFE else None


def _last_words(capsule: Capsule) -> str | None:
    """The agent's newest message of the latest turn.

    An earlier reply would read as the answer to the latest request.
    """
    said = [fact for fact in capsule.of("reply", "screen") if fact.turn == capsule.counters.turn]
    return within(restored(said[-1].text, said[-1].weights), LONGEST_LAST_WORDS) if said else None
