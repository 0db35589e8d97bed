"""OpenCode: one SQLite database for all projects, opened read-only."""

from __future__ import annotations

import os
import re
import sqlite3
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from observer.extraction import observations as seen
from observer.sources.processes import AgentProcess
from observer.sources.transcripts import reader
from observer.sources.transcripts.arguments import mapping
from observer.sources.transcripts.database import database_fingerprint, is_database, read_only, sessions_in, text_in
from observer.sources.transcripts.reader import Batch, Began, Candidate, Happened, Item, Json, Reader, is_ahead
from observer.sources.transcripts.stored import Stored
from observer.sources.transcripts.tools import Call, Tool, ToolParser
from observer.state.records import Cursor
from triggers.kinds import Kind

MESSAGES_A_BATCH = 100
# A replay is given no session, and takes those of the project that was worked on last.
_LATEST_PROJECT = "s.directory = (select directory from session order by time_updated desc limit 1)"
_MESSAGES = """
    select m.id, m.time_created, m.data, s.id, s.directory, s.revert from message m join session s on s.id = m.session_id
    where s.parent_id is null and {} and (m.time_created, m.id) > (:time, :id) order by m.time_created, m.id limit :most
"""
# A fork copies messages with their times, but dates their parts anew. A message that is older than its session is such a copy.
_PARTS = """
    select p.id, case when m.time_created < s.time_created then m.time_created else p.time_created end, p.data
    from part p join message m on m.id = p.message_id join session s on s.id = m.session_id where m.id = ? order by p.id
"""
_USERS_OWN_CALL = "The following tool was executed by the user"
_PLAN_APPROVED = re.compile(r"The plan at (.+) has been approved, you can now edit files")
_SHELL_WRAPPER = re.compile(r"(?s)\A\(no output\)|\n*<(bash|shell)_metadata>.*</\1_metadata>\s*\Z")
_REPORT = re.compile(r"(?s)<task_(result|error)>\s*(.*?)\s*</task_\1>")
_TOOLS = {
    "bash": Tool("shell", "command"),
    "read": Tool("read", "filePath"),
    **dict.fromkeys(("edit", "write", "multiedit"), Tool("edit", "filePath")),
    **dict.fromkeys(("patch", "apply_patch"), Tool("patch", "patchText")),
    "task": Tool("subagent", "description", "prompt"),
    **dict.fromkeys(("grep", "glob", "list"), Tool("other", "pattern", "path")),
    **dict.fromkeys(("webfetch", "websearch", "codesearch"), Tool("other", "url", "query")),
}

_Part = tuple[object, object, object]  # its id, its time and its data

_SESSIONS = (
    "select id, directory, time_updated / 1000.0 as changed from session where parent_id is null and changed >= ?"
)


