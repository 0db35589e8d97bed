"""`forget`, `rule drop` and `rename`, as the writer carries them out."""

from __future__ import annotations

import os
from pathlib import Path

from observer.base.errors import Refused
from observer.base.names import save_card
from observer.base.paths import agent_folder
from observer.state.forgetting import covers, shown_handshake, tombstone_for
from observer.state.records import AgentState, Data, Fact, Released, Row, stamp
from observer.store.agents import HISTORY
from observer.writer.agent_store import AgentStore
from observer.writer.purging import blank_file


def facts_holding(state: AgentState, text: str, now: float) -> list[Fact]:
    """The facts that `forget` would retire. With no text, that is all of them."""
    current = [fact for capsule in state.capsules.values() for fact in capsule.facts.values()]
    facts = dict.fromkeys([*current, *(item.fact for item in state.unbanked.values())])
    stones = [tombstone_for(text, now, False)]
    return [fact for fact in facts if not text or covers(fact, stones)]


def forget(store: AgentStore, text: str, purged: bool, request: str, now: float) -> list[Fact]:
    """Retires the facts that hold a text, and returns them. A tombstone keeps the text from being shown or read again."""
    journal = store.journal
    gone = facts_holding(journal.state, text, now)
    for project, capsule in journal.state.capsules.items():
        if ids := [fact.id for fact in gone if capsule.facts.get(fact.id) == fact]:
            journal.record(_row(f"Forgot {len(ids)} fact(s).", Data(retire=ids), now, project))
    stone = tombstone_for(text, now, purged)
    data = Data(tombstone=stone, request=request)
    if purged and not text and journal.state.claims:
        data.released = Released(list(journal.state.claims))  # their paths are about to go
    event = "A text was purged." if purged else "Asked to forget; this also covers what is read again."
    journal.record(_row(event, data, now))
    for copy in Path(store.folder, HISTORY).glob("*.md"):
        blank_file(copy, lambda handshake: shown_handshake(handshake, now, [stone]))
    return gone


def drop_rules(store: AgentStore, facts: list[tuple[str, str]], request: str, now: float) -> None:
    """Retires rules, each given by its project and its id."""
    for project, fact in facts:
        data = Data(retire=[fact], dropped_rule=fact, request=request)
        store.journal.record(_row("A person dropped a rule.", data, now, project, "person"))


def rename(store: AgentStore, old: str, new: str, request: str, now: float) -> None:
    """Gives an agent a new name. The old one stays as a link to the new folder, which every reader follows."""
    if store.name != new or old == new:  # else an earlier try got this far
        old = store.name
        _move(store, new)
    store.journal.record(_row(f"Renamed from {old} to {new}.", Data(request=request), now))


def _row(event: str, data: Data, now: float, project: str = "", author: str = "observer") -> Row:
    return Row(timestamp=stamp(now), event=event, project=project, source="note", author=author, data=data)


def _move(store: AgentStore, new: str) -> None:
    folder = agent_folder(store.home, new)
    if os.path.islink(folder) and os.path.realpath(folder) == os.path.realpath(store.folder):
        os.unlink(folder)  # back to an earlier name
    if os.path.lexists(folder):
        fix = "choose another name, or join the two with --merge"
        raise Refused(f"there is already an agent or an alias `{new}`; {fix}")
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
