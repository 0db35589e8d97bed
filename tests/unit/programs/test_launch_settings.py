"""What a program's flags, variables and settings mean for its transcript and its handshake."""

import json
import sqlite3
from contextlib import closing

import pytest

from observer.programs.registry import connectors, programs, readers
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.binding import PaneEvidence, bind

STARTED = 1000


@pytest.fixture
def process(tmp_path):
    """Makes a process in `shop`, after writing these files under its HOME."""

    def make(command, files=None, **variables):
        (tmp_path / "shop").mkdir(exist_ok=True)
        for name, content in (files or {}).items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content).replace("~", str(tmp_path)))
        words = tuple(command.split())
        environment = tuple({"HOME": str(tmp_path), **variables}.items())
        return AgentProcess(1, STARTED, words[0], str(tmp_path / "shop"), words, None, environment)

    return make


def bound(process):
    return bind(readers()[process.program], PaneEvidence(process))


def database(home, name, **created):
    path = home / ".local/share/opencode" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as opened, opened:
        opened.execute("create table session (id, parent_id, directory, time_created, time_updated)")
        for session, at in created.items():
            row = session, str(home / "shop"), at * 1000, (STARTED + 9) * 1000
            opened.execute("insert into session values (?, null, ?, ?, ?)", row)
    return str(path)


def test_a_fork_is_bound_to_the_copy(process, tmp_path):
    database(tmp_path, "opencode.db", original=10, copy=STARTED + 2)
    assert bound(process("opencode -s original --fork")).session == "copy"
    assert bound(process("opencode -s original")).session == "original"


@pytest.mark.parametrize("command", ["opencode", "opencode -s mine"])
def test_a_channels_database_is_found_beside_others(process, tmp_path, command):
    database(tmp_path, "opencode.db")
    path = database(tmp_path, "opencode-stable.db", mine=STARTED + 2)
    assert bound(process(command, {".local/share/opencode/opencode-old.db": "damaged"})).path == path


def test_the_database_that_the_variable_names_is_the_only_one(process, tmp_path):
    database(tmp_path, "opencode.db", other=STARTED + 2)
    path = database(tmp_path, "work.db", mine=STARTED + 2)
    assert bound(process("opencode", OPENCODE_DB="work.db")).path == path
    assert bound(process("opencode", OPENCODE_DB=path)).path == path
    assert bound(process("opencode", OPENCODE_DB=":memory:")) == "none was found for this process"


@pytest.mark.parametrize(
    ("command", "files", "variables"),
    [
        ("aider --chat-history-file=right.md", {}, {"AIDER_CHAT_HISTORY_FILE": "wrong.md"}),
        ("aider", {"shop/.aider.conf.yml": "chat-history-file: wrong.md"}, {"AIDER_CHAT_HISTORY_FILE": "right.md"}),
        ("aider", {"shop/.env": "AIDER_CHAT_HISTORY_FILE='right.md'"}, {"AIDER_CHAT_HISTORY_FILE": "wrong.md"}),
        ("aider", {".aider.conf.yml": "chat-history-file: right.md", "shop/.aider.conf.yml": "model: x"}, {}),
        ("aider -c own.yml", {"shop/own.yml": "chat-history-file: right.md"}, {}),
    ],
)
def test_aiders_history_is_where_its_options_put_it(process, tmp_path, command, files, variables):
    histories = {f"shop/{name}": "" for name in ("right.md", "wrong.md", ".aider.chat.history.md")}
    assert bound(process(command, histories | files, **variables)).path == str(tmp_path / "shop/right.md")


CONNECTED = {".aider.conf.yml": "read: [.aider.tmbridge.md]", ".gemini/trustedFolders.json": {"~": "TRUST_FOLDER"}}
TRUST, SETTINGS = ".gemini/trustedFolders.json", ".gemini/settings.json"


@pytest.mark.parametrize(
    ("command", "files", "variables", "expected"),
    [
        ("aider", {}, {}, None),
        ("aider --read STYLE.md", {}, {}, "`--read`"),
        ("aider --read ./.aider.tmbridge.md --read STYLE.md", {}, {}, None),
        ("aider", {}, {"AIDER_READ": "STYLE.md"}, "AIDER_READ"),
        ("aider", {}, {"AIDER_READ": "[STYLE.md, .aider.tmbridge.md]"}, None),
        ("aider", {"shop/.aider.conf.yml": "read: STYLE.md"}, {}, "shop/.aider.conf.yml"),
        ("gemini", {}, {}, None),
        ("gemini", {TRUST: {}}, {}, "not trusted"),
        ("gemini", {TRUST: {"~": "TRUST_FOLDER", "~/shop": "DO_NOT_TRUST"}}, {}, "not trusted"),
        ("gemini", {TRUST: {"~/other": "TRUST_PARENT"}}, {}, None),
        ("gemini --skip-trust", {TRUST: {}}, {}, None),
        ("gemini", {TRUST: {}}, {"GEMINI_CLI_TRUST_WORKSPACE": "true"}, None),
        ("gemini", {TRUST: {}, SETTINGS: {"security": {"folderTrust": {"enabled": False}}}}, {}, None),
        ("gemini -s", {}, {}, "sandbox"),
        ("gemini -s", {}, {"GEMINI_SANDBOX": "false"}, None),
        ("gemini", {f"shop/{SETTINGS}": {"tools": {"sandbox": "docker"}}}, {}, "sandbox"),
        ("gemini", {SETTINGS: {"hooksConfig": {"enabled": False}}}, {}, "turned off"),
    ],
)
def test_what_keeps_the_handshake_away_is_named(process, command, files, variables, expected):
    agent = process(command, CONNECTED | files, **variables)
    obstacle = connectors()[agent.program].obstacle(agent)
    assert expected in str(obstacle) if expected else obstacle is None


def test_aiders_history_is_listed_where_its_config_puts_it(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".aider.conf.yml").write_text("chat-history-file: notes/chat.md\n")
    (tmp_path / "shop/notes").mkdir(parents=True)
    (tmp_path / "shop/notes/chat.md").touch()
    (found,) = programs()["aider"].stored(f"{tmp_path}/shop", 0)
    assert (found.path, found.folder) == (tmp_path / "shop/notes/chat.md", f"{tmp_path}/shop")


def test_one_history_for_all_projects_is_no_projects_own(tmp_path, monkeypatch):
    monkeypatch.setenv("AIDER_CHAT_HISTORY_FILE", f"{tmp_path}/all.md")
    (tmp_path / "all.md").touch()
    assert not list(programs()["aider"].stored(f"{tmp_path}/shop", 0))
