"""The warning for an agent that its handshake does not reach."""

import signal
import time

import pytest
from world import wait_for

pytestmark = pytest.mark.usefixtures("in_process")

IMPATIENT = "from observer.daemon import delivery_check\ndelivery_check.GRACE = delivery_check.LAG = 0"


def warnings(world, name):
    return " ".join(map(str, agent.warnings)) if (agent := world.agent(name)) else ""


def elsewhere(world):
    """A prefix with which the stand-in finds no hooks."""
    (world.root / "elsewhere").mkdir(exist_ok=True)
    return f"HOME={world.root / 'elsewhere'}"


def test_a_start_without_a_delivery_is_a_warning_until_one_is_made(world):
    world.run("connect", "claude", "--yes")
    world.tmux.session("other")
    world.watch(prelude=IMPATIENT)
    world.start_agent("cold", world.project("cold"), prefix=f"TMBRIDGE=off {elsewhere(world)}")
    world.start_agent("joined", world.project("joined"), prefix=elsewhere(world), arguments="attach 4f2a")
    world.start_agent("shop", world.project("shop"), prefix=elsewhere(world), arguments="'update the README'")
    wait_for(lambda: "no handshake has reached it since it started" in warnings(world, "shop"))
    assert world.agent("cold").warnings == world.agent("joined").warnings == []
    world.run("reanchor", "shop")
    wait_for(lambda: not warnings(world, "shop"))


def test_a_compaction_without_a_delivery_is_a_warning_and_a_failed_one_is_not(world):
    world.run("connect", "claude", "--yes")
    world.tmux.session("other")
    world.watch(prelude=IMPATIENT)
    pane = world.working_agent()
    world.say(pane, "Go on => notice: Error during compaction")
    wait_for(lambda: "compaction" in str(world.episodes("shop")))
    world.flush()
    assert not warnings(world, "shop")
    world.say(pane, "Try again => Done.")
    world.say(pane, "Go on again => notice: Conversation compacted")
    wait_for(lambda: "since it compacted" in warnings(world, "shop"))


def test_a_program_that_was_never_connected_gets_no_such_warning(world):
    world.tmux.session("other")
    world.watch(prelude=IMPATIENT)
    world.working_agent()
    world.flush()
    assert not warnings(world, "shop")


@pytest.mark.parametrize(
    ("program", "variable", "expected"),
    [("aider", "AIDER_READ=STYLE.md", "AIDER_READ replaces"), ("gemini", "GEMINI_SANDBOX=docker", "its sandbox")],
)
def test_a_known_obstacle_is_said_at_once(world, program, variable, expected):
    world.run("connect", program, "--yes")
    pane = world.tmux.session("shop", folder=world.project("shop"))
    world.watch()
    world.tmux.type(pane, f"GEMINI_CLI_TRUST_WORKSPACE=true {variable} {world.stand_in(program)}")
    wait_for(lambda: expected in warnings(world, "shop"))


def test_a_hook_that_gave_up_on_a_slow_daemon_is_no_missed_delivery(world):
    world.run("connect", "claude", "--yes")
    pane = world.tmux.session("shop", folder=world.project("shop"))
    daemon = world.watch(prelude="from observer.daemon import delivery_check\ndelivery_check.GRACE = 1")
    daemon.send_signal(signal.SIGSTOP)
    world.tmux.type(pane, str(world.stand_in()))
    wait_for(lambda: world.kept("given"))
    daemon.send_signal(signal.SIGCONT)
    wait_for(lambda: world.agent("shop"))
    time.sleep(2.5)
    assert not warnings(world, "shop")
