"""Binds one agent to its transcript, and takes in what it and its subagents append. The reading runs in the background."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial

import msgspec

from observer.agents.pipeline import Pipeline
from observer.base.errors import Problem
from observer.daemon.faults import describe, log
from observer.daemon.step_queue import RunInBackground
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.binding import OWN_START, PaneEvidence, bind
from observer.sources.transcripts.children import Growth, grown
from observer.sources.transcripts.reader import (
    Batch,
    Began,
    Candidate,
    Reader,
    Unreadable,
    count_row,
    format_seems_changed,
    skipped,
)
from observer.state.records import Cursor, unreported
from observer.writer.agent_store import AgentStore

LOOK_EVERY = 1.0  # seconds
GIVEN_UP_AFTER = 1800  # seconds of silence, after which a subagent no longer counts as working

AT_REST = 1.0  # seconds without growth, after which an unfinished end is taken as it is
# A prompt on the screen is looked for in the transcripts for these seconds, and then for these polls.
BIND_TIMEOUT, BIND_TRIES = 2.0, 2
MISSING_PROMPTS = 3  # on the screen but not in the transcript: its format has changed, or it is another's


class ChildFollower:
    """The positions in the subagents' transcripts, and whether any of them works."""

    def __init__(self, pipeline: Pipeline, started: float) -> None:
        self._pipeline, self._started = pipeline, started
        self.cursors: dict[str, Cursor] = dict(pipeline.journal.state.children)
        self.active_at = max((cursor.at for cursor in self.cursors.values() if cursor.at >= started), default=0.0)
        self._next_look = 0.0

    @property
    def are_working(self) -> bool:
        """Whether a subagent of this process still works. Those of an earlier one died with it."""
        since = max(self._started, time.time() - GIVEN_UP_AFTER)
        return self.active_at >= since and any(
            child.tag == "working" and child.at >= since for child in unreported(self._pipeline.journal.capsule)
        )

    def is_due(self) -> bool:
        """Whether to look now. A subagent that has not written yet shows as a call or a job of its lead."""
        if time.monotonic() < self._next_look:
            return False
        capsule, now = self._pipeline.journal.capsule, time.time()
        if now - self.active_at < GIVEN_UP_AFTER:
            return True
        return now - capsule.updated < GIVEN_UP_AFTER and bool(capsule.of("doing", "job"))

    def take(self, growths: Iterable[Growth]) -> None:
        """Takes in what the subagents wrote. Each position goes into the same append as the row that it accounts for."""
        journal, now = self._pipeline.journal, time.time()
        self._next_look = time.monotonic() + LOOK_EVERY
        for growth in growths:
            before = journal.state.seq
            self.cursors[growth.cursor.path] = growth.cursor
            self.active_at = max(self.active_at, min(growth.written_at, now))
            if worked := growth.worked:
                self._pipeline.observe([replace(worked, at=min(worked.at, now))], "transcript")
            if journal.state.seq > before:
                journal.attach_child_cursor(growth.cursor)


@dataclass(frozen=True)
class _Result:
    """What one round of binding and reading found."""

    bound: Candidate | None
    why_not: str = ""
    batch: Batch | None = None
    fault: str = ""
    fingerprint: tuple[object, ...] = ()
    children: tuple[Growth, ...] = ()


