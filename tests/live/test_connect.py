"""`connect` and `disconnect`, on settings as people keep them."""

import json
import subprocess

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from observer.delivery.settings import json_settings
from observer.delivery.settings.connector import entries_in, hooks_in
from observer.programs.aider import connector as aider

pytestmark = pytest.mark.usefixtures("in_process")
FILES = {
    "claude": ".claude/settings.json",
    "gemini": ".gemini/settings.json",
    "codex": ".codex/hooks.json",
    "opencode": ".config/opencode/plugins/tmbridge.js",
    "aider": ".aider.conf.yml",
}
THEIRS = '{"hooks": [{"type": "command", "command": "say \\"// hi\\""}]}'
JSON_FILES = [
    '{\n  // mine\n  "theme": "dark" /* é */ // last\n}\n',
    f'\ufeff{{\r\n\t"hooks": {{\r\n\t\t"SessionStart": [{THEIRS}], // theirs\r\n\t\t"Stop": [{THEIRS}]\r\n\t}}\r\n}}\r\n',
    f'{{"hooks":{{"SessionStart":[{THEIRS}]}},"url":"http://x/*y*/"}}',
    '{"hooks": {"SessionStart": []}}',
    '{"hooks": null}',
    "{}",
    "// nothing yet",
    "",
]
YAML_FILES = [
    "# mine\nmodel: x",
    "\ufeffread: CONVENTIONS.md # ours\r\nmodel: x\r\n",
    "read:\n  - a.md # first\n  - b.md\nmodel: x\n",
    "read: [a.md, 'b c.md']\n",
    "read: []\n",
    "read:\nmodel: x\n",
    "#read: xxx\n",
    "",
]


def settings_file(world, program, text):
    path = world.root / FILES[program]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize(
    ("program", "text"),
    [*(("claude", text) for text in JSON_FILES), ("gemini", JSON_FILES[1]), *(("aider", text) for text in YAML_FILES)],
)
def test_connect_then_disconnect_gives_the_file_back_byte_for_byte(world, program, text):
    path = settings_file(world, program, text)
    world.run("connect", program, "--yes")
    connected = path.read_bytes()
    assert (b"-m observer hook" if program != "aider" else aider.FILE.encode()) in connected
    assert path.with_name(path.name + ".tmbridge-backup").read_bytes() == text.encode()
    assert "\r" not in text or b"\n" not in connected.replace(b"\r\n", b"")
    assert "Nothing was changed" in world.run("connect", program, "--yes")
    assert path.read_bytes() == connected
    world.run("disconnect", program)
    assert path.read_bytes() == text.encode()


@pytest.mark.parametrize("text", JSON_FILES[:3])
def test_ours_is_removed_exactly_without_the_backup(text):
    setting = hooks_in("", ["SessionStart", "AfterTool"])
    assert setting.remove(setting.add(text)) == text


@pytest.mark.parametrize("text", YAML_FILES)
def test_aiders_other_files_and_comments_outlive_ours_without_the_backup(text):
    (setting,) = aider.CONNECTOR.settings()
    after = setting.remove(setting.add(text))
    assert aider.FILE not in after
    assert after.count("#") == text.count("#")
    assert (yaml.safe_load(after) or {}).get("model") == (yaml.safe_load(text) or {}).get("model")


VALUES = st.recursive(st.text('a"/*,}\\', max_size=4) | st.integers(), lambda v: st.lists(v, max_size=2), max_leaves=4)


@given(st.dictionaries(st.text('ab/"', max_size=3), VALUES, min_size=1), st.sampled_from([None, 2, "\t"]))
def test_adding_to_any_json_keeps_the_rest_and_can_be_undone(data, indent):
    text = json.dumps(data, indent=indent)
    added = json_settings.add(text, ["x", "y"], "ours")
    assert json.loads(added) == data | {"x": {"y": ["ours"]}}
    assert json_settings.remove_ours(added, ["x", "y"], "ours".__eq__) == text


def test_what_the_user_added_after_connect_stays(world):
    path = settings_file(world, "claude", "{}")
    world.run("connect", "claude", "--yes")
    data, theirs = json.loads(path.read_text()), {"type": "command", "command": "theirs"}
    data["hooks"]["SessionStart"][0]["hooks"].append(theirs)
    path.write_text(json.dumps(data | {"model": "x"}))
    world.run("disconnect", "claude")
    assert json.loads(path.read_text()) == {"hooks": {"SessionStart": [{"hooks": [theirs]}]}, "model": "x"}


@pytest.mark.parametrize("program", FILES)
def test_a_file_that_only_we_needed_goes_again(world, program):
    assert "--yes" in world.run("connect", program, code=1)
    assert not (world.root / FILES[program]).exists()
    world.run("connect", program, "--yes")
    assert (world.root / FILES[program]).exists()
    world.run("disconnect", program)
    assert not (world.root / FILES[program]).exists()


@pytest.mark.parametrize(
    ("program", "text"),
    [("claude", '{"a": 1,}'), ("gemini", "[]"), ("codex", '{"hooks": 3}'), ("aider", "read: [a"), ("opencode", "mine")],
)
def test_a_file_that_does_not_parse_is_refused_and_left_alone(world, program, text):
    path = settings_file(world, program, text)
    assert f"{path} is left alone" in world.run("connect", program, "--yes", code=1)
    assert path.read_text() == text
    assert [each for each in path.parent.iterdir() if each.is_file()] == [path]


def test_a_linked_file_in_the_programs_own_folder_is_followed(world):
    real, folder = world.root / "dotfiles.json", world.root / "elsewhere"
    real.write_text('{"theme": "dark"}')
    real.chmod(0o640)
    folder.mkdir()
    (folder / "settings.json").symlink_to(real)
    world.env["CLAUDE_CONFIG_DIR"] = str(folder)
    world.run("connect", "claude", "--yes")
    assert (folder / "settings.json").is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert "SessionStart" in real.read_text()


def test_the_agent_still_starts_once_we_are_uninstalled(world):
    world.run("connect", "claude", "--yes")
    command = json.loads((world.root / FILES["claude"]).read_text())["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    done = subprocess.run(f"/gone{command}", shell=True, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.parametrize(
    ("program", "file", "text", "permitted"),
    [
        ("claude", ".claude.json", '{"mcpServers": {"x": {}}}', '"Bash(tmbridge note:*)"'),
        ("gemini", ".gemini/settings.json", "{}", '"tmbridge release", "tmbridge recall"'),
        ("codex", ".codex/config.toml", 'model = "x" # mine', '["tmbridge", ["note", "claim", "release", "recall",'),
        ("opencode", ".config/opencode/opencode.json", '{"model": "x"}', ""),
    ],
)
def test_the_permission_and_the_mcp_server_are_added_and_taken_away(world, program, file, text, permitted):
    (path := world.root / file).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    assert "release" not in world.run("connect", program, "--yes", "--no-permission")
    assert permitted in world.run("connect", program, "--yes", "--mcp")
    assert '"mcp",' in path.read_text()
    world.run("disconnect", program)
    left = [each for each in world.root.rglob("*") if each.is_file() and each.parent != world.home]
    assert {each: each.read_text() for each in left} == {path: text}


def test_settings_with_a_number_for_a_list_get_a_clear_error_or_are_passed_over():
    with pytest.raises(ValueError, match="`allow` is not a list"):
        entries_in("", ["allow"], ["a"]).add('{"allow": 5}')
    theirs = '{"hooks": {"Stop": [{"hooks": true}]}}'
    assert hooks_in("", ["SessionStart"]).remove(theirs) == theirs
