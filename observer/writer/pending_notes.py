"""Folds the notes in `pending/`: in order, and exactly once. A file goes only after its row is on disk."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from observer.base.errors import Refused, cause_of
from observer.base.files import storable, sync_folder
from observer.base.paths import agent_folder
from observer.base.project import project_of
from observer.memory.lasting import LastingMemoryCache
from observer.memory.namespaces import project_for
from observer.state.fold import NOTES_AT_ONCE
from observer.state.notes import Note, note_row
from observer.state.records import AgentState, Row, stamp
from observer.store.agents import load_agent
from observer.store.journal import Journal
from observer.store.pending import Dropped, pending
from observer.writer.agent_store import AgentStore

BEING_WRITTEN = 3  # seconds for which the daemon takes a malformed file to be unfinished


class Folded(msgspec.Struct):
    """What became of the notes that waited: how many were folded, and a sentence for each that was set aside."""

    folded: int = 0
    set_aside: list[str] = msgspec.field(default_factory=list)


def apply_notes(store: AgentStore, result: Folded, now: float, may_be_unfinished: bool, folder: str) -> None:
    """Folds an agent's waiting notes, and adds the outcome to `result`.

    `folder` stands in for that of a note which names none, from an agent that has no project yet.
    """
    waiting = pending(store.folder)
    for start in range(0, len(waiting), NOTES_AT_ONCE):
        taken: list[Path] = []
        for dropped in waiting[start : start + NOTES_AT_ONCE]:
            try:
                if dropped.identity not in store.journal.state.folded:
                    _record(store.journal, store.lasting_cache, dropped, dropped.read(), now, folder)
                    result.folded += 1
            except OSError:
                raise  # no fault of the note's, which waits for the next try
            except Exception as error:
                is_unfinished = may_be_unfinished and abs(now - dropped.written_ns / 1e9) < BEING_WRITTEN
                if is_unfinished or not dropped.path.exists():
                    continue
                result.set_aside.append(_set_aside(store.journal, dropped, error, now))
            taken.append(dropped.path)
        if taken:
            store.save(now)
            for path in taken:
                path.unlink(missing_ok=True)
            sync_folder(taken[0].parent)


def _set_aside(journal: Journal, dropped: Dropped, error: Exception, now: float) -> str:
    """Sets a malformed note aside, and returns the sentence of the row that says so."""
    reason = storable(cause_of(error).removeprefix(f"{dropped.path}: "))
    event = storable(f"The note {dropped.path.name} was set aside as {dropped.set_aside(reason)}: {reason}.")
    journal.record(Row(timestamp=stamp(now), event_code="ERROR", event=event, source="note", needs_operator="CHECK"))
    return event


def _record(
    journal: Journal, lasting_cache: LastingMemoryCache, dropped: Dropped, note: Note, now: float, folder: str = ""
) -> None:
    state = journal.state
    project = _project_of_note(state, note, folder)
    backlog = lasting_cache.lasting(state.name, project).backlog if note.kind == "done" else {}
    at = min(dropped.written_ns / 1e9, now)
    journal.record(note_row(state, msgspec.structs.replace(note, project=project), at, dropped.identity, backlog))


def _project_of_note(state: AgentState, note: Note, folder: str) -> str:
    if given := os.path.expanduser(note.project):
        return given if given in state.capsules else project_of(given)
    if note.folder:
        return project_for(state, note.folder, writing=True)
    if last := state.seat or state.latest():
        return last.project
    return project_of(folder or os.path.expanduser("~"))


def with_pending(lasting_cache: LastingMemoryCache, name: str) -> AgentState:
    """The state as it will be once its notes are folded, for a reader. It writes nothing and takes no lock."""
    notes = []  # read first, so that one that is folded meanwhile is in the state
    for dropped in pending(agent_folder(lasting_cache.home, name)):
        with suppress(Refused):  # the fold reports it
            notes.append((dropped, dropped.read()))
    journal = Journal(load_agent(lasting_cache.home, name).state)
    folded = set(journal.state.folded)
    for dropped, note in notes:
        if dropped.identity not in folded:
            with suppress(Exception):  # the fold reports it
                _record(journal, lasting_cache, dropped, note, time.time())
    return journal.state
