"""What a daemon does when its installation changes, and what commands make of another release's daemon."""

import json
import re
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest
from world import wait_for

import observer
from observer.base.ours import python_module
from observer.daemon.upgrades import is_whole
from observer.service import choice
from observer.service.manager import ServiceCommand, renewed_launch

ROOT = Path(observer.__file__).parent.parent


def test_the_changelogs_newest_heading_is_this_release():
    assert re.search(r"(?m)^## (\S+)", (ROOT / "CHANGELOG.md").read_text())[1] == observer.__version__


def test_a_daemon_under_the_service_starts_the_new_installation_once_that_is_whole(world):
    venv.create(folder := world.root / "venv", symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    for package in ("observer", "triggers"):
        shutil.copytree(ROOT / package, packages / package)
    world.configure(f"sockets: [{world.tmux.socket}]\ninterval: 0.1")
    install = [folder / "bin/python", *python_module()[1:], "service", "install", "--kind", "tmux"]
    try:
        subprocess.run(install, env=world.env, check=True, capture_output=True)
        first = world.report().daemon
        assert first.installation == str(packages / "observer")
        whole = (module := packages / "observer/daemon/housekeeping.py").read_text()
        module.write_text(f"open({str(world.root / 'tried')!r}, 'a').write('x')\nraise ImportError")
        (packages / "observer/__init__.py").write_text('__version__ = "99.0"\n')
        wait_for(lambda: len(world.read(world.root / "tried")) > 1)
        assert world.report().daemon.pid == first.pid
        assert "changed; run `tmbridge service restart`" in world.run("status")
        module.write_text(whole)
        wait_for(lambda: world.report().daemon.version == "99.0")
        world.run("service", "restart")
        assert world.report().daemon.is_current
    finally:
        world.run("service", "uninstall")


def test_an_installation_that_refuses_the_config_is_not_started(world):
    assert not is_whole(str(world.configure("interval: often")))


def test_another_releases_daemon_is_named_and_is_asked_to_change_nothing(world):
    world.note("shop", "decision", "Use SQLite")
    daemon = world.watch(prelude="import observer\nobserver.__version__ = None")
    assert "earlier release" in world.run("status")
    assert f"kill {daemon.pid}" in world.run("doctor")
    assert "nothing was changed" in world.run("rename", "shop", "store", code=1)


@pytest.mark.parametrize("kind", ["systemd", "launchd", "tmux"])
def test_a_restart_keeps_the_options_and_the_environment_of_the_service(kind, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setattr("observer.service.systemd.is_available", lambda: False)
    options, environment = ["-S", '/a b/"%h $$ é\\'], {"PATH": "/x=%h $y", "TZ": "UTC"}
    manager = choice.chosen(str(tmp_path), kind)
    manager.install(ServiceCommand(["/old/python", "-m", "observer", "watch", *options], environment))
    assert renewed_launch(manager) == ServiceCommand([*python_module(), "watch", *options], environment)


def as_the_first_release_stored_it(world, name):
    """Its seats had no position, and its ends no mark of an outage."""
    rows = world.rows(name)
    for row in rows:
        row.get("data", {}).pop("went_down", None)
        for key in ("window", "pane_index", "layout", "origin"):
            row.get("data", {}).get("seat", {}).pop(key, None)
    folder = world.home / "agents" / name
    (folder / "snapshot.json").unlink(missing_ok=True)
    (folder / "ledger/000001.jsonl").write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))


def test_restore_learns_how_an_earlier_releases_agent_runs_or_says_why_it_is_left_out(world):
    daemon = world.watch()
    world.working_agent()
    daemon.terminate()
    daemon.wait()
    as_the_first_release_stored_it(world, "shop")
    daemon = world.watch()
    world.flush()
    world.tmux.kill()
    wait_for(lambda: "exit" in world.episodes("shop"))
    daemon.terminate()
    daemon.wait()
    (planned,) = world.json("restore", "--dry-run")["agents"]
    assert (planned["result"], planned["warnings"]) == ("fresh", [])
    as_the_first_release_stored_it(world, "shop")
    assert "an earlier release recorded its end" in world.run("restore", "--dry-run")
