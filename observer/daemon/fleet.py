"""The agents that the daemon follows, by name. It admits them, ends them, and tells listeners what has changed."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import partial
from typing import TypeVar

from observer.agents.identity import Identity, Sighting, identify
from observer.agents.lifecycle import Event, row_for, runs, summary_of
from observer.agents.pipeline import Pipeline
from observer.agents.settings import with_aliases
from observer.base.errors import Problem
from observer.base.names import aliases
from observer.base.seats import SeatSummary, read_seats
from observer.config.cues import Cues
from observer.config.schema import Config, all_profiles
from observer.daemon.agent import Agent
from observer.daemon.faults import Faults
from observer.daemon.step_queue import RunInBackground
from observer.daemon.watched_pane import WatchedPane
from observer.extraction.classifier import Classifier
from observer.redaction import search as secrets
from observer.sources.processes import AgentProcess
from observer.sources.tmux.poller import Sample
from observer.state.fold import UNWATCHED_END
from observer.state.records import AgentState, Row, Seat, stamp
from observer.store.agents import agent_names, is_dormant, load_agent, true_name
from observer.writer.agent_store import AgentStore
from observer.writer.writer import Writer
from triggers import blocks
from triggers.causes import CAUSES
from triggers.detector import QUIT_RULE
from triggers.profile import Profile, patterns_in

# Seconds by which the server must outlive an agent whose process ended, and one whose pane was closed.
AFTER_KILL, AFTER_CLOSE = 10, 2
T = TypeVar("T")
# Told that an agent has changed. It returns the seconds after which it wants to be told again, even if nothing does.
Listener = Callable[[Agent, float], float | None]


class Outages:
    """The agents whose end may yet prove to be their own."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._doubtful: dict[str, tuple[str, float]] = {}  # by name: the socket, and when to look at its server

    def remember(self, state: AgentState) -> None:
        end = state.end
        if state.went_down and state.seat and end:
            grace = AFTER_CLOSE if end.rule == "pane-gone" else AFTER_KILL
            self._doubtful[state.name] = state.seat.socket, end.at + grace

    def ended(self, name: str, now: float) -> None:
        journal = self._writer.store(name).journal
        end = journal.state.end
        if end and end.rule != QUIT_RULE and (row := row_for(Event.GOES_DOWN, journal.state, now)):
            journal.record(row)
            self.remember(journal.state)

    def settle(self, socket: str, server: str | None, now: float) -> None:
        for name, (its_socket, due) in list(self._doubtful.items()):
            if its_socket != socket or now < due:
                continue
            del self._doubtful[name]
            if server is None:
                continue
            journal = self._writer.store(true_name(self._writer.home, name)).journal
            state = journal.state
            if state.seat and state.seat.server == server and (row := row_for(Event.IS_OUTLIVED, state, now)):
                journal.record(row)


