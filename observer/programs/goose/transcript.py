"""goose: one SQLite database for all projects. A compaction writes all of a session's rows again, under new ids."""

from __future__ import annotations

import os
import re
import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path

from observer.extraction import observations as seen
from observer.redaction.masking import redact
from observer.sources.processes import AgentProcess
from observer.sources.transcripts import reader
from observer.sources.transcripts.arguments import mappings
from observer.sources.transcripts.database import database_fingerprint, is_database, read_only, sessions_in, text_in
from observer.sources.transcripts.reader import Batch, Began, Candidate, Happened, Item, Json, Reader
from observer.sources.transcripts.stored import Stored
from observer.sources.transcripts.tools import Tool, ToolParser
from observer.state.records import Cursor

ROWS_A_BATCH = 100
_OWN_SESSION = "s.session_type = 'user'"  # not a subagent's or a schedule's
# A replay is given no session, and takes those of the project that was worked on last.
_LATEST_PROJECT = f"""{_OWN_SESSION} and s.working_dir =
    (select working_dir from sessions s where {_OWN_SESSION} order by updated_at desc limit 1)"""
_MESSAGES = """
    select m.id, m.role, m.content_json, m.metadata_json, m.created_timestamp, s.id, s.working_dir
    from messages m join sessions s on s.id = m.session_id where {} and m.id > :after order by m.id limit :most
"""
_SLASH_COMMAND = re.compile(r"/[a-z-]+(?:\s|$)")
_ERRORS = ("Ran into this error", "Network error: ", "Authentication error: ")
_CHECKBOX = re.compile(r"^\s*[-*] \[([ xX])\] (.+)", re.MULTILINE)
_EXIT_LINE = re.compile(r"\A\(no output\)|\n*Command exited with code \d+\s*\Z")
_TOOLS = {
    "shell": Tool("shell", "command"),
    **dict.fromkeys(("read", "text_editor view"), Tool("read", "path")),
    **dict.fromkeys(("edit", "write", "text_editor"), Tool("edit", "path")),
    **dict.fromkeys(("delegate", "subagent"), Tool("subagent", "instructions", "source", "subrecipe")),
    "tree": Tool("other", "path"),
}
_OWN_EXTENSION = re.compile(r"\A(?:developer|todo|summon)__")  # an MCP server's `write` is not an edit

_SESSIONS = """select id, working_dir, cast(strftime('%s', updated_at) as integer) as changed from sessions
    where session_type = 'user' and changed >= ?"""


class GooseParser(ToolParser):
    """Turns one message, with its metadata, into items."""

    tools = _TOOLS

    def row(self, row: Json) -> Iterator[Item]:
        parts = mappings(row["content"])
        self.odd = parts != row["content"]
        text = reader.text_of([part for part in parts if part.get("type") == "text"])
        if not row.get("userVisible", True):
            if row["role"] == "assistant" and text.startswith("Your context was compacted"):
                yield Happened(self.at, "compaction")
            return
        if text.strip() and row["role"] == "user":
            yield from self._prompt(text, row)
        elif text.strip():
            yield from self._reply(text, row, parts)
        if "inference" in row:
            self.memory["command"] = False
        if self.memory.get("command"):  # the user's own `!command` is stored as a call
            return
        for part in parts:
            if part.get("type") == "toolRequest":
                yield from self.guarded(self._request(part))
            elif part.get("type") == "toolResponse":
                yield from self.guarded(self._response(part))

    def _prompt(self, text: str, row: Json) -> Iterator[Item]:
        is_built_in = bool(_SLASH_COMMAND.match(text)) and not row.get("agentVisible", True)
        self.memory["command"] = is_built_in or text.startswith("!")
        if not self.memory["command"]:
            yield seen.UserSaid(self.at, text)

    def _reply(self, text: str, row: Json, parts: list[Json]) -> Iterator[Item]:
        from_model = "inference" in row
        if not from_model and text.startswith(_ERRORS):
            yield Happened(self.at, "api_error", text)
        elif from_model or not self.memory.get("command"):
            calls = any(part.get("type") == "toolRequest" for part in parts)
            yield seen.AgentSaid(self.at, text, closes_turn=not calls)

    def _request(self, part: Json) -> Iterator[Item]:
        if not (call := part["toolCall"].get("value")):  # the model's call could not be parsed
            return
        name, given = _OWN_EXTENSION.sub("", call["name"]), call.get("arguments") or {}
        yield from self.started(part["id"], name, given)
        if name == "todo_write":
            self.remember("checklists", part["id"], _CHECKBOX.findall(redact(given["content"])), 4)

    def _response(self, part: Json) -> Iterator[Item]:
        result = part["toolResult"]
        value = result.get("value") or {}
        exit_code = (value.get("structuredContent") or {}).get("exit_code")
        failed = result.get("status") != "success" or bool(value.get("isError") or exit_code)
        output = _EXIT_LINE.sub("", reader.text_of(value.get("content") or result.get("error")))
        yield from self.ended(self.call(part["id"]), output, failed, self._checklist(part["id"]))

    def _checklist(self, identity: str) -> Iterator[Item]:
        if (boxes := self.recall("checklists", identity, forget=True)) is not None:
            yield seen.TodoList(self.at, tuple((text, "open" if mark == " " else "done") for mark, text in boxes))


