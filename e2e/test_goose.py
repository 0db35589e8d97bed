"""What is particular to goose: a subcommand before its flags, and a context file in which `@` imports a file."""

import time

from desk import NAME
from mock_api import Reply
from programs.goose import Goose
from story import give_rule_and_task, held
from test_restore import restore


def connected(desk):
    agent = Goose(desk)
    desk.tmbridge("connect", "goose", "--yes")
    desk.open()
    agent.start()
    return agent


def test_a_bare_goose_is_restored_with_its_conversation_and_rebooted_without(desk):
    agent = connected(desk)
    give_rule_and_task(agent)
    agent.turn("Say more.", Reply("Noted by goose."))
    time.sleep(2)  # for the daemon to read the transcript
    done = restore(desk)[NAME]
    assert done["result"] == "resumed"
    desk.pane = done["pane"]
    assert "Noted by goose." in agent.turn("Continue.")[0].text.splitlines()
    desk.tmbridge("reboot", NAME)
    agent.wait_started()
    request = agent.turn("Continue.")[0]
    assert held(request) == {"rule", "task"}
    assert "Noted by goose." not in request.text.splitlines()


def test_a_file_that_the_handshake_names_is_not_imported(desk):
    desk.write(f"{NAME}/prices.txt", "A walrus costs nine pounds.\n")
    agent = connected(desk)
    agent.turn("Add a CSV export. Never change @prices.txt in any way.", Reply("It is added."))
    desk.kill()
    agent.start()
    request = agent.turn("Continue.")[0]
    assert "prices.txt in any way" in request.text
    assert "walrus" not in request.text
