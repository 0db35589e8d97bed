"""What turns a handshake off, and whom it turns it off for."""

import json

import pytest

from desk import NAME
from mock_api import Reply
from programs import Claude, Codex


@pytest.mark.parametrize(
    ("user", "project", "off"),
    [
        ({"disableAllHooks": True}, {}, True),
        ({"disableAllHooks": True}, {"disableAllHooks": False}, False),
        ({"allowManagedHooksOnly": True}, {"allowManagedHooksOnly": True}, False),
    ],
)
def test_connect_knows_whether_claude_will_run_its_hooks(desk, user, project, off):
    agent = Claude(desk)
    desk.write(".claude/settings.json", user)
    desk.write(f"{NAME}/.claude/settings.json", project)
    assert bool(json.loads(desk.tmbridge("connect", "claude", "--yes", "--json"))["obstacle"]) == off
    desk.open()
    agent.start()
    assert ("[tmbridge]" not in agent.turn("Hello.")[0].text) == off


@pytest.mark.parametrize("cold", [0, 1])
def test_two_codex_panes_on_one_server_are_told_apart(desk, cold):
    agent = Codex(desk)
    desk.tmbridge("connect", "codex", "--yes")
    desk.open()
    panes = [desk.fact("pane_id")]
    panes.append(desk.tmux("new-window", "-d", "-P", "-F", "#{pane_id}", "env", "PS1=$ ", "bash", "--norc").strip())
    for number, desk.pane in enumerate(panes):
        desk.say("TMBRIDGE=off codex" if number == cold else "codex")
        agent.wait_started()
        assert ("[tmbridge]" not in agent.turn(f"Add page {number} to the shop.")[0].text) == (number == cold)
    for number, desk.pane in enumerate(panes):
        agent.turn(
            "Note it.", Reply(call=agent.shell(f"tmbridge note decision 'Page {number} is blue'")), Reply("Noted.")
        )
    desk.tmbridge("fold")
    names = {each["pane"]: name for name, each in desk.agents().items()}
    for number, pane in enumerate(panes):
        rows = desk.tmbridge("log", names[pane], "--kind", "decision")
        assert f"Page {number} is blue" in rows and f"Page {1 - number} is blue" not in rows
