"""Reads an agent's state from disk: its checkpoint, then the ledger's tail. Readers take no lock."""

from __future__ import annotations

import copy
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec

from observer.base.errors import Refused
from observer.base.files import read_if_there, write_atomic
from observer.base.names import agent_folders, name_in, suggestion
from observer.base.paths import ASIDE, CLAIMS, HANDSHAKE, MANIFEST, agent_folder, digest
from observer.state.fold import fold
from observer.state.records import FORMAT, AgentState, Data, Fact, Row, check_times, fact_id, seconds, stamp
from observer.store.ledger import DAMAGE, Ledger, Place, Reading, upgraded
from observer.store.pending import has_pending

CHECKPOINT = "snapshot.json"
FACT_AHEAD = 86400  # seconds by which a fact may lie after the latest row
DORMANT_AFTER = 7 * 86400
FOR_THE_AGENT = "A part of this agent's ledger was lost, so this handshake may lack something."
HISTORY = "history"
KEPT_COPIES = 50
_NAME = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d)(\d\d)(\d\d)Z-(\d+)-(\w+)\.md")


class _Versioned(msgspec.Struct):
    """A stored record of any format."""

    v: int


class Checkpoint(msgspec.Struct):
    """An agent's folded state, saved with the place in the ledger up to which it holds."""

    v: int
    end: Place
    state: AgentState


@dataclass
class Loaded:
    """An agent's state as read from disk, with any damage that was found on the way."""

    state: AgentState
    reading: Reading = field(default_factory=Reading)
    checkpoint_at: Place = field(default_factory=Place)
    damaged_checkpoint: bytes | None = None
    missing_rows: int = 0
    from_snapshot_alone: int = 0  # the number of the snapshot's last row, if the ledger cannot give as much
    last_handshake: bytes = b""  # where nothing else is left


def agent_names(home: str) -> list[str]:
    return [name_in(folder) for folder in agent_folders(home)]


def agents_with_notes(home: str) -> list[str]:
    return [name_in(folder) for folder in agent_folders(home) if has_pending(folder)]


def true_name(home: str, name: str) -> str:
    """The name of the agent that a name or an alias stands for. An alias is a link to the agent's folder."""
    folder = Path(agent_folder(home, name))
    return name_in(str(folder.resolve())) if folder.is_symlink() else name


def require_agent(home: str, name: str) -> str:
    """The present name of an agent that must exist."""
    if not os.path.isdir(agent_folder(home, name)):
        known = ", ".join(agent_names(home)) or "none yet; start `tmbridge watch`"
        raise Refused(f"there is no agent `{name}` under {home} (known: {known}){suggestion(home, name)}")
    return true_name(home, name)


def is_dormant(home: str, name: str, now: float) -> bool:
    """Whether nothing was written for a week, and nothing waits for the operator. A watched agent has its heartbeat."""
    folder = agent_folder(home, name)
    ledger = Ledger(folder)
    segments = ledger.segments()
    if not segments or now - ledger.written_at(segments[-1]) <= DORMANT_AFTER:
        return False
    return not (any(os.path.exists(os.path.join(folder, left)) for left in (MANIFEST, CLAIMS)) or has_pending(folder))


def load_agent(home: str, name: str) -> Loaded:
    """Reads an agent's state, or the best that is left of it. The state's `losses` name what the ledger lacks."""
    folder = agent_folder(home, name)
    ledger = Ledger(folder)
    had_rows = os.path.exists(os.path.join(folder, HANDSHAKE))  # asked first, since a writer may be making both
    checkpoint, damaged = _read_checkpoint(folder)
    loaded = _best_state(ledger, name, checkpoint)
    state = loaded.state
    losses = []
    if loaded.missing_rows > len(loaded.reading.damaged):
        losses.append(f"{loaded.missing_rows} row(s) are missing from the ledger, and what they held may be lost")
    if loaded.from_snapshot_alone:
        losses.append(f"the ledger lacks rows up to number {loaded.from_snapshot_alone}, so its snapshot was used")
    if lost := ledger.lost_segments():
        losses.append(f"{len(lost)} ledger segment(s) are missing or empty, such as {ledger.path(lost[-1]).name}")
    if had_rows and not (state.seq or loaded.reading.damaged):
        losses.append("the ledger is missing or empty, and there is no snapshot")
        loaded.last_handshake = read_if_there(os.path.join(folder, HANDSHAKE)) or b""
    state.losses = [loss for loss in dict.fromkeys(state.losses + losses) if loss not in state.reported_losses]
    state.name = name
    state.v = FORMAT
    _redate_facts(state)
    loaded.damaged_checkpoint = damaged
    return loaded


