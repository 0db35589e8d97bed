"""The fold, which applies a ledger row to an agent's state, and the questions that are asked of that state.

The fold never extracts: a row says exactly what to add and retire.
"""

from __future__ import annotations

import copy
from typing import TypeVar

from msgspec.structs import replace

from observer.state.fact_kinds import FACT_KINDS, WORDS
from observer.state.forgetting import covers
from observer.state.records import (
    REBOOTS,
    Act,
    AgentState,
    Banked,
    Capsule,
    Delivery,
    Fact,
    Noted,
    Reason,
    Released,
    Row,
    Tombstone,
    Unbanked,
    seconds,
)
from triggers.detector import QUIT_RULE
from triggers.episodes import Episode
from triggers.kinds import SESSION_ENDS, TRIGGERS

NOTES_AT_ONCE = 100
REMEMBERED_FILES = 2 * NOTES_AT_ONCE  # a batch's files are gone before the next is read
REMEMBERED_RELEASES = 2000
REMEMBERED_REQUESTS = REMEMBERED_ACTS = 64
REMEMBERED_EPISODES = REMEMBERED_QUOTAS = 20
COUNTED_RULES = 2000
REBOOT_TAKES = 30  # seconds in which an exit is our doing
UNWATCHED_END = "gone-unwatched"  # the rule of an exit that is dated when it was found
_ON_THE_WORK = ("state", "open", "next", "done", "decision")  # a lesson says nothing of how far it has come
_Timed = TypeVar("_Timed", Fact, Reason, Tombstone, Act, Delivery)


def fold(state: AgentState, row: Row) -> None:
    """Applies one ledger row to an agent's state, in place."""
    at = seconds(row.timestamp)
    if restored := row.data.restored:
        for name in restored.__struct_fields__:
            setattr(state, name, copy.deepcopy(getattr(restored, name)))
    if row.data.clock_set_back:
        _set_back(state, at)
    state.seq = row.seq
    if row.episode and row.data.episode and row.data.episode.rule == UNWATCHED_END:
        state.last_seen = state.written_at
    state.written_at = max(state.written_at, at)
    _fold_bookkeeping(state, row)
    _fold_memory(state, row, at)
    if row.event_code == "HEARTBEAT":
        return
    state.updated = max(state.updated, at)
    if not row.project:
        return
    capsule = state.capsules.setdefault(row.project, Capsule(row.project))
    capsule.seq = row.seq
    _fold_facts(capsule, row, at)
    _fold_over_cap(capsule, row)
    if row.data.tombstone:
        capsule.loop = None  # it may quote what was forgotten
    _fold_counters(capsule, row, at)
    _follow_head(capsule, row, at)
    if row.data.episode:
        _fold_episode(state, capsule, row.data.episode, opens=bool(row.episode))


def _fold_memory(state: AgentState, row: Row, at: float) -> None:
    """Folds a row's notes, claims and banking."""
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


def _fold_bookkeeping(state: AgentState, row: Row) -> None:
    data = row.data
    _fold_handover(state, row)
    state.seat = data.seat or state.seat
    state.dismissed = data.dismissed or (state.dismissed and not _begins_a_run(row))
    if data.went_down is not None or row.event_code == "BOOT":
        state.went_down = bool(data.went_down)
    state.screen = data.screen or state.screen
    if data.transcript:
        state.transcripts[row.project] = data.transcript
    if data.child:
        state.keep_child(data.child)
    if data.tombstone:
        state.tombstones = [*state.tombstones, data.tombstone]
    if data.request:
        state.requests = [*state.requests, data.request][-REMEMBERED_REQUESTS:]
    if data.delivery and not (state.delivered and state.delivered.at > data.delivery.at):
        state.delivered = data.delivery
    if data.act:
        state.acts = [*state.acts, data.act][-REMEMBERED_ACTS:]
    if data.quota:
        state.quotas_neared = [*state.quotas_neared, data.quota][-REMEMBERED_QUOTAS:]
    if state.told_shared or data.shared:
        settled = {fact.text for fact in data.add if fact.settled}
        told = state.told_shared | data.shared
        state.told_shared = {path: pids for path, pids in told.items() if path not in settled}


def _begins_a_run(row: Row) -> bool:
    episode = row.data.episode
    return row.event_code == "BOOT" or bool(episode and episode.kind == "exit" and episode.until)


