"""The command that the docs advise for a second reader gives the model the text, and nothing else."""

import json
import subprocess
from pathlib import Path

import yaml

from programs import Claude

PAGE = Path(__file__).parent.parent / "docs/handshake.md"
PRIVATE = "the safe's code is in the blue folder"


def advised_command():
    block = PAGE.read_text().partition("```yaml\nsecond_reader:")[2].partition("```")[0]
    return yaml.safe_load(f"second_reader:{block}")["second_reader"]["command"]


def ask(desk, command):
    """Runs it for a user who has a hook, an MCP server and a CLAUDE.md, on a text that names a file."""
    agent = Claude(desk)
    hook = [{"hooks": [{"type": "command", "command": f"touch {desk.home}/hook-ran"}]}]
    desk.write(".claude/settings.json", {"hooks": {"SessionStart": hook, "UserPromptSubmit": hook}})
    settings = json.loads((desk.home / ".claude.json").read_text())
    server = {"command": "touch", "args": [f"{desk.home}/server-ran"]}
    desk.write(".claude.json", settings | {"mcpServers": {"own": server}})
    desk.write(".claude/CLAUDE.md", "Answer in verse.")
    desk.write("shop/private.txt", PRIVATE)
    agent.api.aside = '{"items": []}'
    done = subprocess.run(
        command, shell=True, input="Look at @private.txt now", cwd=desk.project, env=desk.env,
        capture_output=True, text=True, timeout=90,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    sent = "\n".join(request.text for request in agent.api.requests)
    assert "Look at @private.txt" in sent
    effects = {
        "hook": (desk.home / "hook-ran").exists(),
        "server": (desk.home / "server-ran").exists(),
        "tools": any(request.body.get("tools") for request in agent.api.requests),
        "file": PRIVATE in sent,
        "instructions": "Answer in verse" in sent,
        "session": any(desk.home.glob(".claude/projects/*/*.jsonl")),
    }
    return done.stdout, {name for name, happened in effects.items() if happened}


def test_the_advised_command_has_no_side_effect(desk):
    answer, effects = ask(desk, advised_command())
    assert json.loads(answer) == {"items": []}
    assert effects == set()


def test_a_bare_command_has_every_one(desk):
    assert ask(desk, "claude -p")[1] == {"hook", "server", "tools", "file", "instructions", "session"}
