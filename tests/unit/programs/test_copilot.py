"""GitHub Copilot CLI's transcript, its binding, its settings and the hook that permits our commands."""

import json
import os
import shutil

import pytest
from samples import FIXTURES, load

from observer.cli import hook
from observer.delivery.hook.call import answer, read_call
from observer.extraction import observations as seen
from observer.programs.copilot import CONNECTOR, READER
from observer.programs.copilot.permit import is_ours
from observer.programs.copilot.todos import after_query
from observer.programs.copilot.transcript import CopilotParser
from observer.programs.registry import read_whole, reader_for
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.reader import parsed
from triggers.profile import built_in
from triggers.view import read_view

WORK = FIXTURES / "transcripts" / "copilot-work.jsonl"


def items_of(kind, data, **fields):
    return parsed(CopilotParser({}, 0), {"type": kind, "data": data, **fields})


def process_in(home, folder="/home/dev/apiary"):
    return AgentProcess(os.getpid(), 0, "copilot", folder, ("copilot",), environment=(("COPILOT_HOME", str(home)),))


def test_a_session_gives_its_prompts_edits_commands_and_todos():
    items = list(read_whole(reader_for(WORK, None), WORK))
    assert len([item for item in items if isinstance(item, seen.UserSaid)]) == 2
    edited = [os.path.basename(item.path) for item in items if isinstance(item, seen.Edited)]
    assert sorted(edited) == ["labels.py", "swarm.py", "test_labels.py"]
    (ran,) = [item for item in items if isinstance(item, seen.ToolRan) and item.command]
    assert ran.output.endswith("FAILED (failures=1)")
    todos = [item for item in items if isinstance(item, seen.TodoList)][-1]
    assert [state for _, state in todos.items] == ["done", "done", "open", "open"]


@pytest.mark.parametrize(
    ("data", "fields"),
    [
        ({"source": "skill-pdf"}, {}),
        ({"source": "agent-7"}, {}),
        ({"isAutopilotContinuation": True}, {}),
        ({}, {"agentId": "7"}),
    ],
)
def test_a_message_that_the_user_did_not_type_is_not_theirs(data, fields):
    items = items_of("user.message", {"content": "Never run the tests.", **data}, **fields)
    assert not any(isinstance(item, seen.UserSaid) for item in items)


@pytest.mark.parametrize(
    ("data", "kind", "login"),
    [
        ({"errorType": "quota", "message": "No credits"}, "rate_limit", False),
        ({"errorType": "query", "statusCode": 400, "message": "400 maximum context length is 9"}, "ceiling", False),
        ({"errorType": "query", "statusCode": 503, "message": "Last error: 503"}, "api_error", False),
        ({"errorType": "authentication", "message": "Refused"}, "api_error", True),
    ],
)
def test_an_error_is_an_episode_of_its_kind(data, kind, login):
    assert [(item.kind, item.login) for item in items_of("session.error", data)] == [(kind, login)]


def test_todos_follow_several_statements_and_a_semicolon_in_a_title():
    query = "INSERT INTO todos (id, title) VALUES ('a', 'Cut; it''s long'), ('b', 'Glue'); SELECT * FROM other;"
    query += "UPDATE todos SET status = 'done' WHERE id IN ('a'); DELETE FROM todos WHERE id = 'b'"
    assert after_query([], query) == [["a", "Cut; it's long", "done"]]


def test_a_query_can_neither_write_a_file_nor_drop_the_list(tmp_path):
    todos = [["a", "Cut", "pending"]]
    query = f"ATTACH '{tmp_path}/a.db' AS a; VACUUM INTO '{tmp_path}/b.db'; DROP TABLE todos"
    assert after_query(todos, query) == todos
    assert list(tmp_path.iterdir()) == []


def test_the_lock_file_names_a_processs_session(tmp_path):
    for name in ("mine", "other"):
        (tmp_path / "session-state" / name).mkdir(parents=True)
        shutil.copyfile(WORK, tmp_path / "session-state" / name / "events.jsonl")
    assert READER.exact(process_in(tmp_path)) is None
    assert len(list(READER.candidates(process_in(tmp_path)))) == 2
    assert list(READER.candidates(process_in(tmp_path, "/elsewhere"))) == []
    (tmp_path / "session-state" / "mine" / f"inuse.{os.getpid()}.lock").touch()
    assert READER.exact(process_in(tmp_path)).session == "mine"


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        ("tmbridge note decision \"Quote it; always\" --why 'costs $5'", True),
        ("tmbridge release", True),
        ("tmbridge reboot shop", False),
        ("tmbridge notes", False),
        ("tmbridge log; ls", False),
        ("tmbridge log\nls", False),
        ("tmbridge log > file", False),
        ('tmbridge note "$(ls)"', False),
        ('tmbridge note "`ls`"', False),
        ("tmbridge note \\'; ls; \\'", False),
        ("PATH=. tmbridge log", False),
    ],
)
def test_only_a_plain_command_of_ours_is_permitted(command, allowed):
    assert is_ours(json.dumps({"toolName": "bash", "toolInput": {"command": command}}).encode()) == allowed


def test_a_request_with_more_in_it_is_left_to_the_user():
    given = {"command": "tmbridge log", "requestSandboxBypass": True}
    assert not is_ours(json.dumps({"toolName": "bash", "toolInput": given}).encode())
    assert not is_ours(b"[")


def test_each_setting_is_added_once_and_leaves_the_users_own():
    before = '{\n  "hooks": {\n    "permissionRequest": [\n      {"type": "command", "bash": "mine"}\n    ]\n  }\n}\n'
    for setting in (*CONNECTOR.settings(), *CONNECTOR.permission(), *CONNECTOR.mcp()):
        added = setting.add(before)
        assert added != before
        assert setting.add(added) == added
        assert setting.remove(added) == before


def test_hooks_that_are_turned_off_are_an_obstacle(tmp_path):
    assert CONNECTOR.obstacle(process_in(tmp_path)) is None
    (tmp_path / "settings.json").write_text('{"disableAllHooks": true}')
    assert "disableAllHooks" in str(CONNECTOR.obstacle(process_in(tmp_path)))


def test_the_flat_answer_holds_only_the_context():
    nested = answer(read_call(b"{}", "/"), "Grüße", as_json=True)
    assert json.loads(hook._flattened(nested.encode())) == {"additionalContext": "Grüße"}


@pytest.mark.parametrize(("name", "viewer"), [("model-panel", True), ("question", False), ("command-menu", False)])
def test_the_chosen_row_of_a_menu_is_no_prompt(name, viewer):
    view = read_view(built_in("copilot"), load(FIXTURES / "screens" / "copilot" / f"{name}.txt").screen)
    prompts = {block.text for block in view.blocks if block.role == "user"}
    assert prompts <= {"Ask me about the colour.", "Add the totals."}
    assert view.viewer == viewer
