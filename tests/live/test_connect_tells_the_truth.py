"""`connect`, `setup` and `doctor` where a program cannot be connected, or is not meant to be."""

import json
from pathlib import Path

import pytest

from observer.cli import setup
from observer.delivery.settings import changes
from observer.programs.claude import connector
from observer.sources.processes import AgentProcess

pytestmark = pytest.mark.usefixtures("in_process")
OFF, ON, MANAGED_ONLY = {"disableAllHooks": True}, {"disableAllHooks": False}, {"allowManagedHooksOnly": True}


@pytest.fixture(autouse=True)
def managed(world, monkeypatch):
    monkeypatch.setattr(connector, "MANAGED", world.root / "managed")


def write(world, name, settings):
    path = world.root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings))
    return path


@pytest.fixture
def checks(world, monkeypatch):
    def of(program):
        found = []
        monkeypatch.setattr(setup, "say_json", found.append)
        world.run("doctor", "--json", code=1)
        return {check.result: f"{check.detail} {check.fix}" for check in found[0]["checks"] if check.subject == program}

    return of


@pytest.mark.parametrize(
    ("files", "arguments", "named"),
    [
        ({".claude/settings.json": OFF}, (), ".claude/settings.json"),
        ({".claude/settings.json": OFF, "shop/.claude/settings.json": ON}, (), ".claude/settings.json"),
        ({".claude/settings.json": OFF, "shop/.claude/settings.local.json": ON}, (), None),
        ({"shop/.claude/settings.json": ON, "shop/.claude/settings.local.json": OFF}, (), "settings.local.json"),
        ({"shop/.claude/settings.json": OFF}, ("--setting-sources", "user"), None),
        ({"shop/.claude/settings.local.json": ON, "shop/s.json": OFF}, ("--settings=s.json",), "shop/s.json"),
        ({}, ("--settings", json.dumps(OFF)), "its --settings"),
        ({"managed/managed-settings.json": ON}, ("--settings", json.dumps(OFF)), None),
        ({"managed/managed-settings.json": ON, "managed/managed-settings.d/1.json": OFF}, (), "1.json"),
        ({"managed/managed-settings.d/1.json": OFF, "managed/managed-settings.d/2.json": ON}, (), None),
        ({"managed/managed-settings.json": MANAGED_ONLY}, (), "managed-settings.json"),
        ({".claude/settings.json": MANAGED_ONLY}, (), None),
        ({".claude/settings.json": [OFF]}, (), None),
    ],
)
def test_the_file_that_turns_claudes_hooks_off_is_named(world, files, arguments, named):
    for name, settings in files.items():
        write(world, name, settings)
    home = (("HOME", str(world.root)),)
    found = connector.obstacle(AgentProcess(1, 0, "claude", f"{world.root}/shop", ("claude", *arguments), None, home))
    assert found.fix.endswith(named) if named else found is None


def test_connect_and_doctor_name_hooks_that_are_off(world, checks):
    fix = f"take `disableAllHooks` out of {write(world, '.claude/settings.json', OFF)}"
    assert fix in world.run("connect", "claude", "--yes")
    assert fix in checks("claude")["warn"]


@pytest.mark.parametrize("name", [".claude/settings.json", ".claude/settings.local.json"])
def test_a_managed_key_in_the_users_own_settings_is_named_and_is_no_warning(world, checks, name):
    said = f"`allowManagedHooksOnly` in {write(world, name, MANAGED_ONLY)} has no effect"
    answer = world.json("connect", "claude", "--yes")
    assert said in answer["caveat"] and answer["obstacle"] is None
    found = checks("claude")
    assert said in found["note"] and "warn" not in found


def files_of(world):
    return {path: path.read_bytes() for path in world.root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("locked", ["store/servers.json", "store", ".claude"])
def test_read_only_settings_are_refused_whole(world, locked):
    write(world, ".claude/settings.json", {"theme": "dark"})
    (world.root / ".claude.json").symlink_to(write(world, "store/servers.json", {}))
    (world.root / locked).chmod(0o555)
    before = files_of(world)
    refusal = world.run("connect", "claude", "--yes", "--mcp", code=1)
    (world.root / locked).chmod(0o755)
    assert f"{world.root / locked} is read-only" in refusal and "-m observer hook" in refusal
    assert files_of(world) == before


def test_a_connect_that_fails_halfway_is_undone(world, monkeypatch):
    write(world, ".codex/hooks.json", {"hooks": {}})
    before, write_atomic = files_of(world), changes.write_atomic

    def failing(path, *rest, **options):
        if Path(path).name == "tmbridge.rules":
            raise OSError(28, "No space left on device", path)
        write_atomic(path, *rest, **options)

    monkeypatch.setattr(changes, "write_atomic", failing)
    assert "tmbridge.rules" in world.run("connect", "codex", "--yes", code=1)
    assert files_of(world) == before


def test_qwens_earlier_permission_is_named_and_renewed(world, checks):
    path = write(world, ".qwen/settings.json", {"permissions": {"allow": ["Bash(ls *)", "Bash(tmbridge kindle *)"]}})
    world.run("connect", "qwen", "--yes", "--no-permission")
    assert checks("qwen")["warn"].endswith("run more than our commands unasked `tmbridge connect qwen`")
    world.run("connect", "qwen", "--yes")
    assert "warn" not in checks("qwen")
    assert "Bash(tmbridge" not in path.read_text() and "Bash(ls *)" in path.read_text()


def test_a_program_that_was_declined_or_disconnected_is_no_warning(world, checks):
    for program in ("claude", "codex"):
        world.stand_in(program)
    assert "warn" in checks("codex")
    screen = world.person("setup", answers=["cloud", "claude", "n", "n"])
    assert "claude is connected" in screen and "codex is connected" not in screen
    assert list(checks("codex")) == ["note"]
    world.run("disconnect", "claude")
    assert list(checks("claude")) == ["note"]
    world.run("connect", "claude", "--yes")
    (world.root / ".claude/settings.json").unlink()
    assert "warn" in checks("claude")
