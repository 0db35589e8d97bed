"""The hook, called by a scripted agent in a real pane."""

import json
import os
import signal
import subprocess
import sys

import pytest
from world import wait_for

RULE, TASK = "Never touch the vendor folder", "CSV export to the shop page"


@pytest.fixture
def pane(world):
    world.run("connect", "claude", "--yes")
    world.daemon = world.watch()
    return world.working_agent()


def kill_and_start(world, pane, prefix=""):
    os.kill(world.agent_pid, signal.SIGKILL)
    wait_for(lambda: world.tmux("display", "-p", "-t", pane, "#{pane_current_command}") == "bash")
    return world.say(pane, f"{prefix} claude", "given")


def deliveries(world, name="shop"):
    return [row["data"]["delivery"] for row in world.rows(name) if "delivery" in row["data"]]


def test_a_compaction_a_kill_and_a_clear_each_bring_what_was_lost_and_one_ledger_row(world, pane):
    compacted = world.say(pane, "/compact", "given")
    world.agent_pid = world.agent("shop").pid
    killed = kill_and_start(world, pane)
    world.say(pane, "Add the totals to it => They are added.")
    wait_for(lambda: "They are added" in world.file("shop"))
    cleared = world.say(pane, "/clear", "given")
    assert all(RULE in text and "newest message wins" in text for text in (compacted, killed, cleared))
    assert "was compacted" in compacted and TASK in compacted and "header row" not in compacted
    assert "ended after a compaction" in killed and TASK in killed and "header row" in killed
    assert "resume it only if asked" in cleared and TASK not in cleared and len(cleared) < 1500
    assert world.episodes("shop")[:2] == ["compaction", "exit"] and world.episodes("shop")[2:] in ([], ["reset"])
    wait_for(lambda: [each["size"] for each in deliveries(world)][1:] == [len(compacted), len(killed), len(cleared)])


@pytest.mark.parametrize("daemon", ["alive", "dead"])
def test_after_a_clear_only_a_first_prompt_that_says_to_carry_on_brings_the_rest(world, daemon):
    world.run("connect", "claude", "--yes")
    running = world.watch()
    pane = world.working_agent(prefix="RUNS_PROMPT_HOOK=1")
    if daemon == "dead":
        running.kill()
    assert "header row" not in world.say(pane, "/clear", "given")
    rest = world.say(pane, "carry on", "added")
    assert "header row" in rest and "## Standing rules" not in rest
    assert world.say(pane, "carry on => The rows are written.", "added") == ""
    wait_for(lambda: daemon == "dead" or "rows are written" in world.file("shop"))
    world.say(pane, "/clear", "given")
    assert world.say(pane, "(unseen Add a basket to the front page)", "added") == ""  # only the hook tells of it
    assert world.say(pane, "carry on", "added") == ""


@pytest.mark.parametrize("daemon", ["alive", "dead"])
def test_a_long_warm_start_comes_in_two_parts_that_count_as_one_delivery(world, daemon):
    world.run("connect", "claude", "--yes")
    running = world.watch()
    pane = world.working_agent(prefix="KEEPS_TRANSCRIPT=1")
    world.agent_pid = world.agent("shop").pid
    lines = [f"Column {number} holds {' '.join(f'w{number}x{n}' for n in range(50))}" for number in range(28)]
    for line in lines:
        world.say(pane, f"{line} => status: Working")
    wait_for(lambda: "Column 27" in world.file("shop"))
    if daemon == "dead":
        running.kill()
    earlier, text = len(deliveries(world)), kill_and_start(world, pane)
    first, second = (f"[tmbridge]{part}" for part in text.split("[tmbridge]")[1:])
    assert max(len(first.encode()), len(second.encode())) <= 9800 < len(text)
    assert [text.count(f"Column {number} holds") for number in range(28)] == [1] * 28
    if daemon == "alive":
        wait_for(lambda: [each["size"] for each in deliveries(world)][earlier:] == [len(text)])


def test_a_subagent_gets_the_rules_once_and_counts_as_no_delivery(world, pane):
    def call(event):
        payload = {"hook_event_name": event, "session_id": "s", "agent_id": "a1"}
        (world.root / "payload").write_text(json.dumps(payload))
        return world.say(pane, "ok => run:tmbridge hook < ~/payload", "ran")[1]

    first = call("PostToolUse")
    assert RULE in first and TASK not in first
    assert call("PostToolUse") == ""
    assert RULE in call("SessionStart")
    world.say(pane, "Add the totals => They are added.")
    wait_for(lambda: "They are added" in world.file("shop"))
    assert len(deliveries(world)) == 1


