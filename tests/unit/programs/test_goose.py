"""goose's database and its config.yaml."""

import json
import sqlite3
from types import SimpleNamespace

import pytest
import yaml

from observer.extraction import observations as seen
from observer.programs.goose.connector import CONNECTOR, FILE
from observer.programs.goose.transcript import READER
from observer.programs.registry import reader_for
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.reader import Began, Happened
from observer.state.records import Cursor

SCHEMA = """
create table sessions (id text, session_type text, working_dir text, created_at timestamp, updated_at timestamp);
create table messages (id integer primary key autoincrement, session_id text, role text, content_json text,
    created_timestamp integer, metadata_json text);
insert into sessions values ('a', 'user', '/shop', '1970-01-01 00:01:00', '1970-01-01 00:10:00'),
    ('old', 'user', '/shop', '1970-01-01 00:00:01', '1970-01-01 00:00:02'),
    ('sub', 'sub_agent', '/shop', '1970-01-01 00:01:00', '1970-01-01 00:10:00');
"""


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "data/sessions/sessions.db"
    path.parent.mkdir(parents=True)
    sqlite3.connect(path).executescript(SCHEMA).connection.close()
    return path


def message(at, role, content, **metadata):
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else [content]
    return role, json.dumps(parts), at, json.dumps(metadata)


def store(path, *messages):
    """Replace the session's rows, as a compaction does."""
    database = sqlite3.connect(path)
    with database:
        database.execute("delete from messages")
        database.executemany("insert into messages values (null, 'a', ?, ?, ?, ?)", messages)
    database.close()


def read(cursor):
    items, more = [], True
    while more:
        batch = READER.read(cursor, False)
        cursor, more = batch.cursor, batch.more
        items += [item for item in batch.items if not isinstance(item, Began)]
    return items, cursor


def test_rows_that_a_compaction_writes_again_are_not_read_again(path):
    earlier = [message(100 + number // 2, "user", f"Step {number}") for number in range(150)]
    store(path, *earlier)
    first, cursor = read(Cursor(str(path), "a"))
    store(
        path,
        *earlier,
        message(174, "assistant", "In the same second."),
        message(180, "user", "# Conversation Summary", userVisible=False),
        message(180, "assistant", "Your context was compacted.", userVisible=False),
        message(180, "user", "/compact", agentVisible=False),
        message(180, "assistant", "Compaction complete", agentVisible=False),
    )
    second, _ = read(cursor)
    assert len(first) == 150
    assert [type(item) for item in second] == [seen.AgentSaid, Happened]


@pytest.mark.parametrize(("failed", "edits"), [(False, ["a.py"]), (True, [])])
def test_an_edit_counts_once_it_has_succeeded(path, failed, edits):
    call = {"value": {"name": "edit", "arguments": {"path": "a.py"}}}
    result = {"status": "success", "value": {"isError": failed}}
    store(
        path,
        message(100, "assistant", {"type": "toolRequest", "id": "1", "toolCall": call}),
        message(100, "user", {"type": "toolResponse", "id": "1", "toolResult": result}),
    )
    assert [item.path for item in read(Cursor(str(path)))[0] if isinstance(item, seen.Edited)] == edits


def test_a_damaged_row_hides_no_other(path):
    store(path, ("user", "[{", 100, None), message(101, "user", "Go on"))
    assert [item.text for item in read(Cursor(str(path)))[0]] == ["Go on"]


def test_its_database_is_known_by_its_content(path):
    assert reader_for(path, None) is READER


def test_only_a_users_session_that_changed_since_the_start_is_a_candidate(path, tmp_path):
    environment = (("GOOSE_PATH_ROOT", str(tmp_path)),)
    process = AgentProcess(1, 60.5, "goose", "/shop", ("goose",), None, environment)
    assert [(each.session, each.started) for each in READER.candidates(process)] == [("a", 60)]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# mine\nGOOSE_MODEL: coder  # fast\n",
        "CONTEXT_FILE_NAMES:\n- CLAUDE.md\n# next\nGOOSE_MODEL: coder\n",
        "extensions:\n  # mine\n  todo:\n    enabled: true\n\nGOOSE_MODEL: coder\n",
    ],
)
def test_connect_and_disconnect_leave_the_users_config_as_it_was(text):
    (names,), (server,) = CONNECTOR.settings(), CONNECTOR.mcp()
    connected = server.add(names.add(text))
    config = yaml.safe_load(connected)
    own_names = ["CLAUDE.md"] if "CLAUDE" in text else [".goosehints", "AGENTS.md"]
    assert config["CONTEXT_FILE_NAMES"] == [*own_names, FILE]
    assert "mcp" in config["extensions"]["tmbridge"]["args"]
    assert server.add(names.add(connected)) == connected
    assert names.remove(server.remove(connected)) == text


@pytest.mark.parametrize("text", ["a: [", "CONTEXT_FILE_NAMES: 3\n", "{a: 1}\n"])
def test_a_config_that_cannot_be_edited_is_refused(text):
    with pytest.raises(ValueError, match=r"YAML|list"):
        CONNECTOR.settings()[0].add(text)


def test_a_list_in_the_environment_is_an_obstacle():
    assert FILE in str(CONNECTOR.obstacle(SimpleNamespace(variables={"CONTEXT_FILE_NAMES": '["A.md"]'})))
    assert CONNECTOR.obstacle(SimpleNamespace(variables={})) is None


def test_a_path_in_the_handshake_is_no_import():
    assert CONNECTOR.escape("@a.py, see @b/c.md @ me@example.com") == r"\@a.py, see \@b/c.md @ me@example.com"
