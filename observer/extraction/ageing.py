"""Retires facts that are no longer certain, since turns have passed and nothing has confirmed them."""

from __future__ import annotations

from msgspec.structs import replace

from observer.extraction.draft import Draft
from observer.state.records import FORMAT, Fact, FactKind

LIVES: dict[FactKind, int] = {"check": 4, "context": 4, "job": 12, "decision": 12}  # in turns
TODO_LIFE = 4  # turns since the agent last touched its list
REMARK_LIFE = 2  # of what the agent said was left, if it has not replied since
_WEIGHTS = {"rule": 8, "pending": 8}
DIALOG_LIFE = FIRST_FORMAT_LIFE = 5


def let_go(draft: Draft) -> None:
    """Called at the start of each turn."""
    for fact in draft.all():
        age = draft.counters.turn - fact.turn
        if fact.v < FORMAT and _is_doubtful(draft, fact):
            if age > FIRST_FORMAT_LIFE or fact.kind == "earlier":
                move_to_history(draft, fact)
        elif fact.tag == "dialog" and age > DIALOG_LIFE:
            move_to_history(draft, fact)
        elif _has_expired(draft, fact, age):
            draft.retire([fact])


def _has_expired(draft: Draft, fact: Fact, age: int) -> bool:
    if fact.kind == "todo":
        return min(age, draft.counters.turn - draft.counters.todos_in) > TODO_LIFE
    if fact.kind == "pending" and fact.speaker == "agent":
        return age > REMARK_LIFE
    if fact.kind == "job" and fact.session != draft.session:
        return True
    return fact.kind in LIVES and age > LIVES[fact.kind]


def _is_doubtful(draft: Draft, fact: Fact) -> bool:
    """The first stored format put sentences under headings on weaker evidence than we now ask for."""
    if fact.kind == "rule":
        return draft.classifier.user_kind(fact.text) != "rule"
    if fact.kind == "done":
        return fact.tag not in ("commit", "todo")
    return fact.kind in ("earlier", "pending", "decision", "context")


def move_to_history(draft: Draft, fact: Fact) -> None:
    """For a fact whose words the conversation lacks. The user's join it, and the agent's go."""
    draft.retire([fact])
    if fact.speaker == "user":
        text = f"{fact.text} [{fact.detail}]" if fact.detail else fact.text
        draft.recast(replace(fact, text=text, weights=(_WEIGHTS.get(fact.kind, 5),)), "prompt")
