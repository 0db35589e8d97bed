"""`tmbridge continue`, on stored sessions and stand-ins for the programs."""

import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from functools import partial

import pytest
from world import Terminal, wait_for

from observer.base.ours import HANDOVER
from observer.state.forgetting import tombstone_for
from observer.store.purged import add_purged

TASK, RULE = "Add a CSV export to the invoices page.", "Never touch the vendor folder."
START = 1_790_000_000
COMMAND = [sys.executable, "-m", "observer", "continue"]
pytestmark = pytest.mark.usefixtures("in_process")


def write(path, at, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    stamps = (datetime.fromtimestamp(START + at + place, UTC).isoformat() for place in range(len(rows)))
    path.write_text("".join(json.dumps({"timestamp": next(stamps)} | row) + "\n" for row in rows))
    os.utime(path, (START + at, START + at))
    return path


def claude(folder, name, at, *prompts, **fields):
    common = {"cwd": str(folder), "sessionId": name, **fields}
    rows = [common | {"type": "user", "message": {"content": prompt}} for prompt in prompts]
    return write(folder.parent / f".claude/projects/any/{name}.jsonl", at, rows or [common])


def codex(folder, name, at, *prompts, **meta):
    rows = [{"type": "session_meta", "payload": {"id": name, "cwd": str(folder), **meta}}]
    rows += [{"type": "event_msg", "payload": {"type": "user_message", "message": prompt}} for prompt in prompts]
    return write(folder.parent / f".codex/sessions/2026/09/21/rollout-2026-09-21T10-{at:05}-{name}.jsonl", at, rows)


def printed(world, folder, *arguments):
    return world.run("continue", *arguments, "--print", folder=folder)


def test_the_list_has_this_projects_sessions_newest_first_and_each_once(world, shop):
    claude(shop, "first", 0, "Tidy up the old importer.", "x " * 100_000, TASK, "ok")
    claude(shop, "agent-1", 10, "A subagent's brief.")
    claude(world.project("blog"), "elsewhere", 10, "Write the first post.")
    codex(shop, "rewound", 20, f"{RULE} Fix the rounding.")
    codex(shop, "rewound", 30, "Fix the rounding of taxes.", originator="codex_exec")
    codex(shop, "child", 40, "A brief.", source={"subagent": {}})
    (world.root / ".claude/projects/any/damaged.jsonl").write_bytes(b'\xff"cwd"\x00')
    (world.root / ".claude/projects/any/gone.jsonl").symlink_to("nowhere")
    os.mkfifo(world.root / ".claude/projects/any/pipe.jsonl")
    listed = world.json("continue", "--list", folder=shop)["sessions"]
    assert [(each["id"], each["one_off"], each["task"]) for each in listed] == [
        ("rewound", True, "Fix the rounding of taxes."),
        ("first", False, TASK),
    ]
    assert "1 more" in world.run("continue", "--list", "--limit", 1, folder=shop)
    assert RULE in printed(world, shop, "1")
    assert "first post" in printed(world, shop, "else")
    for name in ("019a", "4711b"):
        claude(shop, name, 50, TASK)
        assert f"session {name}." in printed(world, shop, name[:-1])


def test_a_headless_or_empty_session_is_passed_over(world, shop):
    claude(shop, "headless", 10, "Review this diff for me.", entrypoint="sdk-cli")
    claude(shop, "hollow", 20)
    assert "Review this diff" in printed(world, shop)
    claude(shop, "typed", 0, TASK)
    assert TASK in printed(world, shop)
    assert not world.home.exists()


def test_each_refusal_says_why(world, shop, monkeypatch):
    assert "no program has stored a session" in world.run("continue", folder=shop, code=1)
    claude(shop, "one-a", 0, TASK)
    claude(shop, "one-b", 10)
    world.stand_in()
    monkeypatch.setattr("shutil.which", partial(shutil.which, path=world.root / "bin"))
    for arguments, code, words in (
        (["0"], 1, "no session number 0"),
        (["3"], 1, "no session number 3"),
        (["two"], 1, "no session's id"),
        (["one"], 1, "2 sessions' ids"),
        (["one-b", "--print"], 1, "nothing to continue"),
        (["--as", "codex"], 1, "not on PATH; give --as PROGRAM (installed: claude)"),
        (["--as", "vim"], 2, "cannot be started"),
        (["--list", "1"], 2, "takes no SESSION"),
        ([], 1, "no terminal"),
    ):
        assert words in world.run("continue", *arguments, folder=shop, code=code)


def test_it_has_the_vaults_rules_and_no_secret_or_purged_text(world, shop):
    key = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    claude(shop, "first", 0, f"Export the invoices of Moriarty with {key} today.")
    world.person("rule", "add", "Always sign your commits.", folder=shop)
    add_purged(str(world.home), tombstone_for("Moriarty", 1, True))
    text, listed = printed(world, shop), world.run("continue", "--list", folder=shop)
    assert "Always sign your commits." in text
    for each in (text, listed):
        assert "Export the invoices" in each and "Moriarty" not in each and key not in each


@pytest.mark.parametrize("successor", [claude, codex])
def test_a_handover_is_not_the_users_and_its_task_and_rules_are_carried_on(world, shop, successor):
    first = claude(shop, "first", 0, f"{TASK} {RULE} Mind the heading ## My request for Codex: in the notes.")
    second = successor(shop, "second", 100, printed(world, shop))
    assert "- User:" not in world.run("replay", "--transcript", second, "--profile", successor.__name__)
    assert TASK in world.run("continue", "--list", "--limit", 1, folder=shop)
    first.write_text(first.read_text() + claude(shop, "first", 200, "Delete the staging database now.").read_text())
    assert "staging" not in printed(world, shop, "second")  # said there after the handover
    successor(shop, "third", 300, printed(world, shop, "second"))
    text = printed(world, shop, "third")
    assert f'## Standing rules\n- User: "{RULE}"' in text and TASK in text and text.count(HANDOVER) == 1
    first.unlink()
    text = printed(world, shop)
    assert RULE in text and TASK in text and "as it was handed over" in text


def test_a_session_that_names_itself_comes_to_an_end(world, shop):
    claude(shop, "loop", 0, f"{HANDOVER} the claude session loop. Go.", RULE)
    assert "times" not in printed(world, shop).partition("## Standing rules")[2].split("\n")[1]


@pytest.mark.parametrize("program", ["codex", "aider"])
def test_the_program_starts_in_the_sessions_folder_with_the_text_as_it_is(world, shop, program):
    claude(
        shop, "first", 0, *["Fix the 請求書 page. " * 500] * 30, "Explain `touch a` and $(touch b) in @notes.md please."
    )
    (shop / "deep").mkdir()
    world.stand_in(program).write_text(
        f"#!{sys.executable}\nimport json, os, sys\nlast = sys.argv[-1]\n"
        "text = open(last).read() if '--read' in sys.argv else last\n"
        "json.dump([os.getpid(), os.getcwd(), last, text], open(os.environ['HOME'] + '/got', 'w'))\nsys.exit(7)"
    )
    terminal = Terminal([*COMMAND, "--as", program], shop / "deep", world.env)
    assert terminal.process.wait(60) == 7
    pid, folder, last, text = json.loads(world.read(world.root / "got"))
    assert folder == str(shop) and text.startswith(HANDOVER) and len(text.encode()) < 20_000
    assert "`touch a` and $(touch b)" in text
    if program == "aider":
        assert not os.path.exists(last)
    else:
        assert pid == terminal.process.pid and "\\@notes.md" in text


def test_progress_shows_on_a_terminal_and_ctrl_c_is_clean(world, shop):
    claude(shop, "long", 0, *(f"Look at invoice number {number}." for number in range(50_000)))
    terminal = Terminal([*COMMAND, "--print"], shop, world.env)
    wait_for(lambda: "Reading the transcript" in terminal.shown)
    terminal.type(None, "\x03")
    assert terminal.process.wait(60) == 130 and "Traceback" not in terminal.shown


def test_a_connected_programs_hook_adds_no_second_handshake_until_a_clear(world, shop):
    world.run("connect", "claude", "--yes")
    world.watch()
    earlier = world.terminal(shop)
    world.say(None, f"{TASK} => Next I will write the header row.", server=earlier)
    wait_for(lambda: "header row" in world.file("shop"))
    earlier.kill()
    before = len(world.kept("given"))
    later = world.terminal(shop, *COMMAND)
    assert "Handshake" not in str(world.kept("given")[before:])
    wait_for(lambda: sum("delivery" in row.get("data", {}) for row in world.rows("shop")) == 2)
    assert "CSV export" in str(world.say(None, "/clear", "given", server=later))


def test_a_compaction_gives_back_what_was_handed_over_from_a_transcript_that_is_gone(world, shop):
    first = claude(shop, "first", 0, f"{TASK} {RULE}")
    claude(shop, "second", 100, printed(world, shop), "Use semicolons in it.")
    first.unlink()
    world.run("connect", "claude", "--yes")
    world.stand_in()
    world.watch()
    later = world.terminal(shop, *COMMAND)
    wait_for(lambda: "semicolons" in world.file("shop"))
    earlier = world.say(None, "/compact", "given", server=later).partition("as it was handed over")[2]
    assert TASK in earlier and RULE in earlier and "semicolons" not in earlier
    assert TASK not in world.say(None, "/clear", "given", server=later)


@pytest.mark.parametrize("has_other_work", [False, True])
def test_an_agent_keeps_the_work_that_it_continues_though_nothing_watched_that(world, shop, has_other_work):
    claude(shop, "first", 0, RULE, TASK)
    world.run("connect", "claude", "--yes")
    world.stand_in()
    world.watch()
    if has_other_work:
        other = world.terminal(shop)
        world.say(None, "Always sign your commits. Translate the basket page => It is translated.", server=other)
        world.say(None, "/exit", server=other)
        wait_for(lambda: "was quit" in world.file("shop"))
    later = world.terminal(shop, *COMMAND, "first")
    assert ("sign your commits" in world.kept("given")[-1]) == has_other_work
    wait_for(lambda: f'## Current task\n- User: "{TASK}"' in world.file("shop"))
    given = world.say(None, "/compact", "given", server=later)
    assert given.count(RULE) == 1 + given.partition("## Conversation")[2].count(RULE) and "handed over" not in given
    later.kill()
    wait_for(lambda: world.agent("shop").state == "stopped")
    world.terminal(shop)
    given = world.kept("given")[-1]
    assert f'- User: "{RULE}"' in given and f'## Current task\n- User: "{TASK}"' in given and "basket" not in given
    assert f"in the middle of turn {3 + has_other_work}." in given and "previous work" not in given
    assert f'{3 + has_other_work}. User: "tmbridge continue"' in given


def test_it_has_the_rules_and_notes_of_the_agent_that_watched_and_no_dropped_rule(world, shop):
    world.run("connect", "claude", "--yes")
    world.watch()
    for line in (RULE, f"Always sign your commits. Never use tabs. {TASK}"):
        terminal = world.terminal(shop)
        world.say(None, f"{line} => I will.", server=terminal)
        wait_for(lambda line=line: line[:20] in world.file("shop"))
        terminal.kill()
        wait_for(lambda: world.agent("shop").state == "stopped")
    world.note("shop", "decision", "Semicolons part the fields", folder=shop)
    world.person("rule", "drop", "tabs", folder=shop)
    text = printed(world, shop)
    rules = text.partition("## Standing rules")[2].partition("\n#")[0]
    assert RULE in rules and "sign your commits" in rules and "tabs" not in rules and "times" not in rules
    assert "Semicolons part the fields" in text


def test_it_lists_a_subagent_that_was_cut_off_and_points_to_no_ledger(world, shop):
    lead = claude(shop, "lead", 0, *(f"Look at the invoice of order {number} once more. " * 9 for number in range(200)))
    child = lead.with_suffix("") / "subagents/agent-a1.jsonl"
    write(child, 300, [{"type": "user", "isSidechain": True, "message": {"content": "Survey the price tables"}}])
    child.with_suffix(".meta.json").write_text("{}")
    text = printed(world, shop)
    assert 'Subagent a1, not seen to end\n  brief: "Survey the price tables"' in text
    assert "): see the transcript\n" in text


def test_a_pipe_gets_no_progress(world, shop):
    claude(shop, "long", 0, *(f"Look at invoice number {number}." for number in range(1100)))
    done = subprocess.run([*COMMAND, "--print"], cwd=shop, env=world.env, capture_output=True, text=True)
    assert "invoice number 1099" in done.stdout and not done.stderr


def test_an_agent_whose_program_is_not_connected_keeps_that_work_too(world, shop):
    claude(shop, "first", 0, RULE, TASK)
    world.stand_in()
    world.watch(prelude="from observer.daemon import continued_work; continued_work.START_JITTER = 0")
    pane = world.tmux.session("shop", "env", "KEEPS_TRANSCRIPT=1", *COMMAND, "first", folder=shop)
    wait_for(lambda: "for shortcuts" in world.tmux.screen(pane))
    world.say(pane, "go on => The header row is written.")
    wait_for(lambda: RULE in world.file("shop") and TASK in world.file("shop"))


def test_a_long_session_keeps_its_words_edits_and_commits_and_only_its_latest_commands(world, shop, monkeypatch):
    def ran(command, output=""):
        call = {"type": "tool_use", "id": command, "name": "Bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": command, "content": output}
        return [
            {"type": "assistant", "message": {"content": [call]}},
            {"type": "user", "message": {"content": [result]}},
        ]

    rows = [{"type": "user", "cwd": str(shop), "message": {"content": f"{TASK} {RULE}"}}]
    rows += ran("make first") + ran("make early") + ran("echo x > export.py")
    rows += ran("git commit -am Export", "[main 1a2b3c4] Export the rows") + ran("make late")
    write(world.root / ".claude/projects/any/long.jsonl", 0, rows)
    assert "make early" in printed(world, shop)
    monkeypatch.setattr("observer.operations.sessions.LATEST_STEPS", 2)
    text = printed(world, shop)
    assert "make early" not in text
    for kept in (TASK, RULE, "make first", "export.py (edited", 'Commit 1a2b3c4: "Export the rows"', "make late"):
        assert kept in text
