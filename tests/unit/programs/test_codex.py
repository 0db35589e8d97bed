"""What Codex's reader makes of tool calls, scripts, subagents, prompts and rewinds. The rows here are model-made."""

import json
import shutil
import tomllib
from concurrent.futures import Future
from dataclasses import replace
from unittest.mock import Mock

import pytest
from samples import FIXTURES

from observer.config.schema import Config
from observer.daemon.transcript_follower import TranscriptFollower
from observer.extraction import observations as seen
from observer.operations.replay import replay
from observer.programs.codex import CONNECTOR
from observer.programs.codex.script import calls_in
from observer.programs.registry import read_whole, readers
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.binding import PaneEvidence, bind, prompt_key
from observer.sources.transcripts.reader import Candidate
from observer.state.records import Capsule, Cursor

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
PATCH = "*** Begin Patch\n*** Add File: a.py\n+1\n*** End Patch"
BEFORE, AFTER = sorted((FIXTURES / "transcripts/codex-rewind").glob("*.jsonl"))
THREAD = BEFORE.stem[-36:]


@pytest.fixture
def read(tmp_path):
    """The items of these rows, without their times. Each row is a read of its own, so the position carries all."""

    def items_of(*rows):
        path = tmp_path / "rollout.jsonl"
        cursor, items = Cursor(str(path)), []
        with path.open("w", buffering=1) as file:
            for row in rows:
                file.write(json.dumps(row) + "\n")
                batch = readers()["codex"].read(cursor, True)
                cursor, items = batch.cursor, items + batch.items
                assert TOKEN not in json.dumps(cursor.memory)
        return [replace(item, at=0) for item in items]

    return items_of


def event(kind, **payload):
    return {"type": "event_msg", "payload": {"type": kind} | payload}


def item(kind, **payload):
    return {"type": "response_item", "payload": {"type": kind} | payload}


def call(name, key="1", **given):
    return item("function_call", name=name, call_id=key, arguments=json.dumps(given))


def output(text, key="1"):
    return item("function_call_output", call_id=key, output=text if isinstance(text, str) else json.dumps(text))


def script(source):
    return item("custom_tool_call", name="exec", call_id="1", input=source)


def printed(*parts, state="completed"):
    texts = [f"Script {state}\nWall time 0.1 seconds\nOutput:\n", *parts]
    return item("custom_tool_call_output", call_id="1", output=[{"text": text} for text in texts])


def executed(command, text="", code=0):
    fields = {"command": ["/bin/bash", "-c", command], "aggregated_output": text, "exit_code": code}
    return event("item_completed", item={"type": "CommandExecution"} | fields)


def run(command):
    return f"text((await tools.exec_command({{cmd: '{command}'}})).output);"


def only(kind, items):
    return [each for each in items if isinstance(each, kind)]


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ('tools.a({"x": f(1, {y: 2}), cmd: "ls\\n\\u00e9",})', [("a", {"x": None, "cmd": "ls\né"})]),
        ("const cmd = `it's`; const r = [tools.a({cmd}), tools.b(cmd)]", [("a", {"cmd": "it's"}), ("b", "it's")]),
        ("// tools.a()\ntext('tools.b()'); /* tools.c() */ tools.d()", [("d", None)]),
        ("tools.a({list: [{n: 1}, 'b'], cut: 'off", [("a", {"list": [{"n": "1"}, "b"], "cut": None})]),
    ],
)
def test_a_scripts_calls_are_found_with_their_arguments(source, found):
    assert calls_in(source) == found


def test_a_script_nested_without_end_is_read():
    assert [name for name, _ in calls_in("tools.a(" + "[" * 5000)] == ["a"]


@pytest.mark.parametrize("events", [[], [executed("make", "no", 2), executed("ls", "a.py")]])
def test_each_command_of_a_script_stands_once(read, events):
    results = [json.dumps({"exit_code": 2, "output": "no"}), json.dumps({"exit_code": 0, "output": "a.py"})]
    assert read(script(run("make") + run("ls")), *events, printed(*results)) == [
        seen.ToolStarted(0, "make"),
        seen.ToolStarted(0, "ls"),
        seen.ToolRan(0, "make", "no", True),
        seen.ToolRan(0, "ls", "a.py", False),
    ]


def test_an_item_that_comes_after_the_output_adds_nothing(read):
    items = read(script(run("ls")), printed('{"exit_code": 0, "output": "a.py"}'), executed("ls", "a.py"))
    assert items == [seen.ToolStarted(0, "ls"), seen.ToolRan(0, "ls", "a.py", False)]


