"""Turns the finished blocks of a screen into observations."""

from __future__ import annotations

import re
from collections.abc import Iterator

from observer.extraction.observations import (
    AgentSaid,
    Committed,
    Edited,
    FileRead,
    Observation,
    ScreenShowed,
    TodoList,
    TodoState,
    ToolRan,
    ToolStarted,
    ToolUsed,
    UserSaid,
)
from observer.redaction.masking import show_masks
from triggers.blocks import Block
from triggers.detector import Finished
from triggers.pattern import Pattern
from triggers.profile import Actions

_STATES: tuple[TodoState, ...] = ("done", "active", "open")
_TICK = 0.001  # keeps the blocks of one poll in their order
_CALL = re.compile(r"\W*(?P<tool>[\w.:/-]*)[ (]*(?P<about>.*)")


def observations_in(finished: list[Finished], actions: Actions, now: float) -> Iterator[Observation]:
    for index, item in enumerate(finished):
        at = now - (len(finished) - index) * _TICK
        role = item.block.role
        text = show_masks(item.block.text)
        if role == "user":
            yield UserSaid(at, text)
        elif role == "agent":
            yield AgentSaid(at, text, item.closes_turn)
        elif role in ("prompt", "prose"):
            yield ScreenShowed(at, text, looks_typed=role == "prompt")
        elif role in ("tool", "activity"):
            yield from _tool(at, text, show_masks(item.block.output), actions, is_call=role == "tool")


def _tool(at: float, text: str, output: str, actions: Actions, is_call: bool) -> Iterator[Observation]:
    """What a block shows of a call. One that may be something else counts only where a pattern knows it."""
    if _found(actions.users_own, text):
        return
    whole = f"{text}\n{output}"
    failed, pending = bool(_found(actions.failed, whole)), bool(_found(actions.pending, whole))
    edit, read = _found(actions.edit, text), _found(actions.read, text)
    if edit and not (failed or pending):
        yield Edited(at, edit["path"], actions.edits_follow_reply)
    elif read and not (failed or pending):
        yield from (FileRead(at, path) for path in read["path"].split(", "))
    elif commit := _found(actions.commit, text):
        groups = commit.groupdict()
        yield Committed(at, groups.get("subject") or "", groups.get("sha") or "")
    elif (run := _found(actions.run, text) or _found(actions.run, output)) and not (edit or read):
        command = next(filter(None, run.groups()), "")
        rest = text[run.end() :] if run.string is text else ""
        printed = "\n".join(line.strip() for line in f"{rest}\n{output}".splitlines())
        yield ToolStarted(at, command) if pending else ToolRan(at, command, printed, failed or None)
    elif use := _found(actions.use, text) or (_CALL.match(text) if is_call or edit or read else None):
        groups = use.groupdict()
        tool, about = groups.get("tool") or "tool", " ".join((groups.get("about") or "").split())
        yield ToolStarted(at, about, tool) if pending else ToolUsed(at, tool, about, failed)


def _found(pattern: Pattern | None, text: str) -> re.Match[str] | None:
    return pattern.search(text) if pattern else None


def todo_list(block: Block, actions: Actions, now: float) -> TodoList | None:
    items: list[tuple[str, TodoState]] = []
    text = show_masks(block.text)
    for row in text.splitlines():
        if actions.todo and (match := actions.todo.search(row.strip())):
            groups = match.groupdict()
            items.append((match["text"].strip(), next((state for state in _STATES if groups.get(state)), "open")))
    partial = bool(actions.todo_partial and actions.todo_partial.search(text))
    return TodoList(now, tuple(items), partial) if items else None