class Fleet:
    """The agents that are followed now, and where each known one last sat."""

    def __init__(self, writer: Writer, in_background: RunInBackground) -> None:
        self.writer, self._in_background = writer, in_background
        self.agents: dict[str, Agent] = {}
        self.last_seats: dict[str, SeatSummary] = {}
        self.unaccounted: dict[str, Seat] = {}  # running when the last daemon stopped
        self.faults = Faults()
        self.outages = Outages(writer)
        self._listeners: dict[str, Listener] = {}  # by the step that each takes
        self._tell_at: dict[Agent, float] = {}
        self.configure(writer.lasting_cache.config)
        stopped = {seat.name: seat for seat in read_seats(writer.home) if not seat.running}
        for name in agent_names(writer.home):
            try:
                self._recall(name, stopped.get(name))
            except Exception as error:  # `status` reads it again, and names the cause
                self.faults.log_once("reading its state", name, error)

    def _recall(self, name: str, stopped_at: SeatSummary | None) -> None:
        if stopped_at and is_dormant(self.writer.home, name, time.time()):
            self.last_seats[name] = stopped_at
            return
        state = load_agent(self.writer.home, name).state
        if state.seat and (summary := summary_of(state)):
            self.last_seats[name] = summary
            self.outages.remember(state)
            if not state.end and state.seat.socket:
                self.unaccounted[name] = state.seat

    def configure(self, config: Config) -> None:
        self._as_loaded = config
        self.config = with_aliases(config, aliases(self.writer.home))
        self.writer.configure(self.config)
        self.profiles, self.classifier = all_profiles(config), Classifier(Cues(config.cues))
        self.for_each("applying the config", self._configure_agent)

    def _configure_agent(self, agent: Agent) -> None:
        agent.pipeline.configure(self._profile_of(agent.seat), self.config, self.classifier)
        agent.store.set_user_file(self._user_file(agent.name, agent.pane.sample.target if agent.pane else None))
        self.changed(agent)

    def _profile_of(self, seat: Seat) -> Profile:
        return self.profiles.get(seat.program, self.profiles["generic"])

    def for_each(self, step: str, act: Callable[[Agent], None], among: Iterable[Agent] | None = None) -> None:
        """Takes a step for each agent. If it fails, that is the one agent's warning."""
        for agent in list(self.agents.values() if among is None else among):
            try:
                act(agent)
            except Exception as error:
                self.faults.add(step, agent.name, error)

    def listen(self, step: str, listener: Listener) -> None:
        self._listeners[step] = listener

    def changed(self, agent: Agent) -> None:
        self._tell_at[agent] = 0

    def tell_listeners(self, now: float) -> None:
        for agent in [agent for agent, at in self._tell_at.items() if at <= time.monotonic()]:
            del self._tell_at[agent]
            waits = []
            for step, listener in self._listeners.items():
                try:
                    waits.append(listener(agent, now))
                except Exception as error:
                    self.faults.add(step, agent.name, error)
                    waits.append(0)
            if asked := [wait for wait in waits if wait is not None]:
                self._tell_at.setdefault(agent, time.monotonic() + min(asked))

    def tick(self) -> None:
        self.for_each("reading its transcript or surroundings", Agent.tick)

    def identify(self, seen: Sighting) -> Identity:
        """Who a program is that is not followed yet."""
        return identify(seen, self.last_seats.values(), self.agents, partial(true_name, self.writer.home))

    def admit(
        self,
        name: str,
        seat: Seat | None,
        profile: Profile,
        process: AgentProcess | None,
        now: float,
        sample: Sample | None = None,
        present: bool = True,
    ) -> Agent:
        """Begins to follow a run. Without a seat it is the one that the ledger has."""
        if present:
            self._prepare(profile)
        store = self.writer.store(name)
        store.set_user_file(self._user_file(name, sample.target if sample else None))
        pipeline = Pipeline(
            store.journal, profile, self.config, self.classifier, process is not None, now, bool(sample)
        )
        if seat:
            pipeline.sit(seat, now, running=present)
        pane = WatchedPane(store, pipeline, sample, now, is_empty=not present) if sample else None
        agent = self.agents[name] = Agent(store, pipeline, process, pane, partial(self._in_background_for, store))
        self.unaccounted.pop(name, None)
        agent.follow_folder(now)
        self._note_seat(store)
        self.count_company()
        self.changed(agent)
        return agent

    def _prepare(self, profile: Profile) -> None:
        """Compiles the patterns now, and not while the agent's first banner waits."""
        self.classifier.prepare()
        secrets.prepare()
        blocks.prepare(profile.blocks)
        for _, pattern in patterns_in((profile, CAUSES)):
            pattern.match("")

    def _in_background_for(self, store: AgentStore, work: Callable[[], T], then: Callable[[Future[T]], None]) -> None:
        def guarded(result: Future[T]) -> None:
            with self.faults.guard("reading its transcript or surroundings", store.name):
                then(result)

        self._in_background(work, guarded)

    def count_company(self) -> None:
        """Tells each follower whether its agent is the only one of its program in its project."""
        followed = [(agent.follower, agent.seat) for agent in self.agents.values() if agent.follower]
        company = Counter((seat.program, seat.project) for _, seat in followed)
        for follower, seat in followed:
            follower.alone = company[seat.program, seat.project] == 1

    def end(self, agent: Agent, now: float, rule: str, last: Sample | None = None) -> None:
        was_running = runs(agent.state) and not agent.is_expected
        with self.faults.guard("recording its end", agent.name):
            agent.end(now, rule, last)
            if was_running and agent.pane:
                self.outages.ended(agent.name, now)
        self._let_go(agent, now)

    def ended_unwatched(self, name: str, seat: Seat, now: float, with_server: bool, rule: str = UNWATCHED_END) -> None:
        """Records the end of an agent that went while no daemon was watching."""
        store = self.writer.store(name)
        Pipeline(store.journal, self._profile_of(seat), self.config, self.classifier).leave(now, rule)
        if with_server:
            self.outages.ended(name, now)
        self._note_seat(store)

    def release(self, agent: Agent, now: float) -> None:
        """Stops following an agent that has not ended, so this is no episode."""
        with self.faults.guard("ending its watch", agent.name):
            agent.store.journal.record(Row(timestamp=stamp(now), event="No longer watched."))
        agent.store.set_user_file(None)
        self._let_go(agent, now)

    def _let_go(self, agent: Agent, now: float) -> None:
        del self.agents[agent.name]
        self._tell_at.pop(agent, None)
        self._note_seat(agent.store)
        self.count_company()
        with self.faults.guard("ending its watch", agent.name):
            agent.let_go(now)

    def _note_seat(self, store: AgentStore) -> None:
        if summary := summary_of(store.journal.state):
            self.last_seats[store.name] = summary

    def corrected(self) -> None:
        """Catches up with a rename, a merge or a purge, which has moved or changed the agents' files."""
        home, stores = self.writer.home, self.writer.stores
        renamed = (seat._replace(name=true_name(home, name)) for name, seat in self.last_seats.items())
        self.last_seats = {seat.name: seat for seat in renamed}
        for store in stores.values():
            self._note_seat(store)
        # A merge retires one of its two stores.
        self.agents = {agent.name: agent for agent in self.agents.values() if stores.get(agent.name) is agent.store}
        self._tell_at = {}
        self.for_each("taking in a correction", Agent.corrected)
        self.configure(self._as_loaded)

    def files_vanished(self) -> None:
        for store in self.writer.stores.values():
            store.refresh()
        for agent in self.agents.values():
            if agent.pane:
                agent.pane.reopen_log()

    def _user_file(self, name: str, target: str | None) -> str | None:
        path = self.config.agent(name).handshake
        if not path and self.config.handshake and target in self.config.targets:
            taken = any(other.store.user_file and other.name != name for other in self.agents.values())
            path = None if taken else self.config.handshake
            self.writer.store(name).warn(
                "shared",
                Problem("another agent has this target's handshake file", "narrow the target to one pane")
                if taken
                else None,
            )
        return os.path.abspath(os.path.expanduser(path)) if path else None