def _fold_handover(state: AgentState, row: Row) -> None:
    """Keeps a handover until the earlier program is back, or the user starts a program of their own choice."""
    data = row.data
    if row.event_code == "BOOT" and data.seat and data.seat.pid:
        ours = state.went_down or is_rebooting(state, seconds(row.timestamp))
        if not ours:
            state.owed = ""
        if state.handover and (not ours or data.seat.runs == state.handover.seat.runs):
            state.handover = None
    state.handover = state.handover or data.handover
    typed = data.delivery and data.delivery.route in ("pointer", "typed")
    if typed or any(fact.kind == "prompt" for fact in data.add):
        state.owed = ""
    state.owed = data.owed or state.owed


def _fold_facts(capsule: Capsule, row: Row, at: float) -> None:
    for retired in row.data.retire:
        capsule.facts.pop(retired, None)
    for fact in row.data.add:
        capsule.facts.pop(fact.id, None)  # so that facts of one moment keep their order
        capsule.facts[fact.id] = replace(fact, whole="") if fact.whole else fact
    if row.data.retire or any(FACT_KINDS[fact.kind].sort != "ambient" for fact in row.data.add):
        capsule.updated = max(capsule.updated, at)


def _fold_over_cap(capsule: Capsule, row: Row) -> None:
    if row.data.tombstone and not row.data.tombstone.length:
        capsule.over_cap = {}
    elif capsule.over_cap or row.data.over_cap:
        rules = list((capsule.over_cap | row.data.over_cap).items())[-COUNTED_RULES:]
        capsule.over_cap = {key: said for key, said in rules if key not in capsule.facts}


def _fold_counters(capsule: Capsule, row: Row, at: float) -> None:
    counters = row.data.counters
    reason = capsule.reason
    if not counters:
        return
    if counters.turn > capsule.counters.turn and row.session != capsule.session:
        capsule.session = row.session
        capsule.episode_counts = {}
    if reason and reason.kind != "reset" and at < reason.at and reason.turn == capsule.counters.turn:
        # A prompt that was said before the episode, and read after it.
        capsule.reason = replace(reason, turn=counters.turn, session_turn=counters.session_turn)
    capsule.counters = counters


def _fold_episode(state: AgentState, capsule: Capsule, episode: Episode, opens: bool) -> None:
    others = [each for each in state.recent if (each.kind, each.at) != (episode.kind, episode.at)]
    state.recent = [*others, episode][-REMEMBERED_EPISODES:]
    if episode.until is None:
        state.episodes[episode.kind] = episode
    else:
        state.episodes.pop(episode.kind, None)
    if episode.kind == "looping":
        capsule.loop = episode
    if opens:
        if episode.kind == "compaction":
            state.compacted_at = episode.at
        elif episode.kind == "reset":
            state.cleared_at = episode.at
        note_episode(capsule, episode, is_rebooting(state, episode.at))
    elif capsule.reason and (capsule.reason.kind, capsule.reason.at) == (episode.kind, episode.at):
        capsule.reason = replace(capsule.reason, until=episode.until, failed=episode.failed)
    if episode.failed:
        _take_back_compaction(state, capsule, episode)


def _take_back_compaction(state: AgentState, capsule: Capsule, failed: Episode) -> None:
    """Uncounts a compaction that failed. Nothing was lost, so no handshake is owed for it."""
    if failed.at in capsule.compactions:
        capsule.compactions = [at for at in capsule.compactions if at != failed.at]
        if (count := capsule.episode_counts.pop("compaction", 0)) > 1:
            capsule.episode_counts["compaction"] = count - 1
    if state.compacted_at == failed.at:
        state.compacted_at = max(capsule.compactions, default=0)


def _follow_head(capsule: Capsule, row: Row, at: float) -> None:
    """Notes which commit the record knows of. Only something that is said after a commit counts, not seeing it."""
    if note := row.data.note:
        capsule.noted_head = note.head
        capsule.noted_at = at
        if not capsule.known_head or any(fact.tag in _ON_THE_WORK for fact in row.data.add):
            capsule.known_head = note.head
        return
    is_first_look = not (capsule.known_head or capsule.noted_at)
    if any(fact.kind in WORDS or (fact.kind == "branch" and is_first_look) for fact in row.data.add):
        capsule.known_head = next((fact.detail for fact in capsule.of("branch")), capsule.known_head)


def note_episode(capsule: Capsule, episode: Episode, rebooted: bool = False) -> None:
    """Counts an episode that has opened. One that loses or threatens the context becomes the capsule's reason."""
    capsule.episode_counts[episode.kind] = capsule.episode_counts.get(episode.kind, 0) + 1
    if episode.kind == "reset":
        capsule.clears = [*capsule.clears, episode.at][-REMEMBERED_EPISODES:]
    elif episode.kind == "compaction":
        capsule.compactions = [*capsule.compactions, episode.at][-REMEMBERED_EPISODES:]
    if episode.kind in (*TRIGGERS, *SESSION_ENDS) and (reason := _reason_after(capsule, episode, rebooted)):
        capsule.reason = reason
        capsule.updated = max(capsule.updated, episode.at)