class TranscriptFollower:
    """Finds one agent's transcript, and hands what is appended to the pipeline."""

    def __init__(
        self,
        reader: Reader,
        process: AgentProcess,
        store: AgentStore,
        pipeline: Pipeline,
        in_background: RunInBackground,
    ) -> None:
        self.reader = reader
        self.process = process
        self.store = store
        self.pipeline = pipeline
        self._in_background = in_background
        self.bound: Candidate | None = None
        self.why_not = "not looked for yet"
        self.announced: Candidate | None = None
        self.alone = True  # the only agent of its program in its project
        self.busy = False
        self.children = ChildFollower(pipeline, process.started)
        self._cursor = pipeline.journal.state.transcripts.get(pipeline.journal.capsule.project)
        seat = pipeline.journal.state.seat
        if (
            self._cursor and seat and self._cursor.session in (seat.session, "") and self._cursor.at >= process.started
        ):  # the daemon was restarted, and the agent was not
            self.bound = Candidate(self._cursor.path, self._cursor.session)
            pipeline.transcript_known()
        self._earlier = None if self.bound else self._cursor  # an earlier run's, which this one may resume
        if self._earlier:
            pipeline.hold_back_screen()
        self._fingerprint: tuple[object, ...] = ()
        self._tries, self._occasion = BIND_TRIES, (0, 0)
        self._occasion_at = time.monotonic()
        self._closing = self._again = False

    def announce(self, candidate: Candidate) -> None:
        self.announced, self._tries = candidate, BIND_TRIES

    def moved_to(self, folder: str) -> None:
        """Looks for the transcript again, in the folder where the agent works now."""
        self.process = replace(self.process, folder=folder)
        self._occasion_at, self._tries = time.monotonic(), BIND_TRIES
        journal = self.pipeline.journal
        if not (self.bound and self._cursor and self._cursor.session == self.bound.session):
            self._cursor = journal.state.transcripts.get(journal.capsule.project)

    def named_session(self) -> str | None:
        """The session that the program itself says this process is in now. A command line names only the first."""
        try:
            named = self.reader.exact(self.process)
        except (Unreadable, OSError):
            return None
        return named.session if named and named.session not in self.process.command else None

    def follow_screen(self) -> None:
        """Looks for the transcript again after a new prompt or a clear, which may tell which one is this agent's."""
        if (self.pipeline.prompts_shown, self.pipeline.clears) != self._occasion:
            self.advance()

    def advance(self) -> None:
        occasion = self.pipeline.prompts_shown, self.pipeline.clears
        if occasion != self._occasion:
            if occasion[1] != self._occasion[1]:  # a clear begins another transcript
                self.announced = None
            self._occasion = occasion
            self._occasion_at = time.monotonic()
            self._tries = BIND_TRIES
        if self.busy:
            self._again = True
        elif (
            self._tries
            or self._closing
            or (self.bound and self.reader.fingerprint(self.bound.path) != self._fingerprint)
            or (self.bound and self.reader.children and self.children.is_due())
        ):
            pipeline, self.busy, self._again = self.pipeline, True, False
            evidence = PaneEvidence(
                self.process, tuple(pipeline.prompt_keys), self.alone, self.announced, self.bound, pipeline.clears > 0
            )
            rebind = self._tries > 0 and not (self._closing and self.bound)
            if rebind and time.monotonic() - self._occasion_at > BIND_TIMEOUT:
                self._tries -= 1
            self._in_background(partial(self._round, evidence, rebind, self._cursor), self._take)

    def close(self) -> None:
        """Reads what a process that has gone wrote last."""
        self._closing = True
        self.advance()

    def finish(self) -> bool:
        """Closes it, and says whether the last reading is done."""
        if not self._closing:
            self.close()
        return not self.busy

    def _round(self, evidence: PaneEvidence, rebind: bool, cursor: Cursor | None) -> _Result:
        """One round of reading: the lead's transcript, and once that is at its end, the subagents'."""
        result = self._work(evidence, rebind, cursor)
        if not (self.reader.children and result.bound and result.batch) or result.batch.more:
            return result
        return replace(result, children=tuple(grown(self.reader.children, result.bound, self.children.cursors)))

    def _work(self, evidence: PaneEvidence, rebind: bool, cursor: Cursor | None) -> _Result:
        bound = evidence.current
        try:
            found = bind(self.reader, evidence) if rebind else bound or self.why_not
            if isinstance(found, str):
                return _Result(None, found)
            # The transcript that is being left is read to its end first.
            leaving = bound and (found.path, found.session) != (bound.path, bound.session)
            if leaving and cursor and os.path.exists(cursor.path) and (rest := self.reader.read(cursor, True)).items:
                return _Result(bound, batch=replace(rest, more=True))
            bound = found
            return self._read(bound, cursor)
        except Exception as error:  # whatever is wrong with the transcript, the screen can still be read
            cause = getattr(error, "strerror", None) or (error if isinstance(error, Unreadable) else describe(error))
            fault = f"cannot read {bound.path if bound else 'its transcript'}: {cause}"
            return _Result(bound, fault, fault=fault, fingerprint=self.reader.fingerprint(bound.path) if bound else ())

    def _read(self, bound: Candidate, cursor: Cursor | None) -> _Result:
        if not (fingerprint := self.reader.fingerprint(bound.path)):
            return _Result(bound)
        if cursor and cursor.session and cursor.session == bound.session and not os.path.exists(cursor.path):
            cursor = msgspec.structs.replace(cursor, path=bound.path)  # the file moved with the agent
        if not cursor or (cursor.path, cursor.session) != (bound.path, bound.session):
            # What a resumed session copies from the last one is known, and a shared file's past is not ours.
            floor = self.process.started - OWN_START if self.reader.shared_file else 0
            cursor = Cursor(bound.path, bound.session, known_until=max(floor, cursor.at if cursor else 0))
        at_rest = self._closing or time.time() - os.stat(bound.path).st_mtime > AT_REST
        batch = self.reader.read(cursor, at_rest)
        is_settled = batch.left_nothing or (at_rest and not batch.more)
        return _Result(bound, batch=batch, fingerprint=fingerprint if is_settled else ("unsettled",))

    def _take(self, future: Future[_Result]) -> None:
        self.busy = False
        result, pipeline = future.result(), self.pipeline
        if self._fingerprint and not result.fingerprint:  # the file is gone, and may have been moved
            self._tries = BIND_TRIES
        self.bound, self.why_not = result.bound, result.why_not
        if batch := result.batch:
            self._notice_resuming(batch.cursor)
        pipeline.release_screen()
        if batch:
            self._hand_over(batch)
            self._cursor = batch.cursor
        self._fingerprint = result.fingerprint
        self.children.take(result.children)
        fault = result.fault
        if batch and not batch.more and pipeline.prompts_not_in_transcript >= MISSING_PROMPTS:
            fault = f"{batch.cursor.path} lacks the prompts on the screen; its format may have changed"
        if fault or not result.bound:
            pipeline.transcript_lost()
        self.store.warn("transcript", Problem(f"{fault}, so only the screen is read") if fault else None)
        self.store.warn("odd rows", _odd_rows_warning(self._cursor) if self.bound else None)
        if (batch and batch.more) or self._again or any(child.more for child in result.children):
            self.advance()
        elif self._closing:
            pipeline.take_last_words()

    def _notice_resuming(self, cursor: Cursor) -> None:
        """Tells the pipeline of a resumed conversation. Read on from its end, a transcript does not say so itself."""
        earlier, self._earlier = self._earlier, None
        if earlier and earlier.session and earlier.session == cursor.session:
            self.pipeline.transcript_known()
            self.pipeline.take([Began(time.time(), cursor.session)], time.time())

    def _hand_over(self, batch: Batch) -> None:
        """Gives a batch to the pipeline. If an item raises, the rest go one at a time, so that it costs only itself."""
        before = self.pipeline.journal.state.seq
        try:
            self.pipeline.take_batch(batch, time.time())
        except Exception:
            log.exception(f"{self.store.name}: an item of the transcript could not be taken")
            reached = self._newest_fact() if self.pipeline.journal.state.seq > before else 0
            # With no items this raises only if the fault is not an item's. Then the position stays.
            self.pipeline.take_batch(replace(batch, items=[]), time.time())
            for item in batch.items:
                if item.at > reached:
                    self._hand_over_alone(replace(batch, items=[item]))

    def _hand_over_alone(self, batch: Batch) -> None:
        try:
            self.pipeline.take_batch(batch, time.time())
        except Exception:
            count_row(batch.cursor.memory, odd=True)

    def _newest_fact(self) -> float:
        facts = self.pipeline.journal.capsule.facts.values()
        return max((fact.at for fact in facts if fact.source == "transcript"), default=0)


def _odd_rows_warning(cursor: Cursor | None) -> Problem | None:
    if not (cursor and format_seems_changed(cursor)):
        return None
    return Problem(
        f"{skipped(cursor)} rows of {cursor.path} were skipped",
        "its format may have changed, so look for a newer tmbridge",
    )
