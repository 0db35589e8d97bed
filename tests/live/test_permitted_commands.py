"""What an agent runs unasked reads only our files, and changes only what is its own."""

import json
import subprocess
import sys

import pytest

from observer.programs.qwen.permit import is_ours


@pytest.fixture
def under(world, shop):
    """Runs a command below a process that bears an agent program's name, and returns the exit code and the output."""

    def run(command, program="claude", argument="-p", stdin="", **variables):
        script = world.root / "above" / program
        script.parent.mkdir(exist_ok=True)
        script.write_text(f"{sys.executable} -m observer {command}\nexit $?\n")
        options = {"env": world.env | variables, "cwd": shop, "input": stdin, "text": True, "capture_output": True}
        done = subprocess.run(["sh", script, argument], timeout=90, **options)
        return done.returncode, done.stdout + done.stderr

    return run


def seat(world, name, program, project, pid, session=""):
    folder = world.home / "agents" / name
    folder.mkdir(parents=True, exist_ok=True)
    fields = {"name": name, "program": program, "project": str(project), "session": session, "pid": pid}
    fields |= {"socket": "", "server": "", "pane": "%0", "tmux_session": name, "running": True}
    (folder / "seat.json").write_text(json.dumps(fields))


@pytest.fixture
def sleeper(world):
    started = []

    def start(**variables):
        started.append(subprocess.Popen(["sleep", "600"], env=world.env | variables))
        return started[-1].pid

    yield start
    for each in started:
        each.kill()
        each.wait()


@pytest.mark.parametrize("command", ["charter --file private", "charter --file -", "recall x --config private"])
def test_an_agent_has_no_file_read(world, shop, under, command):
    (shop / "private").write_text("marzipan: 1")
    code, said = under(command, stdin="marzipan", TMBRIDGE_AGENT="bob")
    assert code == 1 and "an agent may not" in said
    assert "marzipan" not in said and not world.home.exists()


@pytest.mark.parametrize(
    "command", ["note state x", "note state x --json", "claim b", "release --force", "charter --why x"]
)
def test_an_agent_does_not_act_for_another(world, shop, under, command):
    world.run("claim", "a", "--agent", "ann", folder=shop)
    code, said = under(f"{command} --agent ann", TMBRIDGE_AGENT="bob")
    assert code == 1 and "you are `bob`" in said
    assert under(f"{command} --agent bob", TMBRIDGE_AGENT="bob")[0] == 0


@pytest.mark.parametrize("command", ["note state x", "rule add 'Never test'"])
def test_an_agent_without_a_name_cannot_take_that_of_a_running_one(world, shop, under, sleeper, command):
    seat(world, "ann", "claude", shop, sleeper())
    assert "runs elsewhere" in under(f"{command} --agent ann")[1]
    assert under(f"{command} --agent bob")[0] == 0


def test_an_agent_without_a_name_frees_no_claim_of_another(world, shop, under):
    world.run("claim", "a", "--agent", "ann", folder=shop)
    assert "did not take" in under("release --force --agent ann")[1]
    assert world.run("release", "--force", "--agent", "ann", folder=shop) == "released a\n"


def test_under_a_shared_server_a_command_goes_by_its_thread(world, shop, under, sleeper):
    for name in ("ann", "bob"):
        seat(world, name, "codex", shop, sleeper(), f"thread-{name}")
    served = {"program": "codex", "argument": "app-server", "TMBRIDGE_AGENT": "ann"}
    assert under("note state x", CODEX_THREAD_ID="thread-bob", **served) == (0, "noted for bob: state\n")
    assert under("note state x", CODEX_THREAD_ID="unknown", **served)[0] == 2
    assert under("note state x --agent bob", CODEX_THREAD_ID="unknown", **served)[0] == 0


@pytest.mark.parametrize(("server", "pane"), [("off", "on"), ("on", "off")])
def test_under_a_shared_server_the_pane_says_whether_to_start_cold(world, shop, under, sleeper, server, pane):
    world.note("ann", "decision", "Quote every field", folder=shop)
    seat(world, "ann", "codex", shop, sleeper(TMBRIDGE=pane), "thread")
    payload = json.dumps({"hook_event_name": "SessionStart", "source": "startup", "session_id": "thread"})
    given = under("hook", "codex", "app-server", payload, TMBRIDGE=server)[1]
    assert ("[tmbridge]" in given) == (pane == "on")


@pytest.mark.parametrize(
    ("command", "ours"),
    [
        ("tmbridge note state 'a > b'", True),
        ("tmbridge kindle > README.md", False),
        ("PATH=. tmbridge kindle", False),
        ('tmbridge note state "$(id)"', False),
        ("tmbridge forget x", False),
    ],
)
def test_qwen_is_answered_only_for_a_plain_command(command, ours):
    assert is_ours(json.dumps({"tool_name": "run_shell_command", "tool_input": {"command": command}}).encode()) == ours
