"""The report as the running daemon makes it."""

from __future__ import annotations

import os
import time

from observer import __version__
from observer.daemon.agents.fleet import Fleet
from observer.daemon.agents.watcher import Watcher
from observer.daemon.carrying_on import carries_on
from observer.daemon.faults import NO_AGENT, describe
from observer.daemon.upgrades import INSTALLATION
from observer.memory.lost import loss_warnings
from observer.operations.config_warnings import config_warnings
from observer.operations.status import AgentReport, DaemonReport, Report, agent_report
from observer.store.agents import agent_names, is_dormant, load_agent
from observer.writer.requests import Status


def live_status(fleet: Fleet, problems: list[str], request: Status, replaced: bool = False) -> Report:
    home, now = fleet.writer.home, time.time()
    watchers = {watcher.store.name: watcher for watcher in fleet.all() if not _is_dismissed(watcher)}
    faults = fleet.faults.warnings()
    daemon = DaemonReport(True, os.getpid(), __version__, INSTALLATION, replaced)
    report = Report(daemon, [*problems, *faults.pop(NO_AGENT, [])], [])
    if not request.agent:  # a warm start has this warning already
        report.warnings += loss_warnings(home)
    names = [request.agent] if request.agent else {*watchers, *agent_names(home)}
    if names and not (request.agent or request.line):
        report.warnings.extend(config_warnings(home, fleet.config))
    for name in sorted(names):
        try:
            agent = _watched(watchers[name], now) if name in watchers else _unwatched(fleet, name, request, now)
        except Exception as error:
            fleet.faults.log_once("reading its state", name, error)
            report.warnings.append(f"{name}: {describe(error)}")
            continue
        if agent:
            _add_warnings(agent, faults.pop(name, []))
            report.agents.append(agent)
        else:
            report.dormant += 1
    if not request.agent:
        report.warnings += [f"{owner}: {warning}" for owner, warnings in faults.items() for warning in warnings]
    return report


def _add_warnings(agent: AgentReport, warnings: list[str]) -> None:
    agent.warnings += warnings
    if warnings and "check" not in agent.needs_operator:
        agent.needs_operator.append("check")


def _is_dismissed(watcher: Watcher) -> bool:
    """A target's pane is watched even after its agent has ended."""
    state = watcher.store.journal.state
    return state.dismissed and (watcher.placeholder or "exit" in state.episodes)


def _unwatched(fleet: Fleet, name: str, request: Status, now: float) -> AgentReport | None:
    """Nothing for an agent that is dormant or dismissed, unless all are asked for."""
    home, store = fleet.writer.home, fleet.writer.stores.get(name)
    if not store and not request.everything and is_dormant(home, name, now):
        return None
    state = store.journal.state if store else load_agent(home, name).state
    if state.dismissed and not request.everything:
        return None
    return agent_report(fleet.writer.lasting_cache, state, now, warnings=list(store.warnings.values()) if store else [])


def _watched(watcher: Watcher, now: float) -> AgentReport:
    store, follower, used = watcher.store, watcher.follower, watcher.pipeline.detector.context_used
    warnings = list(store.warnings.values())
    agent = agent_report(
        store.lasting_cache, store.journal.state, now, watcher.doing, used, warnings, carries_on(watcher, now)
    )
    if follower:
        agent.transcript = follower.bound.path if follower.bound and not watcher.pipeline.extracts_screen else None
        agent.screen_only = None if agent.transcript else follower.why_not or "its transcript is still empty"
    return agent
