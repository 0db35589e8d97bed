"""Keeps up with one agent's subagents. Their transcripts are read in the same background round as the lead's."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import replace

from observer.agents.pipeline import Pipeline
from observer.sources.transcripts.children import Growth
from observer.state.children import unreported
from observer.state.records import Cursor

LOOK_EVERY = 1.0  # seconds
GIVEN_UP_AFTER = 1800  # seconds of silence, after which a subagent no longer counts as working


class ChildFollower:
    """The positions in the subagents' transcripts, and whether any of them works."""

    def __init__(self, pipeline: Pipeline, started: float) -> None:
        self._pipeline, self._started = pipeline, started
        self.cursors: dict[str, Cursor] = dict(pipeline.journal.state.children)
        self.active_at = max((cursor.at for cursor in self.cursors.values() if cursor.at >= started), default=0.0)
        self._next_look = 0.0

    @property
    def are_working(self) -> bool:
        """Those of an earlier process died with it."""
        since = max(self._started, time.time() - GIVEN_UP_AFTER)
        return self.active_at >= since and any(
            child.tag == "working" and child.at >= since for child in unreported(self._pipeline.journal.capsule)
        )

    def is_due(self) -> bool:
        """An idle agent costs nothing: it cannot start a subagent without writing to its own transcript."""
        if time.monotonic() < self._next_look:
            return False
        capsule, now = self._pipeline.journal.capsule, time.time()
        in_turn = not capsule.counters.answered and now - capsule.updated < GIVEN_UP_AFTER
        return in_turn or now - self.active_at < GIVEN_UP_AFTER

    def take(self, growths: Iterable[Growth]) -> None:
        """Each position goes into the same append as the row that it accounts for."""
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
