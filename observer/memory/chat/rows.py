"""Turns a chat agent's entries into our rows. Each is built on the state that the ones before it left."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from observer.base.notes import KINDS
from observer.memory.chat.reading import ChatEntry
from observer.state.notes import LASTING, Note, note_id, note_row
from observer.state.records import AgentState, Claim, Data, Released, Row, stamp
from observer.text.words import stems

_KIND = re.compile(rf"(?i)[*\[]*(?:proposed )?({'|'.join(KINDS)})(?:\]|\**:)\**\s*")
_REASON = re.compile(r"(?:\s*[—–;]\s*|\s+-\s+|\s+)\(?\**(Why|Rejected|Reason|WHY|REJECTED)\**:\**\s*")
_LOCK_WORDS = (
    r"(?i)^(?:set |took |released? )?(?:un)?(?:lock(?:ed)?|claimed|released?)\b(?: set| released)?(?: on)?:?\s*"
)


def rows_for(state: AgentState, entry: ChatEntry, project: str, now: float) -> Iterator[Row]:
    """The first carries the entry's key."""
    at = min(entry.at or now, now)
    if entry.code in ("LOCK_SET", "LOCK_RELEASE"):
        row = _lock_row(state, entry.code == "LOCK_SET", _paths(entry.event, project), project, at)
        row.event = entry.event
    elif (note := _note(entry, project)) and note_id(note.kind, project, note.text) not in state.imported:
        row = note_row(state, note, at)
        row.data.imported = [note_id(note.kind, project, note.text)] if note.kind in LASTING else []
        row.importance = "high" if entry.high else row.importance
    else:
        event = "Imported again." if note else entry.event or "Imported how things stand."
        row = Row(timestamp=stamp(at), event_code="STATE_CHANGE" if note else entry.code or "STATE_CHANGE", event=event)
    row.needs_operator = row.needs_operator or entry.needs_operator
    row.data.imported += [entry.key]
    yield row
    if entry.open_items is not None:
        yield from _open_rows(state, entry.open_items, project, at)
    yield from _listed_lock_rows(state, entry, project, at)


def _listed_lock_rows(state: AgentState, entry: ChatEntry, project: str, at: float) -> Iterator[Row]:
    if wanted := [path for lock in entry.locks or () for path in _paths(lock, project) if path not in state.claims]:
        yield _lock_row(state, True, wanted, project, at)
    if entry.locks is not None:
        kept = {path for lock in entry.locks for path in _paths(lock, project)}
        if gone := [path for path in state.claims if path not in kept and f"lock {path}" in state.imported]:
            yield _lock_row(state, False, gone, project, at)


def _note(entry: ChatEntry, project: str) -> Note | None:
    prefix = _KIND.match(entry.event)
    if entry.code == "DECISION":
        kind = prefix[1].lower() if prefix and prefix[1].lower() in LASTING else "decision"
    elif entry.code in ("STATE_CHANGE", None) or (entry.code == "ERROR" and entry.high):
        default = "reference" if entry.code == "ERROR" else "state"
        kind = prefix[1].lower() if prefix else default
    else:
        return None
    text, *reasons = _REASON.split(entry.event[prefix.end() :] if prefix else entry.event)
    given = {label.lower(): words for label, words in zip(reasons[::2], reasons[1::2], strict=True)}
    why = given.get("why") or given.get("reason", "")
    rejected = given.get("rejected", "")
    return Note(kind=kind, text=text, why=why, rejected=rejected, project=project) if text.strip() else None


def _open_rows(state: AgentState, items: list[str], project: str, at: float) -> Iterator[Row]:
    """A list holds all that is open. It closes only what an import had opened."""
    known = {stems(fact.text): fact for fact in state.capsule(project).notes("open", "next")}
    for item in (each for each in items if stems(each) not in known):
        row = note_row(state, Note(kind="open", text=item, project=project), at)
        row.data.imported = [f"open {row.data.add[0].id}"]
        yield row
    listed = set(map(stems, items))
    if gone := [
        f for words, f in known.items() if words not in listed and f"open {f.id}" in state.imported and f.at <= at
    ]:
        event = f"No longer open: {'; '.join(fact.text for fact in gone)}"
        yield Row(timestamp=stamp(at), event=event, data=Data(retire=[fact.id for fact in gone]))


def _paths(event: str, project: str) -> list[str]:
    files = re.findall(r"`([^`]+)`", event) or re.findall(r"(?<![\w/.-])[\w./~-]*\w\.[A-Za-z]\w{1,7}\b", event)
    names = files or [re.sub(_LOCK_WORDS, "", event).rstrip(". ") or "unnamed"]
    return [os.path.normpath(os.path.join(project, name)) for name in names]


def _lock_row(state: AgentState, setting: bool, paths: list[str], project: str, at: float) -> Row:
    names = ", ".join(os.path.relpath(path, project) for path in paths)
    if setting:
        data = Data(claimed=[Claim(path, project, at) for path in paths], imported=[f"lock {path}" for path in paths])
        return Row(timestamp=stamp(at), event_code="LOCK_SET", event=f"Claimed {names}.", data=data)
    freed = [held for held in state.claims if any(held == path or stems(held) <= stems(path) for path in paths)]
    return Row(
        timestamp=stamp(at), event_code="LOCK_RELEASE", event=f"Released {names}.", data=Data(released=Released(freed))
    )
