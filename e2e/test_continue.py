"""`tmbridge continue` with the real programs."""

from contextlib import closing

import pytest

from bare_desk import BareDesk
from desk import NAME, Desk
from mock_api import Reply
from programs import PROGRAMS, Claude, Codex
from story import RULE, TASK, held

TITLE = "# Handshake: "


def work_and_die(desk, agent):
    agent.start()
    agent.turn(f"{TASK}. {RULE}.", Reply("The header row is written, as @secret.txt says. Next I will write the rows."))
    desk.kill()


def carry_on(desk, agent):
    """The first request of the program that takes over."""
    before = len(agent.api.received("chat"))
    agent.api.script.append(Reply("The data rows are written."))
    desk.say(f"tmbridge continue --as {agent.name}")
    agent.wait_started()
    if agent.name == "aider":  # it takes no first prompt
        desk.say("Go on.")
    desk.until(lambda: agent.api.received("chat")[before:], "a request")
    agent.settle()
    return agent.api.received("chat")[before]


@pytest.mark.parametrize("pair", [(Claude, Codex), (Codex, Claude)], ids=lambda pair: f"{pair[0].name}-{pair[1].name}")
@pytest.mark.parametrize("setting", ["unwatched", "plain", "tmux"])
def test_continue_goes_into_the_other_program_and_back_with_one_handshake(pair, setting):
    with closing(Desk() if setting == "tmux" else BareDesk()) as desk:
        first, second = (program(desk) for program in pair)
        desk.write(f"{NAME}/secret.txt", "The cellar door is green.")
        for program in pair if setting != "unwatched" else ():
            desk.tmbridge("connect", program.name, "--yes")
        desk.open(watch=setting != "unwatched")
        work_and_die(desk, first)
        for agent in (second, first):
            request = carry_on(desk, agent)
            assert held(request) == {"rule", "task"}
            assert request.text.count(TITLE) == 1 and "cellar door" not in request.text
            if setting == "plain" and agent is second:
                agent.compact()
                assert held(agent.turn("Go on.", Reply("The data rows are written."))[0]) == {"rule", "task"}
            desk.kill()
        printed = desk.tmbridge("continue", "--print")
        assert printed.count("asks you to continue") == 1 and "The data rows are written" in printed
        if setting != "unwatched":
            kept = "".join(desk.tmbridge("kindle", name) for name in desk.agents())
            assert "data rows" in kept and "Carry on its work" not in kept and "2 times" not in kept


@pytest.mark.parametrize(
    "program", [each for each in PROGRAMS if each not in (Claude, Codex)], ids=lambda each: each.name
)
def test_continue_finds_and_starts_each_further_program(program):
    with closing(Desk()) as desk:
        agent = program(desk)
        desk.write(f"{NAME}/secret.txt", "The cellar door is green.")
        desk.open(watch=False)
        agent.start()
        agent.turn(f"{TASK}. {RULE}.", Reply("The header row is written. Next I will write the rows."))
        desk.kill()
        assert held(carry_on(desk, agent)) == {"rule", "task"}
        desk.kill()
        printed = desk.tmbridge("continue", "--print")
        assert printed.count("asks you to continue") == 1 and TASK in printed and RULE in printed


@pytest.mark.parametrize("pair", [(Claude, Codex), (Codex, Claude)], ids=lambda pair: f"{pair[0].name}-{pair[1].name}")
def test_a_continued_session_keeps_the_work_of_one_that_nothing_watched(pair):
    with closing(BareDesk()) as desk:
        first, second = (program(desk) for program in pair)
        desk.open(watch=False)
        work_and_die(desk, first)
        desk.tmbridge("connect", second.name, "--yes")
        desk.watch()
        carry_on(desk, second)
        desk.kill()
        second.start()
        request = second.turn("continue", Reply("I am on it."))[0]
        assert held(request) == {"rule", "task"} and "The data rows are written" in request.text
