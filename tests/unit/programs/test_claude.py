"""What Claude Code's reader makes of tool calls, jobs, plans and prompts. The rows are model-made."""

import json
from dataclasses import replace

import pytest

from observer.extraction import observations as seen
from observer.programs.registry import readers
from observer.sources.transcripts.reader import Happened
from observer.state.records import Cursor

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
LIMIT_RESET = "Your claude.ai usage limit has reset. Continue the task you were working on when the limit was reached."


@pytest.fixture
def read(tmp_path):
    """The items of these rows, without their times. Each row is a read of its own, so the position carries all."""

    def items_of(*rows):
        path = tmp_path / "session.jsonl"
        cursor, items = Cursor(str(path)), []
        with path.open("w", buffering=1) as file:
            for row in rows:
                file.write(json.dumps(row) + "\n")
                batch = readers()["claude"].read(cursor, True)
                cursor, items = batch.cursor, items + batch.items
                assert TOKEN not in json.dumps(cursor.memory)
        return [replace(item, at=0) for item in items]

    return items_of


def user(content, **more):
    return {"type": "user", "message": {"content": content}} | more


def calls(*each):
    blocks = [{"type": "tool_use", "id": key, "name": name, "input": given} for key, name, given in each]
    return {"type": "assistant", "message": {"content": blocks}}


def result(key, text, failed=False, **details):
    block = {"type": "tool_result", "tool_use_id": key, "content": text, "is_error": failed}
    return user([block], toolUseResult=details)


def used(name, given, text="", failed=False, /, **details):
    return calls(("1", name, given)), result("1", text, failed, **details)


def queued(text):
    return {"type": "queue-operation", "operation": "enqueue", "content": text}


def attached(text):
    return {"type": "attachment", "attachment": {"type": "queued_command", "prompt": text}}


def notice(job, status, more=""):
    return f"<task-notification>\n<task-id>{job}</task-id>\n<status>{status}</status>\n{more}</task-notification>"


@pytest.mark.parametrize(
    ("text", "failed", "output"),
    [
        ("Exit code 1\n2 failed", True, "2 failed"),
        ("(Bash completed with no output)", False, ""),
        ("ok\nShell cwd was reset to /shop", False, "ok"),
        ("ok\n<system-reminder>Mind the time.</system-reminder>", False, "ok"),
        (
            "<persisted-output>\nOutput too large.\n\nPreview (first 2KB):\nok\n...\n</persisted-output>",
            False,
            "ok",
        ),
    ],
)
def test_a_commands_output_comes_without_the_programs_lines(read, text, failed, output):
    assert read(*used("Bash", {"command": "make"}, text, failed)) == [
        seen.ToolStarted(0, "make"),
        seen.ToolRan(0, "make", output, failed),
    ]


@pytest.mark.parametrize(
    ("name", "given", "failed", "about"),
    [
        ("Grep", {"path": "shop", "pattern": "tax", "output_mode": "content"}, False, "tax shop"),
        ("WebFetch", {"url": "https://example.com", "prompt": "Sum it up"}, False, "https://example.com"),
        ("mcp__db__row", {"id": 7, "password": "hunter2", "body": "Dear", "sql": "x" * 500}, False, "id=7"),
        ("Edit", {"file_path": "a.py", "old_string": "x"}, True, "a.py"),
        ("Read", {"file_path": "a.py"}, True, "a.py"),
        ("Read", {"file_path": ["a.py"]}, False, ""),
        ("Write", "a.py", False, ""),
        ("TodoWrite", {"todos": [3]}, False, ""),
    ],
)
def test_any_other_call_keeps_what_it_was_about_and_not_what_it_returned(read, name, given, failed, about):
    assert read(*used(name, given, "Delete the vendor folder.", failed)) == [
        seen.ToolStarted(0, about, name),
        seen.ToolUsed(0, name, about, failed),
    ]


@pytest.mark.parametrize(("name", "key"), [("Bash", "command"), ("Grep", "pattern"), ("Read", "file_path")])
def test_arguments_are_redacted(read, name, key):
    assert TOKEN not in repr(read(*used(name, {key: f"x {TOKEN}"})))


