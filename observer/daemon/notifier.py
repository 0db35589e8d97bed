"""Sends the configured notifications when an episode opens or a turn ends."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from weakref import WeakKeyDictionary

import structlog

from observer.base.problems import Problem
from observer.base.tmux import Tmux
from observer.config.schema import Receiver
from observer.daemon.agent import Agent
from observer.daemon.faults import describe
from observer.daemon.fleet import Fleet
from observer.daemon.turn_ends import TurnEnds
from observer.delivery.notifications import Alert, episode_alert, notify, turn_alert, values_for
from observer.sources.tmux.clients import is_looked_at
from observer.state.fold import is_rebooting
from observer.state.records import Row
from observer.writer.agent_store import AgentStore
from triggers.episodes import Episode
from triggers.kinds import SESSION_ENDS

log = structlog.get_logger()
AT_ONCE = 8  # calls of one receiver; more wait their turn


class Notifier:
    """Calls the receivers of notifications, each call in a thread of its own."""

    def __init__(self, fleet: Fleet, post: Callable[[Callable[[], None]], None]) -> None:
        self._fleet, self._post = fleet, post
        self._turns: dict[Receiver, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(AT_ONCE))
        self._turn_ends: WeakKeyDictionary[Agent, TurnEnds] = WeakKeyDictionary()
        self._rebooting: dict[AgentStore, Episode] = {}  # exits that are told only if the reboot fails

    def episode_opened(self, store: AgentStore, row: Row) -> None:
        episode, state = row.data.episode, store.journal.state
        if not episode:
            return
        if episode.kind not in SESSION_ENDS or not is_rebooting(state, episode.at):
            self._send(store, episode_alert(episode, time.time()))
        elif episode.kind == "exit":
            self._rebooting[store] = episode

    def follow_turns(self, agent: Agent, now: float) -> float | None:
        turn_ends = self._turn_ends.setdefault(agent, TurnEnds(now))
        if ended := turn_ends.see(agent.state, agent.doing, now):
            self._send(agent.store, turn_alert(ended.kind, ended.words))
        return 0 if turn_ends.is_settling else None

    def tell_failed_reboots(self, now: float) -> None:
        for store, episode in list(self._rebooting.items()):
            state = store.journal.state
            if state.end != episode:
                del self._rebooting[store]
            elif not is_rebooting(state, now):
                del self._rebooting[store]
                self._send(store, Alert("exit", "The agent has not come back from its reboot."))

    def _send(self, store: AgentStore, alert: Alert) -> None:
        config, seat = self._fleet.config, store.journal.state.seat
        if not seat:
            return
        tmux, values = Tmux(seat.socket, config.tmux), values_for(store.home, store.name, seat, alert)
        unless_at = seat.pane if alert.only_if_unseen else None
        for receiver in config.notify:
            if alert.kind in receiver.kinds and (not receiver.agents or store.name in receiver.agents):
                call = partial(self._notify, receiver, self._turns[receiver], tmux, values, unless_at, store)
                # Its own thread, so that a slow receiver holds up neither a poll nor our exit.
                threading.Thread(target=call, daemon=True).start()

    def _notify(
        self,
        receiver: Receiver,
        turn: threading.Semaphore,
        tmux: Tmux,
        values: dict[str, str],
        unless_at: str | None,
        store: AgentStore,
    ) -> None:
        try:
            if unless_at and is_looked_at(tmux, unless_at):
                return
            with turn:
                fault = notify(receiver, tmux, values)
        except Exception as error:
            fault = describe(error)
        if fault:
            log.warning("a notification failed", agent=store.name, cause=fault)
        warning = Problem(f"a notification failed ({fault})", "check `notify` in config") if fault else None
        self._post(partial(store.warn, "notify", warning))
