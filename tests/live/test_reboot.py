"""`reboot`, the fallback and the way back, on a real tmux: what is started, and what is left alone."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest
from world import wait_for

from observer.base.lineage import Process
from observer.sources import jobs
from observer.store.agents import load_agent

LIMIT = "ok => notice: API Error: 429"


def script(world, name, text):
    path = world.root / "bin" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def started_as(world, line, *before, shell=("bash", "--norc")):
    """An agent called shop, with a task."""
    world.stand_in()
    world.watch()
    pane = world.tmux.session("shop", *shell, folder=world.project("shop"), size=(100, 60))
    for typed in (*before, line):
        world.tmux.type(pane, typed)
    wait_for(lambda: world.agent("shop") and "for shortcuts" in world.tmux.screen(pane))
    world.say(pane, "Add a CSV export => The header row is written.")
    wait_for(lambda: "header row" in world.file("shop"))
    return pane


def process(world):
    return psutil.Process(world.agent("shop").pid)


def panes(world):
    return world.tmux("list-panes", "-a", "-F", "#{pane_id}").split()


def ours(world):
    return [line for line in world.kept("submitted") if line.startswith("[tmbridge]")]


def configure(world, **settings):
    """Both programs are the stand-in, which draws one program's screen."""
    world.stand_in("codex")
    quick = {"fallback_after": 0.1, "backoff": 0.1} | settings
    world.configure(json.dumps({"profile": "claude", "agents": {"shop": quick}}))


def test_it_comes_back_in_its_jail_without_the_variable_that_was_unset_and_leaves_a_shell(world):
    script(world, "jail", 'JAILED=1 "$@"; touch ~/after-the-jail')
    world.env["AWS_PROFILE"] = "prod"
    pane = started_as(world, "env -u AWS_PROFILE jail claude --dangerously-skip-permissions 'first: go'")
    assert world.json("reboot", "shop", "--dry-run")["command"][-2:] == ["claude", "--dangerously-skip-permissions"]
    for _ in range(2):
        world.run("reboot", "shop")
        assert process(world).parent().cmdline()[1].endswith("/jail")
        assert "AWS_PROFILE" not in process(world).environ()
        assert world.kept("started")[-1][0] == ["--dangerously-skip-permissions"]
    assert not (world.root / "after-the-jail").exists()
    world.say(pane, "/exit")
    wait_for(lambda: world.agent("shop").state == "stopped")
    world.tmux.type(pane, "touch ~/a-shell")
    wait_for((world.root / "a-shell").exists)


@pytest.mark.skipif(not shutil.which("setpriv"), reason="needs util-linux")
@pytest.mark.parametrize("inner", ["", "jail"])
def test_a_confinement_that_left_no_trace_is_never_lost(world, inner):
    script(world, "jail", '"$@"')
    configure(world)
    started_as(world, f"setpriv --no-new-privs {inner} claude")
    before = process(world)
    assert "privileges" in world.run("reboot", "shop", "--as", "codex", code=1)
    assert before.is_running() and len(panes(world)) == 1
    assert "agents.shop.command" in world.run("reboot", "shop", code=1)
    assert before.is_running() and len(world.kept("started")) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_it_keeps_its_priority_limits_and_redirection_and_its_wrapper_starts_where_it_did(world):
    script(world, "inside", 'set -m; mkdir -p sub; cd sub; "$@"; true')
    started_as(world, "umask 077; ulimit -n 500; ionice -c3 nice -n 7 inside claude --model x -c 2>>~/errors")
    world.run("reboot", "shop")
    new = process(world)
    assert (new.nice(), new.rlimit(psutil.RLIMIT_NOFILE)) == (min(19, os.nice(0) + 7), (500, 500))
    assert new.ionice().ioclass == psutil.IOPRIO_CLASS_IDLE
    assert (new.cwd(), os.readlink(f"/proc/{new.pid}/fd/2")) == (f"{world.root}/shop/sub", f"{world.root}/errors")
    assert world.say(world.agent("shop").pane, "ok => run:umask", note="ran") == [0, "0077\n"]


@pytest.mark.parametrize(
    ("command", "runs_line"), [("bash --norc -lc claude", True), ("sh jail claude -c", False), ("sh jail -c x", False)]
)
def test_a_wrappers_own_flag_does_not_make_it_a_mere_shell(command, runs_line):
    assert jobs._runs_line(Process(1, 0, 1, 1, command.split())) == runs_line


@pytest.mark.parametrize(
    ("command", "is_users"), [("-zsh", True), ("bash --rcfile x", True), ("sh jail", False), ("tini -- claude", False)]
)
def test_a_wrapper_that_gives_its_child_the_terminal_is_not_the_users_shell(command, is_users):
    parent, child = Process(os.getpid(), 0, 1, 2, command.split()), Process(os.getpid(), 0, 2, 2, ["claude"])
    assert jobs._is_interactive(parent, child) == is_users


