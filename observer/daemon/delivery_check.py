"""Warns of an agent whose program is connected, but which its handshake does not reach."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from observer.agents.lifecycle import LAG, unanswered_loss
from observer.base.errors import Problem, Refused
from observer.daemon.agent import Agent
from observer.delivery.settings.changes import connection
from observer.delivery.settings.connector import Connector
from observer.programs.registry import connectors
from observer.sources.processes import AgentProcess

GRACE = 15  # seconds for which a delivery may be due before it counts as missed
SETTINGS_INTERVAL = 30  # seconds between two readings of a program's settings


@dataclass
class _Progress:
    """What the check remembers of one process."""

    settings_read_at: float = 0
    connected: bool = False
    obstacle: Problem | None = None
    busy_at: float = 0
    due_since: float | None = None


class DeliveryCheck:
    """Keeps each agent's `delivery` warning current: a known obstacle, or else a delivery that is overdue."""

    def __init__(self, now: float) -> None:
        self._began = now  # a delivery made without a daemon leaves no record
        self._progress: WeakKeyDictionary[Agent, _Progress] = WeakKeyDictionary()
        self._connected: dict[str, tuple[float, bool]] = {}  # by program: when its settings were read, and the answer

    def check(self, agent: Agent, now: float) -> float | None:
        if not (agent.process and (connector := connectors().get(agent.process.program))):
            return None
        progress = self._progress.setdefault(agent, _Progress())
        agent.store.warn("delivery", self._warning(agent, agent.process, connector, progress, now))
        return SETTINGS_INTERVAL if progress.due_since is None else 0

    def _warning(
        self, agent: Agent, process: AgentProcess, connector: Connector, progress: _Progress, now: float
    ) -> Problem | None:
        if process.is_switched_off:
            return None
        if abs(now - progress.settings_read_at) >= SETTINGS_INTERVAL:
            progress.settings_read_at = now
            progress.connected = self._is_connected(process.program, connector, now)
            progress.obstacle = connector.obstacle_for(process) if progress.connected else None
        if not progress.connected or connector.standing_file:
            return progress.obstacle
        if agent.doing == "busy":
            progress.busy_at = now

        occasion, lost_at = self._unanswered_loss(agent, process)
        if progress.obstacle and (occasion or not _has_had_hook(agent)):
            return progress.obstacle
        if not (occasion and _is_due(agent, connector, lost_at, progress)):
            progress.due_since = None
            return None
        if progress.due_since is None:
            progress.due_since = now
        if now - progress.due_since < GRACE:
            return None
        name = shlex.quote(agent.name)
        fix = f"run `tmbridge reanchor {name}`, and check that {process.program} runs {connector.route}"
        return Problem(f"no handshake has reached it since it {occasion}", fix)

    def _is_connected(self, program: str, connector: Connector, now: float) -> bool:
        known = self._connected.get(program)
        if not known or abs(now - known[0]) >= SETTINGS_INTERVAL:
            known = self._connected[program] = now, _is_connected(connector)
        return known[1]

    def _unanswered_loss(self, agent: Agent, process: AgentProcess) -> tuple[str, float]:
        """The latest start or compaction that no delivery followed, and the time after which a prompt brings one."""
        detector, given_at = agent.pipeline.detector, agent.saved_copy_given_at
        loss = unanswered_loss(agent.state, agent.seat.pid, process.started, slack=LAG)
        done_at = detector.tracker.compaction_done_at  # one that failed or was cancelled runs no hook
        if done_at > max(self._began, process.started):
            answered_at = max(given_at, agent.state.delivered.at if agent.state.delivered else 0)
            is_owed = loss == "compaction" and answered_at < min(done_at, agent.state.compacted_at) - LAG
            return ("compacted", done_at + LAG) if is_owed else ("", 0)
        attached = not set(detector.profile.launch.attach).isdisjoint(process.command)
        # A process's start is known to the second.
        if loss != "start" or not agent.pane or given_at or attached or process.started < self._began - 1:
            return "", 0
        return "started", process.started


def _is_connected(connector: Connector) -> bool:
    try:
        return connection(connector) == "connected"
    except (Refused, OSError):
        return False  # `doctor` reports it


def _has_had_hook(agent: Agent) -> bool:
    """Whether a hook has served this run, which outweighs what the settings seem to say."""
    last = agent.state.delivered
    return bool(last and last.pid == agent.seat.pid and last.route == "hook")


def _is_due(agent: Agent, connector: Connector, lost_at: float, progress: _Progress) -> bool:
    if connector.at_start:  # a dialog, such as the question of trust, comes before the hook
        return progress.due_since is not None or agent.doing in ("idle", "busy")
    # A resumed session draws its old prompts again, so one on the screen counts only if work followed it.
    prompts = agent.state.capsule(agent.seat.project).of("prompt")
    return any(
        prompt.at > lost_at and (prompt.source == "transcript" or progress.busy_at > prompt.at) for prompt in prompts
    )
