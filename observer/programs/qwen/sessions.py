"""Finds Qwen Code's transcripts: a process's through the `<session>.runtime.json` beside it, and the stored ones."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from observer.base import lineage
from observer.sources.processes import AgentProcess
from observer.sources.transcripts import reader
from observer.sources.transcripts.arguments import string
from observer.sources.transcripts.reader import Candidate
from observer.sources.transcripts.stored import Stored, head_row, in_files

_SUFFIX = ".runtime.json"
_LAUNCHERS = 2  # it starts itself again twice, and the record names the innermost process


def exact(process: AgentProcess) -> Candidate | None:
    chats = _chats(process)
    # The record outlives a kill, and a pid is used again. After a clear the newest one counts.
    records = reader.changed_since(chats.glob(f"*{_SUFFIX}"), process.started)
    for path in sorted(records, key=lambda path: path.stat().st_mtime, reverse=True):
        pid = reader.object_at(path).get("pid")
        if isinstance(pid, int) and _is_run_by(process, pid):
            session = path.name.removesuffix(_SUFFIX)
            return Candidate(str(chats / f"{session}.jsonl"), session)
    return None


def candidates(process: AgentProcess) -> Iterator[Candidate]:
    for path in reader.changed_since(_chats(process).glob("*.jsonl"), process.started):
        # Different folders can share that name, so the one inside the file decides.
        for row in reader.first_rows(path):
            if row.get("cwd") == process.folder:
                yield Candidate(str(path), path.stem, reader.moment(row.get("timestamp"), 0))


def _is_run_by(process: AgentProcess, pid: int) -> bool:
    return pid == process.pid or any(above.pid == process.pid for above in lineage.ancestors(pid)[:_LAUNCHERS])


def _chats(process: AgentProcess) -> Path:
    name = re.sub(r"[^A-Za-z0-9]", "-", process.folder)
    return Path(process.folder, _home(process.variables), "projects", name, "chats")


def _home(variables: Mapping[str, str]) -> Path:
    variable = "QWEN_RUNTIME_DIR" if variables.get("QWEN_RUNTIME_DIR") else "QWEN_HOME"
    return reader.folder_in(variables, variable, ".qwen")


def stored(_project: str | None, since: float) -> Iterator[Stored]:
    return in_files(_home(os.environ).glob("projects/*/chats/*.jsonl"), since, _session)


def _session(path: Path, changed_at: float) -> Iterator[Stored]:
    if not (row := head_row(path, "cwd")).get("isSidechain"):
        yield Stored(path.stem, path, string(row.get("cwd")), changed_at)
