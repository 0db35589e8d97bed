"""Keeps one watcher for each watched pane, as panes and processes come and go."""

from __future__ import annotations

import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import TypeVar

import msgspec

from observer.actions.variables import stored_origin
from observer.base.paths import digest
from observer.base.project import project_of
from observer.base.seats import SeatSummary, read_seats
from observer.config.cues import Cues
from observer.config.profiles import all_profiles
from observer.config.schema import Config
from observer.daemon.agents.naming import choose_name
from observer.daemon.agents.occupancy import START_JITTER, Holder, Verdict, is_same_run, judge
from observer.daemon.agents.outages import Outages
from observer.daemon.agents.positions import Positions, positioned
from observer.daemon.agents.succession import may_succeed
from observer.daemon.agents.watcher import Watcher
from observer.daemon.agents.working_folder import located
from observer.daemon.background import RunInBackground
from observer.daemon.faults import Faults
from observer.extraction.classifier import Classifier
from observer.pipeline.pipeline import Pipeline
from observer.programs.registry import readers
from observer.sources.jobs import environment_of, job_of
from observer.sources.processes import SUCCEEDS, is_alive
from observer.sources.tmux.poller import Poll, Sample
from observer.sources.transcripts.reader import Unreadable
from observer.state.fold import UNWATCHED_END
from observer.state.records import Data, Origin, Row, Seat, stamp
from observer.store.agents import agent_names, is_dormant, load_agent, true_name
from observer.writer.agent_store import AgentStore
from observer.writer.storable import storable_record
from observer.writer.writer import Writer
from triggers import blocks
from triggers.profile import Profile, patterns_in
from triggers.view import read_view, recognise

T = TypeVar("T")


