"""`forget`, `rule drop` and `rename`, as the writer carries them out."""

from __future__ import annotations

import os
from pathlib import Path

from observer.base.errors import Refused
from observer.base.files import write_atomic
from observer.base.paths import agent_folder
from observer.state.forgetting import covers, shown_handshake, tombstone_for
from observer.state.records import AgentState, Data, Fact, Released, Row, stamp
from observer.store.agents import save_card
from observer.writer.agent_store import AgentStore


def facts_holding(state: AgentState, text: str, now: float) -> list[Fact]:
    """What `forget` would retire. With no text, that is everything."""
    stone = tombstone_for(text, now, False)
    current = [fact for capsule in state.capsules.values() for fact in capsule.facts.values()]
    unbanked = [item.fact for item in state.unbanked.values() if item.fact not in current]
    return [fact for fact in current + unbanked if not text or covers(fact, [stone])]


def forget(store: AgentStore, text: str, purged: bool, request: str, now: float) -> list[Fact]:
    journal, stone = store.journal, tombstone_for(text, now, purged)
    gone = facts_holding(journal.state, text, now)
    for project, capsule in journal.state.capsules.items():
        if facts := [fact for fact in capsule.facts.values() if fact in gone]:
            data = Data(retire=[fact.id for fact in facts])
            journal.record(
                Row(
                    timestamp=stamp(now),
                    event=f"Forgot {len(facts)} fact(s).",
                    project=project,
                    source="note",
                    data=data,
                )
            )
    data = Data(tombstone=stone, request=request)
    if purged and not text and journal.state.claims:
        data.released = Released(list(journal.state.claims))  # their paths are about to go
    event = "A text was purged." if purged else "Asked to forget; this also covers what is read again."
    journal.record(Row(timestamp=stamp(now), event=event, source="note", data=data))
    for copy in Path(store.folder).glob("history/*.md"):
        before = copy.read_text(encoding="utf-8")
        if (after := shown_handshake(before, now, [stone])) != before:
            write_atomic(copy, after)
    return gone


def drop_rules(store: AgentStore, facts: list[tuple[str, str]], request: str, now: float) -> None:
    """`facts` gives the project and the id of each."""
    for project, fact in facts:
        data = Data(retire=[fact], dropped_rule=fact, request=request)
        event = "A person dropped a rule."
        store.journal.record(
            Row(timestamp=stamp(now), event=event, project=project, source="note", author="person", data=data)
        )


def rename(store: AgentStore, old: str, new: str, request: str, now: float) -> None:
    """The old name stays as a link to the new folder, which every reader follows."""
    if store.name != new or old == new:  # else an earlier try got this far
        old = store.name
        _move(store, new)
    store.journal.record(
        Row(timestamp=stamp(now), event=f"Renamed from {old} to {new}.", source="note", data=Data(request=request))
    )


def _move(store: AgentStore, new: str) -> None:
    folder = agent_folder(store.home, new)
    if os.path.islink(folder) and os.path.realpath(folder) == os.path.realpath(store.folder):
        os.unlink(folder)  # back to an earlier name
    if os.path.lexists(folder):
        raise Refused(
            f"there is already an agent or an alias `{new}`; choose another name, or join the two with --merge"
        )
    os.rename(store.folder, folder)
    try:
        os.symlink(os.path.basename(folder), store.folder)
        save_card(folder, new)
    except OSError:
        if os.path.islink(store.folder):
            os.unlink(store.folder)
        os.rename(folder, store.folder)
        save_card(store.folder, store.name)
        raise
    store.name = new
    store.reload()
