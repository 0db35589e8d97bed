"""Checks one agent's environment in the background: git, its vitals, the probes and the second reader."""

from __future__ import annotations

import time
from concurrent.futures import Future
from functools import partial

from observer.agents.pipeline import Pipeline
from observer.base.errors import Problem
from observer.base.files import fingerprint
from observer.base.project import own_git_folder
from observer.daemon.step_queue import RunInBackground
from observer.extraction import second_reader
from observer.extraction.surroundings import (
    commits_undone,
    conditions_seen,
    edits_settled,
    record_commit,
    worktree_seen,
)
from observer.sources import git
from observer.sources.conditions import CommandResult, abnormal_vitals, probe_fault, run_configured
from observer.state.records import Seat
from observer.state.tags import COMMITTED, UNCOMMITTED, FileState
from observer.writer.agent_store import AgentStore

VITALS_EVERY = 30.0


class EnvironmentMonitor:
    """Starts each check when it is due, and records what it finds."""

    def __init__(self, seat: Seat, store: AgentStore, pipeline: Pipeline, in_background: RunInBackground) -> None:
        self._seat = seat
        self._store = store
        self._pipeline = pipeline
        self._in_background = in_background
        self.running: set[str] = set()
        self._git_folder = own_git_folder(seat.project)  # a commit, a checkout or staging changes it
        self._git_seen: tuple[object, ...] = ()
        self._seq = 0
        self._due: dict[str, float] = {}
        self._triggers = pipeline.triggers

    def advance(self) -> None:
        is_due = time.monotonic() >= self._due.get("vitals", 0)  # a person may commit while the agent is idle
        if not self._seat.remote and (is_due or self._seq != self._store.journal.state.seq):
            self._look_at_git()
        if is_due or self._pipeline.config.probes:
            self._check_conditions()
        if self._triggers != self._pipeline.triggers:
            self._triggers = self._pipeline.triggers
            self._ask_second_reader()

    def _look_at_git(self) -> None:
        capsule, project = self._store.journal.state.capsule(self._seat.project), self._seat.project
        if "git" in self.running:
            return
        self._seq, files = self._store.journal.state.seq, capsule.of("file")
        if not capsule.facts:
            return
        repository = fingerprint(self._git_folder)
        seen = (
            repository,
            len(files),
            files[-1].at if files else 0,
            capsule.counters.answered and capsule.counters.turn,
        )
        if repository and seen != self._git_seen:
            self._git_seen, paths = seen, [fact.text for fact in files]
            known = next((fact.detail for fact in capsule.of("branch")), "")
            self.running.add("git")
            look = partial(git.worktree, project, paths, known, files[0].at if files else 0)
            self._in_background(look, partial(self._take_git, paths, {fact.id: fact.at for fact in files}))

    def _take_git(self, paths: list[str], asked: dict[str, float], result: Future[git.Worktree]) -> None:
        self.running.discard("git")
        try:
            tree = result.result()
        except git.GitError as error:
            self._store.warn("git", Problem.of(error))
            return
        self._store.warn("git", None)
        states: dict[str, FileState] = dict.fromkeys(paths, "")
        states |= dict.fromkeys(tree.clean, COMMITTED) | dict.fromkeys(tree.uncommitted, UNCOMMITTED)
        with self._pipeline.drafting("git", time.time(), self._seat.project) as draft:
            same_branch = any(fact.text == tree.branch for fact in draft.of("branch"))
            edited = min((fact.at for fact in draft.of("file")), default=0)
            if same_branch:
                commits_undone(draft, tree.dropped)
            for at, sha, subject in tree.commits:
                if same_branch or at >= edited - 1:  # a checkout brings commits that are nobody's work now
                    record_commit(draft, subject, sha)
            worktree_seen(draft, tree.branch, tree.head, states, tree.elsewhere)
            edits_settled(draft, tree.committed_at, asked)

    def _check_conditions(self) -> None:
        now, name = time.monotonic(), self._store.name
        probes = {f"probe `{p.name}`": p for p in self._pipeline.config.probes if not p.agents or name in p.agents}
        possible = {"vitals", *probes}
        if now >= self._due.get("vitals", 0):
            self._due["vitals"] = now + VITALS_EVERY
            self._note("vitals", abnormal_vitals(self._seat.pid) if self._seat.pid else None, possible)
        for tag, probe in probes.items():
            if tag not in self.running and now >= self._due.get(tag, 0):
                self._due[tag] = now + probe.every
                self.running.add(tag)
                self._in_background(
                    partial(probe_fault, probe, self._seat.project), partial(self._take_probe, tag, possible)
                )

    def _take_probe(self, tag: str, possible: set[str], result: Future[str | None]) -> None:
        self.running.discard(tag)
        self._note(tag, f"{tag}: {fault}" if (fault := result.result()) else None, possible)

    def _note(self, tag: str, fault: str | None, possible: set[str]) -> None:
        if fault or self._store.journal.capsule.of("condition"):
            with self._pipeline.drafting("screen", time.time(), self._seat.project) as draft:
                conditions_seen(draft, [tag], {tag: fault} if fault else {}, possible)

    def _ask_second_reader(self) -> None:
        settings = self._pipeline.config.second_reader
        conversation = list(self._pipeline.conversation)
        if settings.command and conversation and "reader" not in self.running:
            self.running.add("reader")
            work = partial(run_configured, settings.command, settings.timeout, second_reader.question(conversation))
            self._in_background(work, partial(self._take_answer, conversation))

    def _take_answer(self, conversation: list[second_reader.Utterance], result: Future[CommandResult]) -> None:
        self.running.discard("reader")
        fault = (outcome := result.result()).fault
        try:
            with self._pipeline.drafting("transcript", time.time(), self._seat.project) as draft:
                if not fault:
                    second_reader.take_answer(draft, outcome.output, conversation)
        except (ValueError, RecursionError):
            fault = "its answer is not JSON"
        self._store.warn(
            "reader",
            Problem(f"the second reader failed ({fault})", "the handshake is made without it") if fault else None,
        )
