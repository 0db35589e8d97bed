"""Acts for the agents that opted in: it types after a compaction, a limit or a server's fault, or changes program."""

from __future__ import annotations

import time
from concurrent.futures import Future
from functools import partial

from observer.actions import autopilot
from observer.actions.keyboard import (
    AFTER_COMPACTION,
    AFTER_EARLY_STOP,
    AFTER_LIMIT,
    AFTER_SERVER_FAULT,
    Declined,
    Keyboard,
    pointer,
)
from observer.actions.reboot import Order, Rebooted, Rebooter
from observer.agents.turns import announced_step
from observer.base.errors import Problem
from observer.base.ours import MARKER
from observer.base.tmux import Tmux
from observer.daemon.agent import Agent
from observer.daemon.faults import log
from observer.daemon.fleet import Fleet
from observer.daemon.step_queue import RunInBackground
from observer.sources.project_files import has_open_boxes
from observer.state.records import Act, ActKind, AgentState, Delivery, Fact
from observer.state.rows import act_row, delivery_row
from observer.writer.agent_store import AgentStore

RETRY = 5.0  # seconds after an act was declined


class AutoTyper:
    """Carries out the automatic actions that are due, one at a time for each agent."""

    def __init__(self, fleet: Fleet, in_background: RunInBackground) -> None:
        self._fleet, self._in_background = fleet, in_background
        self._quiet_until: dict[str, float] = {}
        self._declined: dict[str, str] = {}

    def act_for(self, agent: Agent, now: float) -> float | None:
        if not (self._fleet.config.agents and agent.pane):
            return None
        state = agent.state
        announced = announced_step(state, has_open_boxes) if agent.settings.nudge and agent.doing == "idle" else None
        self._act(agent, announced, now)
        waits = announced or state.episodes or state.owed or state.handover or autopilot.is_owed_handshake(state)
        return 0 if waits else None

    def _act(self, agent: Agent, announced: Fact | None, now: float) -> None:
        store, name, settings = agent.store, agent.name, agent.settings
        due = autopilot.due(store.journal.state, settings, now)
        due = due or (autopilot.nudge_due(agent.state, settings, announced, now) if announced else None)
        capped = f"it has acted {settings.max_actions} times in a day, and now waits for you"
        store.warn("capped", Problem(f"automatic {due.kind}: {capped}") if due and due.capped else None)
        if not due or due.capped or time.monotonic() < self._quiet_until.get(name, 0):
            return
        if due.kind == "fallback":
            self._reboot(store, Order("fallback", program=settings.fallback))
        elif due.kind == "return":
            self._reboot(store, Order("return", back=True))
        elif agent.doing == "idle":
            self._type(agent, due.kind, now)

    def _type(self, agent: Agent, kind: ActKind, now: float) -> None:
        store, seat, state = agent.store, agent.seat, agent.state
        lead = state.owed or _lead_for(kind, state)
        # An agent that has its context is sent to no file: reading one may stop it at a permission prompt.
        text, typed = f"{MARKER} {lead}", None
        if state.owed or autopilot.is_owed_handshake(state):
            store.save(now)  # which writes the file that the pointer names
            text, typed = pointer(store, seat, lead, now)
        keyboard = Keyboard(Tmux(seat.socket, self._fleet.config.tmux), seat, agent.pipeline.detector.profile)
        self._quiet_until[store.name] = float("inf")
        self._in_background(
            partial(keyboard.send, store.home, store.name, text), partial(self._typed, store, kind, now, typed)
        )

    def _typed(
        self, store: AgentStore, kind: ActKind, began: float, typed: Delivery | None, result: Future[None]
    ) -> None:
        """The act is dated by its start, since a quick agent has worked before the typing is confirmed."""
        fault = result.exception()
        if self._was_declined(store.name, kind, fault):
            return
        store.journal.record(act_row(Act(kind, began, str(fault or ""))))
        if typed and not fault:
            store.journal.record(delivery_row(typed))

    def _reboot(self, store: AgentStore, order: Order) -> None:
        rebooter = Rebooter(store.home, store.name, self._fleet.config)
        handover = store.journal.state.handover
        into = handover.seat.runs if order.back and handover else order.program
        self._quiet_until[store.name] = float("inf")
        self._in_background(partial(rebooter.reboot, order), partial(self._rebooted, store, order.kind, into))

    def _rebooted(self, store: AgentStore, kind: ActKind, into: str | None, result: Future[Rebooted]) -> None:
        """Records a reboot that failed. One that worked has recorded itself."""
        fault = result.exception()
        if not self._was_declined(store.name, kind, fault) and fault:
            store.journal.record(act_row(Act(kind, time.time(), str(fault)), into))

    def _was_declined(self, name: str, act: str, fault: BaseException | None) -> bool:
        """Ends an attempt. The reason for declining is logged when it changes."""
        self._quiet_until[name] = time.monotonic() + RETRY
        if not isinstance(fault, Declined):
            self._declined.pop(name, None)
            return False
        if self._declined.get(name) != str(fault):
            log.info(f"{name}: no automatic {act} yet: {fault}")
        self._declined[name] = str(fault)
        return True


def _lead_for(kind: ActKind, state: AgentState) -> str:
    if kind == "nudge":
        return AFTER_EARLY_STOP
    if kind == "reanchor":
        return AFTER_COMPACTION
    return AFTER_LIMIT if "rate_limit" in state.episodes else AFTER_SERVER_FAULT
