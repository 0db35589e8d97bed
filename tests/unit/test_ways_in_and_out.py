"""`setup`, `uninstall`, the help and the start at boot. `crontab` and `launchctl` are scripts of the test's."""

import os
import plistlib
import re
import subprocess
from pathlib import Path

import pytest

from observer.base.errors import Refused
from observer.cli import setup
from observer.service import choice, crontab, launchd
from observer.service.manager import ServiceCommand, watch_options
from observer.store.locks import DAEMON, Lock

ROOT = Path(__file__).parents[2]
CRONTAB = """if [ "$1" = - ]; then cat >"$HOME/table"; elif [ -e "$HOME/table" ]; then cat "$HOME/table"
else echo "no crontab for you" >&2; exit 1; fi"""


def program(world, name, script):
    path = world.root / "bin" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.fixture(autouse=True)
def scratch_account(world, in_process, monkeypatch):
    program(world, "crontab", CRONTAB)
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)


def test_the_help_shows_the_everyday_commands_and_names_the_rest(world):
    def described(option):
        return set(re.findall(r"(?m)^  (\w+)  ", world.run(option)))

    assert {"reboot", "say", "recall"} < described("-h") and len(described("-h")) <= 15
    rest = described("--help-all") - described("-h")
    assert {"watch", "vault", "connect"} < rest
    assert rest == set(re.findall(r"\w+", world.run("-h").partition("describes the rest")[2]))


def test_uninstall_gives_back_the_settings_and_keeps_the_memory_unless_told(world):
    settings = world.root / ".claude/settings.json"
    settings.parent.mkdir()
    settings.write_text('{"model": "opus"}')
    world.run("connect", "claude", "--yes")
    world.run("service", "install", "--kind", "tmux", "--no-start")
    world.note("shop", "decision", "Use SQLite")
    (table := world.root / "table").write_text("0 * * * * backup\n")
    crontab.add_line(str(world.home))
    assert "--yes" in world.run("uninstall", "--purge", code=1)
    assert "the memory; `tmbridge uninstall --purge`" in world.run("uninstall", "--yes")
    assert [path.read_text() for path in settings.parent.iterdir()] == ['{"model": "opus"}']
    assert table.read_text() == "0 * * * * backup\n"
    assert not (world.root / ".config/tmbridge/service.json").exists()
    assert "Use SQLite" in world.run("kindle", "shop")
    world.run("uninstall", "--yes", "--purge")
    assert not world.home.exists()


def test_a_purge_spares_what_is_not_ours_and_what_is_in_use(world):
    world.note("shop", "decision", "Use SQLite")
    (world.home / "thesis.tex").touch()
    (elsewhere := world.root / "notes").mkdir()
    (elsewhere / "a.md").touch()
    (world.home / "charters").symlink_to(elsewhere)
    lock = Lock(str(world.home), DAEMON)
    assert lock.take()
    world.run("uninstall", "--yes", "--purge", code=1)
    assert (world.home / "agents/shop").is_dir()
    lock.release()
    assert "not ours" in world.run("uninstall", "--yes", "--purge")
    assert sorted(os.listdir(world.home)) == ["charters", "thesis.tex"]
    assert (elsewhere / "a.md").exists()


def test_one_broken_settings_file_does_not_keep_the_others_connected(world):
    world.run("connect", "claude", "--yes")
    world.run("connect", "gemini", "--yes")
    (world.root / ".claude/settings.json").write_text("{tmbridge")
    world.run("uninstall", "--yes", code=1)
    assert not (world.root / ".gemini/settings.json").exists()


def test_setup_names_each_file_and_shows_no_diff(world, capsys):
    setup._connect(["claude"], yes=True)
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "claude: create ~/.claude/settings.json"
    assert len(lines) == 4
    assert "Nothing was changed" in world.run("connect", "claude", "--yes")


def test_only_an_answer_adds_the_crontab_line_and_it_needs_no_environment(world, monkeypatch):
    world.run("service", "install", "--kind", "tmux", "--no-start")
    setup._offer_start_at_boot(yes=True)
    assert not crontab.has_line()
    monkeypatch.setattr("typer.confirm", lambda question: True)
    setup._offer_start_at_boot(yes=False)
    setup._offer_start_at_boot(yes=False)
    (line,) = (world.root / "table").read_text().splitlines()
    command = line.removeprefix("@reboot ").replace("service start >/dev/null", "service status")
    done = subprocess.run(["/bin/sh", "-c", command], env={"HOME": str(world.root)}, capture_output=True, text=True)
    assert done.stdout.startswith("service: tmux")


def test_a_crontab_that_cannot_be_read_is_not_written_over(world):
    program(world, "crontab", 'if [ "$1" = - ]; then touch "$HOME/table"; else echo denied >&2; exit 1; fi')
    with pytest.raises(Refused, match="denied"):
        crontab.add_line(str(world.home))
    assert not (world.root / "table").exists()


@pytest.mark.parametrize(("no_desktop", "domain", "session"), [(0, "gui", "Aqua"), (1, "user", "Background")])
def test_launchd_tries_again_in_a_domain_that_exists(world, monkeypatch, no_desktop, domain, session):
    script = f"""case $1 in print) exit {no_desktop};;
    bootstrap) echo "$2" >>"$HOME/tries"; [ $(wc -l <"$HOME/tries") -ge 3 ];; esac"""
    program(world, "launchctl", script)
    monkeypatch.setattr(launchd, "RETRY_PAUSE", 0)
    manager = launchd.Launchd()
    manager.install(ServiceCommand(["true"], {}))
    manager.start()
    assert (world.root / "tries").read_text().split() == [f"{domain}/{os.getuid()}"] * 3
    assert plistlib.loads(Path(manager.path).read_bytes())["LimitLoadToSessionType"] == session


@pytest.mark.parametrize(
    ("python", "git", "said"),
    [("3.9.2", "2.39.5", "Python 3.11"), ("3.12.1", "2.25.1", "git 2.31"), ("4.0", "3.0", "")],
)
def test_make_names_a_python_or_git_that_is_too_old(world, python, git, said):
    program(world, "python3", f"echo Python {python}")
    program(world, "git", f"echo git version {git}")
    done = subprocess.run([ROOT / "scripts/check-versions"], capture_output=True, text=True)
    assert (done.stderr.partition(" or later")[0], done.returncode) == (said, int(bool(said)))


def test_a_crontab_that_is_not_utf8_is_kept_byte_for_byte(world):
    (table := world.root / "table").write_bytes(before := b"# caf\xe9 \x0c page\r\n0 * * * * backup\n")
    crontab.add_line(str(world.home))
    assert crontab.has_line()
    crontab.remove_line()
    assert table.read_bytes() == before


def test_setup_run_again_keeps_the_sockets_of_the_service(world, monkeypatch):
    world.run("service", "install", "--kind", "tmux", "--no-start", "-L", "work")
    (other := world.root / "other.yaml").touch()
    monkeypatch.setattr("observer.cli.service.start", lambda: None)
    monkeypatch.setattr("observer.cli.setup.doctor", lambda: None)
    monkeypatch.setattr("observer.programs.registry.connectors", dict)
    for given in (["--config", world.configure("")], ["--config", other], []):
        world.run("setup", "--yes", *given)
    assert watch_options(choice.installed(str(world.home))) == ["-L", "work", "--config", str(other)]
