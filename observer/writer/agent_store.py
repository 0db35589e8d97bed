"""Writes one agent's files: the ledger first, then all that is derived from it."""

from __future__ import annotations

import copy
import os
import time
from pathlib import Path

import msgspec

from observer.agents.lifecycle import runs, summary_of
from observer.base.errors import Problem, Refused
from observer.base.files import read_if_there, write_atomic
from observer.base.names import save_card
from observer.base.paths import (
    ASIDE,
    CLAIMS,
    HANDSHAKE,
    MANIFEST,
    OWN_STATE,
    WARM_START,
    agent_folder,
    digest,
    project_folder,
)
from observer.base.seats import SEAT_FILE, SEAT_FORMAT
from observer.config.schema import Config
from observer.delivery.hook.occasion import occasion_unasked
from observer.handshake.budget import Budget
from observer.handshake.render import render_handshake
from observer.memory.lasting import LastingMemoryCache
from observer.memory.left_work import LAST_REQUEST, last_request_file, left_work
from observer.memory.manifest import manifest_of, manifest_row, render_manifest
from observer.memory.own_state import own_state
from observer.memory.warm_start import PART_SIZE, WHOLE_SIZE, warm_start
from observer.state.fold import awaits_bank, has_manifest
from observer.state.records import AgentState, Capsule, Data, Fact, Row, seconds, stamp
from observer.state.rows import is_only_steps
from observer.store.agents import Loaded, keep_copy, load_agent, report_losses, save_checkpoint
from observer.store.journal import Journal
from observer.store.ledger import Ledger, Place
from observer.store.purged import with_purged
from observer.store.user_file import UserFile
from observer.writer.outside import remember_block
from triggers.kinds import SESSION_ENDS, TRIGGERS

LASTING_MEMORY_AGE = 30  # seconds, for the saved copies; a delivery looks afresh
STEPS_LAG = 5  # seconds for which the files may lack the latest tool calls, or the latest part of an import
CHECKPOINT_EVERY = 128 << 10  # bytes of ledger
# Warnings that say nothing about how far the handshake can be trusted.
OPERATORS_OWN = ("write", "notify", "capped", "delivery")


