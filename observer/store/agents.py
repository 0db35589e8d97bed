"""Reads an agent's state from disk: its checkpoint, then the ledger's tail. Readers take no lock."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from observer.base.errors import Refused
from observer.base.files import read_if_there, write_atomic
from observer.base.names import agent_folders, name_in, suggestion
from observer.base.paths import CARD, CLAIMS, MANIFEST, agent_folder
from observer.state.fold import fold
from observer.state.records import FORMAT, AgentState
from observer.store.ledger import Ledger, Place, Reading
from observer.store.pending import has_pending

CHECKPOINT = "snapshot.json"
CARD_FORMAT = 1
DORMANT_AFTER = 7 * 86400


class Checkpoint(msgspec.Struct):
    """An agent's folded state, saved with the place in the ledger up to which it holds."""

    v: int
    end: Place
    state: AgentState


class Card(msgspec.Struct):
    """The file that names a folder's agent, since a long name cannot be read back from its escaped form."""

    v: int
    name: str


@dataclass
class Loaded:
    """An agent's state as read from disk, with any damage that was found on the way."""

    state: AgentState
    reading: Reading = field(default_factory=Reading)
    checkpoint_at: Place = field(default_factory=Place)
    damaged_checkpoint: bytes | None = None


def agent_names(home: str) -> list[str]:
    return [name_in(folder) for folder in agent_folders(home)]


def agents_with_notes(home: str) -> list[str]:
    return [name_in(folder) for folder in agent_folders(home) if has_pending(folder)]


def true_name(home: str, name: str) -> str:
    """An alias is a link to the agent's folder."""
    folder = Path(agent_folder(home, name))
    return name_in(str(folder.resolve())) if folder.is_symlink() else name


def require_agent(home: str, name: str) -> str:
    if not os.path.isdir(agent_folder(home, name)):
        known = ", ".join(agent_names(home)) or "none yet; start `tmbridge watch`"
        raise Refused(f"there is no agent `{name}` under {home} (known: {known}){suggestion(home, name)}")
    return true_name(home, name)


def is_dormant(home: str, name: str, now: float) -> bool:
    """Nothing was written for a week, and nothing waits for the operator. A watched agent has its heartbeat."""
    ledger = Ledger(folder := agent_folder(home, name))
    return (
        any(now - ledger.written_at(last) > DORMANT_AFTER for last in ledger.segments()[-1:])
        and not any(os.path.exists(os.path.join(folder, left)) for left in (MANIFEST, CLAIMS))
        and not has_pending(folder)
    )


def load_agent(home: str, name: str) -> Loaded:
    folder = agent_folder(home, name)
    ledger = Ledger(folder)
    loaded = Loaded(AgentState(name))
    if (content := read_if_there(os.path.join(folder, CHECKPOINT))) is not None:
        try:
            checkpoint = msgspec.json.decode(content, type=Checkpoint)
            if checkpoint.v <= FORMAT and _reaches(ledger, checkpoint.end):
                loaded.state = checkpoint.state
                loaded.checkpoint_at = checkpoint.end
        except (msgspec.DecodeError, UnicodeDecodeError):
            loaded.damaged_checkpoint = content
    for row in ledger.rows(loaded.checkpoint_at, loaded.reading):
        fold(loaded.state, row)
    loaded.state.name = name
    loaded.state.v = FORMAT
    return loaded


def _reaches(ledger: Ledger, end: Place) -> bool:
    """A checkpoint is of use only if a row of the ledger still ends where it says."""
    try:
        with ledger.open(end.segment) as file:
            file.seek(max(end.offset - 1, 0))
            return file.read(1) == b"\n"
    except FileNotFoundError:
        return False


def save_checkpoint(folder: str, state: AgentState, end: Place) -> None:
    write_atomic(os.path.join(folder, CHECKPOINT), msgspec.json.encode(Checkpoint(FORMAT, end, state)))


def save_card(folder: str, name: str) -> None:
    write_atomic(os.path.join(folder, CARD), msgspec.json.encode(Card(CARD_FORMAT, name)))
