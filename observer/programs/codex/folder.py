"""Where Codex works. Its process stays where it was started, whatever `-C` or `--worktree` say."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from observer.base.project import common_git_folder, repository_of
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.binding import OWN_START


def working_folder(process: AgentProcess, screen: Sequence[str]) -> str | None:
    """Nothing on disk ties a new worktree to its process, so it is the one that the pane names."""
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
    """Those that Codex made: `CODEX_HOME/worktrees/<short id>/<repository's name>`."""
    for mark in Path(common_git_folder(repository) or repository).glob("worktrees/*/codex-thread.json"):
        link = mark.with_name("gitdir")
        if link.stat().st_mtime >= since:
            yield (link.parent / os.fsdecode(link.read_bytes()).strip()).resolve().parent