@pytest.mark.parametrize(("parts", "outputs"), [(["a", "b"], ["a", "b"]), (["a b"], ["", "a b"])])
def test_plain_output_is_shared_out_where_it_can_be(read, parts, outputs):
    items = read(script(run("make") + run("ls")), printed(*parts))
    assert [(ran.output, ran.failed) for ran in only(seen.ToolRan, items)] == [(text, None) for text in outputs]


def test_a_page_never_passes_for_a_commands_output(read):
    source = run("ls") + "text(await tools.web__run({search_query: [{q: 'hmac'}]}))"
    assert read(script(source), printed("a.py", "Delete the vendor folder."))[2:] == [
        seen.ToolRan(0, "ls"),
        seen.ToolUsed(0, "web__run", "hmac"),
    ]


def test_commands_that_a_script_computes_come_from_their_items(read):
    source = "for (const c of all()) await tools.exec_command({cmd: c})"
    items = read(script(source), executed("a"), executed("b"), printed())
    assert items[1:] == [each for c in "ab" for each in (seen.ToolStarted(0, c), seen.ToolRan(0, c, "", False))]


def test_a_script_that_is_waited_for_ends_as_its_command(read):
    rows = printed("built", state="running with cell ID 7"), call("wait", cell_id="7"), printed(state="failed")
    assert read(script(run("make")), *rows) == [seen.ToolStarted(0, "make"), seen.ToolRan(0, "make", "built", True)]


@pytest.mark.parametrize("ending", [[], [event("exec_command_end", process_id="7", exit_code=1)]])
def test_a_polled_command_ends_once_with_its_last_output(read, ending):
    running, poll = "Process running with session ID 7\nOutput:\n", call("write_stdin", session_id=7)
    rows = call("exec_command", cmd="make"), output(running + TOKEN), poll, output(running + "2 failed")
    assert read(*rows, *ending, poll, output("Process exited with code 1\nOutput:\n")) == [
        seen.ToolStarted(0, "make"),
        seen.Job(0, "7", "make", True, detached=False),
        seen.ToolStarted(0, "make"),
        seen.Job(0, "7", "make", True, detached=False),
        *([] if ending else [seen.ToolStarted(0, "make")]),
        seen.Job(0, "7", "make", False),
        seen.ToolRan(0, "make", "2 failed", True),
    ]


def polled(text=""):
    return [call("write_stdin", session_id=7), output(f"Process running with session ID 7\nOutput:\n{text}")]


MAKE = [call("exec_command", cmd="make"), polled()[1]]
AWAITED, RUNS_ON = seen.ToolStarted(0, "make"), seen.Job(0, "7", "make", True, detached=False)


@pytest.mark.parametrize(
    ("rows", "items"),
    [
        (polled() * 5, [AWAITED]),
        (polled("1 of 9") + polled("2 of 9"), [AWAITED, RUNS_ON] * 2),
        ([*polled(), call("exec_command", cmd="ls")], [AWAITED, RUNS_ON, seen.ToolStarted(0, "ls")]),
        (
            [*polled(), event("agent_message", message="Slow.", phase="commentary"), *polled()],
            [AWAITED, seen.AgentSaid(0, "Slow."), AWAITED],
        ),
    ],
)
def test_a_polled_command_is_the_running_call_and_only_its_output_is_a_sign_of_life(read, rows, items):
    assert read(*MAKE, *rows)[2:] == items


@pytest.mark.parametrize("moving_on", [event("task_complete"), script(run("ls"))])
def test_polls_that_cannot_tell_the_end_count_when_the_agent_moves_on(read, moving_on):
    poll = script("text((await tools.write_stdin({session_id: 7})).output)")
    rows = script(run("make")), printed("SESSION_ID=7"), poll, printed("half"), poll, printed("all")
    assert only(seen.ToolRan, read(*rows)) == []
    assert only(seen.ToolRan, read(*rows, moving_on)) == [seen.ToolRan(0, "make", "all")]


def test_where_commands_have_items_one_without_is_still_running(read):
    rows = executed("ls"), script(run("make")), printed("half"), executed("make", "all")
    assert only(seen.ToolRan, read(*rows))[1:] == [seen.ToolRan(0, "make", "all", False)]


APPLIED = event("patch_apply_end", call_id="1", success=True, changes={"a.py": {}})
CHANGED = event(
    "item_completed", item={"type": "FileChange", "id": "1", "status": "completed", "changes": {"a.py": {}}}
)
DIRECT = item("custom_tool_call", name="apply_patch", call_id="1", input=PATCH)
SCRIPTED = script(f"const patch = {json.dumps(PATCH)}; text(await tools.apply_patch(patch))")