class OpenCodeParser(ToolParser):
    """Turns OpenCode's messages into items.

    A row is one part of a message or, once the message is finished, its end, which has no `part`.
    """

    tools = _TOOLS

    def row(self, row: Json) -> Iterator[Item]:
        message = row["message"]
        if "part" not in row:
            yield from self._end(message)
        elif message.get("summary") is not True:
            self.at = _seconds(row["created"], self.at)
            yield from self._part(message, row["part"], row["id"])

    def _end(self, message: Json) -> Iterator[Item]:
        if not (error := message.get("error")):
            return
        self.at = _seconds(message.get("time", {}).get("completed"), self.at)
        details = error.get("data") or {}
        kind: Kind = "api_error"
        if details.get("statusCode") == 429:
            kind = "rate_limit"
        elif "Overflow" in str(error.get("name")):
            kind = "ceiling"
        if error.get("name") == "MessageAbortedError":
            yield seen.Interrupted(self.at)
        else:
            yield Happened(self.at, kind, str(details.get("message", "")))

    def _part(self, message: Json, part: Json, identity: str) -> Iterator[Item]:
        kind = part["type"]
        if kind == "compaction":
            self.memory["repeats"] = bool(part.get("overflow"))
            yield Happened(self.at, "compaction")
        elif kind == "text" and part.get("synthetic"):
            self.memory["users_call"] = part["text"] == _USERS_OWN_CALL
            if plan := _PLAN_APPROVED.match(part["text"]):
                yield seen.PlanApproved(self.at, plan[1])
        elif kind == "text" and not part.get("ignored"):
            self.memory["users_call"] = False
            if message["role"] == "assistant":
                yield seen.AgentSaid(self.at, part["text"], closes_turn=message.get("finish") != "tool-calls")
            elif not self.memory.pop("repeats", False):  # after an overflow the program sends the prompt again itself
                yield seen.UserSaid(self.at, part["text"])
        elif kind == "tool" and not self.memory.get("users_call"):
            yield from self._tool(identity, part["tool"], part["state"])

    def _tool(self, identity: str, name: str, state: Json) -> Iterator[Item]:
        """A call in its present state. It is pending until its arguments have come, and may be first seen when over."""
        status, details = state["status"], state.get("metadata") or {}
        if status != "pending" and not self.recall("open_calls", identity):
            yield from self.guarded(self.started(identity, name, state.get("input")))
        if status in ("completed", "error"):
            call = self.call(identity, name)
            output = _SHELL_WRAPPER.sub("", reader.text_of(state.get("output") or state.get("error")))
            failed = status == "error" or (call.sort == "shell" and details.get("exit", 0) != 0)
            yield from self.ended(call, output, failed, self._particular(call, state["input"], details, output))

    def _particular(self, call: Call, given: Json, details: Json, output: str) -> Iterator[Item]:
        if call.name == "todowrite":
            yield reader.todos(self.at, given["todos"], "content")
        elif call.name == "question":
            for question, answer in zip(given["questions"], details["answers"], strict=False):
                yield seen.UserAnswered(self.at, question["question"], ", ".join(answer))
        elif call.sort == "subagent" and (job := re.match(r'<task id="([^"]+)" state="running"', output)):
            yield seen.Job(self.at, job[1], call.about, True, detached=False, is_subagent=True)  # its end is not read
        elif call.sort == "subagent" and (report := _REPORT.search(output)):
            session = details.get("sessionId", "")
            yield seen.SubagentReported(self.at, call.about, report[2], session, failed=report[1] == "error")


