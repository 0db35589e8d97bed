"""The part of the fold that follows notes, claims and banks, and what it leaves for the operator."""

from __future__ import annotations

from observer.state.forgetting import covers
from observer.state.records import AgentState, Fact, Row, Unbanked

NOTES_AT_ONCE = 100
REMEMBERED_FILES = 2 * NOTES_AT_ONCE  # a batch's files are gone before the next is read
REMEMBERED_RELEASES = 2000


def fold_memory(state: AgentState, row: Row, at: float) -> None:
    data = row.data
    if note := data.note:
        state.folded = [*state.folded, note.file][-REMEMBERED_FILES:] if note.file else state.folded
        state.closed += [note.closes] if note.closes else []
        for closed in data.retire if data.add and data.add[0].tag == "done" else ():
            state.unbanked.pop(closed, None)  # a backlog item that was finished before it was banked
        for fact in data.add[:1]:
            state.status_changed |= fact.tag in ("open", "next")
            if row.importance == "high":
                state.unbanked[fact.id] = Unbanked(fact, row.project, note.filing)
    if stone := data.tombstone:
        state.unbanked = {key: item for key, item in state.unbanked.items() if not covers(item.fact, [stone])}
    for claim in data.claimed:
        state.claims[claim.path], state.status_changed = claim, True
    if data.fingerprints:
        state.fingerprints[row.project] = data.fingerprints
    if released := data.released:
        state.claims = {path: claim for path, claim in state.claims.items() if path not in released.paths}
        state.fingerprints = state.fingerprints if state.claims else {}
        earlier = [(path, left) for path, left in state.left.items() if path not in released.left]
        state.left = dict(earlier[-REMEMBERED_RELEASES:]) | {path: (at, left) for path, left in released.left.items()}
    if data.manifest:
        state.manifest_at = at
    if banked := data.banked:
        state.unbanked = {key: item for key, item in state.unbanked.items() if key not in banked.notes}
        current = {key for capsule in state.capsules.values() for key in capsule.facts}
        state.reviewed = [key for key in state.reviewed if key in current] + banked.observed
        state.closed = [path for path in state.closed if path not in banked.pruned]
        state.status_changed, state.manifest_at = False, state.manifest_at if state.unbanked else 0
    state.imported += data.imported


def is_proposal(fact: Fact) -> bool:
    """Only a person makes a rule or a charter. Another's type of memory is its owner's to write."""
    return fact.kind == "note" and fact.speaker != "user" and fact.tag in ("rule", "charter", "memory")


def has_manifest(state: AgentState) -> bool:
    """What was only observed raises none: nearly every session would then end with a call for the operator."""
    return bool(state.unbanked) or (
        state.status_changed
        and (bool(state.claims) or any(each.notes("open", "next") for each in state.capsules.values()))
    )


def awaits_bank(state: AgentState) -> bool:
    """A running session is still adding to its manifest, unless an earlier one left it."""
    return has_manifest(state) and (bool(state.manifest_at) or not state.seat or "exit" in state.episodes)
