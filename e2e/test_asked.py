"""A real program's question, and the end of its work, reach the operator once."""

import json

import pytest

from desk import NAME
from mock_api import Reply
from programs import Claude, Codex
from story import TASK


@pytest.mark.parametrize("program", [Claude, Codex], ids=lambda program: program.name)
def test_a_question_and_a_finished_turn_are_each_told_once(desk, program):
    agent, told = program(desk), desk.home / "told"
    told.touch()
    receiver = {"kinds": ["asked", "finished"], "command": f'echo "$TMBRIDGE_MESSAGE" >> {told}'}
    desk.write(".config/tmbridge/config.yaml", {"notify": [receiver]})
    desk.open()
    agent.start()
    agent.turn(f"{TASK}.", Reply("Commas or semicolons?"))
    desk.until(told.read_text, "the question", timeout=20)
    (status,) = json.loads(desk.tmbridge("status", "--json"))["agents"]
    print(status)  # shown on a failure
    assert (status["needs_operator"], status["branch"], status["task"]) == (["answer"], "main", f"{TASK}.")
    assert status["context_used"] is not None
    agent.turn("Commas.", Reply("The export is written."))
    desk.until(lambda: "Finished" in told.read_text(), "the end of the turn", steady=4, timeout=20)
    assert told.read_text() == f"{NAME}: Asks: Commas or semicolons?\n{NAME}: Finished: The export is written.\n"
