"""The STATE_SNAPSHOT, and what in an agent's memory waits for the operator."""

from __future__ import annotations

import json
import shlex
from collections import Counter

import msgspec

from observer.base.problems import Problem
from observer.memory.claims import held, is_dead_holder
from observer.state.fold_memory import awaits_bank, is_proposal
from observer.state.records import AgentState, stamp_in_seconds
from observer.state.rows import open_facts
from observer.text.words import clip, clip_bytes, one_line, utf8_size

SHOWN_ABOVE = "(see the handshake)"


class StateSnapshot(msgspec.Struct):
    """A short summary of where an agent's work stands."""

    timestamp: str  # of the last change to the work, not of this reading
    active_work: str | None
    open_items: list[str]
    locks: list[str]
    pending_operator_actions: list[str]


def operator_actions(state: AgentState) -> dict[str, Problem]:
    """By the verb that `status` shows."""
    name = shlex.quote(state.name)
    actions = {}
    if awaits_bank(state):
        holds = f"{len(state.unbanked)} item(s)" if state.unbanked else "open items or locks"
        actions["commit"] = Problem(
            f"BANK: an unbanked manifest holds {holds}", f"a person runs `tmbridge bank {name}`"
        )
    if proposed := Counter(item.fact.tag for item in state.unbanked.values() if is_proposal(item.fact)):
        told = ", ".join(f"{count} {kind} proposal(s)" for kind, count in proposed.items())
        actions["decide"] = Problem(f"DECISION: {told}, not in force", f"a person runs `tmbridge bank {name}`")
    if is_dead_holder(state):
        files = clip(", ".join(held(state, next(iter(state.claims.values())).project)), 120)
        actions["release"] = Problem(
            f"RELEASE: a dead holder still has {files}",
            f"a person frees it with `tmbridge release --force --agent {name}`",
        )
    return actions


def snapshot_of(state: AgentState, project: str, now: float) -> StateSnapshot:
    capsule = state.capsule(project)
    work = max([*capsule.of("task"), *capsule.notes("state", "task")], key=lambda fact: fact.at, default=None)
    items = sorted(open_facts(capsule), key=lambda fact: fact.kind != "note")
    actions = list(map(str, operator_actions(state).values()))
    if not actions and state.unbanked:
        actions = [f"BANK, when this session ends: {len(state.unbanked)} unbanked item(s) are in its manifest"]
    return StateSnapshot(
        stamp_in_seconds(capsule.updated or state.updated or now),
        work.text if work else None,
        list(dict.fromkeys(fact.text for fact in items)),
        held(state, project),
        actions,
    )


def snapshot_section(snapshot: StateSnapshot, room: int, handshake: str) -> str:
    """What a warm start shows of a snapshot: only what its handshake does not say, and nothing if that is all."""
    shown = one_line(handshake.replace("\n  … ", " ").replace("\n   > ", " "))
    work = snapshot.active_work
    unsaid = [item for item in snapshot.open_items if one_line(item)[:100] not in shown]
    if work and one_line(work)[:100] in shown:
        work = SHOWN_ABOVE
    if work in (None, SHOWN_ABOVE) and not (unsaid or snapshot.locks or snapshot.pending_operator_actions):
        return ""
    if len(unsaid) < len(snapshot.open_items):
        unsaid.insert(0, SHOWN_ABOVE)
    return render_snapshot(msgspec.structs.replace(snapshot, active_work=work, open_items=unsaid), room)


def render_snapshot(snapshot: StateSnapshot, room: int | None = None) -> str:
    """YAML whose values are JSON, so that no text can forge a key. With `room`, each list gets a share of it."""

    def fitted(items: list[str], share: float) -> list[str]:
        if room is None:
            return items
        kept: list[str] = []
        for item in (clip(one_line(each), 160) for each in items):
            if utf8_size(json.dumps([*kept, item], ensure_ascii=False)) > room * share:
                return [*kept, f"and {len(items) - len(kept)} more"]
            kept.append(item)
        return kept

    work = snapshot.active_work
    fields = {
        "timestamp": snapshot.timestamp,
        "active_work": clip_bytes(one_line(work), 300) if work and room else work,
        "open_items": fitted(snapshot.open_items, 0.45),
        "locks": fitted(snapshot.locks, 0.2),
        "pending_operator_actions": fitted(snapshot.pending_operator_actions, 0.35),
    }
    lines = (f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items())
    return "\n".join(["# STATE_SNAPSHOT", "```yaml", *lines, "```"])
