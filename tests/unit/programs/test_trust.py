"""Where each program would open a dialog before its first prompt."""

import json
import subprocess

import pytest

from observer.programs.registry import programs

FOLDERS = ("shop", "shop/sub", "shop/nested", "gift", "other", "up/repo", "up/plain", "loose", "no")
LAYOUT = """mkdir -p shop/sub up/plain loose no .codex .copilot .gemini
for each in shop shop/nested other up/repo; do git init -q $each; done
cd shop && git -c user.name=Dev -c user.email=dev@example.com commit -qm Start --allow-empty && git worktree add -q ../gift"""


@pytest.fixture
def home(tmp_path):
    """`shop` and `up` are trusted, and `no` is distrusted."""
    subprocess.run(["sh", "-ec", LAYOUT], cwd=tmp_path, check=True)
    trusted, no = [str(tmp_path / "shop"), str(tmp_path / "up")], str(tmp_path / "no")
    levels = dict.fromkeys(trusted, "trusted") | {no: "untrusted"}
    files = {
        ".claude.json": {"projects": {path: {"hasTrustDialogAccepted": path != no} for path in levels}},
        ".copilot/config.json": {"trustedFolders": trusted},
        ".gemini/trustedFolders.json": dict.fromkeys(trusted, "TRUST_FOLDER") | {no: "DO_NOT_TRUST"},
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    lines = [f'projects."{path}".trust_level = "{level}"\n' for path, level in levels.items()]
    (tmp_path / ".codex/config.toml").write_text("".join(lines))
    return tmp_path


def dialog(program, home, folder, **variables):
    return programs()[program].dialog_at_start(str(home / folder), {"HOME": str(home), **variables})


@pytest.mark.parametrize(
    ("program", "asks"),
    [
        ("claude", {"other", "shop/nested", "up/repo", "loose", "no"}),
        ("codex", {"other", "shop/nested", "up/repo", "no"}),
        ("copilot", {"other", "loose", "no"}),
        ("gemini", {"other", "gift", "loose"}),
    ],
)
def test_each_program_has_its_own_rule_for_parents_and_worktrees(home, program, asks):
    assert {folder for folder in FOLDERS if dialog(program, home, folder)} == asks


@pytest.mark.parametrize(
    ("program", "variable"),
    [("claude", "CLAUDE_CODE_SANDBOXED"), ("copilot", "COPILOT_ALLOW_ALL"), ("gemini", "GEMINI_CLI_TRUST_WORKSPACE")],
)
def test_a_variable_can_settle_the_question(home, program, variable):
    assert dialog(program, home, "other", **{variable: "true"}) is None


@pytest.mark.parametrize(
    ("settings", "asks"),
    [
        ("", True),
        ('hooks.state."{file}:session_start:0:0".trusted_hash = "sha256:1"', True),
        ('hooks.state."{file}:session_start:1:0".trusted_hash = "sha256:1"', False),
        ("features.hooks = false", False),
    ],
)
def test_codex_asks_until_our_hook_is_reviewed(home, settings, asks):
    groups = [{"hooks": [{"command": command}]} for command in ("date", "python -m observer hook --json")]
    (file := home / ".codex/hooks.json").write_text(json.dumps({"hooks": {"SessionStart": groups}}))
    with (home / ".codex/config.toml").open("a") as config:
        config.write(settings.format(file=file))
    assert dialog("codex", home, "shop") == ("it would ask you to review our hooks" if asks else None)
