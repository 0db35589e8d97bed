"""The service under each manager, and config reloads."""

import json
import os
import plistlib
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from world import wait_for

from observer.operations.status import current_report

HERE = Path(__file__).parent


def revived_after(world, fault):
    before = world.report().daemon.pid
    os.kill(before, fault)
    return wait_for(lambda: current_report(str(world.home), 0.3).daemon.pid not in (None, before))


def test_the_tmux_service_revives_the_daemon_and_its_stop_ends_nothing_else(world):
    world.configure(f"sockets: [{world.tmux.socket}]\ninterval: 0.1")
    world.run("service", "status", code=1)
    try:
        world.run("service", "install", "--kind", "tmux")
        pane = world.working_agent()
        assert revived_after(world, signal.SIGKILL)
        assert json.loads(world.run("service", "status", "--json"))["active"]
    finally:
        world.run("service", "uninstall")
    assert not world.report().daemon.running
    assert "for shortcuts" in world.tmux.screen(pane)


def test_the_supervisor_ends_a_hung_daemon(world):
    command = [sys.executable, "-m", "observer", "watch", "-S", world.tmux.socket]
    code = f"from observer.service.supervisor import supervise; supervise({command!r}, {{}}, 5)"
    with subprocess.Popen([sys.executable, "-c", code], env=world.env, stderr=subprocess.DEVNULL) as supervisor:
        try:
            wait_for(lambda: world.report().daemon.running)
            assert revived_after(world, signal.SIGSTOP)
        finally:
            supervisor.terminate()


def test_under_a_real_systemd_it_is_ready_and_is_revived_after_a_kill_and_a_hang(world, request):
    if not os.environ.get("BESIDE_SYSTEMD"):
        if (
            os.getuid()
            or not Path("/lib/systemd/systemd").exists()
            or subprocess.run(["unshare", "--cgroup", "true"]).returncode
        ):
            pytest.skip("needs root, namespaces and systemd")
        again = [
            HERE.parent / "support/user_systemd",
            sys.executable,
            "-m",
            "pytest",
            "-q",
            f"--basetemp={world.root}/inner",
            request.node.nodeid,
        ]
        done = subprocess.run(
            again, env=world.env | {"BESIDE_SYSTEMD": "1"}, capture_output=True, text=True, timeout=150
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return
    world.home = world.root / 'a 100% "odd" $name'
    units = Path.home() / ".config/systemd/user"
    world.env |= {
        "XDG_RUNTIME_DIR": os.environ["XDG_RUNTIME_DIR"],
        "HOME": str(Path.home()),
        "TMBRIDGE_HOME": str(world.home),
    }
    (units / "tmbridge.service.d").mkdir(parents=True)
    (units / "tmbridge.service.d/quick.conf").write_text("[Service]\nWatchdogSec=3\nTimeoutStopSec=1\nRestartSec=0\n")
    assert "running under systemd" in world.run("service", "install", "-S", world.tmux.socket)
    verify = ["systemd-analyze", "--user", "verify", "--recursive-errors=no", units / "tmbridge.service"]
    assert subprocess.run(verify, env=world.env).returncode == 0
    pane = world.start_agent("shop")
    wait_for(lambda: world.agent("shop"))
    restarts = ["systemctl", "--user", "show", "-P", "NRestarts", "tmbridge"]
    assert revived_after(world, signal.SIGKILL)
    assert revived_after(world, signal.SIGSTOP)
    assert subprocess.run(restarts, env=world.env, capture_output=True, text=True).stdout.strip() == "2"
    assert "loginctl enable-linger" in world.run("doctor")
    world.run("service", "uninstall")
    assert not world.report().daemon.running
    assert "for shortcuts" in world.tmux.screen(pane)


def test_the_installed_unit_is_the_shipped_one_and_the_launchd_agent_parses(world):
    world.run("service", "install", "--kind", "systemd", "--no-start")
    installed = (world.root / ".config/systemd/user/tmbridge.service").read_text().splitlines()
    shipped = (HERE.parents[1] / "systemd/tmbridge.service").read_text().splitlines()
    assert [line.partition("=")[0] for line in shipped if line not in installed] == ["ExecStart"]
    world.run("service", "install", "--kind", "launchd", "--no-start")
    agent = plistlib.loads((world.root / "Library/LaunchAgents/tmbridge.daemon.plist").read_bytes())
    assert agent["ProgramArguments"] == [sys.executable, "-E", "-P", "-m", "observer", "watch"]
    assert not (world.root / ".config/systemd/user/tmbridge.service").exists()


def test_an_edit_is_taken_up_a_bad_one_keeps_the_old_config_and_ignoring_is_no_exit(world):
    path = world.configure("")
    daemon, pane = world.watch(), world.working_agent()
    path.write_text("patterns: {claude: [{id: budget, kind: rate_limit, match: '^Team budget'}]}")
    wait_for(lambda: "config reloaded" in world.read(world.root / "daemon.log"))
    path.write_text("intervall: 3")
    daemon.send_signal(signal.SIGHUP)
    wait_for(lambda: "did you mean `interval`" in str(world.report().warnings))
    world.say(pane, "go on => notice: Team budget used up")
    wait_for(lambda: world.episodes("shop") == ["rate_limit"])
    path.write_text("ignore: {sessions: [shop]}")
    wait_for(lambda: world.rows("shop")[-1]["event"] == "No longer watched.")
    path.write_text("")
    wait_for(lambda: world.agent("shop").state == "idle" and not world.report().warnings)
    assert world.episodes("shop") == ["rate_limit"]


def test_setup_takes_a_new_user_to_protected(world):
    world.configure(f"sockets: [{world.tmux.socket}]")
    world.tmux.session("keep")
    world.stand_in()
    assert "--yes" in world.run("setup", code=1)
    try:
        printed = world.run("setup", "--yes", "--kind", "tmux")
    finally:
        world.run("service", "uninstall")
    assert all(f"ok    {subject}:" in printed for subject in ("tmux", "daemon", "service", "claude"))
