"""Takes tmux's polls to the fleet: who has come into a pane, who still sits there, and who has gone."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import msgspec

from observer.actions.variables import stored_origin
from observer.agents.identity import SAME_RUN, START_JITTER, Sighting
from observer.base.paths import digest
from observer.base.project import project_of
from observer.daemon.agent import Agent, reported_folder, resolved_folder
from observer.daemon.fleet import Fleet
from observer.daemon.occupancy import Holder, Verdict, judge, may_succeed
from observer.daemon.paneless import Paneless
from observer.daemon.watched_pane import WatchedPane, positioned
from observer.programs.registry import readers
from observer.sources.jobs import environment_of, job_of
from observer.sources.processes import SUCCEEDS, AgentProcess, Occupant, is_alive
from observer.sources.tmux.poller import Poll, Sample
from observer.sources.transcripts.reader import Unreadable
from observer.state.records import Origin, Seat
from observer.store.agents import true_name
from observer.store.journal import storable_record
from triggers.profile import Profile
from triggers.view import read_view, recognise


class Seating:
    """The agents in the panes of one tmux socket."""

    def __init__(self, fleet: Fleet, paneless: Paneless, socket: str) -> None:
        self._fleet, self._paneless, self._socket = fleet, paneless, socket
        self._seated: dict[str, tuple[Agent, WatchedPane]] = {}  # by pane
        self._successors: dict[str, Sample] = {}  # likewise

    def take(self, poll: Poll, now: float) -> None:
        fleet = self._fleet
        for pane, (agent, _) in list(self._seated.items()):
            if fleet.agents.get(agent.name) is not agent:  # merged into another
                del self._seated[pane]
            elif pane in poll.passed_over and agent.seat.server == poll.server:
                self._release(pane, now)
            elif pane not in poll.present or agent.seat.server != poll.server:
                self._unseat(pane, now, "pane-gone")
        self._account(poll, now)
        with fleet.faults.guard("telling an outage from an exit"):
            fleet.outages.settle(self._socket, poll.server, now)
        # Known agents choose first, so that a shell beside one does not take the session's name.
        for sample in sorted(poll.samples, key=self._precedence):
            try:
                self._take_sample(sample, now)
            except Exception as error:  # one pane's fault must not blind the others
                self._pane_failed(sample.pane.id, error)
        self._seat_successors(poll, now)
        for pane, fault in poll.faults.items():
            self._pane_failed(pane, fault)
        self._tick_unchanged({sample.pane.id for sample in poll.samples}, now)

    def release_all(self, now: float) -> None:
        for pane in list(self._seated):
            self._release(pane, now)

    def _tick_unchanged(self, sampled: set[str], now: float) -> None:
        for pane, (agent, watched) in self._seated.items():
            if pane not in sampled and watched.needs_tick:
                with self._fleet.faults.guard("reading its screen", agent.name):
                    watched.tick(now)
                self._fleet.changed(agent)

    def _seat_successors(self, poll: Poll, now: float) -> None:
        for pane, sample in list(self._successors.items()):
            if pane not in poll.present or not self._awaits_its_turn(sample):
                del self._successors[pane]
                with self._fleet.faults.guard("reading its screen", f"pane {pane}"):
                    if pane in poll.present and pane not in self._seated:
                        self._take_sample(sample, now)

    def _pane_failed(self, pane: str, error: Exception) -> None:
        owner = self._seated[pane][0].name if pane in self._seated else f"pane {pane}"
        self._fleet.faults.add("reading its screen", owner, error)

    def _release(self, pane: str, now: float) -> None:
        self._fleet.release(self._seated.pop(pane)[0], now)

    def _unseat(self, pane: str, now: float, rule: str, last: Sample | None = None) -> None:
        self._fleet.end(self._seated.pop(pane)[0], now, rule, last)

    def _precedence(self, sample: Sample) -> tuple[bool, bool, bool]:
        if not (process := sample.occupant.agent):
            return True, True, sample.occupant.bare_shell
        holder, _ = self._seated.get(sample.pane.id, (None, None))
        seats = self._fleet.last_seats.values()
        known = (holder and holder.seat.pid == process.pid) or any(seat.pid == process.pid for seat in seats)
        return not known, False, False

    def _account(self, poll: Poll, now: float) -> None:
        for name, seat in list(self._fleet.unaccounted.items()):
            if seat.socket != self._socket or not seat.pane:
                continue
            del self._fleet.unaccounted[name]
            same_server = seat.server == poll.server
            with self._fleet.faults.guard("recording its end", name):
                if not (is_alive(seat.pid, seat.started) if seat.pid else same_server and seat.pane in poll.present):
                    self._fleet.ended_unwatched(name, seat, now, with_server=not same_server)

    def _take_sample(self, sample: Sample, now: float) -> None:
        pane, process = sample.pane.id, sample.occupant.agent
        if process and process.one_off:  # it has no screen of its own, and is never the pane's agent
            if sample.wanted and self._paneless.settle(now) and is_alive(process.pid, process.started):
                self._paneless.admit(process, now)
            sample = replace(sample, occupant=Occupant(bare_shell=True), wanted=bool(sample.target))
            process = None
        if pane in self._seated:
            agent, watched = self._seated[pane]
            verdict = self._judge(agent, watched, sample)
            if verdict is Verdict.STAYS:
                if process and abs(process.started - agent.seat.started) >= START_JITTER:
                    # The system reckons a process's start from the clock.
                    moved = msgspec.structs.replace(agent.seat, started=process.started)
                    agent.pipeline.reseat(moved, now, "The clock was set.")
                self._show(agent, sample, now)
                return
            if verdict is Verdict.RELEASED:
                self._release(pane, now)
            else:  # a new agent's screen is not the old one's last
                self._unseat(pane, now, verdict.value, None if process else sample)
        self._successors.pop(pane, None)
        if self._awaits_its_turn(sample):
            self._successors[pane] = sample
        elif sample.wanted and sample.screen and (newcomer := self._seat(_located(sample), now)):
            self._show(newcomer, sample, now)

    def _show(self, agent: Agent, sample: Sample, now: float) -> None:
        project = agent.seat.project
        self._fleet.changed(agent)
        agent.take_sample(sample, now)
        if agent.seat.project != project:
            self._fleet.count_company()

    def _awaits_its_turn(self, sample: Sample) -> bool:
        """Whether it waits to take over from a program that still runs. Until then it is nobody."""
        process = sample.occupant.agent
        succeeds = process.variables.get(SUCCEEDS) if process else None
        return bool(succeeds) and any(str(agent.seat.pid) == succeeds for agent in self._fleet.agents.values())

    def _judge(self, agent: Agent, watched: WatchedPane, sample: Sample) -> Verdict:
        """Gathers the facts for the decision. The two costly ones are looked up only where they can count."""
        detector = agent.pipeline.detector
        holder = Holder(agent.seat, watched.sample, detector.profile, watched.is_empty, detector.has_exited)
        moved_to = project_of(sample.folder or "/") if holder.idle and sample.folder != watched.sample.folder else None
        profile = self._profile(sample) if holder.yields_to_another_profile else None
        return judge(holder, sample, moved_to, profile)

    def _profile(self, sample: Sample) -> Profile | None:
        config, profiles = self._fleet.config, self._fleet.profiles
        if forced := config.agent(self._given_name(sample) or sample.pane.session).profile or config.profile:
            return profiles[forced]
        if process := sample.occupant.agent:
            return profiles[process.program]
        return recognise(profiles.values(), sample.screen) if sample.screen else None

    def _given_name(self, sample: Sample) -> str | None:
        config, process = self._fleet.config, sample.occupant.agent
        named = (name for name, each in config.agents.items() if each.target and each.target == sample.target)
        given = config.name or next(named, None) or (process.name if process else None)
        return given and true_name(self._fleet.writer.home, given)

    def _seat(self, sample: Sample, now: float) -> Agent | None:
        fleet = self._fleet
        process = sample.occupant.agent
        profile = self._profile(sample)
        view = read_view(profile, sample.screen) if profile and sample.screen and not process else None
        present = bool(process or (view and view.recognised and not view.ended and not sample.occupant.bare_shell))
        if not present and not (sample.target and self._may_hold_place(sample, now)):
            return None
        profile = profile or fleet.profiles["generic"]
        if present:
            for pane, other in self._of_same_target(sample).items():
                if other.is_empty:
                    self._unseat(pane, now, "unwatched")
        seat = storable_record(positioned(self._new_seat(sample, profile, now), sample.pane))
        seen = sighting_of(seat, process, self._given_name(sample))
        for each in list(fleet.agents.values()):
            if not each.pane and process and (each.seat.pid == process.pid or each.seat.session in seen.sessions):
                fleet.release(each, now)  # it has a pane now
        name, ground = fleet.identify(seen)
        is_known = ground == SAME_RUN and fleet.last_seats[name].pane == seat.pane
        if not is_known and not may_succeed(fleet.last_seats.get(name), sample, profile, fleet.profiles.values()):
            return None
        agent = fleet.admit(name, None if is_known else seat, profile, process, now, sample, present)
        assert agent.pane
        if is_known and process and not agent.seat.layout:  # an earlier release stored less than `restore` needs
            whole = positioned(msgspec.structs.replace(agent.seat, origin=seat.origin), sample.pane)
            agent.pipeline.reseat(whole, now, "Its command, variables and place are noted.")
        self._seated[sample.pane.id] = agent, agent.pane
        return agent

    def _of_same_target(self, sample: Sample) -> dict[str, WatchedPane]:
        """The watched panes of a sample's session that its target matched."""
        place = sample.pane.session, sample.target
        watched = {pane: each for pane, (_, each) in self._seated.items()}
        return {pane: each for pane, each in watched.items() if (each.sample.pane.session, each.sample.target) == place}

    def _may_hold_place(self, sample: Sample, now: float) -> bool:
        """Whether a target's pane with no agent is watched: one for each session, and a program before a shell."""
        others = self._of_same_target(sample)
        if sample.occupant.bare_shell or not all(
            each.is_empty and each.sample.occupant.bare_shell for each in others.values()
        ):
            return not others
        for pane in others:
            self._unseat(pane, now, "unwatched")
        return True

    def _new_seat(self, sample: Sample, profile: Profile, now: float) -> Seat:
        pane, process = sample.pane, sample.occupant.agent
        pid = process.pid if process else 0
        server_pid = int(pane.server.partition("-")[0])
        origin = Origin()
        if process:
            job = job_of(process, pane.pid, server_pid)
            origin = stored_origin(job.origin, job.environment, environment_of(server_pid))
        return Seat(
            program=profile.name,
            project=project_of(sample.folder or "/"),
            session=digest(f"{pane.server} {pane.id} {pid} {now}")[:12],
            socket=self._socket,
            server=pane.server,
            pane=pane.id,
            pid=pid,
            started=process.started if process else 0.0,
            remote=sample.occupant.remote,
            folder=sample.folder,
            origin=origin,
        )


def sighting_of(seat: Seat, process: AgentProcess | None, given: str | None) -> Sighting:
    """A new seat, with the session ids that its program or its command line name."""
    sessions: set[str] = set()
    if process and (reader := readers().get(process.program)):
        sessions.update(process.command)
        with suppress(OSError, Unreadable):
            if found := reader.exact(process):
                sessions.add(found.session)
    place = seat.socket, seat.server, seat.pane, seat.tmux_session, seat.window, seat.pane_index
    return Sighting(seat.program, seat.project, (seat.pid,), seat.started, sessions, given, *place, False)


def _located(sample: Sample) -> Sample:
    """The sample, with the folder in which its agent works."""
    process, rows = sample.occupant.agent, sample.screen.rows if sample.screen else []
    return replace(sample, folder=(process and resolved_folder(reported_folder(process, rows))) or sample.folder)
