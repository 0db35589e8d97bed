"""A rule that is added while a real program runs reaches its model once, and what we name runs with no prompt."""

import shlex
import sys

import pytest
from observer.base.paths import WARM_START

from desk import NAME
from mock_api import Call, Reply
from programs import PROGRAMS, Claude

RULE = "Money is kept in cents"


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda each: each.name)
def test_a_new_rule_reaches_a_running_agent_once(desk, program):
    agent = program(desk)
    desk.tmbridge("connect", program.name, "--yes")
    desk.open()
    agent.start()
    assert RULE not in agent.turn("Add a CSV export.", Reply("It is added."))[0].text
    add = shlex.join([sys.executable, "-m", "observer", "rule", "add", RULE, "--global"])
    desk.tmux("new-session", "-d", "-s", "operator", f"{add}; sleep 600")  # a person has a terminal
    desk.until(lambda: "added" in desk.tmux("capture-pane", "-p", "-t", "=operator:"), "the rule", steady=1.5)
    desk.tmux("kill-session", "-t", "=operator")
    assert agent.turn("Add the totals.", Reply("They are added."))[0].text.count(RULE) == 1
    assert agent.turn("Add a footer.", Reply("It is added."))[0].text.count(RULE) == 1


def test_what_we_tell_claude_to_run_or_read_needs_no_prompt(desk):
    agent = Claude(desk)
    desk.tmbridge("connect", "claude", "--yes")
    desk.write(".config/tmbridge/config.yaml", "recall: {meaning: false}")
    desk.open()
    agent.start()
    commands = ("note state begun", "recall export", f"log {NAME}", "kindle", "charter")
    calls = [Reply(call=agent.shell(f"tmbridge {command}")) for command in commands]
    assert "has no charter" in agent.turn("Add a CSV export.", *calls, Reply("It is added."))[-1].text
    desk.until(lambda: any(desk.home.rglob(WARM_START)), "the copy that a note brings up to date")
    (saved,) = desk.home.rglob(WARM_START)
    before, after = agent.turn("Read it.", Reply(call=Call("Read", {"file_path": str(saved)})), Reply("I have."))
    assert after.text.count("Memory Bridge kept this") > before.text.count("Memory Bridge kept this")