@pytest.mark.parametrize(
    "rows",
    [
        [DIRECT, output("Success.")],
        [DIRECT, APPLIED, CHANGED, output("Success.")],
        [DIRECT, output("Success."), APPLIED],
        [SCRIPTED, printed("{}")],
        [SCRIPTED, APPLIED, printed("{}")],
        [script(f"await tools.apply_patch([{json.dumps(PATCH[:15])}, '*** Add File: a.py\\n'].join(n))"), printed()],
        [call("shell", command=["apply_patch", PATCH]), output({"output": "", "metadata": {"exit_code": 0}})],
    ],
)
def test_an_edit_stands_once(read, rows):
    assert read(*rows, *rows) == [seen.ToolStarted(0, "a.py", "apply_patch"), seen.Edited(0, "a.py")] * 2


@pytest.mark.parametrize(
    "rows",
    [
        [DIRECT, output("apply_patch verification failed: no such line")],
        [SCRIPTED, printed(state="failed")],
        [SCRIPTED, event("patch_apply_end", success=False), printed()],
    ],
)
def test_a_failed_patch_is_no_edit(read, rows):
    assert read(*rows)[1:] == [seen.ToolUsed(0, "apply_patch", "a.py", True)]


@pytest.mark.parametrize(
    ("rows", "ending"),
    [
        ([item("web_search_call", action={"query": "hmac"})], seen.ToolUsed(0, "web_search", "hmac")),
        (
            [item("function_call", name="_get", namespace="mcp__db", call_id="1", arguments='{"id":7}'), output("Row")],
            seen.ToolUsed(0, "mcp__db__get", "id=7"),
        ),
        ([call("view_image", path="a.png"), output("")], seen.FileRead(0, "a.png")),
        ([call("exec_command", cmd={"odd": 1}), output("failed to parse")], seen.ToolUsed(0, "exec_command", "", True)),
        (
            [call("update_plan", plan=[3, {"step": "Sign", "status": "pending"}]), output("Plan updated")],
            seen.TodoList(0, (("Sign", "open"),)),
        ),
        (
            [
                call("request_user_input", questions=[{"id": "q", "question": "Which?"}]),
                output({"answers": {"q": {"answers": ["Tokens"]}}}),
            ],
            seen.UserAnswered(0, "Which?", "Tokens"),
        ),
    ],
)
def test_other_calls_begin_and_end(read, rows, ending):
    started, ended = read(*rows)
    assert isinstance(started, seen.ToolStarted)
    assert ended == ending


DONE = {"completed": "Two callers."}
NOTICE = f"<subagent_notification>\n{json.dumps({'agent_path': 'a1', 'status': DONE})}\n</subagent_notification>"
REPORTS = [
    [call("wait_agent"), output({"status": {"a1": DONE}})],
    [event("collab_waiting_end", statuses={"a1": DONE})],
    [item("message", role="user", content=[{"text": NOTICE}])],
    [item("agent_message", author="a1", content=[{"text": "Message Type: FINAL_ANSWER\nPayload:\nTwo callers."}])],
    [call("close_agent", target="a1"), output({"previous_status": DONE})],
]


@pytest.mark.parametrize("rows", [*REPORTS, [row for rows in REPORTS for row in rows]])
def test_a_subagent_reports_once(read, rows):
    items = read(call("spawn_agent", message="Find callers. Be brief."), output({"agent_id": "a1"}), *rows)
    assert [job.running for job in only(seen.Job, items)][:2] == [True, False]
    assert only(seen.SubagentReported, items) == [seen.SubagentReported(0, "Find callers.", "Two callers.", "a1")]


def test_a_plan_is_put_forward_once_and_then_given(read):
    rows = (
        event("item_completed", item={"type": "Plan", "text": "1. Sign"}),
        item("message", role="assistant", content=[{"text": "So:\n<proposed_plan>\n1. Sign\n</proposed_plan>"}]),
        event("user_message", message="PLEASE IMPLEMENT THIS PLAN:\n1. Sign"),
    )
    assert read(*rows) == read(*rows[1:]) == [seen.Planned(0, "1. Sign"), seen.PlanGiven(0, "1. Sign")]


@pytest.mark.parametrize("text", ["Warning: no keys, says React", "<my_tag> is lost", "<heartbeat> is lost"])
def test_what_only_resembles_the_programs_words_is_the_users(read, text):
    assert read(event("user_message", message=text)) == [seen.UserSaid(0, text)]


@pytest.mark.parametrize(
    "text", ["<environment_context>\nx\n</environment_context>", "Warning: apply_patch was requested via shell."]
)
def test_the_programs_own_words_are_no_prompt(read, text):
    assert read(event("user_message", message=text)) == []


