"""One agent that the daemon follows now: its store, its process, and its pane if it has one."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from dataclasses import replace

import msgspec

from observer.agents.pipeline import Pipeline
from observer.base.files import on_disk, storable
from observer.base.project import project_of
from observer.config.schema import AgentSettings
from observer.daemon.environment import EnvironmentMonitor
from observer.daemon.step_queue import RunInBackground
from observer.daemon.transcript_follower import TranscriptFollower
from observer.daemon.watched_pane import WatchedPane
from observer.programs.registry import programs, readers
from observer.sources.processes import AgentProcess, ChildWork, current_folder, work_of_children
from observer.sources.project_files import DotenvFiles
from observer.sources.tmux.poller import Sample
from observer.state.records import AgentState, Seat
from observer.writer.agent_store import AgentStore
from triggers.kinds import ERRORS

OF_ONE_RUN = ("screen", "hung", "delivery")  # warnings that end with it


class Agent:
    """One run of an agent, from the moment that it is found until it ends or is no longer watched."""

    def __init__(
        self,
        store: AgentStore,
        pipeline: Pipeline,
        process: AgentProcess | None,
        pane: WatchedPane | None,
        in_background: RunInBackground,
    ) -> None:
        self.store, self.pipeline, self.process, self.pane = store, pipeline, process, pane
        self._in_background = in_background
        self.follower: TranscriptFollower | None = None
        self._environment = EnvironmentMonitor(self.seat, store, pipeline, in_background)
        self.activity: str | None = None  # by its program's own record, where it has no pane
        self.prompted_at = 0.0  # by its hook, likewise
        self._children, self._asked_at = ChildWork(), 0.0
        self._reported_folder: str | None = None
        self.saved_copy_given_at = 0.0  # when its hook last stopped waiting for us, and answered from the disk
        if process and (reader := readers().get(self.seat.program)):
            process = replace(process, folder=on_disk(self.seat.folder) or process.folder)
            self.follower = TranscriptFollower(reader, process, store, pipeline, in_background)

    @property
    def name(self) -> str:
        return self.store.name

    @property
    def state(self) -> AgentState:
        return self.store.journal.state

    @property
    def seat(self) -> Seat:
        assert self.state.seat is not None
        return self.state.seat

    @property
    def settings(self) -> AgentSettings:
        return self.pipeline.config.agent(self.name)

    @property
    def is_expected(self) -> bool:
        """Whether no program has shown itself yet, in a pane that a target keeps watched."""
        return bool(self.pane and self.pane.is_empty)

    @property
    def children_active_at(self) -> float:
        """When a subagent's transcript last grew, or 0. It reads no file."""
        return self.follower.children.active_at if self.follower else 0.0

    @property
    def doing(self) -> str:
        """Its activity, such as `busy` or `idle`. A lead whose subagents work is busy."""
        own = self._doing_itself
        return "busy" if own == "idle" and self.follower and self.follower.children.are_working else own

    @property
    def _doing_itself(self) -> str:
        if self.pane:
            return self.pane.doing
        state = self.state
        if "waiting" in state.episodes:
            return "waiting"
        capsule = state.capsule(self.seat.project)
        if self.activity or not self.follower:
            return self.activity or "unknown"
        if any(fact.tag == "interrupted" for fact in capsule.of("doing")) or state.episodes.keys() & ERRORS:
            return "idle"
        # Its hook tells of a prompt before the transcript does.
        in_turn = self.prompted_at > capsule.updated or (
            capsule.counters.session_turn and not capsule.counters.answered
        )
        return "busy" if in_turn else "idle"

    def take_sample(self, sample: Sample, now: float) -> None:
        assert self.pane
        self.process = sample.occupant.agent
        self.pane.take_sample(sample, now)
        self.follow_folder(now)
        if self.follower:
            self.follower.follow_screen()

    def tick(self) -> None:
        """Starts the reading that is due. It needs no poll, so it goes on while tmux does not answer."""
        if self.follower:
            self.follower.advance()
        if not self.is_expected:
            self._environment.advance()
            self.pipeline.check_stall(time.time(), self.doing == "busy", self._has_life)

    def _has_life(self) -> bool:
        """Whether a subagent or a child process has worked since the last time that this was asked."""
        before, self._children = self._children, work_of_children(self.seat.pid)
        asked_at, self._asked_at = self._asked_at, time.time()
        return self._children.follows(before, self._asked_at - asked_at) or self.children_active_at > asked_at > 0

    def follow_folder(self, now: float) -> None:
        """Moves the seat to where the agent works, if that has changed."""
        screen = self.pane.sample.screen if self.pane else None
        process = self.process if self.seat.pid else None  # a server's folder is not its session's
        reported = process and reported_folder(process, screen.rows if screen else [])
        if reported == self._reported_folder or not (folder := resolved_folder(reported or None)):
            return
        self._reported_folder = reported or None
        if folder != self.seat.folder:
            DotenvFiles(on_disk(folder)).learn()
            self.pipeline.move(msgspec.structs.replace(self.seat, folder=folder, project=project_of(folder)), now)
            self._environment = EnvironmentMonitor(self.seat, self.store, self.pipeline, self._in_background)
            if self.follower:
                self.follower.moved_to(on_disk(folder))

    def corrected(self) -> None:
        """Drops what a rename or a purge has made out of date."""
        if self.pane:
            self.pane.reopen_log()
        self.pipeline.forget_conversation()

    def end(self, now: float, rule: str, last: Sample | None = None) -> None:
        if self.pane:
            self.pane.end(now, rule, last)
            if self.follower:
                self.follower.close()
        else:
            self.pipeline.leave(now, rule)

    def let_go(self, now: float) -> None:
        """The last step of following it, whether it has ended or not."""
        for cause in OF_ONE_RUN:
            self.store.warn(cause, None)
        if self.pane:
            self.pane.finish_log(now)


def reported_folder(process: AgentProcess, rows: list[str]) -> str | None:
    """Where a process works now, which need not be where it was started. None where that cannot be told."""
    folder, program = current_folder(process), programs().get(process.program)
    if not (folder and program and program.working_folder):
        return folder
    with suppress(OSError):
        return program.working_folder(replace(process, folder=folder), rows)
    return None


def resolved_folder(folder: str | None) -> str | None:
    return storable(os.path.realpath(folder)) if folder and os.path.isdir(folder) else None
