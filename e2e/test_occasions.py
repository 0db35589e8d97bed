"""What the real programs give their model on each occasion."""

import re

import pytest

from desk import NAME
from mock_api import Reply
from programs import PROGRAMS, Aider, Claude, Codex
from story import RULE, TASK, give_rule_and_task

both = pytest.mark.parametrize("program", [Claude, Codex], ids=lambda program: program.name)
CALLS = 60
FINDING = "The totals drift because invoice_lines.price is a float, so rounding happens twice in export_rows()."


def ours(request):
    """Each text of ours in a request, from its marker to the first empty line."""
    texts = strings_in(request.body)
    return [part for text in texts for part in re.findall(r"(?s)\[tmbridge\] .*?(?=\n\n|\[tmbridge\] |\Z)", text)]


def strings_in(value):
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings_in(each)
    elif isinstance(value, str):
        yield value


def connected(desk, program):
    agent = program(desk)
    desk.tmbridge("connect", program.name, "--yes")
    desk.open()
    agent.start()
    return agent


def step(agent, number):
    remark = (
        f"Table t{number} has no price column; its keys are k{number}a and k{number}b, and report r{number} reads it"
        f" through the view v{number}, which the job j{number} refreshes at {number % 24} o'clock."
    )
    command = f"echo table t{number}: {number * 37} rows, last written by job j{number}"
    return Reply(FINDING if number == CALLS - 30 else remark, agent.shell(command))


@both
def test_after_a_kill_in_a_long_turn_a_finding_from_30_calls_back_arrives_whole_and_once(desk, program):
    agent = connected(desk, program)
    agent.turn(f"{RULE}.", Reply("Understood."))
    agent.api.script.extend([*(step(agent, number) for number in range(CALLS)), Reply(call=agent.shell("sleep 600"))])
    desk.say(f"{TASK}.")
    desk.until(lambda: not agent.api.script and "sleep 600" in desk.tmbridge("kindle", NAME), "the calls", timeout=300)
    desk.kill()
    agent.start()
    request = agent.turn("Continue.")[0]
    parts = ours(request)
    print(*parts, sep="\n=====\n")  # shown on a failure
    assert request.text.count(FINDING) == 1
    assert len(parts) == 2
    assert "sleep 600" in request.text
    assert f'## Current task\n- User: "{TASK}."' in request.text
    assert RULE in request.text and "ended without warning, in the middle of turn 2" in request.text


@both
def test_after_a_clear_come_the_rules_alone_and_the_rest_only_if_asked(desk, program):
    agent = connected(desk, program)
    give_rule_and_task(agent)
    agent.clear()
    (given,) = ours(agent.turn("Add a basket to the front page.", Reply("It shows a running total now."))[0])
    print(given)
    assert RULE in given and len(given) < 1500
    assert "download button" not in given
    assert ours(agent.turn("Continue.")[0]) == [given], desk.tmbridge("log", NAME)
    agent.clear()
    request = agent.turn("Continue.")[0]
    print(*ours(request), sep="\n=====\n")
    assert request.text.count("It shows a running total now.") >= 1
    assert request.text.count("## Standing rules") == 1


# aider summarises without showing it.
@pytest.mark.parametrize("program", [each for each in PROGRAMS if each is not Aider], ids=lambda program: program.name)
def test_after_a_compaction_nothing_says_where_the_work_stopped(desk, program):
    agent = connected(desk, program)
    give_rule_and_task(agent)
    agent.compact()
    given = "".join(ours(agent.turn("Continue.")[0]))
    print(given)
    assert RULE in given and TASK in given
    assert "## Stopped at" not in given


@pytest.mark.parametrize(("program", "command"), [(Claude, "claude --continue"), (Codex, "codex resume --last")])
def test_its_own_conversation_is_given_nothing_more(desk, program, command):
    agent = connected(desk, program)
    give_rule_and_task(agent)
    before = ours(agent.api.received("chat")[-1])
    desk.kill()
    desk.say(command)
    agent.wait_started()
    given = ours(agent.turn("Continue.")[0])
    print(*given, desk.tmbridge("log", NAME))
    assert given == before != []
