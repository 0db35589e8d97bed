"""`rename --merge` on disk: one agent's ledger and files go into another's, and its name becomes an alias.

One append to the target's ledger decides the merge. A plan that is saved before it lets the next writer finish the rest.
"""

from __future__ import annotations

import copy
import os
import shutil
from pathlib import Path

import msgspec
from msgspec.structs import replace

from observer.agents.lifecycle import runs
from observer.base.errors import Refused
from observer.base.files import make_folder, read_if_there, remove_files_in, sync_folder, write_atomic
from observer.base.paths import ASIDE, PENDING, SEARCH_INDEX, agent_folder, cache_folder
from observer.sources.processes import is_there
from observer.state.fact_kinds import FACT_KINDS
from observer.state.fold import REMEMBERED_EPISODES
from observer.state.forgetting import FORGOTTEN, shown_row
from observer.state.records import AgentState, Capsule, Data, Row, Tombstone, seconds, stamp
from observer.store.agents import CHECKPOINT, HISTORY, load_agent
from observer.store.capture_log import LOG
from observer.store.ledger import Ledger
from observer.writer import purging
from observer.writer.agent_store import AgentStore
from observer.writer.outside import BLOCK_PATHS
from triggers.episodes import Episode

PLAN = "merging.json"
MERGED = "merged"

MARGIN = 0.002  # seconds; rows are stamped to the millisecond


def merged_state(earlier: AgentState, later: AgentState) -> AgentState:
    """Two agents' states as one. Where and how it runs is taken from `later`, and what is remembered from both."""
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
        children=earlier.children | later.children,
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
    """Two capsules of one project as one. The later one's turns are numbered on from the earlier one's."""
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


class MergePlan(msgspec.Struct):
    """A merge that has begun."""

    source: str
    target: str
    request: str
    source_seq: int  # the last row that is copied


def merge(source: AgentStore, target: AgentStore, request: str, now: float) -> AgentStore:
    """Copies one agent's ledger into another's. `finish_merge` comes next.

    Returns the store that goes on under the target's name: the running agent's, which the daemon holds.
    """
    if runs(source.journal.state, is_there) and runs(target.journal.state, is_there):
        raise Refused(f"`{source.name}` and `{target.name}` are both running; quit one of them first")
    source.save(now)
    target.save(now)
    earlier, later = sorted((target, source), key=_recency)
    state = merged_state(_state_to_merge(earlier, later, now), _state_to_merge(later, earlier, now))
    plan = MergePlan(source.name, target.name, request, source.journal.state.seq)
    write_atomic(os.path.join(target.home, PLAN), msgspec.json.encode(plan))
    state.name = target.name
    event = f"Merged {source.name} into {target.name}."
    last = Row(timestamp=stamp(now), event=event, source="note", data=Data(restored=state, request=request))
    try:
        target.append_history([*Ledger(source.folder).rows(), last])
    except OSError:
        target.append_history([])  # cuts off what was written, which would pass for a decided merge
        raise
    later.name = plan.target
    later.reload()
    return later


def _recency(store: AgentStore) -> tuple[bool, float]:
    state = store.journal.state
    latest = state.latest()
    return runs(state, is_there), latest.updated if latest else 0


def finish_merge(home: str) -> None:
    """Completes a merge whose append is on disk, and drops the plan of any other."""
    path = Path(home, PLAN)
    if not (content := read_if_there(path)):
        return
    plan = msgspec.json.decode(content, type=MergePlan)
    source = Path(agent_folder(home, plan.source))
    target = Path(agent_folder(home, plan.target))
    decided = plan.request in load_agent(home, plan.target).state.requests
    if decided and (source.is_symlink() or load_agent(home, plan.source).state.seq <= plan.source_seq):
        _replace_with_alias(source, target)
        for folder in (target / MERGED).iterdir():
            _take_files(folder, target)
        remove_files_in(cache_folder(home), SEARCH_INDEX)  # the search index has the rows under the other name
    path.unlink()


