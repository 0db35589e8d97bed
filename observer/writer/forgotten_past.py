"""Keeps one agent's `forget --all` from hiding the history of the agent that it is merged with.

Its tombstone covers all that is older, whoever said it. So before a merge the agent's own files are made to hold only
what commands show of them, and the tombstone is moved back to before the other's history.
"""

from __future__ import annotations

import copy
from pathlib import Path

from msgspec.structs import replace

from observer.state.forgetting import FORGOTTEN, shown_row
from observer.state.records import AgentState, Data, Row, Tombstone, seconds, stamp
from observer.store.agents import CHECKPOINT
from observer.store.capture_log import LOG
from observer.store.ledger import Ledger
from observer.writer import purging
from observer.writer.agent_store import AgentStore
from triggers.episodes import Episode

MARGIN = 0.002  # seconds; rows are stamped to the millisecond


def state_to_merge(store: AgentStore, other: AgentStore, now: float) -> AgentState:
    """Both stores must be saved. `store` keeps its tombstone, so a merge that fails later changes nothing shown."""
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
