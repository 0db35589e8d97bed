"""Finds the transcripts of Claude Code's subagents: `<session>/subagents/agent-<id>.jsonl`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from observer.base.files import read_if_there
from observer.sources.transcripts.reader import Candidate, decoded


def find(lead: Candidate) -> Iterator[Candidate]:
    """The program's own chores, such as a summary, have no `.meta.json`."""
    for meta in Path(lead.path.removesuffix(".jsonl"), "subagents").glob("agent-*.meta.json"):
        name = meta.name.removesuffix(".meta.json")
        yield Candidate(str(meta.with_name(f"{name}.jsonl")), name.removeprefix("agent-"))


def is_nested(path: str) -> bool:
    """Whether another subagent started it."""
    meta = decoded(read_if_there(Path(path).with_suffix(".meta.json")) or b"") or {}
    return bool(meta.get("spawnDepth", 1) != 1)
