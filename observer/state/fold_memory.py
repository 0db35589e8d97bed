"""The part of the fold that follows notes, claims and banks, and what it leaves for the operator."""

from __future__ import annotations

from observer.state.forgetting import covers
from observer.state.records import AgentState, Banked, Fact, Noted, Released, Row, Unbanked

NOTES_AT_ONCE = 100
REMEMBERED_FILES = 2 * NOTES_AT_ONCE  # a batch's files are gone before the next is read
REMEMBERED_RELEASES = 2000


def fold_memory(state: AgentState, row: Row, at: float) -> None:
    data = row.data
    if data.note:
        _fold_note(state, row, data.note)
    if stone := data.tombstone:
        state.unbanked = {key: item for key, item in state.unbanked.items() if not covers(item.fact, [stone])}
    for claim in data.claimed:
        state.claims[claim.path] = claim
        state.status_changed = True
    if data.fingerprints:
        state.fingerprints[row.project] = data.fingerprints
    if data.released:
        _fold_release(state, data.released, at)
    if data.manifest:
        state.manifest_at = at
    if data.banked:
        _fold_bank(state, data.banked)
    if data.rules_given is not None:
        state.rules_given = data.rules_given
    state.unbanked.pop(data.dropped_rule, None)
    state.imported.update(data.imported)


def _fold_note(state: AgentState, row: Row, note: Noted) -> None:
    if note.file:
        state.folded = [*state.folded, note.file][-REMEMBERED_FILES:]
    if note.closes:
        state.closed.append(note.closes)
    if not row.data.add:
        return
    fact = row.data.add[0]
    if fact.tag == "done":
        for closed in row.data.retire:
            state.unbanked.pop(closed, None)  # a backlog item that was finished before it was banked
    if fact.tag in ("open", "next"):
        state.status_changed = True
    if row.importance == "high":
        state.unbanked[fact.id] = Unbanked(fact, row.project, note.filing)


def _fold_release(state: AgentState, released: Released, at: float) -> None:
    state.claims = {path: claim for path, claim in state.claims.items() if path not in released.paths}
    if not state.claims:
        state.fingerprints = {}
    earlier = [(path, left) for path, left in state.left.items() if path not in released.left]
    state.left = dict(earlier[-REMEMBERED_RELEASES:]) | {path: (at, left) for path, left in released.left.items()}


def _fold_bank(state: AgentState, banked: Banked) -> None:
    state.unbanked = {key: item for key, item in state.unbanked.items() if key not in banked.notes}
    current = {key for capsule in state.capsules.values() for key in capsule.facts}
    state.reviewed = [key for key in state.reviewed if key in current] + banked.observed
    state.closed = [path for path in state.closed if path not in banked.pruned]
    state.status_changed = False
    if not state.unbanked:
        state.manifest_at = 0


def is_proposal(fact: Fact) -> bool:
    """Whether a note needs a person's approval.

    Only a person makes a rule or a charter. Another's type of memory is its owner's to write.
    """
    return fact.kind == "note" and fact.speaker != "user" and fact.tag in ("rule", "charter", "memory")


def has_manifest(state: AgentState) -> bool:
    """What was only observed raises none: nearly every session would then end with a call for the operator."""
    return bool(state.unbanked) or (
        state.status_changed
        and (bool(state.claims) or any(each.notes("open", "next") for each in state.capsules.values()))
    )


def awaits_bank(state: AgentState) -> bool:
    """Whether the agent has a manifest that is ready to be banked.

    A running session is still adding to its manifest, unless an earlier one left it.
    """
    return has_manifest(state) and (bool(state.manifest_at) or not state.seat or bool(state.end))