class AgentStore:
    """One agent's journal, warnings and files."""

    def __init__(self, home: str, name: str, lasting_cache: LastingMemoryCache | None = None) -> None:
        self.home = home
        self.name = name
        self.lasting_cache = lasting_cache or LastingMemoryCache(home, Config())
        self.journal = Journal(AgentState(name))
        self.warnings: dict[str, Problem] = {}  # by cause, so that each can be withdrawn
        self.user_file: str | None = None
        self.saved: list[Row] = []  # on disk, and not yet announced
        self.reload()

    def reload(self) -> None:
        """Reads the agent from disk again. Call it after its folder or its ledger was changed from outside."""
        self.folder = agent_folder(self.home, self.name)
        loaded = load_agent(self.home, self.name)
        self.journal.state = loaded.state
        loaded.state.tombstones = with_purged(self.home, loaded.state.tombstones)
        self._ledger = Ledger(self.folder)
        self._end = loaded.reading.end
        self._checkpoint_at = loaded.checkpoint_at
        self._damage: Loaded | None = loaded
        self._written: dict[str, str] = {}  # by path
        self._stale: set[str] = set()  # projects whose files may be behind
        self._lagging: set[str] = set()  # projects whose files may stay behind for `STEPS_LAG`
        self._published = 0.0  # by the monotonic clock
        self._uncopied: set[str] = set()  # projects whose handshake is current, and whose other files are not
        self.refresh()
        self._dated: list[Row] = []  # those that call for a dated copy of the handshake
        self._block: UserFile | None = None
        self.journal.follow_clock(time.time())

    @property
    def has_unsaved(self) -> bool:
        return bool(self.journal.unsaved or self._stale or self._damage or self.saved or "write" in self.warnings)

    @property
    def _lag_is_over(self) -> bool:
        return bool(self._lagging) and time.monotonic() >= self._published + STEPS_LAG

    @property
    def has_work(self) -> bool:
        return self.has_unsaved or bool(self.user_file or self._lag_is_over)

    def warn(self, cause: str, warning: Problem | None) -> None:
        """Sets the warning for a cause, or with None withdraws it."""
        if self.warnings.get(cause) != warning:
            self.warnings.pop(cause, None)
            if warning:
                self.warnings[cause] = warning
            self.refresh()

    def set_user_file(self, path: str | None) -> None:
        """Names the user's own file in which the handshake is kept as a marked block, or none."""
        self.user_file = path

    def take_saved(self) -> list[Row]:
        """The rows that have reached the disk since the last call."""
        rows, self.saved = self.saved, []
        return rows

    def refresh(self) -> None:
        """Has the files written again, except those of a project that was left and deleted, such as a worktree."""
        state = self.journal.state
        in_use = {each.project for each in (state.seat, state.latest()) if each}
        current = {project for project in state.capsules if project in in_use or os.path.isdir(project)}
        self._stale |= current or state.capsules.keys()

    def append_history(self, rows: list[Row]) -> None:
        """Adds rows of another ledger in one append. Call it after a save."""
        for seq, row in enumerate(rows, self.journal.state.seq + 1):
            row.seq = seq
        self._append(rows)
        self.reload()

    def flush(self, now: float, asked: bool = False, may_lag: bool = False) -> bool:
        """Writes the ledger and the handshake. The files that repeat them follow when `asked`, or once it has stopped.

        After a failure the rows stay in memory and the last good files stay on disk, until a later flush succeeds.
        With `may_lag`, more rows are about to follow, so all but the ledger waits for them.
        """
        try:
            self._restore_if_deleted(now)
            self._set_damage_aside(now)
            self._save_rows()
            if may_lag and not self._dated:
                self._lagging |= self._stale
                self._stale.clear()
                self._published = time.monotonic()
            self._publish(now)
            if self._uncopied and (asked or not runs(self.journal.state)):
                self._publish_copies(now)
            if self._end > Place(self._checkpoint_at.segment, self._checkpoint_at.offset + CHECKPOINT_EVERY):
                self.checkpoint()
        except OSError as error:
            fault = f"cannot write {error.filename or self.folder}: {error.strerror}"
            self.warn("write", Problem(fault, "it is retried at each poll"))
            return False
        self.warnings.pop("write", None)
        return True

    def save(self, now: float, may_lag: bool = False) -> None:
        """A flush that brings every file up to date, unless it `may_lag`, and raises if it fails."""
        self._published = 0
        if not self.flush(now, asked=True, may_lag=may_lag):
            raise Refused(self.warnings["write"])

    def warnings_for_agent(self) -> list[Problem]:
        """The warnings that say how far the handshake can be trusted."""
        return [warning for cause, warning in self.warnings.items() if cause not in OPERATORS_OWN]

    def warm_start(self, project: str, now: float, handshake: str = "", size: int = PART_SIZE) -> str:
        """The warm start for a file or for typing, where no hook says what its reader has lost."""
        state = self.journal.state
        warnings = self.warnings_for_agent()
        lasting = self.lasting_cache.lasting(self.name, project, LASTING_MEMORY_AGE if handshake else 0)
        length = self.lasting_cache.config.handshake_size
        left = left_work(self.home, state, project)
        occasion = occasion_unasked(state.capsule(project))
        return warm_start(state, project, now, warnings, handshake, lasting, length, occasion, size, left)

    def rules(self, project: str) -> list[Fact]:
        """The vault's rules for this agent, as last read."""
        return self.lasting_cache.lasting(self.name, project, LASTING_MEMORY_AGE).rules

    def checkpoint(self) -> None:
        """Saves the folded state, if every row is on disk, and archives the full segments."""
        if not self.journal.unsaved and self._end != self._checkpoint_at:
            save_checkpoint(self.folder, self.journal.state, self._end)
            self._checkpoint_at = self._end
            self._ledger.archive_before(self._end.segment)

    def _record_error(self, event: str, now: float, data: Data | None = None) -> None:
        self.journal.record(Row(timestamp=stamp(now), event_code="ERROR", event=event, data=data or Data()))

    def _restore_if_deleted(self, now: float) -> None:
        if self._end == Place() or self._ledger.holds(self._end):
            return
        self._end = load_agent(self.home, self.name).reading.end  # a command may have begun a new ledger meanwhile
        self._checkpoint_at = Place()
        self._written.clear()
        event = "The ledger was deleted. Its history is lost; the current state is restored from memory."
        self._record_error(event, now, Data(restored=copy.deepcopy(self.journal.state)))
        self.refresh()

    def _set_damage_aside(self, now: float) -> None:
        if not (loaded := self._damage):
            return
        pieces = [("ledger-row", line) for _, line in loaded.reading.damaged]
        if loaded.reading.torn:
            pieces.append(("torn-append", loaded.reading.torn))
        if loaded.damaged_checkpoint is not None:
            pieces.append(("snapshot", loaded.damaged_checkpoint))
        for what, content in pieces:
            path = os.path.join(self.folder, ASIDE, f"{what}-{digest(content.decode('latin-1'))}")
            if not os.path.exists(path):
                write_atomic(path, content)
                self._record_error(f"Damage found ({what}) and kept in {path}; everything else was read.", now)
        if self.journal.state.losses:
            self.journal.record(report_losses(self.folder, self.journal.state, now, loaded.last_handshake))
        self._damage = None

    def _save_rows(self) -> None:
        """Appends the unsaved rows, and notes which files they leave behind."""
        if not self.journal.unsaved:
            return
        self._record_manifest_at_end()
        self._append(self.journal.unsaved)
        rows = self.journal.take_unsaved()
        self.saved += rows
        for row in rows:
            if row.project and row.event_code != "HEARTBEAT":
                (self._lagging if is_only_steps(row) else self._stale).add(row.project)
        if any(row.source == "note" for row in rows):
            self.refresh()
        self._dated += [row for row in rows if row.episode in (*TRIGGERS, *SESSION_ENDS)]

    def _record_manifest_at_end(self) -> None:
        """Calls for the bank, if an unsaved row ends a session that leaves a manifest."""
        for row in reversed(self.journal.unsaved):
            if row.data.manifest:
                return  # a flush that failed has done it
            if row.episode in SESSION_ENDS and has_manifest(self.journal.state):
                self.journal.record(manifest_row(self.journal.state, seconds(row.timestamp)))
                return

    def _append(self, rows: list[Row]) -> None:
        if self._end == Place():
            save_card(self.folder, self.name)
        self._end = self._ledger.append(rows, self._end)

    def _publish(self, now: float) -> None:
        """Writes the handshakes that are behind, and the small files that other commands go by."""
        if self._stale or self._lag_is_over:
            self._stale |= self._lagging
            self._lagging.clear()
            self._published = time.monotonic()
            for project in sorted(self._stale):
                self._publish_handshake(project, now)
            self._publish_summaries()
            self._uncopied |= self._stale
            self._stale.clear()
        self._dated.clear()
        if self.user_file and (text := self._written.get(os.path.join(self.folder, HANDSHAKE))):
            self._keep_user_file(self.user_file, text, now)

    def _foremost_capsule(self) -> Capsule | None:
        """The capsule whose handshake is also the agent's own `HANDSHAKE.md`."""
        if latest := self.journal.state.latest():
            return latest
        if self.journal.capsule.reason:
            return self.journal.capsule
        # A last fact that was forgotten or dropped must leave that file too.
        emptied = (capsule for capsule in self.journal.state.capsules.values() if capsule.updated)
        return max(emptied, key=lambda capsule: capsule.updated, default=None)

    def _publish_handshake(self, project: str, now: float) -> None:
        state = self.journal.state
        capsule = state.capsule(project)
        if not (capsule.facts or capsule.reason or capsule.counters.turn or capsule.updated or state.tombstones):
            return
        budget = Budget.of(self.lasting_cache.config.handshake_size)
        text = render_handshake(self.name, capsule, now, budget, rules=self.rules(project))
        self._write(os.path.join(project_folder(self.home, self.name, project), HANDSHAKE), text)
        if capsule is self._foremost_capsule():
            self._write(os.path.join(self.folder, HANDSHAKE), text)
        if dated := [row for row in self._dated if row.project == project]:
            keep_copy(Path(self.folder), dated[-1], text)

    def _publish_summaries(self) -> None:
        state = self.journal.state
        if seat := summary_of(state):
            content = msgspec.json.encode({"v": SEAT_FORMAT, **seat._asdict()})
            self._write(os.path.join(self.folder, SEAT_FILE), content.decode())
        manifest = render_manifest(manifest_of(state)) if awaits_bank(state) else ""
        self._write(os.path.join(self.folder, MANIFEST), manifest)
        self._write(os.path.join(self.folder, CLAIMS), "".join(f"{path}\n" for path in state.claims))

    def _publish_copies(self, now: float) -> None:
        """Writes the files that repeat the handshake: the warm start, the last request and the own state."""
        state = self.journal.state
        for project in sorted(self._uncopied):
            folder = project_folder(self.home, self.name, project)
            handshake = self._written.get(os.path.join(folder, HANDSHAKE), "")
            self._write(os.path.join(folder, WARM_START), self.warm_start(project, now, handshake, WHOLE_SIZE))
            self._write(os.path.join(folder, LAST_REQUEST), last_request_file(state, project))
        latest = state.latest()
        lasting = self.lasting_cache.lasting(
            self.name, latest.project if latest else max(self._uncopied), LASTING_MEMORY_AGE
        )
        self._write(os.path.join(self.folder, OWN_STATE), own_state(state, lasting, now))
        self._uncopied.clear()

    def _write(self, path: str, text: str) -> None:
        """Writes a file if its text has changed. With no text, it removes the file."""
        if (known := self._written.get(path)) is None:
            known = (read_if_there(path) or b"").decode(errors="replace")
        if known and not text:
            Path(path).unlink(missing_ok=True)
        elif text != known:
            # It can be made again from the ledger, and is at each start. Only a trigger is worth waiting for the disk.
            write_atomic(path, text, durable=bool(self._dated))
        self._written[path] = text

    def _keep_user_file(self, path: str, text: str, now: float) -> None:
        if not self._block or self._block.path != path:
            remember_block(self.folder, path)
            self._block = UserFile(path, self.folder)
        if aside := self._block.keep(text, now):
            event = f"The block in {path} was edited from outside, and is restored. The edited file is kept as {aside}."
            self._record_error(event, now)
