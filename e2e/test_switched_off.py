"""What turns a handshake off, and whom it turns it off for."""

import pytest

from desk import NAME
from mock_api import Reply
from programs import Claude, Codex

OFF, ON, MANAGED_ONLY = {"disableAllHooks": True}, {"disableAllHooks": False}, {"allowManagedHooksOnly": True}
FILES = {
    "user": ".claude/settings.json",
    "project": f"{NAME}/.claude/settings.json",
    "local": f"{NAME}/.claude/settings.local.json",
    "flag": "flag.json",
}


@pytest.mark.parametrize(
    "settings",
    [
        {"user": OFF, "project": ON},
        {"user": OFF, "local": ON},
        {"user": OFF, "flag": ON},
        {"user": ON, "project": OFF},
        {"project": OFF, "local": ON},
        {"project": OFF, "flag": ON},
        {"local": ON, "flag": OFF},
        {"user": MANAGED_ONLY, "project": MANAGED_ONLY},
    ],
    ids=lambda settings: "-".join(f"{name}_{any(each.values())}" for name, each in settings.items()),
)
def test_we_warn_exactly_when_claude_runs_no_hook(desk, settings):
    agent = Claude(desk)
    for name, path in FILES.items():
        desk.write(path, settings.get(name, {}))
    desk.tmbridge("connect", "claude", "--yes")
    desk.open()
    desk.say("claude --settings ../flag.json")
    agent.wait_started()
    reached = "[tmbridge]" in agent.turn("Hello.")[0].text
    warned = any("hooks are turned off" in warning for warning in desk.agents()[NAME]["warnings"])
    assert warned != reached, f"reached: {reached}"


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