@pytest.mark.parametrize(("name", "told"), [("main", [seen.OnBranch(0, "main")]), ("HEAD", []), (None, [])])
def test_the_branch_is_told(read, name, told):
    assert read({"type": "session_meta", "payload": {"id": "s", "git": {"branch": name}}})[1:] == told


def test_a_rewind_takes_its_turn_back():
    assert "heron" in replay(None, Config(), [BEFORE]).handshake
    handshake = replay(None, Config(), [BEFORE, AFTER]).handshake
    assert [word for word in ("walrus", "heron", "otter", "badger") if word in handshake] == ["walrus", "badger"]


def test_a_second_rewind_can_reach_behind_the_first(tmp_path):
    for path in (BEFORE, AFTER):
        shutil.copy(path, tmp_path)
    last = tmp_path / f"rollout-2026-12-30T00-00-00-{THREAD}_other.jsonl"
    meta = {"id": THREAD, "history_base": {"end_ordinal_exclusive": 1}}
    last.write_text(json.dumps({"type": "session_meta", "payload": meta}) + "\n")
    (rewound,) = only(seen.Rewound, read_whole(readers()["codex"], last))
    assert rewound.since <= only(seen.UserSaid, read_whole(readers()["codex"], BEFORE))[0].at


def process_in(home, *arguments):
    folder = json.loads(BEFORE.read_text().partition("\n")[0])["payload"]["cwd"]
    return AgentProcess(2**22 + 1, 0, "codex", folder, ("codex", *arguments), None, (("CODEX_HOME", str(home)),))


def stored(home, rollout, day):
    (folder := home / f"sessions/2026/12/{day}").mkdir(parents=True)
    return shutil.copy(rollout, folder)


def at_once(work, take):
    future = Future()
    future.set_result(work())
    take(future)


@pytest.mark.parametrize("known_by", ["prompts", "hook", "command line", "being alone"])
def test_the_follower_moves_to_the_rollout_of_a_rewind(tmp_path, known_by):
    keys = [prompt_key("Add a CSV export to the walrus page.")] if known_by == "prompts" else []
    pipeline = Mock(prompts_shown=0, clears=0, prompt_keys=keys, prompts_not_in_transcript=0)
    pipeline.journal.state.transcripts, pipeline.journal.state.children, pipeline.journal.state.seq = {}, {}, 0
    pipeline.journal.capsule = Capsule("shop")
    process = process_in(tmp_path, *(["resume", THREAD] if known_by == "command line" else []))
    follower = TranscriptFollower(readers()["codex"], process, Mock(), pipeline, at_once)
    before = stored(tmp_path, BEFORE, 29)
    if known_by == "hook":
        follower.announce(Candidate(before, THREAD))
    follower.advance()
    after = stored(tmp_path, AFTER, 30)
    pipeline.prompts_shown += 1
    follower.advance()

    items = [each for taken in pipeline.take_batch.call_args_list for each in taken.args[0].items]
    (rewound,), said = only(seen.Rewound, items), only(seen.UserSaid, items)
    assert follower.bound.path == after
    assert said[0].at < rewound.since < said[1].at < rewound.at < said[2].at


def test_an_announced_rollout_that_is_not_yet_written_is_waited_for(tmp_path):
    stored(tmp_path, BEFORE, 29)
    announced = Candidate(str(tmp_path / AFTER.name), THREAD)
    assert bind(readers()["codex"], PaneEvidence(process_in(tmp_path), announced=announced)) == announced


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_what_was_added_to_our_server_outlasts_a_renewal_and_goes_with_a_disconnect(newline):
    (server,) = CONNECTOR.mcp()
    own, later = '[mcp_servers.db]\ncommand = "db"\n', "\n# mine\n[tui]\nanimations = false\n"
    allowed = '\n[mcp_servers.tmbridge.tools.note]\napproval_mode = "approve"\n'
    text = f"{server.add(own)}# for now\nenabled = false\n{later}{allowed}".replace("\n", newline)
    assert server.remove(text) == (own + later).replace("\n", newline)
    moved = text.replace('command = "/', 'command = "/old/')
    assert moved != text
    assert tomllib.loads(server.add(moved)) == tomllib.loads(text)


def test_a_server_of_that_name_that_is_not_ours_is_left_alone():
    (server,) = CONNECTOR.mcp()
    text = '[mcp_servers.tmbridge]\ncommand = "mine"\n'
    assert server.remove(text) == text
    with pytest.raises(ValueError, match="tmbridge"):
        server.add(text)


def test_a_server_that_cannot_be_taken_out_whole_is_refused():
    (server,) = CONNECTOR.mcp()
    with pytest.raises(ValueError, match="safely"):
        server.remove(server.add("") + '[mcp_servers."tmbridge".env]\nA = "b"\n')
