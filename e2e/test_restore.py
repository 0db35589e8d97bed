"""A fleet of real programs, brought back after its tmux server and the daemon were killed."""

import json
import time

from desk import NAME
from mock_api import Reply
from programs import Claude, Codex, Gemini

TASKS = {
    NAME: "Add a CSV export to the walrus page.",
    f"{NAME}-2": "Add a search box to the heron page.",
    "gift": "Add a voucher field to the otter page.",
}


def status(desk):
    return {agent["name"]: agent for agent in json.loads(desk.tmbridge("status", "--json"))["agents"]}


def restore(desk):
    """Kills everything as a power cut would, and restores it."""
    desk.kill_all()
    desk.watch()
    desk.until(lambda: json.loads(desk.tmbridge("status", "--json"))["daemon"]["running"], "the daemon")
    done = {each["agent"]: each for each in json.loads(desk.tmbridge("restore", "--json"))["agents"]}
    print(done)  # shown on a failure
    return done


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
        assert status(desk)[name]["pane"] == desk.pane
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
