"""Finds Codex's rollouts. A rewind moves a thread to a new one, `rollout-<time>-<thread>_<other>.jsonl`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from observer.base.project import common_git_folder, repository_of
from observer.sources.processes import AgentProcess, open_files
from observer.sources.transcripts import reader
from observer.sources.transcripts.arguments import mapping, string
from observer.sources.transcripts.binding import OWN_START
from observer.sources.transcripts.reader import Candidate
from observer.sources.transcripts.stored import Stored, head_row, in_files

_ROLLOUT = re.compile(r"(?:^|/)rollout-[\dT-]{19}-([^\W_][a-zA-Z0-9-]*)(?:_[\w-]+)?\.jsonl$")
_ORDINAL = re.compile(rb'"ordinal": ?(\d+)')


def exact(process: AgentProcess) -> Candidate | None:
    """The rollout that a client holds open, or that it was told to resume. The shared server holds every pane's."""
    held = _newest(open_files(process.pid, "app-server"))
    if len(held) == 1:
        return held[0]
    session = process.argument("resume") or ""
    if not re.fullmatch(r"[0-9a-f-]{36}", session):
        return None
    return next(iter(_newest(map(str, _sessions(process).glob(f"*/*/*/rollout-*-{session}*.jsonl")))), None)


def candidates(process: AgentProcess) -> Iterator[Candidate]:
    found = {}
    for path in sorted(reader.changed_since(_sessions(process).glob("*/*/*/rollout-*.jsonl"), process.started)):
        for row in reader.first_rows(path):
            meta = mapping(row.get("payload", row))
            if meta.get("cwd") == process.folder and "subagent" not in mapping(meta.get("source")):
                thread = string(meta.get("id"))
                found[thread or path] = Candidate(str(path), thread, reader.moment(meta.get("timestamp"), 0))
    return iter(found.values())


def taken_back_since(path: Path) -> float | None:
    """If a rewind began this rollout: the time of the first row of the thread's earlier ones that no longer counts."""
    meta = mapping(next(iter(reader.first_rows(path)), {}).get("payload"))
    end = mapping(meta.get("history_base")).get("end_ordinal_exclusive")
    named = _ROLLOUT.search(path.name)
    if not isinstance(end, int) or not named:
        return None
    pattern = f"rollout-*-{named[1]}*.jsonl"
    others = set(path.parent.glob(pattern))
    if path.match("sessions/*/*/*/*"):
        others |= set(path.parents[3].glob(f"*/*/*/{pattern}"))
    # Each rollout numbers its rows on from its base, so the newest that starts early enough holds the row.
    for other in sorted((other for other in others if other.name < path.name), reverse=True):
        if any(row.get("ordinal") in range(end + 1) for row in reader.first_rows(other)):
            return _time_of(other, end)
    return None


def _time_of(path: Path, ordinal: int) -> float | None:
    with path.open("rb") as file:
        for line, _ in reader.whole_lines(file):
            if (number := _ORDINAL.search(line, 0, 200)) and int(number[1]) >= ordinal:
                return reader.moment((reader.decoded(line) or {}).get("timestamp"), 0) or None
    return None


def _newest(paths: Iterable[str]) -> list[Candidate]:
    """The latest rollout of each thread."""
    named = [Candidate(path, match[1]) for path in sorted(paths) if (match := _ROLLOUT.search(path))]
    return list({candidate.session: candidate for candidate in named}.values())


def _sessions(process: AgentProcess) -> Path:
    return reader.home_of(process, "CODEX_HOME", ".codex") / "sessions"


def working_folder(process: AgentProcess, screen: Sequence[str]) -> str | None:
    """Where it works. Nothing on disk ties a new worktree to its process, so that is the one which the pane names."""
    folder = os.path.join(process.folder, process.argument("-C", "--cd") or "")
    if "--worktree" not in process.command or not (repository := repository_of(folder)):
        return folder
    made = _worktrees_since(repository, process.started - OWN_START)
    shown = [tree for tree in made if any(f"/{tree.parent.name}/" in row for row in screen)]
    if len(shown) != 1:
        return None
    inside = shown[0] / os.path.relpath(os.path.realpath(folder), repository)
    return str(inside if inside.is_dir() else shown[0])


def _worktrees_since(repository: str, since: float) -> Iterator[Path]:
    """The worktrees that Codex has made since then: `CODEX_HOME/worktrees/<short id>/<repository's name>`."""
    for mark in Path(common_git_folder(repository) or repository).glob("worktrees/*/codex-thread.json"):
        link = mark.with_name("gitdir")
        if link.stat().st_mtime >= since:
            yield (link.parent / os.fsdecode(link.read_bytes()).strip()).resolve().parent


def stored(_project: str | None, since: float) -> Iterator[Stored]:
    """The stored threads. A rewound one has several rollouts, and is listed by its last."""
    paths = sorted(
        reader.folder_in(os.environ, "CODEX_HOME", ".codex").glob("sessions/*/*/*/rollout-*.jsonl"),
        key=lambda path: path.name,
    )
    threads: dict[str, Stored] = {}
    for each in in_files(paths, 0, _rollout):  # a recent rollout may go on from an old one
        before = threads.get(each.id)
        threads[each.id] = replace(each, earlier=(*before.earlier, before.path)) if before else each
    return (each for each in threads.values() if each.changed_at >= since)


def _rollout(path: Path, changed_at: float) -> Iterator[Stored]:
    meta = mapping(head_row(path, "payload").get("payload"))
    if "subagent" not in mapping(meta.get("source")) and not meta.get("parent_thread_id"):
        headless = meta.get("originator") == "codex_exec" or meta.get("source") == "exec"
        yield Stored(string(meta.get("id")), path, string(meta.get("cwd")), changed_at, headless)
