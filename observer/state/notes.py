"""A note becomes one ledger row, and stands in the handshake beside what was observed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast

import msgspec
from msgspec.structs import replace

from observer.redaction.masking import redact
from observer.state.fact_kinds import FactKind
from observer.state.fold import is_proposal
from observer.state.forgetting import without_purged
from observer.state.records import AgentState, Capsule, Data, Fact, Noted, Row, day, fact_id, stamp
from observer.state.tags import NoteKind
from observer.text.words import clip, one_line, same_item, stems

LASTING = ("decision", "rule", "lesson", "backlog", "reference", "charter", "memory")
# How many of a kind the capsule keeps. Open items and a person's rules stay until they are closed or forgotten.
_KEPT = {
    "task": 1,
    "state": 1,
    "done": 12,
    "decision": 16,
    "lesson": 1,
    "backlog": 1,
    "reference": 4,
    "charter": 1,
    "memory": 1,
}
_SHOWN_AS: dict[str, FactKind] = {
    "open": "pending", "next": "pending", "done": "done", "decision": "decision", "rule": "rule", "state": "stopped",
    "task": "task",
}  # fmt: skip
LONGEST_SHOWN = 440


class Note(msgspec.Struct, kw_only=True):
    """A note as it waits in `pending/`."""

    v: int = 1
    kind: str
    text: str
    why: str = ""
    rejected: str = ""
    author: str = "agent"
    project: str = ""
    folder: str = ""  # where it was written, for one that does not know its project
    head: str = ""
    filing: dict[str, str] = {}


def note_id(kind: str, project: str, text: str) -> str:
    return fact_id(f"note {kind} {project}", text)


def labelled_reasons(why: str, rejected: str) -> list[str]:
    return [f"{label}: {words}" for label, words in (("Why", why), ("Rejected", rejected)) if words]


def spelled_out(fact: Fact) -> str:
    """A fact's text with its reasons."""
    return " — ".join([fact.text, *labelled_reasons(fact.why, fact.rejected)])


def label_of(fact: Fact) -> str:
    """What a person calls a fact's kind, such as `Decision` or `Proposed rule`."""
    if is_proposal(fact):
        return f"Proposed {fact.tag}"
    return kind_of(fact).capitalize()


def kind_of(fact: Fact) -> str:
    """A note's own kind, or else the fact's."""
    return fact.tag if fact.kind == "note" else fact.kind


def note_row(state: AgentState, note: Note, at: float, file: str = "", backlog: Mapping[str, str] | None = None) -> Row:
    """The ledger row that records a note. `backlog` is the agent's banked one, by path in the vault."""
    by_person = note.author == "person"
    if note.kind == "task" and not by_person:
        note = replace(note, kind="state")  # only the user's own words become a task
    capsule = state.capsule(note.project)
    fact = _note_fact(state, note, at)
    data = Data(add=[fact], retire=_displaced_by(fact, capsule), note=Noted(file, note.head, filing=note.filing))
    event = f"{label_of(fact)}: {spelled_out(fact)}"
    if note.kind == "task":
        data.retire += [each.id for each in capsule.of("task", "proposal") if each.at <= at]
    elif note.kind in ("open", "next"):
        data.retire += [each.id for each in capsule.notes("done") if each.text == fact.text]
    elif note.kind == "done" and (closed := _closed_by(fact, state, capsule, backlog or {})):
        banked = [key for key in closed if key in (backlog or {})]
        data.retire += [key for key in closed if key not in banked]
        data.note = Noted(file, note.head, next(iter(banked), ""), note.filing)
        event += " (closes an open item)"
    return Row(
        timestamp=stamp(at),
        event_code="DECISION" if note.kind == "decision" else "STATE_CHANGE",
        event=event,
        importance="high" if note.kind in LASTING else "standard",
        needs_operator="DECISION" if is_proposal(fact) else None,
        project=note.project,
        source="note",
        author="person" if by_person else "agent",
        data=data,
    )


def _note_fact(state: AgentState, note: Note, at: float) -> Fact:
    text, why, rejected = (
        without_purged(redact(words), state.tombstones).strip() for words in (note.text, note.why, note.rejected)
    )
    capsule = state.capsule(note.project)
    by_person = note.author == "person"
    # An agent's rule gets an id of its own, so that it cannot displace a person's.
    kind = "proposed rule" if note.kind == "rule" and not by_person else note.kind
    return Fact(
        id=note_id(kind, note.project, text),
        kind="note",
        text=text,
        at=at,
        speaker="user" if by_person else "agent",
        source="note",
        session=capsule.session,
        turn=capsule.counters.turn,
        tag=cast(NoteKind, note.kind),  # checked when its file was read
        why=why,
        rejected=rejected,
    )


def _displaced_by(fact: Fact, capsule: Capsule) -> list[str]:
    """The ids of the oldest notes of its kind, where the capsule keeps only so many."""
    if fact.tag not in _KEPT and not is_proposal(fact):
        return []
    others = [each for each in capsule.notes(fact.tag) if each.id != fact.id and is_proposal(each) == is_proposal(fact)]
    kept = 1 if is_proposal(fact) else _KEPT[fact.tag]
    return [each.id for each in others[: max(len(others) + 1 - kept, 0)]]


def _closed_by(done: Fact, state: AgentState, capsule: Capsule, backlog: Mapping[str, str]) -> list[str]:
    """The ids, or the paths in the vault, of the open item that a `done` note names."""
    items = {fact.id: fact.text for fact in (*capsule.notes("open", "next"), *capsule.of("pending", "todo"))}
    items |= {item.fact.id: item.fact.text for item in state.unbanked.values() if item.fact.tag == "backlog"}
    items |= {path: text for path, text in backlog.items() if path not in state.closed}
    words = stems(done.text)
    near = [key for key, text in items.items() if not words or not words.isdisjoint(stems(text))]  # far cheaper
    return [near[place] for place in same_item(done.text, [items[key] for key in near])]


def with_notes(capsule: Capsule) -> Capsule:
    """The capsule as the handshake shows it. A note takes the place of the same words, observed."""
    if not (notes := [fact for fact in capsule.notes(*_SHOWN_AS) if not is_proposal(fact)]):
        return capsule
    facts = dict(capsule.facts)
    spoke = max((fact.at for fact in capsule.of("reply", "stopped")), default=0)
    asked = max((fact.at for fact in capsule.of("task")), default=0)
    for note in notes:
        if note.tag == "task" and note.at < asked:
            continue
        if note.tag == "state" and note.at < spoke and note.turn != capsule.counters.turn:
            continue  # the work has moved on
        shown = _as_shown(note)
        facts.pop(fact_id(shown.kind, shown.text), None)
        facts[note.id] = shown
    return replace(capsule, facts=facts)


def _as_shown(note: Fact) -> Fact:
    """A note as a fact of the kind under whose heading it stands."""
    remark = {"next": "next", "state": f"noted {day(note.at)}"}.get(note.tag, "noted")
    reasons = [
        f"{label}: {clip(words, 90)}" for label, words in (("why", note.why), ("rejected", note.rejected)) if words
    ]
    text = clip(one_line(note.text), LONGEST_SHOWN)
    return replace(note, kind=_SHOWN_AS[note.tag], text=text, detail="; ".join([remark, *reasons]))
