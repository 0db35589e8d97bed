"""Follows the agents that have no watched pane: those in a plain terminal or an editor, and one-off runs.

A hook makes one known. Its transcript and hooks give its state, and its process gives its end.

A session on a shared server has no process of its own. It ends with the server, when the program says so, when no client
is left, or when a new session in its project has no other client to belong to.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import dataclass

import psutil

from observer.actions.variables import stored_origin
from observer.agents.identity import SAME_RUN, Sighting
from observer.base.lineage import process as process_by_pid
from observer.base.paths import digest
from observer.base.project import project_of
from observer.daemon.agent import Agent
from observer.daemon.fleet import Fleet
from observer.delivery.hook.call import Call
from observer.delivery.hook.occasion import LOOP_GAP
from observer.delivery.settings.changes import has_hook
from observer.delivery.settings.connector import NEWS_OPTION
from observer.programs.registry import connectors, programs
from observer.redaction.masking import redact
from observer.sources.callers import CallingRun, clients_of
from observer.sources.jobs import environment_of, job_of
from observer.sources.processes import PROCESS_ERRORS, AgentProcess, command_of, described, has_ended, is_alive
from observer.sources.tmux.servers import sockets_of
from observer.sources.transcripts.reader import Happened
from observer.state.records import Fact, Origin, Seat
from observer.store.journal import storable_record
from observer.text.words import one_line
from triggers.detector import QUIT_RULE

COUNT_EVERY = 10  # seconds between two counts of a server's clients
AT_REST = 10  # seconds after which an idle program's own record is no longer read


@dataclass
class _Run:
    """What is known of a run besides its agent."""

    agent: Agent
    process: AgentProcess
    goodbye: str = ""  # `quit` or `end`, once its hook has told of the session's end
    is_over: bool = False  # its transcript is being read to the end


class Paneless:
    """The runs that no pane accounts for."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._runs: dict[Agent, _Run] = {}
        self._count_at = 0.0

    def admit(self, process: AgentProcess, now: float, session: str = "", served: bool = False) -> Agent:
        """Follows a run, unless it is followed already."""
        fleet = self._fleet
        pid = 0 if served else process.pid
        one_off = process.one_off
        if known := next((run.agent for run in self._live() if pid and run.agent.seat.pid == pid), None):
            return known
        seat = storable_record(
            Seat(
                program=process.program,
                project=project_of(process.folder or "/"),
                session=redact(session) or digest(f"{pid} {now}")[:12],
                socket=sockets_of(fleet.config)[0],  # where its messages go, and where `restore` brings it back
                server=f"{process.pid}-{process.started:.0f}" if served else "",
                pid=pid,
                started=now if served else process.started,
                folder=process.folder,
                origin=Origin(process.program) if served else _origin_of(process),
                one_off=one_off,
            )
        )
        sessions = {session, *process.command}
        seen = Sighting(seat.program, seat.project, (pid,), seat.started, sessions, process.name, one_off=one_off)
        name, ground = fleet.identify(seen)
        is_known = ground == SAME_RUN and fleet.last_seats[name].running and not fleet.last_seats[name].pane
        last_work = fleet.writer.store(name).journal.state.capsule(seat.project).updated
        agent = self._follow(name, None if is_known else seat, process, now)
        if one_off and not is_known and now - last_work >= LOOP_GAP:
            _retire_rules(agent, now, lambda _: True)
        return agent

    def _follow(self, name: str, seat: Seat | None, process: AgentProcess, now: float) -> Agent:
        agent = self._fleet.admit(name, seat, self._fleet.profiles[process.program], process, now)
        self._runs[agent] = _Run(agent, process)
        return agent

    def _live(self) -> list[_Run]:
        """The runs, without those that the fleet has let go, as at a merge."""
        self._runs = {agent: run for agent, run in self._runs.items() if self._fleet.agents.get(agent.name) is agent}
        return list(self._runs.values())

    def has_client_to_spare(self, caller: CallingRun) -> bool:
        """Whether a server has more clients than there are sessions of its program that we follow."""
        followed = sum(
            agent.seat.program == caller.process.program and bool(agent.pane or not agent.seat.pid)
            for agent in self._fleet.agents.values()
        )
        return (_clients(caller.process) or 1) > followed

    def make_way_for(self, caller: CallingRun) -> None:
        """Ends the session that a new one on the same server must have replaced."""
        project = project_of(caller.process.folder)
        idle = [
            run
            for run in self._live()
            if (run.process.pid, run.agent.seat.project, run.agent.doing) == (caller.process.pid, project, "idle")
        ]
        if idle and not self.has_client_to_spare(caller):
            max(idle, key=lambda run: run.agent.state.updated).is_over = True

    def hear(self, agent: Agent, call: Call, now: float) -> None:
        """Takes in what a hook's call says of its run."""
        if not (run := self._runs.get(agent)):
            return
        run.goodbye = call.news if call.news in ("quit", "end") else ""
        run.is_over |= bool(run.goodbye) and not agent.seat.pid
        if call.news == "dialog":
            agent.pipeline.take([Happened(now, "waiting", call.question)], now)
        elif call.prompt:
            agent.prompted_at = now
        self._fleet.changed(agent)

    def tick(self, now: float) -> None:
        self._take_up_earlier_runs(now)
        if self._runs:
            self._drop_abandoned()
            self.settle(now)
            self._fleet.for_each("reading its state", lambda agent: self._follow_activity(agent, now), self._runs)

    def settle(self, now: float) -> bool:
        """Ends the runs that are over, each once its transcript has been read. Says whether none is left to end."""
        for run in self._live():
            run.is_over = run.is_over or has_ended(run.process)
            if run.is_over and (not run.agent.follower or run.agent.follower.finish()):
                self._end(run, now)
        return not any(run.is_over for run in self._live())

    def _end(self, run: _Run, now: float) -> None:
        agent = run.agent
        agent.activity = None  # its transcript has been read to the end, and knows better
        if agent.seat.one_off:  # what is not in its command came through a pipe, and is data
            typed = one_line(" ".join(run.process.command))
            _retire_rules(agent, now, lambda rule: rule.session == agent.seat.session and rule.text not in typed)
        self._fleet.end(agent, now, QUIT_RULE if _was_quit(run) else "process-gone")

    def release_excluded(self, now: float) -> None:
        """Lets go of those that a new config no longer includes."""
        config = self._fleet.config
        for run in self._live():
            if config.ignore.covers_folder(run.agent.seat.folder) or (config.targets and not run.agent.seat.one_off):
                self._fleet.release(run.agent, now)

    def _take_up_earlier_runs(self, now: float) -> None:
        """Follows the runs that the last daemon followed, or records their end."""
        fleet = self._fleet
        for name, seat in [(name, seat) for name, seat in fleet.unaccounted.items() if not seat.pane]:
            del fleet.unaccounted[name]
            with fleet.faults.guard("finding its process", name):
                pid, started = _process_of(seat)
                if pid and is_alive(pid, started):
                    found = psutil.Process(pid)
                    self._follow(name, None, described(found, fleet.profiles[seat.program], command_of(found)), now)
                    self.release_excluded(now)
                elif (seat.server or seat.one_off) and fleet.writer.store(name).journal.capsule.counters.answered:
                    fleet.ended_unwatched(name, seat, now, with_server=False, rule=QUIT_RULE)
                else:
                    fleet.ended_unwatched(name, seat, now, with_server=False)

    def _drop_abandoned(self) -> None:
        """Ends idle sessions whose server has no client left. A server runs a turn to its end even then."""
        if time.monotonic() < self._count_at:
            return
        self._count_at = time.monotonic() + COUNT_EVERY
        for run in self._live():
            if not run.agent.seat.pid and run.agent.doing == "idle" and _clients(run.process) == 0:
                run.is_over = True

    def _follow_activity(self, agent: Agent, now: float) -> None:
        if agent.activity == "idle" and now - max(agent.prompted_at, agent.state.updated) > AT_REST:
            return  # its hook or its transcript tells when it is set to work again
        program = programs().get(agent.seat.program)
        activity = program.activity(self._runs[agent].process) if program and program.activity else None
        if activity != agent.activity:
            agent.pipeline.told_waiting(activity == "waiting", now)
            agent.activity = activity
            self._fleet.changed(agent)


