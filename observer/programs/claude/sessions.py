"""Finds Claude Code's transcripts: a process's through `sessions/<pid>.json`, its subagents', and the stored ones."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from observer.sources.processes import AgentProcess
from observer.sources.transcripts import reader
from observer.sources.transcripts.arguments import string
from observer.sources.transcripts.reader import Candidate, Json, first_rows, text_of
from observer.sources.transcripts.stored import Stored, head_row, in_files

LONGEST_NAME = 200  # of a folder under `projects/`; a longer one is cut here, and a hash is added
# `shell` is a finished turn with a job still running.
_ACTIVITIES = {"busy": "busy", "waiting": "waiting", "idle": "idle", "shell": "idle"}
_SESSION_ID = re.compile(r"[\w-]{8,64}")
_SUBAGENT_ID = re.compile(r"[\w-]{1,100}")


def exact(process: AgentProcess) -> Candidate | None:
    record = _record(process)
    session = str(record.get("sessionId") or process.argument("--session-id", "--resume", "-r") or "")
    if not _SESSION_ID.fullmatch(session):
        return None
    projects = _home(process) / "projects"
    expected = projects / _name_of(str(record.get("cwd") or process.folder)) / f"{session}.jsonl"
    path = expected if expected.exists() else next(projects.glob(f"*/{session}.jsonl"), expected)
    return Candidate(str(path), session)


def candidates(process: AgentProcess) -> Iterator[Candidate]:
    name = _name_of(process.folder)
    pattern = f"projects/{name}*/*.jsonl" if len(name) == LONGEST_NAME else f"projects/{name}/*.jsonl"
    for path in reader.changed_since(_home(process).glob(pattern), process.started):
        # Different folders can share that name, so the one inside the file decides.
        row = next((row for row in reader.first_rows(path, 20) if "cwd" in row), {})
        if row.get("cwd") == process.folder and not path.name.startswith("agent-"):
            yield Candidate(str(path), path.stem, reader.moment(row.get("timestamp"), 0))


def working_folder(process: AgentProcess, _screen: Sequence[str]) -> str | None:
    """Where it works. `attach` can be run anywhere: the background session has a folder of its own."""
    if process.argument("attach"):
        return str(_record(process).get("cwd") or "") or None
    return process.folder


def activity(process: AgentProcess) -> str | None:
    """What the process's own record says that it does."""
    return _ACTIVITIES.get(str(_record(process).get("status")))


def _home(process: AgentProcess) -> Path:
    return reader.home_of(process, "CLAUDE_CONFIG_DIR", ".claude")


def _name_of(folder: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", folder)[:LONGEST_NAME]


def _record(process: AgentProcess) -> Json:
    """The record of the process that runs the pane's turns, which for `attach` is a worker outside the pane."""
    sessions = _home(process) / "sessions"
    if job := process.argument("attach"):
        records = map(reader.object_at, sessions.glob("*.json"))
        workers = [record for record in records if job in (record.get("jobId"), record.get("sessionId"))]
        return max(workers, key=lambda record: record.get("startedAt", 0), default={})
    record = reader.object_at(sessions / f"{process.pid}.json")
    # The file outlives a kill, and a pid is used again.
    fresh = record.get("startedAt", process.started * 1000) / 1000 >= process.started - 5
    return record if fresh else {}


def subagent_brief(transcript: str, subagent: str) -> str:
    """The brief, or nothing if it cannot be read. `transcript` is the lead's."""
    if not (transcript.endswith(".jsonl") and _SUBAGENT_ID.fullmatch(subagent)):
        return ""
    path = Path(transcript.removesuffix(".jsonl"), "subagents", f"agent-{subagent}.jsonl")
    with suppress(OSError):
        for row in first_rows(path) if path.is_file() else ():
            if row.get("type") == "user" and isinstance(message := row.get("message"), dict):
                return text_of(message.get("content"))
    return ""


def subagent_transcripts(lead: Candidate) -> Iterator[Candidate]:
    """The transcripts of a session's subagents. The program's own chores, such as a summary, have no `.meta.json`."""
    for meta in Path(lead.path.removesuffix(".jsonl"), "subagents").glob("agent-*.meta.json"):
        name = meta.name.removesuffix(".meta.json")
        yield Candidate(str(meta.with_name(f"{name}.jsonl")), name.removeprefix("agent-"))


def is_nested(path: str) -> bool:
    """Whether another subagent started it."""
    meta = reader.object_at(Path(path).with_suffix(".meta.json"))
    return bool(meta.get("spawnDepth", 1) != 1)


def stored(_project: str | None, since: float) -> Iterator[Stored]:
    """The stored sessions. A subagent's lies a folder deeper, or in older versions is named `agent-*`."""
    return in_files(
        reader.folder_in(os.environ, "CLAUDE_CONFIG_DIR", ".claude").glob("projects/*/*.jsonl"), since, _session
    )


def _session(path: Path, changed_at: float) -> Iterator[Stored]:
    if not path.name.startswith("agent-") and not (row := head_row(path, "cwd")).get("isSidechain"):
        headless = string(row.get("entrypoint")).startswith("sdk")
        yield Stored(path.stem, path, string(row.get("cwd")), changed_at, headless)