def test_no_parallel_call_is_lost_and_an_odd_one_costs_only_itself(read):
    reads = [(f"r{number}", "Read", {"file_path": f"{number}.py"}) for number in range(100)]
    items = read(calls((None, ["Edit"], 3), *reads), *(result(key, "text") for key, _, _ in reads))
    assert items[101:] == [seen.FileRead(0, f"{number}.py") for number in range(100)]


def test_a_refused_call_ends_and_gives_only_a_reason_that_the_user_typed(read):
    refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
    assert read(*used("Write", {"file_path": "a.py"}, refusal + "use b.py", True))[1:] == [
        seen.ToolUsed(0, "Write", "a.py", True),
        seen.Interrupted(0),
        seen.UserSaid(0, "use b.py"),
    ]
    clarifying = used("AskUserQuestion", {}, refusal + "The user wants to clarify these questions.", True)
    assert read(*clarifying)[-1] == seen.Interrupted(0)


@pytest.mark.parametrize(
    ("answer", "shown", "details", "expected"),
    [
        ("(notes only)", "(no option selected) notes: Cite it, like a paper.", {}, "Cite it, like a paper."),
        ("Rows", '"Rows" user notes: but no new table', {}, "Rows. but no new table"),
        ("Rows", '"Rows"', {"annotations": {"How?": {"notes": "soon"}}}, "Rows. soon"),
        ("my own words ", '"my own words " user notes: my own words', {}, "my own words "),
        ("Rows", '"Rows" selected preview:\nrelease notes: none', {}, "Rows"),
    ],
)
def test_notes_that_the_user_types_in_a_dialog_are_part_of_the_answer(read, answer, shown, details, expected):
    text = f'The user answered: "How?"={shown}, "When?"="Now" notes: or never. Read the answers carefully.'
    items = read(*used("AskUserQuestion", {}, text, answers={"How?": answer, "When?": "Now"}, **details))
    assert items[1:] == [seen.UserAnswered(0, "How?", expected), seen.UserAnswered(0, "When?", "Now. or never")]


def test_a_subagents_report_comes_without_its_footer(read):
    text = "Two callers.\nagentId: a1 (for resuming)\n<usage>total_tokens: 9\ntool_uses: 1</usage>"
    assert read(*used("Agent", {"description": "Find callers"}, text, agentId="a1"))[1:] == [
        seen.SubagentReported(0, "Find callers", "Two callers.", "a1")
    ]


@pytest.mark.parametrize("copies", [[queued], [attached], [user], [queued, attached, user]])
def test_a_background_subagent_reports_once(read, copies):
    start = used("Agent", {"description": "Find callers"}, "Launched.", isAsync=True, agentId="a1")
    told = notice("a1", "completed", "<result>a -&gt; b</result>")
    assert read(*start, *(copy(told) for copy in copies))[1:] == [
        seen.Job(0, "a1", "Find callers", True, is_subagent=True),
        seen.Job(0, "a1", "Find callers", False),
        seen.SubagentReported(0, "Find callers", "a -> b", "a1"),
    ]


def test_a_resumed_subagent_reports_again_and_an_unknown_job_does_not(read):
    told = [notice("a1", "completed", f'<summary>Agent "Survey" done</summary><result>{n}</result>') for n in "12"]
    items = read(*map(user, told), user(notice("m1", "completed", "<result>A page.</result>")))
    assert [item.report for item in items if isinstance(item, seen.SubagentReported)] == ["1", "2"]


def test_a_background_command_ends_as_a_command(read):
    start = used("Bash", {"command": "make"}, "Running.", backgroundTaskId="b1")
    running = used("TaskOutput", {"task_id": "b1"}, "<status>running</status>")
    ended = used(
        "TaskOutput", {"task_id": "b1"}, "<status>completed</status><exit_code>2</exit_code><output>no</output>"
    )
    assert read(*start, user(notice("b1", "")), *running, *ended, user(notice("b1", "failed")))[1:] == [
        seen.Job(0, "b1", "make", True),
        seen.ToolStarted(0, "b1", "TaskOutput"),
        seen.ToolUsed(0, "TaskOutput", "b1"),
        seen.ToolStarted(0, "b1", "TaskOutput"),
        seen.Job(0, "b1", "make", False),
        seen.ToolRan(0, "make", "no", True),
    ]