def _clients(server: AgentProcess) -> int | None:
    program = programs().get(server.program)
    return clients_of(server.pid) if program and program.counts_clients else None


def _process_of(seat: Seat) -> tuple[int, float]:
    """The pid and the start of the process that runs a session: its own, or its server."""
    if not seat.server:
        return seat.pid, seat.started
    pid, _, started = seat.server.partition("-")
    return int(pid), float(started)


def _was_quit(run: _Run) -> bool:
    """Whether a run was ended on purpose. Where its program would not say so, an end between two turns counts."""
    agent, connector = run.agent, connectors().get(run.process.program)
    if run.goodbye:  # a program also says goodbye when a lost connection hangs it up in the middle of its work
        return run.goodbye == "quit" or agent.seat.one_off or agent.doing not in ("busy", "waiting")
    would_say = agent.seat.pid and not agent.seat.one_off and connector and has_hook(connector, NEWS_OPTION)
    return not would_say and agent.store.journal.capsule.counters.answered


def _retire_rules(agent: Agent, now: float, is_over: Callable[[Fact], bool]) -> None:
    """Retires a one-off run's rules. They are for its job, and must not change what another script gets."""
    with agent.pipeline.drafting("transcript", now) as draft:
        draft.retire(filter(is_over, draft.of("rule")))


def _origin_of(process: AgentProcess) -> Origin:
    """How a process was started. A terminal's first process stands for the pane's, and its parent for the tmux server.

    With no terminal the command is an editor's, which would not run in a pane.
    """
    try:
        own, first = process_by_pid(process.pid), process_by_pid(os.getsid(process.pid))
    except PROCESS_ERRORS:
        own = first = None
    if not (own and first and own.foreground > 0):
        return Origin(process.program)
    job = job_of(process, first.pid, first.parent)
    return stored_origin(job.origin, job.environment, environment_of(first.parent))
