"""Sends the configured notifications when an episode opens, a turn ends or a quota is nearly spent."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from observer.agents.turns import last_reply, open_question
from observer.base.errors import Problem, Refused
from observer.base.tmux import Tmux
from observer.config.schema import Receiver
from observer.daemon.agent import Agent
from observer.daemon.faults import describe, log
from observer.daemon.fleet import Fleet
from observer.delivery.notifications import Alert, episode_alert, notify, quota_alert, turn_alert, values_for
from observer.sources.tmux.servers import is_looked_at
from observer.state.fold import is_rebooting
from observer.state.records import AgentState, Data, Quota, Row, stamp
from observer.store.agents import agent_names, is_dormant, load_agent
from observer.writer.agent_store import AgentStore
from triggers.detector import QUIT_RULE
from triggers.episodes import Episode
from triggers.kinds import EPISODE_KINDS, SESSION_ENDS

SETTLE = 3.0  # seconds of idleness, since some programs look idle between two tool calls
SETTLE_UNANSWERED = 7.0  # where the last message did not read like the end of a turn
NEARLY_SPENT = 90  # percent of a quota
RESET_JITTER = 120  # seconds by which the reset time of one period may wander
AT_ONCE = 8  # calls of one receiver; more wait their turn


class TurnEnd(NamedTuple):
    """How a turn ended, with the question or the last reply."""

    kind: Literal["asked", "finished"]
    words: str


@dataclass
class TurnEnds:
    """Follows one agent's turns. Those that had ended by `known_until` are never reported."""

    known_until: float
    is_settling: bool = False  # a turn will have ended soon, if nothing changes
    _busy_at: float = 0
    _idle_since: float | None = None

    def see(self, state: AgentState, doing: str, now: float) -> TurnEnd | None:
        self.known_until = min(self.known_until, now)  # the clock may have been set back
        self.is_settling = False
        if doing == "busy":
            self._busy_at = now
        if doing != "idle" or not state.seat or any(EPISODE_KINDS[kind].halts_turn for kind in state.episodes):
            self._idle_since = None
            return None
        if self._idle_since is None or self._idle_since > now:
            self._idle_since = now
        capsule = state.capsule(state.seat.project)
        if capsule.updated < self.known_until:
            return None
        reply = last_reply(state)
        if not reply or reply.at <= self.known_until:
            return None
        # A turn may be too quick to be seen busy.
        began = max([self._busy_at, *(prompt.at for prompt in capsule.of("prompt"))])
        settle = SETTLE if capsule.counters.answered else SETTLE_UNANSWERED
        self.is_settling = now - max(self._idle_since, reply.at) < settle
        if began < self.known_until or self.is_settling:
            return None
        if not capsule.counters.answered and capsule.of("doing"):
            return None  # interrupted, or in a tool call
        self.known_until = now
        question = open_question(state, doing)
        return TurnEnd("asked", question) if question else TurnEnd("finished", reply.text)


def _follows(receiver: Receiver, name: str) -> bool:
    return not receiver.agents or name in receiver.agents


def _has_neared(state: AgentState, quota: Quota) -> bool:
    """Whether it was told of this quota. Nothing names the account, so two windows that reset together are one."""
    return any(
        each.minutes == quota.minutes and abs(each.resets_at - quota.resets_at) <= RESET_JITTER
        for each in state.quotas_neared
    )


class Notifier:
    """Calls the receivers of notifications, each call in a thread of its own."""

    def __init__(self, fleet: Fleet, post: Callable[[Callable[[], None]], None]) -> None:
        self._fleet, self._post = fleet, post
        self._turns: dict[Receiver, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(AT_ONCE))
        self._turn_ends: WeakKeyDictionary[Agent, TurnEnds] = WeakKeyDictionary()
        self._rebooting: dict[AgentStore, Episode] = {}  # exits that are told only if the reboot fails

    def episode_opened(self, store: AgentStore, row: Row) -> None:
        episode, state = row.data.episode, store.journal.state
        if not episode or (episode.rule == QUIT_RULE and state.seat and state.seat.one_off):
            return  # a one-off run is meant to end
        if episode.kind not in SESSION_ENDS or not is_rebooting(state, episode.at):
            self._send(store, episode_alert(episode, time.time()))
        elif episode.kind == "exit":
            self._rebooting[store] = episode

    def follow_turns(self, agent: Agent, now: float) -> float | None:
        turn_ends = self._turn_ends.setdefault(agent, TurnEnds(now))
        if ended := turn_ends.see(agent.state, agent.doing, now):
            self._send(agent.store, turn_alert(ended.kind, ended.words))
        return 0 if turn_ends.is_settling else None

    def follow_quotas(self, agent: Agent) -> None:
        now = time.time()
        for quota in agent.pipeline.quotas:
            is_news = quota.at >= agent.pipeline.watching_since and quota.resets_at > now
            if is_news and quota.used >= NEARLY_SPENT and not _has_neared(agent.state, quota):
                told_by = [state.name for state in self._recent_states(now) if _has_neared(state, quota)]
                alert = quota_alert(quota, now)
                row = Row(timestamp=stamp(now), event=alert.message, source="transcript", data=Data(quota=quota))
                agent.store.journal.record(row)
                self._send(agent.store, alert, told_by)

    def _recent_states(self, now: float) -> Iterator[AgentState]:
        """The states of all agents that are not dormant, running or not."""
        writer = self._fleet.writer
        yield from (store.journal.state for store in writer.stores.values())
        for name in agent_names(writer.home):
            with suppress(Refused, OSError):  # `status` reports it
                if name not in writer.stores and not is_dormant(writer.home, name, now):
                    yield load_agent(writer.home, name).state

    def tell_failed_reboots(self, now: float) -> None:
        for store, episode in list(self._rebooting.items()):
            state = store.journal.state
            if state.end != episode:
                del self._rebooting[store]
            elif not is_rebooting(state, now):
                del self._rebooting[store]
                self._send(store, Alert("exit", "The agent has not come back from its reboot."))

    def _send(self, store: AgentStore, alert: Alert, told_by: Collection[str] = ()) -> None:
        """Calls each receiver that wants the alert, except one that has had it from an agent in `told_by`."""
        config, seat = self._fleet.config, store.journal.state.seat
        if not seat:
            return
        tmux = Tmux(seat.socket, config.tmux)
        values = values_for(store.home, store.name, seat, alert)
        unless_at = seat.pane if alert.only_if_unseen else None
        for receiver in config.notify:
            if (
                alert.kind in receiver.kinds
                and _follows(receiver, store.name)
                and not any(_follows(receiver, name) for name in told_by)
            ):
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
            log.warning(f"{store.name}: a notification failed: {fault}")
        warning = Problem(f"a notification failed ({fault})", "check `notify` in config") if fault else None
        self._post(partial(store.warn, "notify", warning))
