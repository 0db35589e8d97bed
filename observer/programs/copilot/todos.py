"""Copilot CLI's todo list, which its model keeps with SQL. The statements are run again on a table in memory."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing, suppress

from observer.extraction.observations import TodoList, TodoState
from observer.redaction.masking import redact

MOST_TODOS, LONGEST_TITLE = 60, 200
LONGEST_VALUE = 100_000  # bytes, of a statement too
MOST_STEPS = 200_000  # of SQLite's virtual machine, for one statement
MOST_STATEMENTS = 200
_STATES: dict[str, TodoState] = {"done": "done", "completed": "done", "in_progress": "active"}
_SCHEMA = """
CREATE TABLE todos (id TEXT PRIMARY KEY, title TEXT NOT NULL, description, status TEXT DEFAULT 'pending', created_at, updated_at);
CREATE TABLE todo_deps (todo_id, depends_on);
PRAGMA max_page_count = 500;
"""

Todo = Sequence[str]  # its id, title and status


def as_list(at: float, todos: Sequence[Todo]) -> TodoList:
    items = tuple((title, _STATES.get(status, "open")) for _, title, status in todos)
    return TodoList(at, items, numbers=tuple(todo[0] for todo in todos))


def after_query(todos: Sequence[Todo], query: str) -> list[Todo]:
    """The list as the query leaves it. The query may only read and write rows, and only for a moment."""
    import sqlite3

    allowed = {sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE}
    allowed |= {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION}
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        database.executescript(_SCHEMA)
        database.executemany("INSERT OR REPLACE INTO todos (id, title, status) VALUES (?, ?, ?)", todos)
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LONGEST_VALUE)
        database.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in allowed else sqlite3.SQLITE_DENY)
        database.set_progress_handler(lambda: 1, MOST_STEPS)
        statement = ""
        for piece in query[:LONGEST_VALUE].split(";", MOST_STATEMENTS):
            statement += f"{piece};"
            if sqlite3.complete_statement(statement):
                with suppress(sqlite3.Error):  # such as one on a table of the model's own
                    database.execute(statement)
                statement = ""
        database.text_factory = lambda raw: raw.decode(errors="replace")
        rows = database.execute("SELECT id, title, status FROM todos ORDER BY rowid DESC LIMIT ?", [MOST_TODOS])
        return [[redact(str(value))[:LONGEST_TITLE] for value in row] for row in reversed(rows.fetchall())]
