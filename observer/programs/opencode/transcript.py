"""OpenCode: one SQLite database for all projects, opened read-only."""

from __future__ import annotations

import re
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from observer.extraction import observations as seen
from observer.sources.processes import AgentProcess
from observer.sources.transcripts import reader
from observer.sources.transcripts.database import database_fingerprint, is_database, read_only
from observer.sources.transcripts.dating import is_ahead
from observer.sources.transcripts.reader import Batch, Began, Candidate, Happened, Item, Json, Reader
from observer.state.records import Cursor
from triggers.profile import Kind

MESSAGES_A_BATCH = 100
_MESSAGES = """
    select m.id, m.time_created, m.data, s.id, s.directory, s.revert from message m join session s on s.id = m.session_id
    where s.parent_id is null and {} and (m.time_created, m.id) > (:time, :id) order by m.time_created, m.id limit :most
"""
# A fork copies messages with their times, but dates their parts anew. A message that is older than its session is such a copy.
_PARTS = """
    select p.id, case when m.time_created < s.time_created then m.time_created else p.time_created end, p.data
    from part p join message m on m.id = p.message_id join session s on s.id = m.session_id where m.id = ? order by p.id
"""


def _stands_alone_in_future(at: float, cursor: Cursor) -> bool:
    """The position is a time. Moved to such a message, it would pass over all that is written from now on."""
    now = time.time()
    return bool(cursor.offset) and is_ahead(at, now) and not is_ahead(cursor.offset / 1000, now)


def _read(cursor: Cursor, at_rest: bool) -> Batch:
    """The position stays before a message that is still being written, and notes which of its parts were passed on."""
    cursor = msgspec.json.decode(msgspec.json.encode(cursor), type=Cursor)
    memory, batch = cursor.memory, Batch([], cursor)
    with read_only(cursor.path) as database:
        # A replay is given no session, and takes those of the project that was worked on last.
        latest = "s.directory = (select directory from session order by time_updated desc limit 1)"
        place = {
            "session": cursor.session,
            "time": cursor.offset,
            "id": memory.get("after", ""),
            "most": MESSAGES_A_BATCH,
        }
        messages = database.execute(_MESSAGES.format("s.id = :session" if cursor.session else latest), place).fetchall()
        for index, (identity, created, data, session, folder, revert) in enumerate(messages):
            message, at = reader.decoded(data) or {}, created / 1000
            if memory.get("session") != session.decode():
                memory["session"] = session.decode()
                batch.items.append(Began(at, session.decode(), folder.decode(errors="replace")))
            parts = database.execute(_PARTS, [identity.decode()]).fetchall()
            ended = bool(parts) if message.get("role") == "user" else "completed" in message.get("time", {})
            finished = ended or any(
                b'"role":"assistant"' in later[2].replace(b" ", b"") for later in messages[index + 1 :]
            )
            undone = (reader.decoded(revert or b"") or {}).get("messageID", "~") <= identity.decode()
            if not undone and identity.decode() not in memory.get("ahead", []):
                batch.items += _message(message, parts, at, finished, memory)
            cursor.at = max(cursor.at, at)
            if not finished:
                break
            memory["passed"] = []
            if _stands_alone_in_future(at, cursor):
                memory["ahead"] = sorted({*memory.get("ahead", []), identity.decode()})[-MESSAGES_A_BATCH:]
                continue
            cursor.offset, memory["after"] = created, identity.decode()
            batch.more = index + 1 == MESSAGES_A_BATCH
        batch.items += _undoing(database, cursor)
    return batch


def _undoing(database: sqlite3.Connection, cursor: Cursor) -> list[Item]:
    query = """select m.id, m.time_created from session s
        join message m on m.id = json_extract(s.revert, '$.messageID') where s.id = ?"""
    undone = database.execute(query, [cursor.memory.get("session")]).fetchone()
    if not undone or cursor.memory.get("undone") == undone[0].decode():
        return []
    cursor.memory["undone"] = undone[0].decode()
    return [seen.Rewound(cursor.at + 3600, undone[1] / 1000)]


