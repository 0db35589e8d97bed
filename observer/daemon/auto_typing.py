"""Types into the panes of agents that opted in, after a compaction or a limit."""

from __future__ import annotations

import time
from concurrent.futures import Future
from functools import partial

import structlog

from observer.base.tmux import Tmux
from observer.daemon.agents.fleet import Fleet
from observer.daemon.background import RunInBackground
from observer.delivery.typing import autopilot
from observer.delivery.typing.keyboard import Declined, Keyboard, pointer
from observer.state.records import Act, ActKind, Delivery
from observer.state.rows import act_row, delivery_row
from observer.writer.agent_store import AgentStore

log = structlog.get_logger()
RETRY = 5.0  # seconds after typing was declined
LEADS = {"reanchor": "Your context was compacted.", "resume": "The limit should be over: carry on where you stopped."}


class AutoTyper:
    """Carries out the automatic actions that are due, one at a time for each agent."""

    def __init__(self, fleet: Fleet, in_background: RunInBackground) -> None:
        self._fleet, self._in_background = fleet, in_background
        self._quiet_until: dict[str, float] = {}
        self._declined: dict[str, str] = {}

    def act(self, now: float) -> None:
        config = self._fleet.config
        if not config.agents:
            return
        for watcher in self._fleet.all():
            store, name = watcher.store, watcher.store.name
            due = autopilot.due(store.journal.state, config.agent(name), now)
            capped = f"it has acted {config.agent(name).max_actions} times in a day, and now waits for you"
            store.warn("capped", f"automatic {due.kind}: {capped}" if due and due.capped else None)
            if (
                due
                and not due.capped
                and watcher.doing == "idle"
                and time.monotonic() >= self._quiet_until.get(name, 0)
            ):
                self._quiet_until[name] = float("inf")
                seat = watcher.seat
                text = pointer(store.home, name, seat.project, LEADS[due.kind])
                text = f"{store.warm_start(seat.project, now)}\n{LEADS[due.kind]}" if seat.remote else text
                keyboard = Keyboard(Tmux(seat.socket, config.tmux), seat, watcher.pipeline.detector.profile)
                typed = Delivery(now, "typed" if seat.remote else "pointer", len(text), seat.pid)
                self._in_background(
                    partial(keyboard.send, store.home, name, text), partial(self._typed, store, due.kind, typed)
                )

    def _typed(self, store: AgentStore, kind: ActKind, typed: Delivery, result: Future[None]) -> None:
        self._quiet_until[store.name], fault = time.monotonic() + RETRY, result.exception()
        if isinstance(fault, Declined):
            if self._declined.get(store.name) != str(fault):
                log.info(f"no automatic {kind} yet: {fault}", agent=store.name)
            self._declined[store.name] = str(fault)
            return
        self._declined.pop(store.name, None)
        store.journal.record(act_row(Act(kind, time.time()), str(fault or "")))
        last = store.journal.state.delivered
        if not fault and not (last and last.at > typed.at):  # our prompt may have set the hook off
            store.journal.record(delivery_row(typed))