def _redate_facts(state: AgentState) -> None:
    """Moves back each fact that is dated long after the latest row. It would outrank all that is said until then."""
    for capsule in state.capsules.values():
        for fact in capsule.facts.values():
            if fact.at > state.written_at + FACT_AHEAD:
                capsule.facts[fact.id] = msgspec.structs.replace(fact, at=state.written_at)


def _read_checkpoint(folder: str) -> tuple[Checkpoint | None, bytes | None]:
    """The checkpoint, or else its content if that is damaged."""
    if (content := read_if_there(os.path.join(folder, CHECKPOINT))) is None:
        return None, None
    try:
        version = msgspec.json.decode(content, type=_Versioned).v
        if version > FORMAT:
            return None, None
        checkpoint = msgspec.json.decode(content if version == FORMAT else upgraded(content), type=Checkpoint)
        for episode in (*checkpoint.state.episodes.values(), *checkpoint.state.recent):
            check_times(episode)
    except DAMAGE:
        return None, content
    return checkpoint, None


def _best_state(ledger: Ledger, name: str, checkpoint: Checkpoint | None) -> Loaded:
    """The checkpoint and the rows after it. Where the two do not fit, whichever knows more."""
    if checkpoint and _reaches(ledger, checkpoint.end):
        return _with_rows(Loaded(checkpoint.state, checkpoint_at=checkpoint.end), ledger)
    alone = _with_rows(Loaded(AgentState(name)), ledger)
    if not checkpoint or (alone.state.seq >= checkpoint.state.seq and not alone.missing_rows):
        return alone
    return _with_rows(Loaded(checkpoint.state, from_snapshot_alone=checkpoint.state.seq), ledger)


def _with_rows(loaded: Loaded, ledger: Ledger) -> Loaded:
    """Folds in the rows that the state does not have yet, and counts the gaps in their numbers."""
    for row in ledger.rows(loaded.checkpoint_at, loaded.reading):
        if loaded.from_snapshot_alone and row.seq <= loaded.from_snapshot_alone:
            continue
        if row.data.restored:
            loaded.missing_rows = 0
        else:
            loaded.missing_rows += max(row.seq - loaded.state.seq - 1, 0)
        fold(loaded.state, row)
    return loaded


def _reaches(ledger: Ledger, end: Place) -> bool:
    """Whether a row of the ledger still ends where a checkpoint says."""
    try:
        with ledger.open(end.segment) as file:
            file.seek(max(end.offset - 1, 0))
            return file.read(1) == b"\n"
    except FileNotFoundError:
        return False


def save_checkpoint(folder: str, state: AgentState, end: Place) -> None:
    write_atomic(os.path.join(folder, CHECKPOINT), msgspec.json.encode(Checkpoint(FORMAT, end, state)))


def report_losses(folder: str, state: AgentState, now: float, last_handshake: bytes = b"") -> Row:
    """Leaves a notice in `aside/`, and gives the row to record. That holds the whole state, which rows no longer do."""
    event = f"History is lost: {'; '.join(state.losses)}."
    notice = f"{event}\n".encode() + last_handshake
    write_atomic(os.path.join(folder, ASIDE, f"lost-rows-{digest(notice.decode('latin-1'))}"), notice)
    whole = copy.deepcopy(state)
    whole.reported_losses += whole.losses
    whole.losses = []
    row = Row(timestamp=stamp(now), event_code="ERROR", event=event, data=Data(restored=whole))
    if latest := state.latest():
        row.project = latest.project
        identity = fact_id("context", FOR_THE_AGENT)
        row.data.add = [Fact(identity, "context", FOR_THE_AGENT, now, "observer", "screen", turn=latest.counters.turn)]
    return row


class Copy(NamedTuple):
    """One dated copy of a handshake, made for an episode."""

    at: float
    seq: int
    episode: str
    path: Path


def dated_copies(agent_folder: Path) -> list[Copy]:
    """The dated copies of earlier handshakes, oldest first."""
    copies = []
    for path in agent_folder.glob(f"{HISTORY}/*.md"):
        if found := _NAME.fullmatch(path.name):
            with suppress(ValueError):  # no such date, so not a name that we gave
                at = seconds("{}T{}:{}:{}Z".format(*found.groups()))
                copies.append(Copy(at, int(found[5]), found[6], path))
    return sorted(copies)


def keep_copy(agent_folder: Path, row: Row, text: str) -> None:
    """Keeps a dated copy of the handshake for the row that opens an episode, and drops the oldest."""
    write_atomic(agent_folder / HISTORY / f"{row.timestamp[:19].replace(':', '')}Z-{row.seq}-{row.episode}.md", text)
    for old in dated_copies(agent_folder)[:-KEPT_COPIES]:
        old.path.unlink()