class Fleet:
    """All the watchers, and where each known agent last sat."""

    def __init__(self, writer: Writer, in_background: RunInBackground) -> None:
        self.writer, self._in_background = writer, in_background
        self.watchers: dict[str, dict[str, Watcher]] = defaultdict(dict)  # by socket, then by pane
        self.seats: dict[str, Seat] = {}
        self.faults = Faults()
        self._unaccounted: dict[str, Seat] = {}  # running when the last daemon stopped
        self._successors: dict[tuple[str, str], Sample] = {}  # by socket and pane
        self._outages = Outages(writer)
        self._positions = Positions()
        self.configure(writer.lasting_cache.config)
        stopped = {seat.name: seat for seat in read_seats(writer.home) if not seat.running}
        for name in agent_names(writer.home):
            try:
                self._recall(name, stopped.get(name))
            except Exception as error:  # `status` reads it again, and names the cause
                self.faults.log_once("reading its state", name, error)

    def _recall(self, name: str, stopped_at: SeatSummary | None) -> None:
        if stopped_at and is_dormant(self.writer.home, name, time.time()):
            self.seats[name] = _seat_from(stopped_at)
            return
        state = load_agent(self.writer.home, name).state
        if state.seat:
            self.seats[name] = state.seat
            self._outages.remember(state)
            if "exit" not in state.episodes and state.seat.pane:
                self._unaccounted[name] = state.seat

    def configure(self, config: Config) -> None:
        self.config = config
        self.writer.configure(config)
        self.profiles, self.classifier = all_profiles(config), Classifier(Cues(config.cues))
        self.for_each("applying the config", self._configure_watcher)

    def _configure_watcher(self, watcher: Watcher) -> None:
        profile = self.profiles.get(watcher.seat.program, self.profiles["generic"])
        watcher.pipeline.configure(profile, self.config, self.classifier)
        watcher.store.set_user_file(self._user_file(watcher.store.name, watcher.sample))

    def for_each(self, step: str, act: Callable[[Watcher], None], among: list[Watcher] | None = None) -> None:
        """Takes a step for each watcher. If it fails, that is the one agent's warning."""
        watchers = self.all() if among is None else among
        for watcher in watchers:
            try:
                act(watcher)
            except Exception as error:
                self.faults.add(step, watcher.store.name, error)

    def _in_background_for(self, store: AgentStore, work: Callable[[], T], then: Callable[[Future[T]], None]) -> None:
        def guarded(result: Future[T]) -> None:
            with self.faults.guard("reading its transcript or surroundings", store.name):
                then(result)

        self._in_background(work, guarded)

    def all(self) -> list[Watcher]:
        return [watcher for panes in self.watchers.values() for watcher in panes.values()]

    def take(self, socket: str, poll: Poll, now: float) -> None:
        watchers = self.watchers[socket]
        for pane, watcher in list(watchers.items()):
            if pane in poll.passed_over and watcher.seat.server == poll.server:
                self._release(watcher, now)
            elif pane not in poll.present or watcher.seat.server != poll.server:
                self._unseat(watcher, now, "pane-gone")
        self._account(socket, poll, now)
        with self.faults.guard("telling an outage from an exit"):
            self._outages.settle(socket, poll.server, now)
        # Known agents choose first, so that a shell beside one does not take the session's name.
        for sample in sorted(poll.samples, key=self._precedence):
            try:
                self._take_sample(socket, sample, now)
            except Exception as error:  # one pane's fault must not blind the others
                self._pane_failed(socket, sample.pane.id, error)
        for key, sample in list(self._successors.items()):
            if key[0] == socket and (key[1] not in poll.present or not self._awaits_its_turn(sample)):
                del self._successors[key]
                with self.faults.guard("reading its screen", f"pane {key[1]}"):
                    if key[1] in poll.present and key[1] not in watchers:
                        self._take_sample(socket, sample, now)
        for pane, fault in poll.faults.items():
            self._pane_failed(socket, pane, fault)
        sampled = {sample.pane.id for sample in poll.samples}
        quiet = [watcher for pane, watcher in watchers.items() if pane not in sampled]
        self.for_each("reading its screen", lambda watcher: watcher.tick(now), quiet)
        resized = [watcher for watcher in self._positions.unsettled() if watcher in quiet]
        self.for_each("noting its layout", lambda each: self._positions.follow(each, each.sample.pane, now), resized)
        self._advance_background_work(socket)

    def _pane_failed(self, socket: str, pane: str, error: Exception) -> None:
        holder = self.watchers[socket].get(pane)
        self.faults.add("reading its screen", holder.store.name if holder else f"pane {pane}", error)

    def _advance_background_work(self, socket: str) -> None:
        active = [watcher for watcher in self.all() if watcher.follower or not watcher.placeholder]
        company = Counter((watcher.seat.program, watcher.seat.project) for watcher in active if watcher.follower)
        for watcher in active:
            if watcher.follower:
                watcher.follower.set_alone(company[watcher.seat.program, watcher.seat.project] == 1)
        here = [watcher for watcher in active if watcher.seat.socket == socket]
        self.for_each("reading its transcript or surroundings", Watcher.advance_background_work, here)

    def corrected(self) -> None:
        """A rename or a purge has moved or changed files under the watchers."""
        self.seats = {true_name(self.writer.home, name): seat for name, seat in self.seats.items()}
        for name, store in self.writer.stores.items():
            if seat := store.journal.state.seat:
                self.seats[name] = seat
        for watcher in self.all():
            if self.writer.stores.get(watcher.store.name) is watcher.store:
                watcher.corrected()
            else:  # a merge has retired its store
                del self.watchers[watcher.seat.socket][watcher.seat.pane]

    def files_vanished(self) -> None:
        for store in self.writer.stores.values():
            store.refresh()
        for watcher in self.all():
            watcher.reopen_log()

    def release(self, socket: str, now: float) -> None:
        for watcher in list(self.watchers[socket].values()):
            self._release(watcher, now)

    def _release(self, watcher: Watcher, now: float) -> None:
        """The config no longer includes it. It has not ended, so this is no episode."""
        with self.faults.guard("ending its watch", watcher.store.name):
            watcher.finish_log(now)
            watcher.store.journal.record(Row(timestamp=stamp(now), event="No longer watched."))
        watcher.store.set_user_file(None)
        self.seats[watcher.store.name] = watcher.seat
        del self.watchers[watcher.seat.socket][watcher.seat.pane]

    def _owner_of_session(self, sample: Sample, running: set[str]) -> str | None:
        """A known session id keeps its agent in any pane."""
        agent = sample.occupant.agent
        if not agent or agent.program not in readers():
            return None
        sessions = set(agent.command)
        with suppress(OSError, Unreadable):
            if found := readers()[agent.program].exact(agent):
                sessions.add(found.session)
        return next(
            (name for name, seat in self.seats.items() if seat.session in sessions and name not in running), None
        )

    def _precedence(self, sample: Sample) -> tuple[bool, bool, bool]:
        agent = sample.occupant.agent
        known = agent and any(seat.pid == agent.pid for seat in self.seats.values())
        return not known, agent is None, sample.occupant.bare_shell

    def _account(self, socket: str, poll: Poll, now: float) -> None:
        """Records the end of agents that went while no daemon was watching."""
        for name, seat in list(self._unaccounted.items()):
            if seat.socket != socket:
                continue
            del self._unaccounted[name]
            with self.faults.guard("recording its end", name):
                self._account_for(name, seat, poll, now)

    def _account_for(self, name: str, seat: Seat, poll: Poll, now: float) -> None:
        same_server = seat.server == poll.server
        alive = is_alive(seat.pid, seat.started) if seat.pid else same_server and seat.pane in poll.present
        if alive:
            return
        profile = self.profiles.get(seat.program, self.profiles["generic"])
        Pipeline(self.writer.store(name).journal, profile, self.config, self.classifier).leave(now, UNWATCHED_END)
        if not same_server:
            self._outages.ended(name, now)

    def _take_sample(self, socket: str, sample: Sample, now: float) -> None:
        watcher, agent = self.watchers[socket].get(sample.pane.id), sample.occupant.agent
        if watcher:
            verdict = self._judge(watcher, sample)
            if verdict is Verdict.STAYS:
                if agent and abs(agent.started - watcher.seat.started) >= START_JITTER:
                    watcher.pipeline.reseat(msgspec.structs.replace(watcher.seat, started=agent.started), now)
                self._positions.follow(watcher, sample.pane, now)
                watcher.take_sample(sample, now)
                return
            if verdict is Verdict.RELEASED:
                self._release(watcher, now)
            else:  # a new agent's screen is not the old one's last
                self._unseat(watcher, now, verdict.value, None if agent else sample)
        self._successors.pop((socket, sample.pane.id), None)
        if self._awaits_its_turn(sample):
            self._successors[socket, sample.pane.id] = sample
        elif sample.wanted and sample.screen and (newcomer := self._seat(socket, located(sample), now)):
            newcomer.take_sample(sample, now)

    def _awaits_its_turn(self, sample: Sample) -> bool:
        """Whether it waits to take over from a program that still runs. Until then it is nobody."""
        agent = sample.occupant.agent
        succeeds = dict(agent.environment).get(SUCCEEDS) if agent else None
        return bool(succeeds) and any(str(watcher.seat.pid) == succeeds for watcher in self.all())

    def _judge(self, watcher: Watcher, sample: Sample) -> Verdict:
        """Gathers the facts for the decision. The two costly ones are looked up only where they can count."""
        detector = watcher.pipeline.detector
        holder = Holder(watcher.seat, watcher.sample, detector.profile, watcher.placeholder, detector.has_exited)
        moved_to = self._project(sample) if holder.idle and sample.folder != watcher.sample.folder else None
        profile = self._profile(sample) if holder.yields_to_another_profile else None
        return judge(holder, sample, moved_to, profile)

    def _profile(self, sample: Sample) -> Profile | None:
        named = self.config.agent(self._given_name(sample) or sample.pane.session).profile
        if forced := named or self.config.profile:
            return self.profiles[forced]
        if agent := sample.occupant.agent:
            return self.profiles[agent.program]
        return recognise(self.profiles.values(), sample.screen) if sample.screen else None

    def _given_name(self, sample: Sample) -> str | None:
        named = (name for name, agent in self.config.agents.items() if agent.target and agent.target == sample.target)
        agent = sample.occupant.agent
        given = self.config.name or next(named, None) or (agent.name if agent else None)
        return given and true_name(self.writer.home, given)

    def _project(self, sample: Sample) -> str:
        return project_of(sample.folder or "/")

    def _seat(self, socket: str, sample: Sample, now: float) -> Watcher | None:
        pane, agent, profile = sample.pane, sample.occupant.agent, self._profile(sample)
        view = read_view(profile, sample.screen) if profile and sample.screen and not agent else None
        present = bool(agent or (view and view.recognised and not view.ended and not sample.occupant.bare_shell))
        if not present and not (sample.target and self._may_hold_place(socket, sample, now)):
            return None
        profile = profile or self.profiles["generic"]
        if present:
            self._drop_placeholders(socket, sample, now)
            self._prepare(profile)
        seat = storable_record(positioned(self._new_seat(socket, sample, profile, now), pane))
        name, resumed = self._name_for(seat, sample)
        if not resumed and not may_succeed(self.seats.get(name), sample, profile, self.profiles.values()):
            return None
        store = self.writer.store(name)
        store.set_user_file(self._user_file(name, sample))
        pipeline = Pipeline(
            store.journal, profile, self.config, self.classifier, sees_process=agent is not None, watching_since=now
        )
        if not resumed:
            pipeline.sit(seat, now, running=present)
        elif agent and (last := store.journal.state.seat) and not last.layout:
            # An earlier release stored less of how it was started than `restore` needs.
            whole = storable_record(positioned(msgspec.structs.replace(last, origin=seat.origin), pane))
            event = "Its command, variables and place are noted."
            store.journal.record(Row(timestamp=stamp(now), event=event, data=Data(seat=whole)))
        watcher = Watcher(
            store, pipeline, sample, now, partial(self._in_background_for, store), placeholder=not present
        )
        self.watchers[socket][pane.id] = watcher
        self.seats[name] = watcher.seat
        return watcher

    def _drop_placeholders(self, socket: str, sample: Sample, now: float) -> None:
        for other in list(self.watchers[socket].values()):
            if (
                other.placeholder
                and other.seat.tmux_session == sample.pane.session
                and other.sample.target == sample.target
            ):
                self._unseat(other, now, "unwatched")

    def _prepare(self, profile: Profile) -> None:
        """Compiles the patterns now, and not while the agent's first banner waits."""
        self.classifier.prepare()
        blocks.prepare(profile.blocks)
        for _, pattern in patterns_in(profile):
            pattern.match("")

    def _new_seat(self, socket: str, sample: Sample, profile: Profile, now: float) -> Seat:
        pane, agent = sample.pane, sample.occupant.agent
        pid = agent.pid if agent else 0
        server_pid = int(pane.server.partition("-")[0])
        origin = Origin()
        if agent:
            job = job_of(agent, pane.pid, server_pid)
            origin = stored_origin(job.origin, job.environment, environment_of(server_pid))
        return Seat(
            program=profile.name,
            project=self._project(sample),
            session=digest(f"{pane.server} {pane.id} {pid} {now}")[:12],
            socket=socket,
            server=pane.server,
            pane=pane.id,
            pid=pid,
            started=agent.started if agent else 0.0,
            remote=sample.occupant.remote,
            folder=sample.folder,
            origin=origin,
        )

    def _name_for(self, seat: Seat, sample: Sample) -> tuple[str, bool]:
        """The agent's name, and whether this run of it was already being watched."""
        running = {watcher.store.name for watcher in self.all()}
        same = (name for name, last in self.seats.items() if name not in running and is_same_run(last, seat))
        resumed, given = next(same, None), self._given_name(sample)
        if resumed and (given or resumed) == resumed:
            return resumed, True
        given = given or self._owner_of_session(sample, running)
        name = choose_name(seat, given, self.seats, running, partial(true_name, self.writer.home))
        return name, name == resumed

    def _may_hold_place(self, socket: str, sample: Sample, now: float) -> bool:
        """A target is watched even with no agent in it: one pane for each session, and a program before a shell."""
        others = [
            w
            for w in self.watchers[socket].values()
            if (w.sample.pane.session, w.sample.target) == (sample.pane.session, sample.target)
        ]
        if (
            others
            and not sample.occupant.bare_shell
            and all(w.placeholder and w.sample.occupant.bare_shell for w in others)
        ):
            for other in others:
                self._unseat(other, now, "unwatched")
            return True
        return not others

    def _user_file(self, name: str, sample: Sample) -> str | None:
        path = self.config.agent(name).handshake
        if not path and self.config.handshake and sample.target in self.config.targets:
            taken = any(w.store.user_file and w.store.name != name for w in self.all())
            path = None if taken else self.config.handshake
            self.writer.store(name).warn(
                "shared",
                "another agent has this target's handshake file; narrow the target to one pane" if taken else None,
            )
        return os.path.abspath(os.path.expanduser(path)) if path else None

    def _unseat(self, watcher: Watcher, now: float, rule: str, last: Sample | None = None) -> None:
        was_running = not (watcher.placeholder or watcher.pipeline.detector.has_exited)
        with self.faults.guard("recording its end", watcher.store.name):
            watcher.leave(now, rule, last)
            if was_running:
                self._outages.ended(watcher.store.name, now)
        self.seats[watcher.store.name] = watcher.seat
        del self.watchers[watcher.seat.socket][watcher.seat.pane]


def _seat_from(summary: SeatSummary) -> Seat:
    """Enough of a dormant agent's seat to give its name back."""
    return Seat(
        program=summary.program,
        project=summary.project,
        session=summary.session,
        socket=summary.socket,
        server=summary.server,
        pane=summary.pane,
        tmux_session=summary.tmux_session,
        pid=summary.pid,
        window=summary.window,
        pane_index=summary.pane_index,
    )