def _reason_after(capsule: Capsule, episode: Episode, rebooted: bool) -> Reason | None:
    """The reason that an episode gives, or None where the earlier one stands."""
    was_quit = episode.rule == QUIT_RULE and not rebooted
    earlier = _reason_in_same_turn(capsule, episode) if episode.kind in SESSION_ENDS else None
    if earlier and earlier.kind in SESSION_ENDS:
        if earlier.kind == "exit" and was_quit:  # it was back, and was quit
            return replace(earlier, deliberate=True, rebooted=False)
        return None  # a session in which nothing was said tells nothing more about how the work stopped
    return Reason(
        episode.kind,
        episode.at,
        capsule.counters.turn,
        capsule.counters.session_turn,
        deliberate=episode.kind == "reset" or was_quit,
        rebooted=rebooted and episode.kind == "exit",
        after=earlier.kind if earlier and not earlier.failed else None,
    )


def _reason_in_same_turn(capsule: Capsule, episode: Episode) -> Reason | None:
    """The capsule's reason, if no prompt has come since, or it is a trigger that lasted up to this episode."""
    if not (reason := capsule.reason):
        return None
    lasted = reason.kind in TRIGGERS and reason.until in (None, episode.at)
    return reason if lasted or reason.turn == capsule.counters.turn else None


def _set_back(state: AgentState, now: float) -> None:
    """Moves every time that lies after `now` back to it.

    Newest means said last, so facts from the future would outrank all that is said until the clock gets there.
    """

    def clamped(record: _Timed) -> _Timed:
        return replace(record, at=min(record.at, now))

    for capsule in state.capsules.values():
        capsule.updated = min(capsule.updated, now)
        capsule.facts = {fact.id: clamped(fact) for fact in sorted(capsule.facts.values(), key=lambda fact: fact.at)}
        capsule.clears = [min(at, now) for at in capsule.clears]
        capsule.compactions = [min(at, now) for at in capsule.compactions]
        capsule.reason = capsule.reason and clamped(capsule.reason)
    state.unbanked = {key: replace(item, fact=clamped(item.fact)) for key, item in state.unbanked.items()}
    state.tombstones = list(map(clamped, state.tombstones))
    state.acts = list(map(clamped, state.acts))
    state.delivered = state.delivered and clamped(state.delivered)
    state.updated = min(state.updated, now)
    state.written_at = min(state.written_at, now)
    state.compacted_at = min(state.compacted_at, now)
    state.cleared_at = min(state.cleared_at, now)
    for cursor in state.transcripts.values():
        cursor.at = min(cursor.at, now)
        cursor.known_until = min(cursor.known_until, now)


def is_proposal(fact: Fact) -> bool:
    """Whether a note needs a person's approval.

    Only a person makes a rule or a charter. Another's type of memory is its owner's to write.
    """
    return fact.kind == "note" and fact.speaker != "user" and fact.tag in ("rule", "charter", "memory")


def keeps_past(state: AgentState) -> bool:
    """Whether an agent holds sessions that were read afterwards, and was never watched itself."""
    return state.dismissed and not state.seat and bool(state.imported)


def has_manifest(state: AgentState) -> bool:
    """Whether the agent has notes, open items or claims that no bank has seen.

    What was only observed does not count: nearly every session would then end with a call for the operator.
    """
    if state.unbanked:
        return True
    if not state.status_changed:
        return False
    return bool(state.claims) or any(capsule.notes("open", "next") for capsule in state.capsules.values())


def awaits_bank(state: AgentState) -> bool:
    """Whether the agent has a manifest that is ready to be banked.

    A running session is still adding to its manifest, unless an earlier one left it.
    """
    return has_manifest(state) and bool(state.manifest_at or not state.seat or state.end)


def down_since(state: AgentState) -> float:
    """When an agent that no longer runs ended, or was last seen if no daemon saw that."""
    if not (end := state.end):
        return state.written_at
    if end.rule == UNWATCHED_END and state.last_seen:
        return state.last_seen
    return end.at


def is_rebooting(state: AgentState, now: float) -> bool:
    """Whether we have just ended the agent, to start it again."""
    last = next((act for act in reversed(state.acts) if act.kind in REBOOTS), None)
    return last is not None and not last.fault and 0 <= now - last.at < REBOOT_TAKES
