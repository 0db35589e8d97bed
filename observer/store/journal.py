"""An agent's state in memory, with the rows that are not on disk yet. Every change goes through it."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec

from observer.base.files import storable_data
from observer.redaction.masking import redact
from observer.state.fold import fold
from observer.state.forgetting import without_purged_texts
from observer.state.records import AgentState, Capsule, Cursor, Data, Row, stamp
from observer.state.rows import open_items
from triggers.detector import Position
from triggers.kinds import SESSION_ENDS

Record = TypeVar("Record", bound=msgspec.Struct)
SKEW = 2  # seconds by which the latest row may lie ahead of the clock
NEVER_SET = 1.6e9  # a machine with no clock battery starts in 1970


def storable_record(record: Record) -> Record:
    """The record itself, or a copy in which whatever is not UTF-8 is spelled out."""
    try:
        msgspec.json.encode(record)
    except UnicodeEncodeError:
        return msgspec.convert(storable_data(msgspec.to_builtins(record)), type(record))
    return record


@dataclass
class Journal:
    """An agent's folded state, and its rows that wait for the next flush."""

    state: AgentState
    unsaved: list[Row] = field(default_factory=list)
    # The capsule just before a session's first prompt, for a program whose hook comes only after that.
    before_first_prompt: Capsule | None = None

    @property
    def capsule(self) -> Capsule:
        return self.state.capsule(self.state.seat.project if self.state.seat else "")

    def record(self, row: Row) -> None:
        """Completes a row, folds it into the state, and keeps it for the next flush."""
        row = without_purged_texts(storable_record(row), self.state.tombstones)  # the daemon may still know one
        if seat := row.data.seat or self.state.seat:
            row.project = row.project or seat.project
            row.session = row.session or seat.session
        row.seq = self.state.seq + 1
        row.event = redact(row.event)
        self._keep_capsule_before(row)
        fold(self.state, row)
        row.open_items = open_items(self.state.capsule(row.project))
        self.unsaved.append(row)

    def _keep_capsule_before(self, row: Row) -> None:
        if row.source == "note" or row.data.tombstone:
            self.before_first_prompt = None  # it would lack the note, or hold what was forgotten
        capsule = self.state.capsule(row.project)
        reason = capsule.reason
        counters = row.data.counters
        if not (reason and counters and reason.kind in SESSION_ENDS):
            return
        # A prompt that the screen showed is recorded again when the transcript has it.
        is_kept = self.before_first_prompt and self.before_first_prompt.reason == reason
        if reason.turn == capsule.counters.turn < counters.turn and not is_kept:
            self.before_first_prompt = copy.deepcopy(capsule)

    def take_unsaved(self) -> list[Row]:
        rows, self.unsaved = self.unsaved, []
        return rows

    def attach_cursor(self, cursor: Cursor) -> None:
        """Puts the transcript's position on the last unsaved row, so that both go into one append."""
        row = self.unsaved[-1]
        row.data.transcript = self.state.transcripts[row.project] = without_purged_texts(cursor, self.state.tombstones)

    def attach_child_cursor(self, cursor: Cursor) -> None:
        """The same for the position in a subagent's transcript."""
        self.unsaved[-1].data.child = cursor = without_purged_texts(cursor, self.state.tombstones)
        self.state.keep_child(cursor)

    def attach_position(self, position: Position) -> None:
        """Puts the screen's position on the last unsaved row, so that both go into one append."""
        self.unsaved[-1].data.screen = self.state.screen = without_purged_texts(position, self.state.tombstones)

    def follow_clock(self, now: float) -> None:
        """Records it if the clock has been set back since the latest row."""
        if self.state.written_at > now + SKEW and now > NEVER_SET:
            self.record(Row(timestamp=stamp(now), event="The clock was set back.", data=Data(clock_set_back=True)))
