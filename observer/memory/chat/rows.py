"""Turns a chat agent's entries into our rows. Each is built on the state that the ones before it left."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from msgspec.structs import replace

from observer.base.notes import KINDS
from observer.memory.chat.reading import ChatEntry
from observer.state.notes import LASTING, Note, note_id, note_row
from observer.state.records import AgentState, Claim, Data, Released, Row, stamp
from observer.text.words import stems

_KIND = re.compile(rf"(?i)[*\[]*(?:proposed )?({'|'.join(KINDS)})(?:\]|\**:)\**\s*")
_REASON = re.compile(r"(?:\s*[—–;]\s*|\s+-\s+|\s+)\(?\**(Why|Rejected|Reason|WHY|REJECTED)\**:\**\s*")
_FILE = re.compile(r"(?<![\w/.-])[\w./~-]*\w\.[A-Za-z]\w{1,7}\b")
_LOCK_WORDS = (
    r"(?i)^(?:set |took |released? )?(?:un)?(?:lock(?:ed)?|claimed|released?)\b(?: set| released)?(?: on)?:?\s*"
)


def rows_for(state: AgentState, entry: ChatEntry, project: str, now: float) -> Iterator[Row]:
    """The rows for one entry, of which the first carries its key. Fold each into `state` before taking the next."""
    at = min(entry.at or now, now)
    row = _event_row(state, entry, project, at)
    row.needs_operator = row.needs_operator or entry.needs_operator
    row.data.imported.append(entry.key)
    yield row
    if entry.open_items is not None:
        yield from _open_rows(state, entry.open_items, project, at)
    if entry.locks is not None:
        yield from _lock_rows(state, entry.locks, project, at)


def _event_row(state: AgentState, entry: ChatEntry, project: str, at: float) -> Row:
    if entry.code == "LOCK_SET":
        return replace(_claim_row(_paths(entry.event, project), project, at), event=entry.event)
    if entry.code == "LOCK_RELEASE":
        return replace(_release_row(_released_by(entry.event, state, project), project, at), event=entry.event)
    if not (note := _note(entry, project)):
        event = entry.event or "Imported how things stand."
        return Row(timestamp=stamp(at), event_code=entry.code or "STATE_CHANGE", event=event)
    if (key := note_id(note.kind, project, note.text)) in state.imported:
        return Row(timestamp=stamp(at), event="Imported again.")
    row = note_row(state, note, at)
    if note.kind in LASTING:
        row.data.imported.append(key)
    if entry.high:
        row.importance = "high"
    return row


def _lock_rows(state: AgentState, locks: list[str], project: str, at: float) -> Iterator[Row]:
    """The rows for a list of all that is locked. It frees only what an import had claimed."""
    listed = [path for lock in locks for path in _paths(lock, project)]
    if wanted := [path for path in listed if path not in state.claims]:
        yield _claim_row(wanted, project, at)
    if gone := [path for path in state.claims if path not in listed and f"lock {path}" in state.imported]:
        yield _release_row(gone, project, at)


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
    """The rows for a list of all that is open. It closes only what an import had opened."""
    known = {stems(fact.text): fact for fact in state.capsule(project).notes("open", "next")}
    for item in (each for each in items if stems(each) not in known):
        row = note_row(state, Note(kind="open", text=item, project=project), at)
        row.data.imported = [f"open {row.data.add[0].id}"]
        yield row
    listed = set(map(stems, items))
    unlisted = (fact for words, fact in known.items() if words not in listed)
    if gone := [fact for fact in unlisted if f"open {fact.id}" in state.imported and fact.at <= at]:
        event = f"No longer open: {'; '.join(fact.text for fact in gone)}"
        yield Row(timestamp=stamp(at), event=event, data=Data(retire=[fact.id for fact in gone]))


def _paths(event: str, project: str) -> list[str]:
    """What a lock is on: the files that its event names, or else its words, as if they were one."""
    names = re.findall(r"`([^`]+)`", event) or _FILE.findall(event)
    names = names or [re.sub(_LOCK_WORDS, "", event).rstrip(". ") or "unnamed"]
    return [os.path.normpath(os.path.join(project, name)) for name in names]


def _released_by(event: str, state: AgentState, project: str) -> list[str]:
    """The claims that a release means. A lock that is not on a file is known by its words, which may have others around."""
    released = []
    for path in _paths(event, project):
        if path in state.claims:
            released.append(path)
        elif not _FILE.fullmatch(os.path.basename(path)):
            released += [held for held in state.claims if stems(project) < stems(held) <= stems(path)]
    return released


def _claim_row(paths: list[str], project: str, at: float) -> Row:
    data = Data(claimed=[Claim(path, project, at) for path in paths], imported=[f"lock {path}" for path in paths])
    return Row(timestamp=stamp(at), event_code="LOCK_SET", event=f"Claimed {_listed(paths, project)}.", data=data)


def _release_row(paths: list[str], project: str, at: float) -> Row:
    data = Data(released=Released(paths))
    return Row(timestamp=stamp(at), event_code="LOCK_RELEASE", event=f"Released {_listed(paths, project)}.", data=data)


def _listed(paths: list[str], project: str) -> str:
    return ", ".join(os.path.relpath(path, project) for path in paths)
