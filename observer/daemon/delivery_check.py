"""Warns of an agent whose program is connected, but which its handshake does not reach."""

from __future__ import annotations

import shlex
from dataclasses import dataclass

from observer.base.errors import Refused
from observer.daemon.agents.watcher import Watcher
from observer.daemon.faults import Faults
from observer.delivery.settings.changes import connection
from observer.delivery.settings.connector import Connector
from observer.programs.registry import connectors
from observer.sources.processes import AgentProcess

GRACE = 15  # seconds for which a delivery may be due before it counts as missed
LAG = 5  # seconds by which the screen and a hook may differ on when a compaction happened
SETTINGS_INTERVAL = 10  # seconds between two readings of a program's settings


@dataclass
class _Progress:
    """What the check remembers of one process."""

    settings_read_at: float = 0
    connected: bool = False
    obstacle: str | None = None
    busy_at: float = 0
    due_since: float | None = None


class DeliveryCheck:
    """Keeps each agent's `delivery` warning current: a known obstacle, or else a delivery that is overdue."""

    def __init__(self, now: float, faults: Faults) -> None:
        self._faults = faults
        self._began = now  # a delivery made without a daemon leaves no record
        self._progress: dict[tuple[int, float], _Progress] = {}
        self._warned: list[Watcher] = []
        self._connected: dict[str, tuple[float, bool]] = {}  # by program: when its settings were read, and the answer

    def update(self, watchers: list[Watcher], now: float) -> None:
        for watcher in self._warned:
            if watcher not in watchers:
                watcher.store.warn("delivery", None)
        known, self._progress, self._warned = self._progress, {}, []
        for watcher in watchers:
            warning = None
            if (process := watcher.sample.occupant.agent) and (connector := connectors().get(process.program)):
                identity = process.pid, process.started
                progress = self._progress[identity] = known.get(identity) or _Progress()
                try:
                    warning = self._warning(watcher, process, connector, progress, now)
                except Exception as error:
                    self._faults.add("checking its deliveries", watcher.store.name, error)
            watcher.store.warn("delivery", warning)
            if warning:
                self._warned.append(watcher)

    def _warning(
        self, watcher: Watcher, process: AgentProcess, connector: Connector, progress: _Progress, now: float
    ) -> str | None:
        if dict(process.environment).get("TMBRIDGE", "").lower() == "off":
            return None
        if abs(now - progress.settings_read_at) >= SETTINGS_INTERVAL:
            progress.settings_read_at, progress.connected = now, self._is_connected(process.program, connector, now)
            progress.obstacle = connector.obstacle(process) if progress.connected and connector.obstacle else None
        if not progress.connected or connector.standing_file:
            return progress.obstacle
        if watcher.doing == "busy":
            progress.busy_at = now

        occasion, lost_at = self._unanswered_loss(watcher, process)
        if progress.obstacle and (occasion or not _has_had_hook(watcher, process)):
            return progress.obstacle
        if not (occasion and _is_due(watcher, connector, lost_at, progress)):
            progress.due_since = None
            return None
        if progress.due_since is None:
            progress.due_since = now
        if now - progress.due_since < GRACE:
            return None
        name = shlex.quote(watcher.store.name)
        fix = f"run `tmbridge reanchor {name}`, and check that {process.program} runs {connector.route}"
        return f"no handshake has reached it since it {occasion}; {fix}"

    def _is_connected(self, program: str, connector: Connector, now: float) -> bool:
        known = self._connected.get(program)
        if not known or abs(now - known[0]) >= SETTINGS_INTERVAL:
            known = self._connected[program] = now, _is_connected(connector)
        return known[1]

    def _unanswered_loss(self, watcher: Watcher, process: AgentProcess) -> tuple[str, float]:
        """The latest start or compaction that no delivery followed, and the time after which a prompt brings one."""
        state, detector = watcher.store.journal.state, watcher.pipeline.detector
        last = state.delivered if state.delivered and state.delivered.pid == process.pid else None
        done_at = detector.tracker.compaction_done_at
        if done_at > max(self._began, process.started):
            given_at = max(last.at if last else 0, watcher.saved_copy_given_at)
            answered = given_at >= min(done_at, state.compacted_at) - LAG
            return ("", 0) if answered else ("compacted", done_at + LAG)
        attached = not set(detector.profile.launch.attach).isdisjoint(process.command)
        if (
            last or watcher.saved_copy_given_at or attached or process.started < self._began - 1
        ):  # a process's start is known to the second
            return "", 0
        return "started", process.started


def _is_connected(connector: Connector) -> bool:
    try:
        return connection(connector) == "connected"
    except (Refused, OSError):
        return False  # `doctor` reports it


def _has_had_hook(watcher: Watcher, process: AgentProcess) -> bool:
    """A hook that ran outweighs what the settings seem to say."""
    last = watcher.store.journal.state.delivered
    return bool(last and last.pid == process.pid and last.route == "hook")


def _is_due(watcher: Watcher, connector: Connector, lost_at: float, progress: _Progress) -> bool:
    if connector.at_start:  # a dialog, such as the question of trust, comes before the hook
        return progress.due_since is not None or watcher.doing in ("idle", "busy")
    # A resumed session draws its old prompts again, so one on the screen counts only if work followed it.
    prompts = watcher.store.journal.state.capsule(watcher.seat.project).of("prompt")
    return any(
        prompt.at > lost_at and (prompt.source == "transcript" or progress.busy_at > prompt.at) for prompt in prompts
    )
