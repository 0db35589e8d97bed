"""Turns the finished blocks of a screen into observations."""

from __future__ import annotations

from collections.abc import Iterator

from observer.base.redact import show_masks
from observer.extraction.observations import (
    AgentSaid,
    Committed,
    Edited,
    Observation,
    ScreenShowed,
    TodoList,
    TodoState,
    ToolRan,
    UserSaid,
)
from triggers.blocks import Block
from triggers.detector import Finished
from triggers.profile import Actions

_STATES: tuple[TodoState, ...] = ("done", "active", "open")
_TICK = 0.001  # keeps the blocks of one poll in their order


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
            yield from _tool(at, text, show_masks(item.block.output), actions)


def _tool(at: float, text: str, output: str, actions: Actions) -> Iterator[Observation]:
    failed = bool(actions.failed and actions.failed.search(f"{text}\n{output}"))
    if actions.edit and (edit := actions.edit.search(text)):
        if not failed and not output.startswith(("Waiting", "Running")):
            yield Edited(at, edit["path"])
    elif actions.commit and (commit := actions.commit.search(text)):
        groups = commit.groupdict()
        yield Committed(at, groups.get("subject") or "", groups.get("sha") or "")
    elif actions.run and (run := actions.run.search(text) or actions.run.search(output)):
        command = next(filter(None, run.groups()), "")
        rest = text[run.end() :] if run.string is text else ""
        yield ToolRan(at, command, "\n".join(line.strip() for line in f"{rest}\n{output}".splitlines()), failed or None)


def todo_list(block: Block, actions: Actions, now: float) -> TodoList | None:
    items: list[tuple[str, TodoState]] = []
    text = show_masks(block.text)
    for row in text.splitlines():
        if actions.todo and (match := actions.todo.search(row.strip())):
            groups = match.groupdict()
            items.append((match["text"].strip(), next((state for state in _STATES if groups.get(state)), "open")))
    partial = bool(actions.todo_partial and actions.todo_partial.search(text))
    return TodoList(now, tuple(items), partial) if items else None