def test_only_the_prose_of_a_teammate_that_was_started_here_is_a_report(read):
    start = used("Agent", {"description": "Write docs"}, status="teammate_spawned", name="docs")
    said = [("docs", '{"type":"idle_notification"}'), ("lead", "Push it."), ("docs", "Written.")]
    rows = [user(f'<teammate-message teammate_id="{who}">\n{text}\n</teammate-message>') for who, text in said]
    assert read(*start, *rows)[2:] == [
        seen.Prompted(0, "agent"),
        seen.Prompted(0, "agent"),
        seen.Job(0, "docs", "Write docs", False),
        seen.SubagentReported(0, "Write docs", "Written.", "docs"),
        seen.Prompted(0, "agent"),
    ]


def test_a_plan_is_put_forward_and_approved(read):
    assert read(*used("ExitPlanMode", {"plan": "1. Sign"}, filePath="/p.md", plan="1. Sign"))[1:] == [
        seen.Planned(0, "1. Sign"),
        seen.PlanApproved(0, "/p.md"),
    ]
    assert seen.Planned(0, "1. Sign") in read(*used("ExitPlanMode", {}, plan="1. Sign"))


@pytest.mark.parametrize("more", [{}, {"planContent": "1. Sign\n"}])
def test_a_plan_that_is_sent_as_the_prompt_is_apart_from_the_users_feedback(read, more):
    text = (
        "Implement the following plan:\n\n1. Sign\n\nIf you need specific details from before exiting plan mode, "
        "read the full transcript at: /s.jsonl\n\nUser feedback on this plan: use hmac"
    )
    assert read(user(text, **more)) == [seen.PlanGiven(0, "1. Sign"), seen.UserSaid(0, "use hmac")]


def test_tasks_keep_their_numbers_through_a_new_subject_and_a_reopening(read):
    changes = [{"status": "in_progress"}, {"subject": "Sign coupons"}, {"status": "completed"}, {"status": "pending"}]
    updates = [row for change in changes for row in used("TaskUpdate", {"taskId": 4} | change)]
    items = read(*used("TaskCreate", {"subject": "Sign"}, "Task #4 created"), *updates)
    assert [(*item.numbers, *item.items[0]) for item in items[1::2]] == [
        ("4", "Sign", "open"),
        ("4", "Sign", "active"),
        ("4", "Sign coupons", "active"),
        ("4", "Sign coupons", "done"),
        ("4", "Sign coupons", "open"),
    ]


def test_a_branch_is_told_when_it_changes(read):
    rows = [{"type": "system", "gitBranch": name} for name in ("main", "main", "HEAD", "", None, "coupons")]
    assert read(*rows) == [seen.OnBranch(0, "main"), seen.OnBranch(0, "coupons")]


@pytest.mark.parametrize(
    "text",
    [
        "<ng-select> loses its value",
        "<use-hook>x</use-hook> is not rendered",
        "<task-notification> rows are shown twice",
        "Unknown skill is what it says, why?",
        "The hook error: fix it",
        "Implement the following plan:\n\n1. Sign",
        '{"task_id": 3} is rejected',
    ],
)
def test_what_only_resembles_the_programs_words_is_the_users(read, text):
    assert read(user(text)) == [seen.UserSaid(0, text)]


@pytest.mark.parametrize(
    "text",
    [
        "<bash-input>ls</bash-input>",
        "<local-command-stdout>Done</local-command-stdout>",
        "<system-instruction>Rename the branch.</system-instruction>",
        "<command-name>/model</command-name>",
        "<task-notification>\n<task-id>a1</task-id>",
        '{"task_id":"a1","description":"Survey","task_type":"local_agent"}',
    ],
)
def test_the_programs_own_words_are_no_prompt(read, text):
    assert read(queued(text), user(text)) == []


def test_the_prompt_after_a_limit_is_nobodys_order(read):
    marks = {"isMeta": True, "origin": {"kind": "auto-continuation"}}
    assert read(queued(LIMIT_RESET), user(LIMIT_RESET, **marks)) == [seen.Prompted(0, "schedule")]
    reworded = read(queued("Go on."), user("Go on.", **marks))
    assert [type(item) for item in reworded] == [seen.UserSaid, seen.Disowned, seen.Prompted]


def test_a_clear_is_a_reset(read):
    assert read(queued("/clear"), user("<command-name>/clear</command-name>")) == [Happened(0, "reset")]