def test_npx_has_overwritten_its_words_so_what_it_started_is_taken():
    assert jobs._only_starts_it(Process(1, 0, 1, 1, ["npm exec @google/gemini-cli"]))


def test_the_shell_of_a_suspended_agent_keeps_what_is_half_typed(world):
    pane = started_as(world, "claude")
    old = process(world)
    world.tmux("send-keys", "-t", pane, "C-z")
    wait_for(lambda: "Stopped" in world.tmux.screen(pane))
    world.tmux("send-keys", "-t", pane, "-l", "touch ~/half")
    world.run("reboot", "shop")
    world.tmux.type(pane, "-and-the-rest")
    wait_for((world.root / "half-and-the-rest").exists)
    assert world.agent("shop").pid != old.pid


SETS_TITLE = """
import ctypes, time
start, end = map(int, open("/proc/self/stat").read().rpartition(")")[2].split()[45:47])
ctypes.memmove(start, b"pi".ljust(end - start, b"\\0"), end - start)
time.sleep(60)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_title_is_taken_for_the_command_only_if_it_hides_no_flag(world):
    script(world, "pi", "")
    (world.root / "bin/pi").write_text(f"#!{os.path.realpath(sys.executable)}{SETS_TITLE}")
    world.watch()
    for name, line in (("bare", "pi"), ("flags", "pi --no-tools")):
        world.tmux.type(world.tmux.session(name), line)
        wait_for(lambda name=name: world.agent(name) and psutil.Process(world.agent(name).pid).cmdline()[0] == "pi")
    assert world.json("reboot", "bare", "--dry-run")["command"] == ["pi"]
    assert "overwritten its command line" in world.run("reboot", "flags", code=1)


@pytest.mark.parametrize("shell", [("bash", "--norc"), ("dash", "-i")])
@pytest.mark.parametrize("line", ["claude; touch ~/deployed", "for i in 1 2; do claude; touch ~/deployed; done"])
def test_a_shell_with_other_jobs_lives_on_and_runs_nothing_that_was_queued(world, shell, line):
    pane = started_as(world, line, "sleep 600 &", shell=shell)
    shell = process(world).parent()
    (job,) = [child for child in shell.children() if child.name() == "sleep"]
    world.run("reboot", "shop")
    assert shell.children() == [job] and len(world.kept("started")) == 2
    assert panes(world) == [world.agent("shop").pane, pane]
    assert not (world.root / "deployed").exists()
    job.kill()


@pytest.mark.parametrize(
    "line", ["claude; touch ~/deployed", "sh -c 'claude; touch ~/deployed'", "(claude; touch ~/deployed)"]
)
def test_nothing_that_was_queued_runs(world, line):
    pane = started_as(world, line)
    world.run("reboot", "shop")
    world.say(pane, "/exit")
    wait_for(lambda: world.agent("shop").state == "stopped")
    assert not (world.root / "deployed").exists() and panes(world) == [pane]


def test_half_typed_text_in_the_agents_own_box_is_not_erased_unasked(world):
    pane = started_as(world, "claude")
    world.tmux("send-keys", "-t", pane, "-l", "and the foo")
    wait_for(lambda: "and the foo" in world.tmux.screen(pane))
    world.tmux("set-option", "-w", "-t", pane, "synchronize-panes", "on")
    assert "half-typed" in world.run("reboot", "shop", code=1)
    world.tmux("set-option", "-w", "-t", pane, "synchronize-panes", "off")
    world.run("reboot", "shop", "--force")


def test_a_pane_whose_own_command_has_other_jobs_is_left_alone(world):
    world.stand_in()
    world.watch()
    world.tmux.session("shop", "sh", "-c", "sleep 60 & claude; touch ~/deployed")
    wait_for(lambda: world.agent("shop"))
    assert "would go on to its next step" in world.run("reboot", "shop", code=1)


def test_the_shell_that_a_stopped_agent_left_keeps_what_is_half_typed(world):
    pane = started_as(world, "claude")
    world.say(pane, "/exit")
    wait_for(lambda: world.agent("shop").state == "stopped")
    world.tmux("send-keys", "-t", pane, "-l", "touch ~/half")
    world.run("reboot", "shop")
    assert world.tmux.screen(pane).endswith("touch ~/half")
    assert not (world.root / "half").exists()


def test_no_other_pane_gets_a_key_and_the_carry_on_stays_a_need(world):
    pane = started_as(world, "claude")
    other = world.tmux("split-window", "-P", "-F", "#{pane_id}", "-t", pane, "cat > ~/keys")
    world.tmux("set-option", "-w", "-t", pane, "synchronize-panes", "on")
    assert "synchronized" in world.run("reboot", "shop", "--carry-on", "--timeout", "3", code=1)
    assert world.read(world.root / "keys") == "" and world.tmux.screen(other) == ""
    wait_for(lambda: world.agent("shop").needs_operator == ["resume"])
    world.tmux("set-option", "-w", "-t", pane, "synchronize-panes", "off")
    world.run("reanchor", "shop")
    assert "Carry on" in ours(world)[0] and world.agent("shop").needs_operator == []


def test_a_reboot_that_is_killed_leaves_no_option_no_pane_and_the_first_program(world):
    configure(world)
    pane = started_as(world, "claude")
    before, options = process(world), world.tmux("show-options", "-p", "-A", "-t", pane)
    command = [sys.executable, "-m", "observer", "reboot", "shop", "--as", "codex"]
    with subprocess.Popen(command, env=world.env) as reboot:
        wait_for(lambda: len(world.kept("started")) == 2)
        world.flush()
        assert [agent.name for agent in world.report().agents] == ["shop"]
        reboot.send_signal(signal.SIGKILL)
    wait_for(lambda: panes(world) == [pane])
    assert before.is_running() and world.tmux("show-options", "-p", "-A", "-t", pane) == options


def test_a_fallback_that_meets_a_dialog_leaves_the_first_program_says_why_and_keeps_to_its_cap(world):
    configure(world, fallback="codex", max_actions=2)
    (world.root / "codex-asks").touch()
    pane = started_as(world, "claude")
    before = process(world)
    world.say(pane, LIMIT)
    wait_for(lambda: "now waits for you" in str(world.agent("shop").warnings), 40)
    assert "Do you trust this folder?" in str(world.agent("shop").warnings)
    assert "resume" in world.agent("shop").needs_operator
    assert before.is_running() and panes(world) == [pane] and len(world.kept("started")) == 3


def test_a_fallback_never_ends_an_agent_that_has_gone_back_to_work(world):
    configure(world, fallback="codex")
    pane = started_as(world, "claude")
    before = process(world)
    world.say(pane, LIMIT)
    wait_for(lambda: len(world.kept("started")) == 2)
    world.say(pane, "again => status: Thinking…")
    wait_for(lambda: panes(world) == [pane])
    assert before.is_running() and not ours(world)


def test_what_is_typed_while_the_other_program_starts_is_not_erased(world):
    configure(world)
    pane = started_as(world, "claude")
    command = [sys.executable, "-m", "observer", "reboot", "shop", "--as", "codex"]
    with subprocess.Popen(command, env=world.env) as reboot:
        wait_for(lambda: len(world.kept("started")) == 2)
        world.tmux("send-keys", "-t", pane, "-l", "and the foo")
    assert reboot.returncode == 1 and "and the foo" in world.tmux.screen(pane)


def test_it_goes_back_with_its_flags_and_its_conversation_and_is_told_what_happened(world):
    configure(world)
    started_as(world, "KEEPS_TRANSCRIPT=1 claude --model x")
    session = wait_for(lambda: list(load_agent(str(world.home), "shop").state.transcripts.values()))[0].session
    assert "none to go back to" in world.run("reboot", "shop", "--back", code=1)
    world.run("reboot", "shop", "--as", "codex")
    assert "(for claude)" in world.run("status")
    world.say(world.agent("shop").pane, "Add the footer too => The footer row is in export.py now.")
    wait_for(lambda: "footer row" in world.file("shop"))
    assert world.json("reboot", "shop", "--as", "claude", "--dry-run")["command"][-2:] == ["--model", "x"]
    assert world.json("reboot", "shop", "--back")["resumed"]
    assert world.kept("started")[-1][0] == ["--model", "x", "--resume", session]
    assert "codex carried your work on" in ours(world)[-1] and "footer row" in ours(world)[-1]
    assert world.agent("shop").stands_in_for is None and len(panes(world)) == 1
    assert [agent.name for agent in world.report().agents] == ["shop"]


def test_the_autopilot_goes_back_after_the_reset(world):
    configure(world, fallback="codex")
    pane = started_as(world, "claude --model x")
    world.say(pane, f"ok => notice: Claude AI usage limit reached|{int(time.time()) + 15}")
    wait_for(lambda: world.agent("shop").stands_in_until)
    assert "(for claude, until " in world.run("status")
    wait_for(lambda: any("carried your work on" in line for line in ours(world)), 50)
    assert (
        world.kept("started")[-1][0] == ["--model", "x"] and os.path.basename(process(world).cmdline()[1]) == "claude"
    )
