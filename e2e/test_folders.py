"""Real programs that work somewhere else than where they were started."""

import json
import re

import pytest

from desk import NAME
from mock_api import Call, Reply
from programs import Claude, Codex, Gemini
from story import RULE, TASK, give_rule_and_task, held


def project(desk):
    return json.loads(desk.tmbridge("status", "--json"))["agents"][0]["project"]


def connected(desk, program):
    agent = program(desk)
    desk.tmbridge("connect", program.name, "--yes")
    desk.open()
    return agent


def assert_handshake_after_compaction(agent):
    agent.compact()
    request = agent.turn("Continue.")[0]
    print(agent.desk.tmbridge("log", NAME))  # shown on a failure
    assert "## Standing rules" in request.text
    assert held(request) == {"rule", "task"}


@pytest.mark.parametrize(
    ("program", "command", "folder"),
    [
        (Claude, "claude --worktree gift", r"/worktrees/gift$"),
        (Codex, "codex -C ../gift", r"/gift$"),
        (Codex, "codex --worktree", r"/\.codex/worktrees/\w+/shop$"),
    ],
    ids=["claude-worktree", "codex-cd", "codex-worktree"],
)
def test_it_gets_its_handshake_and_stays_in_its_folder_across_reboot(desk, program, command, folder):
    desk.run("git", "worktree", "add", "../gift")
    agent = connected(desk, program)
    desk.say(command)
    agent.wait_started()
    give_rule_and_task(agent)
    assert_handshake_after_compaction(agent)
    before = project(desk)
    assert re.search(folder, before)
    desk.tmbridge("reboot", NAME)
    agent.wait_started()
    assert held(agent.turn("Continue.")[0]) == {"rule", "task"}
    assert project(desk) == before == desk.processes()[0].cwd()


def test_the_task_follows_claude_into_a_worktree_and_back(desk):
    agent = connected(desk, Claude)
    agent.start()
    give_rule_and_task(agent)
    agent.turn("Continue.", Reply(call=Call("EnterWorktree", {"name": "gift"})), Reply("Moved."))
    assert_handshake_after_compaction(agent)
    assert project(desk).endswith("/worktrees/gift")
    agent.turn("Continue.", Reply(call=Call("ExitWorktree", {"action": "keep"})), Reply("Back."))
    assert_handshake_after_compaction(agent)
    assert project(desk) == str(desk.project)


def test_gemini_is_followed_into_its_worktree(desk):
    agent = connected(desk, Gemini)
    settings = json.loads((desk.home / ".gemini/settings.json").read_text())
    desk.write(".gemini/settings.json", settings | {"experimental": {"worktrees": True}})
    desk.say("gemini -w gift")
    agent.wait_started()
    give_rule_and_task(agent)
    assert project(desk).endswith("/worktrees/gift")
    assert_handshake_after_compaction(agent)


def test_an_attached_background_session_gets_its_handshake(desk):
    agent = connected(desk, Claude)
    desk.say(f"claude --bg '{RULE}.'")
    desk.until(lambda: desk.shows("claude attach") and not desk.processes(), "the session's id", timeout=20)
    job = re.search(r"claude attach (\w+)", desk.screen())[1]
    desk.say(f"cd; claude attach {job}")
    agent.idle = lambda: desk.shows("mode on") and not desk.shows("esc to interrupt")
    agent.wait_started()
    agent.turn(f"{TASK}.", Reply("Next I will write the header row."))
    agent.turn("Continue.", Reply("The header row is written."))
    assert_handshake_after_compaction(agent)
    assert project(desk) == str(desk.project)


def test_a_project_path_over_255_characters_is_bound(desk):
    deep = desk.project / ("a" * 150) / ("b" * 150)
    deep.mkdir(parents=True)
    agent = connected(desk, Claude)
    desk.say("cd a*/b*; claude")
    agent.wait_started()
    give_rule_and_task(agent)
    assert_handshake_after_compaction(agent)
    assert "Reading the session's transcript" in desk.tmbridge("log", NAME)
