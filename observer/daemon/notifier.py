"""Sends the configured notifications when an episode opens."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import structlog

from observer.base.tmux import Tmux
from observer.config.schema import Receiver
from observer.daemon.agents.fleet import Fleet
from observer.delivery.notifications import notify, values_for
from observer.state.records import Row
from observer.writer.agent_store import AgentStore

log = structlog.get_logger()
AT_ONCE = 8  # calls of one receiver; more wait their turn


class Notifier:
    """Calls the receivers of notifications, each call in a thread of its own."""

    def __init__(self, fleet: Fleet, post: Callable[[Callable[[], None]], None]) -> None:
        self._fleet, self._post = fleet, post
        self._turns: dict[Receiver, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(AT_ONCE))

    def episode_opened(self, store: AgentStore, row: Row) -> None:
        config, seat = self._fleet.config, store.journal.state.seat
        if not seat:
            return
        for receiver in config.notify:
            if row.episode in receiver.kinds and (not receiver.agents or store.name in receiver.agents):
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