def test_a_subagent_gets_the_rules_at_its_start_and_with_its_first_tool_result_after_a_compaction(world, pane):
    def call(event, subagent="a1"):
        payload = {"hook_event_name": event, "session_id": "s", "agent_id": subagent}
        (world.root / "payload").write_text(json.dumps(payload))
        return world.say(pane, "ok => run:tmbridge hook --json --rules --subagents < ~/payload", "ran")[1]

    first = json.loads(call("SubagentStart"))["hookSpecificOutput"]
    assert first["hookEventName"] == "SubagentStart" and RULE in str(first) and TASK not in str(first)
    assert [call("PostToolUse"), call("PostCompact"), call("PostToolUse", "")] == ["", "", ""]
    assert RULE in call("PostToolUse")
    assert call("PostToolUse") == ""
    world.daemon.kill()
    assert RULE in call("SubagentStart", "a2")


def test_a_pane_that_no_poll_has_seen_yet_is_known(world, pane):
    world.daemon.terminate()
    world.daemon.wait()
    world.watch("--interval", "600")
    world.tmux("kill-session", "-t", "=shop")
    world.start_agent("shop", world.root / "shop")
    assert TASK in world.kept("given")[-1]


def test_nobody_else_gets_the_handshake(world, pane):
    world.start_agent("blog", world.project("blog"), prefix=f"TMUX_PANE={pane}")
    world.start_agent("shop", world.root / "shop", server=world.server())
    world.say(pane, "nest => run:claude -p hello", "ran")
    world.say(pane, "nest => run:exec claude -p hello", "ran")
    world.agent_pid = world.agent("shop").pid
    kill_and_start(world, pane, prefix="TMBRIDGE=off")
    *others, switched_off = world.kept("given")[1:]
    assert (len(others), switched_off) == (4, "") and TASK not in "".join(others)


@pytest.mark.parametrize(("fault", "said"), [(signal.SIGKILL, "is not running"), (signal.SIGSTOP, "does not answer")])
def test_with_a_dead_or_hung_daemon_it_prints_what_is_on_disk_and_its_age(world, pane, fault, said):
    world.agent_pid = world.agent("shop").pid
    world.daemon.send_signal(fault)
    for text in (world.say(pane, "/compact", "given"), kill_and_start(world, pane)):
        assert TASK in text
        assert f"the daemon {said}. This was saved " in text
    assert world.say(pane, "nest => run:claude -p hello", "given") == ""
    world.start_agent("other", world.root / "shop")
    assert world.kept("given")[-1] == ""


def test_an_event_that_comes_with_every_prompt_delivers_once_for_each_loss(world):
    world.watch()
    pane = world.working_agent()
    (world.root / "payload").write_text(json.dumps({"hook_event_name": "BeforeAgent", "session_id": "s"}))

    def prompt():
        return world.say(pane, "ok => run:tmbridge hook < ~/payload", "ran")[1]

    assert TASK in json.loads(prompt())["hookSpecificOutput"]["additionalContext"]
    assert prompt() == ""
    world.say(pane, "/compact")
    assert TASK in prompt()
    assert prompt() == ""


@pytest.mark.parametrize("payload", ["", "[1]", "{", '{"cwd": 3, "session_id": null}', '{"cwd": "\\u0000"}'])
def test_a_bad_payload_is_no_fault(world, payload):
    assert world.run("hook", stdin=payload) == ""


def test_with_a_daemon_the_hook_imports_only_the_standard_library(world, pane):
    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", *arguments]
        listed = subprocess.run(command, env=world.env, input="{}", capture_output=True, text=True).stderr
        return {line.rpartition("|")[2].strip().partition(".")[0] for line in listed.splitlines()}

    ours = imported("-m", "observer", "hook") - imported("-c", "pass")
    assert ours - sys.stdlib_module_names - {"org"} == {"observer"}


def test_a_file_that_is_read_with_every_request_changes_only_with_the_task_or_a_rule(world):
    project = world.project("shop")
    world.run("connect", "aider", "--yes")
    world.configure("profile: claude")  # the stand-in's screen, under aider's name
    world.watch()
    pane, path = world.tmux.session("shop", world.stand_in("aider"), folder=project), project / ".aider.tmbridge.md"
    wait_for(path.exists)
    world.say(pane, "Add a CSV export to the shop page")
    before = wait_for(lambda: TASK in world.read(path) and world.read(path))
    world.say(pane, "go on => The header row is written.")
    wait_for(lambda: "header row" in world.file("shop"))
    assert world.read(path) == before
    world.say(pane, f"{RULE}.")
    wait_for(lambda: RULE in world.read(path))
    assert world.git(project, "status", "--porcelain") == ""
    world.run("disconnect", "aider")
    assert not path.exists()