def _read(cursor: Cursor, at_rest: bool) -> Batch:
    """Reads the rows after an id. Those that were written again are known by their time, or else by their checksum."""
    cursor = reader.copied(cursor)
    memory = cursor.memory
    batch = Batch([], cursor)
    parser = GooseParser(memory, cursor.at)
    with read_only(cursor.path) as database:
        database.execute("begin")  # so that no compaction comes between the two queries
        if cursor.offset and not _has_row(database, cursor.offset):
            memory["rewritten"] = int(cursor.at)
        query = _MESSAGES.format("s.id = :session" if cursor.session else _LATEST_PROJECT)
        place = {"session": cursor.session, "after": cursor.offset, "most": ROWS_A_BATCH}
        rows = database.execute(query, place).fetchall()
    for identity, role, content, metadata, created, session, folder in rows:
        cursor.offset = identity
        key = reader.checksum(f"{created} {role!r} {content!r}")
        known_until = memory.get("rewritten", 0)
        if not reader.is_time(created):
            reader.count_row(memory, odd=True)
            continue
        if created < known_until or (created == known_until and parser.recall("passed", key)):
            continue
        parser.remember("passed", key, True)
        parser.at = max(created, parser.at)
        if parser.has_changed("session", text_in(session)):
            batch.items.append(Began(parser.at, text_in(session), text_in(folder)))
        message = reader.object_in(text_in(metadata)) | reader.object_in(f'{{"content":{text_in(content)}}}')
        batch.items += reader.parsed(parser, message | {"role": text_in(role)})
    cursor.at = parser.at
    batch.more = len(rows) == ROWS_A_BATCH
    return batch


def _has_row(database: sqlite3.Connection, identity: int) -> bool:
    return bool(database.execute("select 1 from messages where id = ?", [identity]).fetchone())


def _database(variables: Mapping[str, str]) -> Path:
    if root := variables.get("GOOSE_PATH_ROOT"):
        return Path(root, "data/sessions/sessions.db")
    return reader.folder_in(variables, "XDG_DATA_HOME", ".local/share") / "goose/sessions/sessions.db"


def _sessions(process: AgentProcess, condition: str, *values: object) -> list[Candidate]:
    path = _database(process.variables)
    if not path.is_file():
        return []
    query = f"select id, cast(strftime('%s', created_at) as integer) from sessions s where {condition}"
    with read_only(str(path)) as database:
        rows = database.execute(query, values).fetchall()
    return [Candidate(str(path), text_in(session), created or 0) for session, created in rows]


def _candidates(process: AgentProcess) -> list[Candidate]:
    # A fork's original shows the same prompts, and may still be in use.
    column = "created_at" if "--fork" in process.command else "updated_at"
    condition = f"{_OWN_SESSION} and working_dir = ? and cast(strftime('%s', {column}) as integer) >= ?"
    return _sessions(process, condition, process.folder, process.started - 2)


def _exact(process: AgentProcess) -> Candidate | None:
    session = process.argument("--session-id", "--id")
    if not session or "--fork" in process.command:
        return None
    return next(iter(_sessions(process, "id = ?", session)), None)


def _recognises(head: bytes) -> bool:
    return is_database(head) and b"content_json" in head and b"working_dir" in head


READER = Reader("goose", _recognises, _read, _exact, _candidates, fingerprint=database_fingerprint)


def stored(_project: str | None, since: float) -> Iterator[Stored]:
    return sessions_in([_database(os.environ)], _SESSIONS, since)
