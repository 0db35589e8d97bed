"""The `STATUS.md` and `MEMORY.md` that a person uploads to a chat workspace."""

from __future__ import annotations

import os
import time

from observer.base.errors import Refused
from observer.base.files import read_if_there, write_atomic
from observer.base.paths import with_tilde
from observer.base.project import is_inside
from observer.memory.lasting import LastingMemory
from observer.memory.manifest import status_lines
from observer.memory.own_state import render_snapshot, snapshot_of
from observer.memory.vault.reading import vault_folder
from observer.state.records import AgentState, day

_OURS = "<!-- tmbridge export 1 -->"


def check_destination(home: str, folder: str) -> None:
    if is_inside(os.path.realpath(folder), os.path.realpath(vault_folder(home))):
        raise Refused(f"{folder} is in the vault, whose index it would replace; export to another folder")
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise Refused(f"{folder} is not a folder")


def export(state: AgentState, project: str, lasting: LastingMemory, folder: str, now: float) -> list[str]:
    """Writes the agent's memory into a folder, as files for a chat workspace.

    A file of that name that is not ours is kept beside the new one. Returns all that was written.
    """
    snapshot = snapshot_of(state, project, now)
    written = []
    lists = "\n".join(status_lines(snapshot.open_items, snapshot.locks))
    status = [f"# Status: {state.name} · {with_tilde(project)}", render_snapshot(snapshot), lists]
    if lasting.charter:
        status.append(f"# Charter\n\n{lasting.charter}")
    for name, parts in (("STATUS.md", status), ("MEMORY.md", _memory(state, lasting, now))):
        path = os.path.join(folder, name)
        if (before := read_if_there(path)) and _OURS.encode() not in before:
            written.append(kept := f"{path}.before-{time.strftime('%Y%m%dT%H%M%S', time.gmtime(now))}")
            write_atomic(kept, before)
        write_atomic(path, "\n\n".join([*parts, _OURS]) + "\n")
        written.append(path)
    return written


def _memory(state: AgentState, lasting: LastingMemory, now: float) -> list[str]:
    """The parts of `MEMORY.md`. Each memory is given whole, since a chat agent cannot follow a link."""
    parts = [f"# Memory: {state.name}", *(f"- {line}" for line in lasting.loose)]
    for memory in (each for each in lasting.memories if each.path not in state.closed):
        summary = lasting.vault.summary(memory)
        doubts = memory.doubts(now)
        parts += [f"## {(memory.get('kind') or memory.type).capitalize()}, {day(memory.at)}: {memory.name}"]
        if summary.rstrip("…") not in " ".join(memory.body.split()):
            parts.append(summary)
        parts.append(memory.body)
        if doubts:
            parts.append(f"Needs a check: {'; '.join(doubts)}.")
    return parts
