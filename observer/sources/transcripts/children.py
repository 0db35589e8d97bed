"""Reads what a session's subagents have appended to their own transcripts."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from observer.extraction import observations as seen
from observer.sources.transcripts.reader import Batch, Candidate, Children, Item, Unreadable
from observer.state.records import MOST_CHILDREN, Cursor
from observer.state.tags import ChildState
from observer.text.shell import commands_in


@dataclass(frozen=True)
class Growth:
    """One read of a subagent's transcript."""

    cursor: Cursor
    written_at: float
    worked: seen.SubagentWorked | None
    more: bool


def grown(children: Children, lead: Candidate, cursors: Mapping[str, Cursor]) -> Iterator[Growth]:
    """What is new in each subagent's transcript. An unreadable one costs neither the lead nor the others."""
    found = []
    with suppress(OSError):
        for child in children.find(lead):
            with suppress(OSError):
                found.append((os.stat(child.path), child))
    found.sort(key=lambda each: each[0].st_mtime)
    for status, child in found[-MOST_CHILDREN:]:
        cursor = cursors.get(child.path) or Cursor(child.path, child.session)
        if status.st_size != cursor.offset:
            with suppress(OSError, Unreadable):
                batch = children.read(cursor, False)
                yield Growth(batch.cursor, status.st_mtime, _summed_up(batch), batch.more)


def _summed_up(batch: Batch) -> seen.SubagentWorked | None:
    cursor = batch.cursor
    worked = None
    for item in batch.items:
        if not (state := _state_after(item)):
            continue
        if state == "returned" and cursor.memory.get("nested"):
            state = "over"  # it reports to another subagent
        worked = replace(worked or seen.SubagentWorked(0, cursor.session, cursor.path), at=item.at, state=state)
        if isinstance(item, seen.UserSaid):
            worked = replace(worked, brief=worked.brief or item.text)
        elif isinstance(item, seen.AgentSaid):
            worked = replace(worked, words=item.text or worked.words)
        worked = replace(worked, files=(*worked.files, *_written(item)))
    return worked


def _state_after(item: Item) -> ChildState | None:
    if isinstance(item, seen.Interrupted):
        return "over"
    if isinstance(item, seen.AgentSaid) and item.closes_turn:
        return "returned"
    return "working" if isinstance(item, seen.Message | seen.ToolCall) else None


def _written(item: Item) -> list[str]:
    if isinstance(item, seen.ToolRan) and not item.failed:
        return [command.file_written for command in commands_in(item.command) if command.file_written]
    return [item.path] if isinstance(item, seen.Edited) else []
