"""Joins the states of two agents that are one, as if the later had inherited from the earlier."""

from __future__ import annotations

from msgspec.structs import replace

from observer.state.fact_kinds import FACT_KINDS
from observer.state.fold import REMEMBERED_EPISODES
from observer.state.records import AgentState, Capsule


def merged_state(earlier: AgentState, later: AgentState) -> AgentState:
    """Where and how the agent runs is taken from `later`. What is remembered is taken from both."""
    capsules = earlier.capsules | later.capsules
    for project in earlier.capsules.keys() & later.capsules.keys():
        capsules[project] = _merged_capsule(earlier.capsules[project], later.capsules[project])
    seated = later if later.seat else earlier
    return replace(
        seated,
        capsules=capsules,
        updated=max(earlier.updated, later.updated),
        written_at=max(earlier.written_at, later.written_at),
        transcripts=earlier.transcripts | later.transcripts,
        tombstones=earlier.tombstones + later.tombstones,
        requests=earlier.requests + later.requests,
        recent=sorted(earlier.recent + later.recent, key=lambda episode: episode.at)[-REMEMBERED_EPISODES:],
        folded=earlier.folded + later.folded,
        unbanked=earlier.unbanked | later.unbanked,
        reviewed=earlier.reviewed + later.reviewed,
        closed=earlier.closed + later.closed,
        status_changed=earlier.status_changed or later.status_changed,
        manifest_at=max(earlier.manifest_at, later.manifest_at),
        claims=earlier.claims | later.claims,
        fingerprints=later.fingerprints | earlier.fingerprints,
        left=earlier.left | later.left,
        imported=earlier.imported | later.imported,
        dismissed=earlier.dismissed and later.dismissed,
    )


def _merged_capsule(earlier: Capsule, later: Capsule) -> Capsule:
    """The later one's turns are numbered on from the earlier one's."""
    turns = earlier.counters.turn
    outdated = {kind for kind, policy in FACT_KINDS.items() if policy.merge == "newer" and later.of(kind)}
    if later.counters.turn:
        outdated |= {kind for kind, policy in FACT_KINDS.items() if policy.merge == "turn"}
    facts = {key: fact for key, fact in earlier.facts.items() if fact.kind not in outdated}
    facts |= {key: replace(fact, turn=fact.turn + turns) for key, fact in later.facts.items()}
    noted = max(earlier, later, key=lambda capsule: capsule.noted_at)
    merged = replace(
        earlier,
        facts=facts,
        counters=replace(earlier.counters, session_turn=0),
        updated=max(earlier.updated, later.updated),
        clears=sorted(earlier.clears + later.clears),
        compactions=sorted(earlier.compactions + later.compactions),
        over_cap=earlier.over_cap | later.over_cap,
        noted_head=noted.noted_head,
        noted_at=noted.noted_at,
    )
    if later.counters.turn:
        merged.counters = replace(later.counters, turn=later.counters.turn + turns)
        merged.session = later.session
        merged.episode_counts = later.episode_counts
        merged.known_head = later.known_head or earlier.known_head
        if later.reason:
            merged.reason = replace(later.reason, turn=later.reason.turn + turns)
    return merged
