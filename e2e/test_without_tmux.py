"""Real programs in a plain terminal, and in one-off runs."""

import json
import signal
from contextlib import closing

import pytest

from bare_desk import BareDesk
from desk import NAME
from mock_api import Reply
from programs import PROGRAMS, Claude, Codex, Gemini

RULE, TASK = "Never touch the vendor folder.", "Add a CSV export to the invoices page."
WITH_HOOKS = [each for each in PROGRAMS if each.name not in ("aider", "goose")]


@pytest.fixture
def desk():
    with closing(BareDesk()) as desk:
        yield desk


@pytest.mark.parametrize("program", WITH_HOOKS, ids=lambda each: each.name)
def test_the_rule_and_the_task_outlive_a_compaction_and_a_kill_and_a_question_is_a_need(desk, program):
    agent = program(desk)
    desk.tmbridge("connect", program.name, "--yes")
    desk.open()
    agent.start()
    agent.turn(f"{TASK} {RULE}", Reply("Should the export use commas or semicolons?"))
    desk.until(lambda: desk.agents()[NAME]["needs_operator"] == ["answer"], "the question")
    assert desk.agents()[NAME]["pane"] is None
    agent.turn("Use commas.", Reply("The header row is written."))  # Pi compacts no shorter session
    agent.compact()
    request = agent.turn("Write the rows.", Reply("The rows are written."))[0]
    given = request.text.partition("Memory Bridge kept this")[2]
    assert RULE in given and TASK in given

    desk.kill()
    agent.start()
    given = agent.turn("continue", Reply("I am on it."))[0].text
    assert RULE in given and TASK in given
    assert {name: each["warnings"] for name, each in desk.agents().items()} == {NAME: []}
    if program not in (Claude, Codex, Gemini):
        return

    agent.api.script.extend([Reply(call=agent.shell("rm README.md")), Reply("It is gone.")])
    if program is not Codex:  # whose sandbox allows that unasked
        desk.say("Remove the readme.")
        desk.until(lambda: desk.agents()[NAME]["state"] == "waiting", "the dialog")
        desk.keys("Enter")
        agent.settle()
        desk.until(lambda: desk.agents()[NAME]["state"] == "idle", "its end")
    desk.say("/quit")
    desk.until(lambda: desk.agents()[NAME]["state"] == "stopped", "the quit")
    assert desk.agents()[NAME]["needs_operator"] == []


def test_a_loop_of_headless_runs_is_one_agent_that_continues_itself(desk):
    agent = Claude(desk)
    desk.tmbridge("connect", "claude", "--yes")
    desk.open()
    desk.until(lambda: json.loads(desk.tmbridge("status", "--json"))["daemon"]["running"], "the daemon")
    agent.api.script.extend(Reply(f"Chapter {number} has been reviewed.") for number in range(3))
    desk.say('for n in 0 1 2; do echo some diff | claude -p "Review chapter $n"; done')
    desk.until(lambda: desk.shows("Chapter 2 has been"), "the loop")
    assert "Chapter 1 has been reviewed" in agent.api.received("chat")[-1].text
    desk.until(lambda: desk.agents()[f"{NAME}-run"]["state"] == "stopped", "the last run's end")
    assert {name: each["needs_operator"] for name, each in desk.agents().items()} == {f"{NAME}-run": []}
    assert "Review chapter 2" in desk.tmbridge("report")


def test_a_hang_up_in_mid_turn_is_no_quit(desk):
    agent = Claude(desk)
    desk.tmbridge("connect", "claude", "--yes")
    desk.open()
    agent.start()
    agent.api.script.append(Reply("Too late.", after=30))
    desk.say(TASK)
    desk.until(lambda: NAME in desk.agents() and desk.agents()[NAME]["task"] == TASK, "the turn")
    desk.processes()[0].send_signal(signal.SIGHUP)
    desk.until(lambda: desk.agents()[NAME]["needs_operator"] == ["restart"], "the need", timeout=15)