def _seconds(milliseconds: object, default: float) -> float:
    if isinstance(milliseconds, int) and reader.is_time(milliseconds // 1000):
        return milliseconds / 1000
    return default


def _stands_alone_in_future(at: float, cursor: Cursor) -> bool:
    """Whether only this message is dated ahead. A position moved to its time would pass over all that comes next."""
    now = time.time()
    return bool(cursor.offset) and is_ahead(at, now) and not is_ahead(cursor.offset / 1000, now)


def _read(cursor: Cursor, at_rest: bool) -> Batch:
    """Reads the messages after a time.

    The position stays before a message that is still being written, and notes which of its parts were passed on.
    Prompts that wait behind it are read too, since that message may never end.
    """
    cursor = reader.copied(cursor)
    memory = cursor.memory
    batch = Batch([], cursor)
    parser = OpenCodeParser(memory, cursor.at)
    with read_only(cursor.path) as database:
        query = _MESSAGES.format("s.id = :session" if cursor.session else _LATEST_PROJECT)
        place = {"session": cursor.session, "time": cursor.offset, "id": memory.get("after", "")}
        messages = database.execute(query, place | {"most": MESSAGES_A_BATCH}).fetchall()
        waiting = False
        for index, (key, created, data, session, folder, revert) in enumerate(messages):
            identity = text_in(key)
            message = _object_in(data)
            parser.at = at = _seconds(created, cursor.at)
            if parser.has_changed("session", text_in(session)):
                batch.items.append(Began(at, text_in(session), text_in(folder)))
            parts = database.execute(_PARTS, [identity]).fetchall()
            later_roles = (_object_in(later[2]).get("role") for later in messages[index + 1 :])
            waiting = waiting or not (_has_ended(message, parts) or "assistant" in later_roles)
            undone = str(_object_in(revert).get("messageID", "~")) <= identity
            if not undone and identity not in memory.get("ahead", []):
                batch.items += _message(parser, message, parts, not waiting)
            cursor.at = max(cursor.at, at)
            if not waiting and _move_past(cursor, identity, created, parts):
                batch.more = index + 1 == MESSAGES_A_BATCH
        batch.items += _undoing(database, cursor)
    return batch


def _move_past(cursor: Cursor, identity: str, created: int, parts: list[_Part]) -> bool:
    """Moves the position past a finished message, and says if it did. One with an odd time is remembered instead."""
    memory = cursor.memory
    own = {text_in(part[0])[-8:] for part in parts}
    memory["passed"] = [each for each in memory.get("passed", []) if each.partition(" ")[0] not in own]
    at = _seconds(created, 0)
    if not at or _stands_alone_in_future(at, cursor):
        memory["ahead"] = sorted({*memory.get("ahead", []), identity})[-MESSAGES_A_BATCH:]
        return False
    cursor.offset = created
    memory["after"] = identity
    return True


def _object_in(column: object) -> Json:
    return reader.object_in(text_in(column))


def _has_ended(message: Json, parts: list[_Part]) -> bool:
    if message.get("role") == "user":
        return bool(parts)
    times = message.get("time", {})
    return message.get("role") != "assistant" or not isinstance(times, dict) or "completed" in times


def _undoing(database: sqlite3.Connection, cursor: Cursor) -> list[Item]:
    """The rewind that the session's last undo makes, once."""
    query = """select m.id, m.time_created from session s
        join message m on m.id = json_extract(s.revert, '$.messageID') where s.id = ? and json_valid(s.revert)"""
    undone = database.execute(query, [cursor.memory.get("session")]).fetchone()
    if not undone or cursor.memory.get("undone") == text_in(undone[0]):
        return []
    cursor.memory["undone"] = text_in(undone[0])
    return [seen.Rewound(cursor.at + 3600, _seconds(undone[1], cursor.at))]


def _message(parser: OpenCodeParser, message: Json, parts: list[_Part], finished: bool) -> Iterator[Item]:
    """A message's items. Each part is passed on once in each of its states."""
    passed = parser.memory.setdefault("passed", [])
    for column, created, data in parts:
        identity, part = text_in(column), _object_in(data)
        key = f"{identity[-8:]} {mapping(part.get('state')).get('status')}"
        whole = finished or message.get("role") == "user" or "end" in mapping(part.get("time"))
        streaming = part.get("type") == "text" and not whole
        if key not in passed and not streaming:
            passed.append(key)
            yield from reader.parsed(parser, {"message": message, "part": part, "id": identity, "created": created})
    if finished:
        yield from reader.parsed(parser, {"message": message})


def _databases(variables: Mapping[str, str]) -> list[Path]:
    """The database that these variables name, or else each release channel's: a process does not show its channel."""
    folder = reader.folder_in(variables, "XDG_DATA_HOME", ".local/share") / "opencode"
    named = variables.get("OPENCODE_DB")
    paths = [folder / named] if named else [folder / "opencode.db", *sorted(folder.glob("opencode-*.db"))]
    return [path for path in paths if path.is_file()]


def _sessions(process: AgentProcess, condition: str, *values: object) -> list[Candidate]:
    """The sessions that meet a condition. One database that cannot be read does not hide those of another."""
    found, fault = [], None
    for path in map(str, _databases(process.variables)):
        try:
            with read_only(path) as database:
                rows = database.execute(f"select id, time_created from session where {condition}", values)
                found += [Candidate(path, text_in(session), _seconds(created, 0)) for session, created in rows]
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


def stored(_project: str | None, since: float) -> Iterator[Stored]:
    return sessions_in(_databases(os.environ), _SESSIONS, since)