def _message(
    message: Json, parts: list[tuple[bytes, int, bytes]], at: float, finished: bool, memory: Json
) -> Iterator[Item]:
    passed = memory.setdefault("passed", [])
    if message.get("summary") is True:
        parts = []
    for identity, created, data in parts:
        part = reader.decoded(data) or {}
        key = f"{identity.decode()[-8:]} {(part.get('state') or {}).get('status')}"
        streaming = part.get("type") == "text" and not finished and "end" not in part.get("time", {})
        if key not in passed and not streaming:
            passed.append(key)
            try:
                yield from list(_part(message, part, created / 1000, memory))
            except (AttributeError, KeyError, TypeError):
                continue  # a part of a shape that we do not know
    if finished and isinstance(error := message.get("error"), dict):
        text, at = (
            str((error.get("data") or {}).get("message", "")),
            message.get("time", {}).get("completed", at * 1000) / 1000,
        )
        limited = (error.get("data") or {}).get("statusCode") == 429
        kind: Kind = "api_error"
        if limited:
            kind = "rate_limit"
        elif "Overflow" in str(error.get("name")):
            kind = "ceiling"
        yield seen.Interrupted(at) if error.get("name") == "MessageAbortedError" else Happened(at, kind, text)


def _part(message: Json, part: Json, at: float, memory: Json) -> Iterator[Item]:
    kind = part.get("type")
    if kind == "compaction":
        memory["repeats"] = bool(part.get("overflow"))
        yield Happened(at, "compaction")
    elif kind == "text" and not (part.get("synthetic") or part.get("ignored")):
        if message["role"] == "assistant":
            yield seen.AgentSaid(at, part["text"], closes_turn=message.get("finish") != "tool-calls")
        elif not memory.pop("repeats", False):  # after an overflow the program sends the prompt again itself
            yield seen.UserSaid(at, part["text"])
    elif kind == "tool":
        yield from _tool(part["tool"], part["state"], at)


def _tool(name: str, state: Json, at: float) -> Iterator[Item]:
    given, status, details = state.get("input") or {}, state["status"], state.get("metadata") or {}
    if name == "bash" and status == "running":
        yield seen.ToolStarted(at, given["command"])
    elif name == "bash" and status in ("completed", "error"):
        failed = status == "error" or details.get("exit", 0) != 0
        yield seen.ToolRan(at, given["command"], reader.ends_of(state.get("output") or ""), failed)
    elif status != "completed":
        return
    elif name in ("edit", "write", "multiedit"):
        yield seen.Edited(at, given["filePath"])
    elif name in ("patch", "apply_patch"):
        yield from (seen.Edited(at, path) for path in re.findall(r"\*\*\* \w+ File: (.+)", given["patchText"]))
    elif name == "todowrite":
        yield reader.todos(at, given["todos"], "content")
    elif name == "question":
        for question, answer in zip(given["questions"], details["answers"], strict=False):
            yield seen.UserAnswered(at, question["question"], ", ".join(answer))


def _databases(process: AgentProcess) -> list[Path]:
    """The one that its environment names, or else each release channel's: the process does not show its channel."""
    folder = reader.home_of(process, "XDG_DATA_HOME", ".local/share") / "opencode"
    named = dict(process.environment).get("OPENCODE_DB")
    paths = [folder / named] if named else [folder / "opencode.db", *sorted(folder.glob("opencode-*.db"))]
    return [path for path in paths if path.is_file()]


def _sessions(process: AgentProcess, condition: str, *values: object) -> list[Candidate]:
    """Those that meet a condition. One database that cannot be read does not hide the sessions of another."""
    found, fault = [], None
    for path in map(str, _databases(process)):
        try:
            with read_only(path) as database:
                rows = database.execute(f"select id, time_created from session where {condition}", values)
                found += [Candidate(path, session.decode(), created / 1000) for session, created in rows]
        except reader.Unreadable as error:
            fault = error
    if fault and not found:
        raise fault
    return found


def _candidates(process: AgentProcess) -> list[Candidate]:
    condition = "parent_id is null and directory = ? and time_updated >= ?"
    found = _sessions(process, condition, process.folder, process.started * 1000 - 1000)
    if "--fork" in process.command:  # the original shows the same prompts, and may still be in use
        return [candidate for candidate in found if candidate.started >= process.started - 1]
    return found


def _exact(process: AgentProcess) -> Candidate | None:
    session = process.argument("-s", "--session")
    if not session or "--fork" in process.command:
        return None
    holders = _sessions(process, "id = ?", session)
    return max(holders, key=lambda candidate: _written_at(candidate.path), default=None)


def _written_at(path: str) -> float:
    return max(file.stat().st_mtime for file in (Path(path), Path(f"{path}-wal")) if file.exists())


READER = Reader("opencode", is_database, _read, _exact, _candidates, fingerprint=database_fingerprint)
