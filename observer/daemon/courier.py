"""What the daemon does to the world around it: standing files, typing that was opted into, and notifications."""

from __future__ import annotations

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

import structlog

from observer.base.errors import Refused
from observer.config.schema import Receiver
from observer.daemon.agents.fleet import Fleet
from observer.daemon.agents.watcher import Watcher
from observer.daemon.background import RunInBackground
from observer.delivery import standing_file
from observer.delivery.notifications import notify, values_for
from observer.delivery.settings.changes import connection
from observer.delivery.settings.connector import Connector
from observer.delivery.typing import autopilot
from observer.delivery.typing.keyboard import Declined, Keyboard, pointer
from observer.programs.registry import connectors
from observer.sources.tmux.runner import Tmux
from observer.state.records import Act, ActKind, Delivery, Row
from observer.state.rows import act_row, delivery_row
from observer.writer.agent_store import AgentStore

log = structlog.get_logger()
AT_ONCE = 8  # calls of one receiver; more wait their turn
RETRY = 5.0  # seconds after typing was declined
LEADS = {"reanchor": "Your context was compacted.", "resume": "The limit should be over: carry on where you stopped."}


class Courier:
    def __init__(
        self, fleet: Fleet, in_background: RunInBackground, post: Callable[[Callable[[], None]], None]
    ) -> None:
        self._fleet, self._in_background, self._post = fleet, in_background, post
        self._turns: dict[Receiver, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(AT_ONCE))
        self._quiet_until: dict[str, float] = {}
        self._declined: dict[str, str] = {}
        self._standing: dict[str, tuple[object, ...]] = {}  # by path: what its text was made for

    def episode_opened(self, store: AgentStore, row: Row) -> None:
        config, seat = self._fleet.config, store.journal.state.seat
        for receiver in config.notify if seat else ():
            if seat and row.episode in receiver.kinds and (not receiver.agents or store.name in receiver.agents):
                send = partial(
                    notify, receiver, Tmux(seat.socket, config.tmux), values_for(store.home, store.name, seat, row)
                )
                # Its own thread, so that a slow receiver holds up neither a poll nor our exit.
                threading.Thread(target=self._notify, args=(self._turns[receiver], send, store), daemon=True).start()

    def _notify(self, turn: threading.Semaphore, send: Callable[[], str | None], store: AgentStore) -> None:
        with turn:
            fault = send()
        if fault:
            log.warning("a notification failed", agent=store.name, cause=fault)
        self._post(
            partial(store.warn, "notify", fault and f"a notification failed ({fault}); check `notify` in config")
        )

    def keep_standing_files(self, watchers: list[Watcher], now: float) -> None:
        readers: dict[str, list[Watcher]] = defaultdict(list)
        for watcher in watchers:
            if (connector := _connector_of(watcher)) and connector.standing_file:
                readers[os.path.join(watcher.seat.folder, connector.standing_file)].append(watcher)
        for path, sharing in readers.items():
            store, seat = sharing[0].store, sharing[0].seat
            state = store.journal.state
            made_for = store.name, seat.pid, standing_file.occasion(state.capsule(seat.project)), len(sharing)
            if self._standing.get(path) != made_for:
                try:
                    self._write_standing(path, sharing[0], made_for[2], len(sharing) > 1, now)
                    self._standing[path] = made_for
                except OSError as error:
                    store.warn("standing", f"cannot write {path}: {error.strerror}")

    def _write_standing(self, path: str, watcher: Watcher, occasion: str, shared: bool, now: float) -> None:
        store, seat = watcher.store, watcher.seat
        with suppress(Refused):
            if (
                not os.path.exists(path)
                and (connector := _connector_of(watcher))
                and connection(connector) != "connected"
            ):
                return
        store.warn("standing", f"several agents read {path}, so it holds nobody's handshake" if shared else None)
        last = store.journal.state.delivered
        if path not in self._standing and last and (last.pid, last.session) == (seat.pid, occasion) and not shared:
            return  # the daemon was restarted, and nothing else happened
        text = standing_file.NOBODYS if shared else store.warm_start(seat.project, now)
        standing_file.keep(*os.path.split(path), text)
        if not shared:
            store.journal.record(delivery_row(Delivery(now, "file", len(text), seat.pid, occasion)))

    def act(self, now: float) -> None:
        config = self._fleet.config
        for watcher in self._fleet.all() if config.agents else ():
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


def _connector_of(watcher: Watcher) -> Connector | None:
    process = watcher.sample.occupant.agent
    return connectors().get(process.program) if process else None
