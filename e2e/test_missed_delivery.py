"""`status` warns of a real program that its handshake does not reach, and of no other."""

import json
import time

import pytest

from programs import Aider, Claude, Codex, Gemini, OpenCode
from story import give_rule_and_task, held

OVERDUE = 17  # seconds after which a missing delivery would have been reported


def open_watched(desk):
    """A start from before the daemon's own is not judged."""
    desk.open()
    status = f"{desk.command} status || true"
    desk.until(lambda: "daemon: running" in desk.run("sh", "-c", status), "the daemon")


def start(agent, arguments):
    agent.desk.say(f"{agent.name} {arguments}")
    agent.wait_started()


def test_gemini_in_an_untrusted_folder_is_reported(desk):
    agent = Gemini(desk)
    desk.write(".gemini/trustedFolders.json", {str(desk.project): "DO_NOT_TRUST"})
    desk.tmbridge("connect", "gemini", "--yes")
    open_watched(desk)
    agent.start()
    assert "[tmbridge]" not in agent.turn("Add a CSV export.")[0].text
    assert "its folder is not trusted" in desk.tmbridge("status")


def test_aider_with_its_own_read_is_reported(desk):
    agent = Aider(desk)
    desk.tmbridge("connect", "aider", "--yes")
    open_watched(desk)
    desk.say("aider --read .gitignore")
    desk.until(lambda: desk.shows("Aider v") and agent.idle(), "aider to start")
    assert ".aider.tmbridge.md" not in agent.turn("Add a CSV export.")[0].text
    assert "`--read` on its command line" in desk.tmbridge("status")


def test_opencode_with_its_own_database_is_bound_and_raises_no_alarm(desk):
    agent = OpenCode(desk)
    desk.env["OPENCODE_DB"] = "work.db"
    desk.tmbridge("connect", "opencode", "--yes")
    open_watched(desk)
    agent.start()
    give_rule_and_task(agent)
    desk.kill()
    start(agent, "--continue --fork")
    time.sleep(OVERDUE)
    assert "no handshake" not in desk.tmbridge("status")
    assert held(agent.turn("Continue with the export, please.")[0]) == {"rule", "task"}
    desk.until(lambda: "work.db" in desk.tmbridge("status", "--json"), "the binding")


def test_opencode_without_plugins_is_reported_after_its_first_prompt(desk):
    agent = OpenCode(desk)
    desk.tmbridge("connect", "opencode", "--yes")
    open_watched(desk)
    start(agent, "--pure")
    assert "[tmbridge]" not in agent.turn("Add a CSV export.")[0].text
    desk.until(lambda: "no handshake has reached it" in desk.tmbridge("status"), "the warning")


@pytest.mark.parametrize("program", [Claude, Codex, Gemini], ids=lambda program: program.name)
def test_a_compaction_that_is_answered_raises_no_alarm(desk, program):
    agent = program(desk)
    desk.tmbridge("connect", program.name, "--yes")
    open_watched(desk)
    agent.start()
    give_rule_and_task(agent)
    agent.compact()
    agent.turn("Continue.")
    time.sleep(OVERDUE)
    assert json.loads(desk.tmbridge("status", "--json"))["agents"][0]["warnings"] == []
