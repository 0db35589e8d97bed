"""A fleet of real programs, brought back after its tmux server and the daemon were killed."""

import json
import time

import pytest

from desk import CONFIG, NAME
from mock_api import Reply
from programs import PROGRAMS, Claude, Codex, Gemini
from programs.pi import Pi

TASKS = {
    NAME: "Add a CSV export to the walrus page.",
    f"{NAME}-2": "Add a search box to the heron page.",
    "gift": "Add a voucher field to the otter page.",
}


def restore(desk):
    """Kills everything as a power cut would, and restores it."""
    desk.kill_all()
    desk.watch()
    desk.until(lambda: json.loads(desk.tmbridge("status", "--json"))["daemon"]["running"], "the daemon")
    done = {each["agent"]: each for each in json.loads(desk.tmbridge("restore", "--json"))["agents"]}
    print(done)  # shown on a failure
    return done


def at_work(desk, program, *flags):
    agent = program(desk)
    desk.tmbridge("connect", agent.name, "--yes")
    desk.open(watch=not flags)
    desk.say(" ".join((agent.name, *flags)))
    agent.wait_started()
    if flags:
        desk.watch()  # only now, or it may see the command line before the program overwrites it
    agent.turn(TASKS[NAME], Reply(f"Noted by {agent.name}."))
    agent.turn("Say more.", Reply("That is all."))
    desk.until(lambda: "That is all." in desk.tmbridge("log", NAME, "--json"), "the daemon to read it", steady=2)
    return agent


def next_request(agent, done):
    """The first after a restore, which must hold the conversation."""
    assert done["result"] == "resumed"
    agent.desk.pane = done["pane"]
    agent.wait_started()
    request = agent.turn("Continue.")[0]
    assert TASKS[NAME] in request.text
    assert f"Noted by {agent.name}." in request.text.splitlines(), "the reply as a message, not as a quotation"
    assert {name: each["pane"] for name, each in agent.desk.agents().items()} == {NAME: done["pane"]}
    return request


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)
def test_each_program_is_restored_with_its_conversation(desk, program):
    agent = at_work(desk, program)
    before = len(agent.api.received("chat"))
    request = next_request(agent, restore(desk)[NAME])
    assert agent.api.received("chat")[before:] == [request], "no prompt ran again"


def test_pi_with_flags_is_restored_only_by_a_configured_command(desk):
    agent = at_work(desk, Pi, "--tools", "read")
    desk.kill_all()
    with pytest.raises(AssertionError, match=rf"overwritten its command line.*agents\.{NAME}\.command"):
        desk.tmbridge("restore")
    desk.write(CONFIG, {"agents": {NAME: {"command": ["pi", "--tools", "read"]}}})
    request = next_request(agent, restore(desk)[NAME])
    tools = {tool["function"]["name"] for tool in request.body["tools"]}
    assert "read" in tools
    assert "bash" not in tools


def test_three_agents_come_back_each_with_its_own_conversation(desk):
    gift = desk.home / "gift"
    desk.run("git", "worktree", "add", "-b", "gift", str(gift))
    agents = dict(zip(TASKS, (Claude(desk), Codex(desk), Gemini(desk)), strict=True))
    desk.write(".gemini/trustedFolders.json", {str(gift): "TRUST_FOLDER"})
    for agent in agents.values():
        desk.tmbridge("connect", agent.name, "--yes")
    desk.open()
    desk.tmux("resize-window", "-x", "200", "-y", "60")
    shell = ("-P", "-F", "#{pane_id}", "env", "PS1=$ ", "bash", "--norc")
    panes = [
        desk.fact("pane_id"),
        desk.tmux("split-window", *shell).strip(),
        desk.tmux("new-session", "-d", "-s", "gift", "-x", "120", "-y", "40", "-c", str(gift), *shell).strip(),
    ]
    for pane, (name, agent) in zip(panes, agents.items(), strict=True):
        desk.pane = pane
        agent.start()
        agent.turn(TASKS[name], Reply(f"Noted by {agent.name}."))
        agent.turn("Say more.", Reply("That is all."))
    time.sleep(2)  # for the daemon to read the transcripts

    done = restore(desk)
    assert {name: each["result"] for name, each in done.items()} == dict.fromkeys(TASKS, "resumed")
    for name, agent in agents.items():
        desk.pane = done[name]["pane"]
        assert desk.agents()[name]["pane"] == desk.pane
        assert desk.fact("pane_current_path") == str(gift if name == "gift" else desk.project)
        request = agent.turn("Continue.")[0]
        assert [task for task in TASKS.values() if task in request.text] == [TASKS[name]]
        assert f"Noted by {agent.name}." in request.text.splitlines(), "the reply as a message, not as a quotation"

    for transcript in desk.home.glob(".claude/projects/*/*.jsonl"):
        transcript.unlink()
    done = restore(desk)
    assert [done[name]["result"] for name in TASKS] == ["fresh", "resumed", "resumed"]
    desk.pane = done[NAME]["pane"]
    request = agents[NAME].turn("Continue.")[0]
    assert TASKS[NAME] in request.text
    assert "Noted by claude." not in request.text.splitlines()

    desk.tmbridge("reboot", "gift", "--carry-on")  # types into a Gemini that has only just started
    desk.until(lambda: "You were restarted." in agents["gift"].api.received("chat")[-1].text, "the pointer")
