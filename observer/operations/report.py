"""What `report` shows: where each agent stands now, and what its ledger says about a period."""

from __future__ import annotations

import msgspec

from observer.base.errors import Refused
from observer.base.paths import agent_folder
from observer.base.problems import Problem
from observer.config.schema import Config
from observer.extraction.steps import has_verdict
from observer.memory.lasting import LastingMemoryCache
from observer.operations.access import open_memory
from observer.operations.report_period import Period, period_of
from observer.operations.status import AgentReport, DaemonReport, current_report
from observer.state.forgetting import is_forgotten
from observer.state.records import AgentState, Capsule, stamp
from observer.state.rows import open_items
from observer.state.tags import UNCOMMITTED
from observer.store.agents import DORMANT_AFTER
from observer.store.ledger import Ledger, Reading
from observer.text.abridging import restored, within
from observer.text.words import counted, one_line
from observer.writer.pending_notes import with_pending
from triggers.episodes import Episode
from triggers.kinds import Kind

CHECK_LIFE = 4  # turns
LONGEST_LAST_WORDS = 200


class Stop(msgspec.Struct):
    """The open episode that holds an agent up."""

    kind: Kind
    since: str
    resets_at: str | None
    text: str


class Account(msgspec.Struct):
    """One agent in the report."""

    name: str
    program: str | None
    folder: str | None
    branch: str | None
    task: str | None
    state: str
    last_active: str | None
    needs_operator: list[str]
    question: str | None
    pending_operator_actions: list[Problem]
    warnings: list[Problem]
    stop: Stop | None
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
    status = current_report(home, everything=now - since > DORMANT_AFTER)
    report = FleetReport(stamp(since), stamp(now), status.daemon, status.warnings, [])
    lasting_cache = LastingMemoryCache(home, config)
    readable = [agent for agent in status.agents if _may_read(home, config, agent.name)]
    if closed := len(status.agents) - len(readable):
        report.warnings.append(
            Problem(f"{counted(closed, 'agent')} left out, whose memory the calling agent may not read")
        )
    for agent in readable:
        try:
            state = with_pending(lasting_cache, agent.name)
            if _belongs(agent, state, since):
                # With no daemon, nobody knows how long an open episode went on.
                until = now if status.daemon.running else min(now, state.written_at)
                report.agents.append(_account(home, agent, state, since, until))
        except (Refused, OSError) as error:
            report.warnings.append(Problem.of(error).about(agent.name))
    report.agents.sort(key=lambda each: (not each.needs_operator, each.state == "stopped"))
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
    ledger, reading = Ledger(agent_folder(home, agent.name)), Reading()
    period = period_of(state, ledger.rows(ledger.first_written_after(since), reading), since, until)
    warnings = list(agent.warnings)
    if reading.damaged:
        warnings.append(
            Problem(f"{counted(len(reading.damaged), 'damaged row')} skipped, so its account may lack something")
        )
    capsule = state.capsule(agent.project or "")
    return Account(
        name=agent.name,
        program=agent.program,
        folder=agent.folder,
        branch=agent.branch,
        task=agent.task,
        state=agent.state,
        last_active=stamp(capsule.updated) if capsule.updated else None,
        needs_operator=agent.needs_operator,
        question=agent.question,
        pending_operator_actions=agent.pending_operator_actions,
        warnings=warnings,
        stop=_stop(agent, state),
        last_words=_last_words(capsule),
        check=_last_check(capsule),
        open_items=open_items(capsule),
        uncommitted=[fact.text for fact in capsule.of("file") if fact.tag == UNCOMMITTED],
        period=period,
    )


def _stop(agent: AgentReport, state: AgentState) -> Stop | None:
    episode: Episode | None = state.episodes.get(agent.episode.kind if agent.episode else "exit")
    if not episode:
        return None
    text = "" if is_forgotten(episode.text, episode.at, state.tombstones) else one_line(episode.text)
    return Stop(episode.kind, stamp(episode.at), episode.resets_at, text)


def _last_check(capsule: Capsule) -> str | None:
    """How the latest command ended that printed a verdict, or that was run again."""
    checks = [fact for fact in capsule.of("check") if fact.tag in ("passed", "failed")]
    checks = [fact for fact in checks if fact.count > 1 or has_verdict(fact.detail)]
    return checks[-1].tag if checks and capsule.counters.turn - checks[-1].turn <= CHECK_LIFE else None


def _last_words(capsule: Capsule) -> str | None:
    """Only those of the latest turn: an earlier reply would read as the answer to the latest request."""
    said = [fact for fact in capsule.of("reply", "screen") if fact.turn == capsule.counters.turn]
    return within(restored(said[-1].text, said[-1].weights), LONGEST_LAST_WORDS) if said else None
