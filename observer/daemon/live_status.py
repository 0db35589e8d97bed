"""The report as the running daemon makes it."""

from __future__ import annotations

import os
import time

from observer.base.errors import Refused
from observer.daemon.agents.fleet import Fleet
from observer.daemon.agents.watcher import Watcher
from observer.operations.status import AgentReport, DaemonReport, Report, agent_report
from observer.store.agents import agent_names, is_dormant, load_agent
from observer.writer.requests import Status


def live_status(fleet: Fleet, problems: list[str], request: Status) -> Report:
    home, now = fleet.writer.home, time.time()
    watchers = {watcher.store.name: watcher for watcher in fleet.all()}
    report = Report(DaemonReport(True, os.getpid()), [*problems, *fleet.problems.values()], [])
    names = [request.agent] if request.agent else {*watchers, *agent_names(home)} - fleet.problems.keys()
    for name in sorted(names):
        if watcher := watchers.get(name):
            report.agents.append(_watched(watcher, now))
        elif store := fleet.writer.stores.get(name):
            report.agents.append(agent_report(home, store.journal.state, now, warnings=list(store.warnings.values())))
        elif is_dormant(home, name, now) and not request.everything:
            report.dormant += 1
        else:
            try:
                report.agents.append(agent_report(home, load_agent(home, name).state, now))
            except (Refused, OSError) as error:
                report.warnings.append(f"{name}: {error}")
    return report


def _watched(watcher: Watcher, now: float) -> AgentReport:
    store, follower, used = watcher.store, watcher.follower, watcher.pipeline.detector.context_used
    agent = agent_report(store.home, store.journal.state, now, watcher.doing, used, list(store.warnings.values()))
    if follower:
        agent.transcript = follower.bound.path if follower.bound and not watcher.pipeline.extracts_screen else None
        agent.screen_only = None if agent.transcript else follower.why_not or "its transcript is still empty"
    return agent