def _replace_with_alias(source: Path, target: Path) -> None:
    make_folder(target / MERGED)
    while not source.is_symlink():
        if source.exists():
            source.rename(target / MERGED / f"{source.name}-{os.urandom(4).hex()}")
        try:
            source.symlink_to(target.name)
        except FileExistsError:
            continue  # a note has just made the folder again
    sync_folder(source.parent)


def _take_files(folder: Path, target: Path) -> None:
    """Moves a merged agent's notes, damage and dated copies to the target, and deletes what is derived from its ledger.

    Only its capture logs and the paths of its blocks stay in its folder.
    """
    for part in (PENDING, ASIDE, HISTORY):
        for path in folder.glob(f"{part}/*"):
            make_folder(target / part)
            place = target / part / path.name
            path.rename(place.with_name(f"{folder.name[-8:]}-{path.name}") if place.exists() else place)
    for path in folder.iterdir():
        if path.name == MERGED or path.name.startswith(LOG) or path.match(BLOCK_PATHS):
            continue
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _state_to_merge(store: AgentStore, other: AgentStore, now: float) -> AgentState:
    """A saved agent's state, such that its `forget --all` does not hide the history of the other, saved too.

    That tombstone covers all that is older, whoever said it. So the agent's own files are made to hold only what commands
    show of them, and the tombstone is moved back. `store` keeps its own, so a merge that fails changes nothing shown.
    """
    stones = [stone for stone in store.journal.state.tombstones if not stone.length]
    stone = max(stones, key=lambda stone: stone.at, default=None)
    if not stone or stone.at < (begun := _begin_of(other)):
        return store.journal.state
    _drop_what_is_hidden(store, stone, now)
    return _narrowed(store.journal.state, stone.at, begun - MARGIN)


def _begin_of(store: AgentStore) -> float:
    rows = Ledger(store.folder).rows()
    times = (at for row in rows for at in (seconds(row.timestamp), *(fact.at for fact in row.data.add)))
    return min(times, default=float("inf"))


def _drop_what_is_hidden(store: AgentStore, stone: Tombstone, now: float) -> None:
    """Deletes from an agent's ledger and capture logs all that a tombstone hides."""
    whole = Data(restored=copy.deepcopy(store.journal.state))  # the rows as shown no longer fold to it
    event = "What was forgotten is deleted, ahead of a merge."
    store.journal.record(Row(timestamp=stamp(max(now, stone.at + MARGIN)), event=event, source="note", data=whole))
    store.save(now)
    try:
        Path(store.folder, CHECKPOINT).unlink(missing_ok=True)  # its offsets are about to be wrong
        purging.blank_ledger(store.folder, str, lambda row: shown_row(row, [stone]))
    finally:
        store.reload()
    for path in Path(store.folder).rglob(f"{LOG}*"):
        purging.blank_file(path, lambda log: _lines_after(log, stone.at))


def _lines_after(log: str, at: float) -> str:
    lines = log.split("\n")
    for place, line in enumerate(lines):
        try:
            if seconds(line.partition(" ")[0]) > at:
                return "\n".join(lines[place:])
        except ValueError:
            continue
    return ""


def _narrowed(state: AgentState, forgotten_at: float, limit: float) -> AgentState:
    """A state whose `forget --all` reaches only up to `limit`, and that no longer holds what it hid."""

    def shown(episode: Episode) -> Episode:
        return replace(episode, text=FORGOTTEN) if episode.text and episode.at <= forgotten_at else episode

    return replace(
        state,
        tombstones=[stone if stone.length else replace(stone, at=min(stone.at, limit)) for stone in state.tombstones],
        episodes={kind: shown(episode) for kind, episode in state.episodes.items()},
        recent=[shown(episode) for episode in state.recent],
        transcripts={
            project: replace(cursor, known_until=max(cursor.known_until, forgotten_at))
            for project, cursor in state.transcripts.items()
        },
    )
