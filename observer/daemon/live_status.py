"""The report as the running daemon makes it."""

from __future__ import annotations

import os
import time
from bisect import bisect_left

from observer import __version__
from observer.actions.autopilot import LIMIT_GRACE, due
from observer.actions.keyboard import promises_to_resume
from observer.base.errors import Problem
from observer.daemon.agent import Agent
from observer.daemon.faults import NO_AGENT, describe
from observer.daemon.fleet import Fleet
from observer.daemon.shared_files import shared_files
from observer.daemon.upgrades import INSTALLATION
from observer.memory.lost import loss_warnings
from observer.operations.config_warnings import config_warnings
from observer.operations.needs import failed_handover
from observer.operations.status import AgentReport, DaemonReport, NextStep, QuotaReport, Report, agent_report
from observer.redaction.masking import redact
from observer.state.forgetting import is_forgotten
from observer.state.records import seconds, stamp
from observer.store.agents import agent_names, is_dormant, load_agent
from observer.writer.requests import Status
from triggers.kinds import ERRORS
from triggers.view import options_in

OVERDUE = 120  # seconds after which a resume that was promised, and has not come, is no longer counted on
LONGEST_LIMIT = 32 * 86400


def carries_on(agent: Agent, now: float) -> NextStep | None:
    """How and when a limit or an error will be retried without the operator, if it will."""
    if not agent.state.episodes.keys() & ERRORS:
        return None
    if _program_resumes(agent, now):
        limit = agent.state.episodes.get("rate_limit")
        return NextStep("program", limit.resets_at if limit else None)
    return _next_act(agent, now) if agent.pane and _autopilot_resumes(agent, now) else None


def _next_act(agent: Agent, now: float) -> NextStep | None:
    """Asks the autopilot's own rule for the first second at which it would act."""
    state, settings = agent.state, agent.settings

    def acts(at: int) -> bool:
        planned = due(state, settings, at)
        return bool(planned and not planned.capped)

    soon = range(int(now), int(now) + LIMIT_GRACE + 2)
    later = range(int(now), int(now) + LONGEST_LIMIT)
    at = next(filter(acts, soon), None) or later.start + bisect_left(later, True, key=acts)
    if not (planned := due(state, settings, at)):
        return None
    programs = {"fallback": settings.fallback, "return": state.handover.seat.runs if state.handover else None}
    return NextStep(planned.kind, stamp(at), programs.get(planned.kind))


def _program_resumes(agent: Agent, now: float) -> bool:
    """Whether its program has promised to go on. Nobody is needed before the reset, so a promise counts until then."""
    look, limit = agent.pipeline.look, agent.state.episodes.get("rate_limit")
    if not look or (limit and limit.resets_at and now > seconds(limit.resets_at) + OVERDUE):
        return False
    return bool(promises_to_resume(agent.pipeline.detector.profile, look.view))


def _autopilot_resumes(agent: Agent, now: float) -> bool:
    state = agent.state
    settings = agent.settings
    # A fallback is due soon or never; a resume may be days away.
    planned = due(state, settings, now + LIMIT_GRACE) or due(state, settings, now + LONGEST_LIMIT)
    if not planned or planned.kind == "reanchor" or failed_handover(state) or "capped" in agent.store.warnings:
        return False
    return due(state, settings, now - OVERDUE) is None


def live_status(fleet: Fleet, problems: list[Problem], request: Status, replaced: bool = False) -> Report:
    home, now = fleet.writer.home, time.time()
    agents = {agent.name: agent for agent in fleet.agents.values() if not agent.state.dismissed}
    faults = fleet.faults.warnings()
    daemon = DaemonReport(True, os.getpid(), __version__, INSTALLATION, replaced)
    report = Report(daemon, [*problems, *faults.pop(NO_AGENT, [])], [])
    if not request.agent:  # a warm start has this warning already
        report.warnings += loss_warnings(home)
    names = [request.agent] if request.agent else {*agents, *agent_names(home)}
    if names and not (request.agent or request.line):
        report.warnings.extend(config_warnings(home, fleet.config))
    for name in sorted(names):
        try:
            shown = _watched(fleet, agents[name], now) if name in agents else _unwatched(fleet, name, request, now)
        except Exception as error:
            fleet.faults.log_once("reading its state", name, error)
            report.warnings.append(Problem(describe(error)).about(name))
            continue
        if shown:
            _add_warnings(shown, faults.pop(name, []))
            report.agents.append(shown)
        else:
            report.dormant += 1
    if not request.agent:
        report.warnings += [warning.about(owner) for owner, warnings in faults.items() for warning in warnings]
    return report


def _add_warnings(shown: AgentReport, warnings: list[Problem]) -> None:
    shown.warnings += warnings
    if warnings and "check" not in shown.needs_operator:
        shown.needs_operator.append("check")


def _unwatched(fleet: Fleet, name: str, request: Status, now: float) -> AgentReport | None:
    """The report on an agent that is not followed. A dormant or dismissed one has none, unless all are asked for."""
    home, store = fleet.writer.home, fleet.writer.stores.get(name)
    if not store and not request.everything and is_dormant(home, name, now):
        return None
    state = store.journal.state if store else load_agent(home, name).state
    if state.dismissed and not request.everything:
        return None
    return agent_report(fleet.writer.lasting_cache, state, now, warnings=list(store.warnings.values()) if store else [])


def _options(agent: Agent) -> list[str]:
    look = agent.pipeline.look
    screen = agent.pipeline.screen
    dialog = agent.state.episodes.get("waiting")
    if not (dialog and screen and look and look.view.dialog):
        return []
    options = options_in([redact(row) for row in screen.rows[len(look.view.body) :]])
    return [option for option in options if not is_forgotten(option, dialog.at, agent.state.tombstones)]


def _watched(fleet: Fleet, agent: Agent, now: float) -> AgentReport:
    store, follower, used = agent.store, agent.follower, agent.pipeline.detector.context_used
    warnings, step = list(store.warnings.values()), carries_on(agent, now)
    shown = agent_report(store.lasting_cache, store.journal.state, now, agent.doing, used, warnings, bool(step))
    waits = "rate_limit" in agent.state.episodes and "resume" in shown.needs_operator
    shown.next_step = NextStep("operator") if waits else step
    shown.quotas = [
        QuotaReport(each.minutes, each.used, stamp(each.resets_at))
        for each in agent.pipeline.quotas
        if each.resets_at > now
    ]
    shared = shared_files(agent, fleet.agents.values())
    shown.shared_files = {path: [other.name for other in others] for path, others in shared.items()}
    shown.options = _options(agent)
    if follower:
        shown.transcript = follower.bound.path if follower.bound and not agent.pipeline.extracts_screen else None
        shown.screen_only = None if shown.transcript else follower.why_not or "its transcript is still empty"
    return shown
