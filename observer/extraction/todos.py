"""Follows the agent's own todo list."""

from __future__ import annotations

from observer.extraction import lasting, tasks
from observer.extraction.draft import Draft
from observer.extraction.observations import TodoList


def todo_list(draft: Draft, todos: TodoList) -> None:
    draft.counters.todos_in = draft.counters.turn
    tasks.worked(draft)
    known = {fact.text: fact for fact in draft.of("todo")}
    done = {fact.text for fact in draft.of("done")}
    named = {text for text, _ in todos.items}
    if not todos.partial:
        draft.retire(fact for text, fact in known.items() if text not in named)
    elif draft.source == "screen" and any(state == "active" for _, state in todos.items):
        # Only one item is active at a time, so the one that was has been dealt with or put back.
        draft.retire(fact for text, fact in known.items() if fact.tag == "active" and text not in named)
    for text, state in todos.items:
        if state in ("open", "active"):
            draft.retire(fact for fact in draft.of("done") if fact.text == text)
            draft.add("todo", text, "agent", state)
            continue
        if text in known:
            draft.retire([known[text]])
        if state == "done" and text not in done:
            lasting.work_done(draft, text)
            draft.add("done", text, "agent", "todo")
