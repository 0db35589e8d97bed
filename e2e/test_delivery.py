"""What reaches each real program's model after it loses its context."""

import pytest

from desk import NAME
from mock_api import SUMMARY
from programs import PROGRAMS, Claude, Codex
from story import give_rule_and_task, held

each_program = pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)


def compact_then_kill(agent):
    """Returns the first request after a compaction, and the first after kill -9 and a fresh start."""
    agent.desk.open()
    agent.start()
    give_rule_and_task(agent)
    agent.compact()
    compacted = agent.turn("Continue.")[0]
    assert SUMMARY in compacted.text, "the compaction did not take"
    agent.desk.kill()
    agent.start()
    return compacted, agent.turn("Continue.")[0]


@each_program
def test_without_connect_the_rule_and_the_task_are_lost(desk, program):
    compacted, restarted = compact_then_kill(program(desk))
    assert held(compacted) == ({"rule", "task"} if program.keeps_prompts else set())
    assert held(restarted) == set()


@each_program
def test_with_connect_the_rule_and_the_task_come_back(desk, program):
    agent = program(desk)
    desk.tmbridge("connect", program.name, "--yes")
    compacted, restarted = compact_then_kill(agent)
    print(desk.tmbridge("log", NAME))  # shown on a failure
    assert held(compacted) == {"rule", "task"}
    assert "## Standing rules" in compacted.text, "they came from the program's own history, not from a handshake"
    assert held(restarted) == {"rule", "task"}


def test_reboot_carries_the_work_from_claude_to_codex(desk):
    claude, codex = Claude(desk), Codex(desk)
    for agent in (claude, codex):
        desk.tmbridge("connect", agent.name, "--yes")
    desk.open()
    codex.trust_hooks()
    claude.start()
    give_rule_and_task(claude)
    desk.tmbridge("reboot", NAME, "--as", "codex")
    codex.wait_started()
    codex.turn("Continue.")
    assert held(codex.api.received("chat")[0]) == {"rule", "task"}
