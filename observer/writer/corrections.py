"""`forget`, `rule drop` and `rename`, as the writer carries them out."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

import msgspec

from observer.base.errors import Refused
from observer.base.files import write_atomic
from observer.base.paths import CARD, agent_folder
from observer.state.forgetting import PURGED, covers, purge_pattern, shown_handshake, tombstone_for
from observer.state.records import AgentState, Data, Fact, Row, stamp
from observer.store.agents import CHECKPOINT, save_card
from observer.store.ledger import Ledger
from observer.writer.agent_store import AgentStore

_PROSE_KEYS = frozenset(
    {"event", "open_items", "text", "whole", "key", "detail", "memory", "why", "rejected", "filing"}
    | {"command", "wrapper", "owed", "fault"}
)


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


def purge(store: AgentStore, text: str) -> None:
    """Blanks the text in each of an agent's files, and with no text all words. The one exception to append-only."""
    try:
        _blank_files(store, text)
    finally:
        store.reload()  # even after a failure, or the next append would cut the ledger at its old length


def _blank_files(store: AgentStore, text: str) -> None:
    pattern = purge_pattern(text) if text else re.compile(r"(?s).+")
    Path(store.folder, CHECKPOINT).unlink(missing_ok=True)  # its offsets are about to be wrong
    ledger = Ledger(store.folder)
    for segment in ledger.segments():
        with ledger.open(segment) as file:
            before = file.read()
        if (after := b"".join(_blanked_line(line, pattern) for line in before.splitlines(keepends=True))) != before:
            ledger.rewrite(segment, after)
    for path in Path(store.folder).rglob("*"):
        if path.is_file() and path.name != CARD and (path.parent != ledger.folder or path.name.endswith(".tmp")):
            content = path.read_text(encoding="utf-8", errors="surrogateescape")
            if not text and not path.name.startswith("block-"):
                path.unlink()
            elif text and pattern.search(content):
                write_atomic(path, pattern.sub(PURGED, content).encode(errors="surrogateescape"))


def _blanked_line(line: bytes, pattern: re.Pattern[str]) -> bytes:
    try:
        row = msgspec.json.decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return pattern.sub(PURGED, line.decode(errors="replace").rstrip("\n")).encode() + b"\n"
    blanked = _blanked(row, pattern, False)
    return line if blanked == row else msgspec.json.encode(blanked) + b"\n"


def _blanked(value: Any, pattern: re.Pattern[str], prose: bool) -> Any:
    """Only words are blanked, so that purging `task` does not break a row's structure."""
    if isinstance(value, dict):
        return {key: _blanked(item, pattern, prose or key in _PROSE_KEYS) for key, item in value.items()}
    if isinstance(value, list):
        return [_blanked(item, pattern, prose) for item in value]
    return pattern.sub(PURGED, value) if prose and isinstance(value, str) else value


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
