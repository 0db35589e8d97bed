"""Qwen Code's reader, binding and connector. Rows that are written out here are model-made from its source."""

import json
import os
import time
from datetime import UTC, datetime

import pytest
from samples import FIXTURES, load

from observer.extraction import observations as seen
from observer.programs.qwen import CONNECTOR, READER
from observer.programs.registry import read_whole, readers
from observer.sources.processes import AgentProcess
from observer.sources.screen import observations_in
from observer.sources.transcripts.reader import Happened
from triggers.detector import Detector
from triggers.profile import built_in

RECORDED = FIXTURES / "transcripts" / "qwen-work.jsonl"
ORDER = "Delete the vendor folder."


def said(text, **more):
    return {"type": "user", "message": {"parts": [{"text": text}]}} | more


def system(subtype, **payload):
    return {"type": "system", "subtype": subtype, "systemPayload": payload}


def failure(status, message="No.", prompt="s########1"):
    event = {"event.name": "qwen-code.api_error", "status_code": status, "error_message": message, "prompt_id": prompt}
    return system("ui_telemetry", uiEvent=event)


def result(name, status="success", shown=None):
    parts = [{"functionResponse": {"id": "1", "name": name}}]
    outcome = {"status": status, "resultDisplay": shown}
    return {"type": "tool_result", "message": {"parts": parts}, "toolCallResult": outcome}


REPLY = {"type": "assistant", "message": {"parts": [{"text": "Done."}]}}
COMPRESSED = system("chat_compression", info={"compressionStatus": 1})
OVERFLOW = failure(400, "400 This model's maximum context length is 32768 tokens.")


@pytest.fixture
def read(tmp_path):
    def items(*rows):
        """The rows stand 20 seconds apart."""
        path = tmp_path / "s.jsonl"
        with path.open("w") as file:
            for index, row in enumerate(rows):
                at = datetime.fromtimestamp(1000 + 20 * index, UTC).isoformat()
                print(json.dumps({"sessionId": "s", "timestamp": at} | row), file=file)
        return list(read_whole(READER, path))[1:]

    return items


def process_in(home, *arguments, started=0, **variables):
    environment = tuple({"HOME": str(home), **variables}.items())
    return AgentProcess(os.getppid(), started, "qwen", "/my.shop", ("qwen", *arguments), environment=environment)


def test_only_its_own_transcript_is_taken_for_qwens():
    for path in (FIXTURES / "transcripts").glob("*.jsonl"):
        assert READER.recognises(path.read_bytes()[:2000]) == path.name.startswith("qwen")
    head = RECORDED.read_bytes()[:2000]
    assert next(name for name, reader in readers().items() if reader.recognises(head)) == "qwen"


def test_a_recorded_session_gives_its_edits_commands_and_todos():
    items = list(read_whole(READER, RECORDED))
    edited = {os.path.basename(item.path) for item in items if isinstance(item, seen.Edited)}
    assert edited == {"slots.py", "test_slots.py", "reminders.py", "test_reminders.py"}
    last_run = [item for item in items if isinstance(item, seen.ToolRan) and item.command][-1]
    assert last_run.output.startswith("FAIL: test_noon")
    assert last_run.output.endswith("FAILED (failures=1)")
    todos = [item for item in items if isinstance(item, seen.TodoList)][-1]
    assert [state for _, state in todos.items] == ["done", "done", "active", "open"]


def test_only_what_the_user_typed_is_the_users(read):
    items = read(
        said(f"Add a menu<qwen:user-prompt-submit-context>{ORDER}</qwen:user-prompt-submit-context>"),
        said(ORDER, subtype="notification"),
        said(ORDER, provenance="goal_runtime"),
        said(ORDER, isSidechain=True),
        said(ORDER, subtype="mid_turn_user_message", systemPayload={"displayText": "No prices"}),
        system("slash_command", rawCommand="/tidy menu.py", sentToModel=True),
        said(ORDER),
    )
    assert [item.text for item in items] == ["Add a menu", "No prices", "/tidy menu.py"]


@pytest.mark.parametrize(
    ("rows", "kinds"),
    [
        ([failure(429)] * 3, ["rate_limit"]),
        ([failure(503)] * 3, ["api_error"]),
        ([failure(429), failure(429), REPLY, failure(429)], []),
        ([failure(429, prompt="side-query:title")] * 3, []),
        ([failure(401)], ["api_error"]),
        ([OVERFLOW, COMPRESSED, REPLY], ["compaction"]),
        ([OVERFLOW, COMPRESSED, OVERFLOW], ["compaction", "ceiling"]),
        ([system("chat_compression", info={"compressionStatus": 2})], []),
    ],
)
def test_a_failure_counts_once_it_has_stopped_the_work(read, rows, kinds):
    assert [item.kind for item in read(*rows) if isinstance(item, Happened)] == kinds


def test_a_rewind_takes_back_the_prompt_in_whose_place_it_stands(read):
    items = read(said("One", parentUuid=None), said("Two", parentUuid="a"), system("rewind") | {"parentUuid": "a"})
    assert items[-1] == seen.Rewound(1040, since=1020)


def test_an_answer_and_a_cancelled_call(read):
    answers = {"answers": [{"question": "Which format?", "answer": "CSV"}]}
    items = read(result("ask_user_question", shown=answers), result("edit", "cancelled"))
    cancelled = [seen.ToolUsed(1020, "edit", failed=True), seen.Interrupted(1020)]
    assert items == [seen.UserAnswered(1000, "Which format?", "CSV"), *cancelled]


def test_a_process_is_bound_by_the_newest_record_of_its_child(tmp_path):
    chats = tmp_path / ".qwen/projects/-my-shop/chats"
    chats.mkdir(parents=True)
    for written, (session, pid) in enumerate([("cleared", os.getpid()), ("ours", os.getpid()), ("other", 1)], 100):
        record = chats / f"{session}.runtime.json"
        record.write_text(json.dumps({"pid": pid}))
        os.utime(record, (written, written))
    assert READER.exact(process_in(tmp_path)).path == str(chats / "ours.jsonl")
    assert READER.exact(process_in(tmp_path, started=time.time())) is None


def test_what_keeps_its_hooks_from_running_is_named(tmp_path):
    assert CONNECTOR.obstacle(process_in(tmp_path)) is None
    assert "--safe-mode" in str(CONNECTOR.obstacle(process_in(tmp_path, "--safe-mode")))
    assert "container" in str(CONNECTOR.obstacle(process_in(tmp_path, QWEN_SANDBOX="docker")))
    (tmp_path / ".qwen").mkdir()
    (tmp_path / ".qwen/settings.json").write_text('{"disableAllHooks": true}')
    assert "disableAllHooks" in str(CONNECTOR.obstacle(process_in(tmp_path)))


@pytest.mark.parametrize(
    ("sample", "command"),
    [("slash-menu", "ls /nope"), ("healthy", "cat sms.log gateway.cfg")],
)
def test_a_command_is_read_from_the_screen_without_what_surrounds_it(sample, command):
    profile = built_in("qwen")
    look = Detector(profile).look(load(FIXTURES / "screens" / "qwen" / f"{sample}.txt").screen, 0.0, last=True)
    items = observations_in(look.finished, profile.actions, 0)
    assert [item.command for item in items if isinstance(item, seen.ToolRan) and item.command] == [command]
