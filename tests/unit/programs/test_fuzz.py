"""Every reader, and the pipeline behind it, over recorded transcripts with damaged rows.

`TMBRIDGE_FUZZ_ROUNDS=1000` makes it a long run.
"""

import copy
import json
import os
import random
import sqlite3
from contextlib import closing

import pytest
from samples import FIXTURES

from observer.config.schema import Config
from observer.operations.replay import replay
from observer.programs.registry import readers
from observer.sources.transcripts.reader import copied
from observer.state.records import Cursor

ROUNDS = int(os.environ.get("TMBRIDGE_FUZZ_ROUNDS", "12"))
STORED = FIXTURES / "transcripts"
PROMPT = "Now paint the lighthouse vermilion"
LATER, LATER_SECONDS = "2027-01-01T00:00:00Z", 1798761600
ODD_VALUES = [
    *(None, True, 0, -1, 7, 10**18, 10**400, 1.5, 1e308, float("nan")),
    *("", "x", "\ud83d", "\0", "9999-12-31T23:59:59Z", "0001-01-01T00:00:00Z"),
    *([], ["ls", "-l"], [None], [[1]], [{}], {}, {"text": 3}, {"type": []}),
]
LAST_ROWS = {
    "claude": {"type": "user", "message": {"content": PROMPT}},
    "codex": {"type": "event_msg", "payload": {"type": "user_message", "message": PROMPT}},
    "gemini": {"id": "last", "type": "user", "content": PROMPT},
    "qwen": {"type": "user", "message": {"parts": [{"text": PROMPT}]}},
    "copilot": {"type": "user.message", "data": {"content": PROMPT}},
    "pi": {"type": "message", "message": {"role": "user", "content": PROMPT}},
}


def places(value):
    """Each container inside a value, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def mutated(chance, value):
    value = copy.deepcopy(value)
    if found := list(places(value)):
        container, key = chance.choice(found)
        if chance.random() < 0.25:
            del container[key]
        else:
            container[key] = chance.choice(ODD_VALUES)
    return value


def damaged(chance, value, end=""):
    """A value as JSON: whole, mutated or torn."""
    luck, text = chance.random(), json.dumps(value)
    if luck < 0.05:
        return text[: chance.randrange(len(text))] + chance.choice(["", end])
    return (json.dumps(mutated(chance, value)) if luck < 0.5 else text) + end


def recorded(program):
    return [json.loads(line) for line in (STORED / f"{program}-work.jsonl").read_text().splitlines()]


def write_rows(chance, path, program):
    last = json.dumps({"timestamp": LATER} | LAST_ROWS[program])
    path.write_text("".join(damaged(chance, row, "\n") for row in recorded(program)) + last + "\n")


def write_document(chance, path, program):
    messages = [mutated(chance, row) for row in recorded(program)[1:]] + [chance.choice(ODD_VALUES)]
    messages.append({"timestamp": LATER} | LAST_ROWS[program])
    path.write_text(json.dumps(mutated(chance, recorded(program)[0]) | {"messages": messages}, indent=1))


def write_markdown(chance, path, program):
    lines = (STORED / f"{program}-work.md").read_bytes().splitlines(keepends=True)
    for index in chance.sample(range(1, len(lines)), len(lines) // 4):
        line = lines[index]
        start = f"# aider chat started at {chance.choice(['0001', '9999'])}-12-31 23:59:59\n".encode()
        lines[index] = chance.choice([b"", line[: chance.randrange(len(line))], chance.randbytes(9) + line, start])
    path.write_bytes(b"".join(lines) + f"\n> Tokens\n\n#### {PROMPT}  \n".encode())


def last_records(program, rows):
    part, at = {"type": "text", "text": PROMPT}, {"time_created": LATER_SECONDS * 1000, "time_updated": 0}
    session = {"session_id": next(each["row"]["id"] for each in rows if each["table"].startswith("session"))}
    if program == "goose":
        return [
            (
                "messages",
                session | {"role": "user", "content_json": json.dumps([part]), "created_timestamp": LATER_SECONDS},
            )
        ]
    return [
        ("message", session | at | {"id": "msg_z", "data": '{"role":"user"}'}),
        ("part", session | at | {"id": "prt_z", "message_id": "msg_z", "data": json.dumps(part)}),
    ]


def write_database(chance, path, program):
    rows, records = recorded(program), []
    for dumped in rows:
        row = {
            key: json.dumps(value) if isinstance(value, dict | list) else value for key, value in dumped["row"].items()
        }
        if dumped["table"] in ("message", "messages", "part"):
            for key in sorted(row.keys() & {"data", "content_json", "metadata_json"}):
                row[key] = damaged(chance, json.loads(row[key]))
            if chance.random() < 0.1:
                key = chance.choice(sorted(row.keys() - {"id"}))
                row[key] = chance.choice([0, -1, 10**18, 1.5, "", "x", b"\xff"])
        records.append((dumped["table"], row))
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("pragma synchronous = off;" + (STORED / f"{program}-schema.sql").read_text())
        for table, row in records + last_records(program, rows):
            marks = ", ".join("?" * len(row))
            database.execute(f"insert into {table} ({', '.join(row)}) values ({marks})", [*row.values()])


FORMATS = [
    *((program, write_rows) for program in LAST_ROWS),
    ("gemini", write_document),
    ("aider", write_markdown),
    ("opencode", write_database),
    ("goose", write_database),
]


@pytest.mark.parametrize(("program", "write"), FORMATS)
def test_damaged_rows_crash_nothing_and_hide_no_later_prompt(tmp_path, program, write):
    path = tmp_path / "transcript"
    for seed in range(ROUNDS):
        path.unlink(missing_ok=True)
        write(random.Random(seed), path, program)
        assert PROMPT in replay(None, Config(profile=program), [path]).handshake, f"seed {seed}"
        cursor = readers()[program].read(Cursor(str(path)), True).cursor
        assert copied(cursor).offset == cursor.offset, f"seed {seed}"  # the position can be stored
