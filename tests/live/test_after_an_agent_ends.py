"""What runs in a targeted session after its agent has ended."""

import os
import signal

import pytest
from world import wait_for

BUILD = "sh -c 'echo Next we will build all of the wheels.; echo Error: 429 too many requests; echo built; sleep 600'"
UNKNOWN = "sh -c 'echo I will look at the export next.; printf \"> \"; read line'"


def kill_agent(world):
    os.kill(world.agent("shop").pid, signal.SIGKILL)
    wait_for(lambda: world.episodes("shop") == ["exit"])


def settle(world):
    for _ in range(3):
        world.flush()


def assert_still_stopped(world):
    settle(world)
    assert world.agent("shop").state == "stopped"
    assert world.episodes("shop") == ["exit"]
    assert "running again" not in world.file("shop", "capture.log")
    assert "ended without warning, after turn 2" in world.file("shop")
    assert "wheels" not in world.file("shop")


@pytest.mark.parametrize("then", ["", "; sleep 600"], ids=["shell", "wrapper"])
def test_the_screen_that_a_killed_agent_left_is_no_agent(world, then):
    world.watch("-t", "shop")
    world.working_agent(arguments=then)
    kill_agent(world)
    assert_still_stopped(world)


@pytest.mark.parametrize("beside", [False, True], ids=["same pane", "another pane"])
def test_a_build_does_not_take_over_from_the_agent_even_after_a_restart(world, beside):
    daemon = world.watch("-t", "shop")
    pane = world.working_agent()
    kill_agent(world)
    if beside:
        pane = world.tmux("new-window", "-P", "-F", "#{pane_id}", "-t", "=shop:", "-c", world.root / "shop")
    world.tmux.type(pane, f"printf '\\033c'; {BUILD}")
    wait_for(lambda: world.tmux.screen(pane).endswith("built"))
    assert_still_stopped(world)
    daemon.kill()
    daemon.wait()
    world.watch("-t", "shop")
    assert_still_stopped(world)


def test_an_unknown_program_with_an_input_line_does_take_over(world):
    world.watch("-t", "shop")
    pane = world.working_agent()
    kill_agent(world)
    world.tmux.type(pane, f"printf '\\033c'; {UNKNOWN}")
    wait_for(lambda: (agent := world.agent("shop")).program == "generic" and agent.state == "idle")


def test_a_dropped_connection_ends_a_remote_agent_until_it_is_back(world):
    world.watch("-t", "shop")
    pane = world.tmux.session("shop", folder=world.project("shop"))
    connect = f"sh -c 'echo $$ > ~/pid; exec {world.stand_in('ssh')} host' 2> /dev/null"
    world.tmux.type(pane, connect)
    wait_for(lambda: (agent := world.agent("shop")) and agent.remote and agent.state == "idle")
    os.kill(int(world.read(world.root / "pid")), signal.SIGKILL)
    wait_for(lambda: world.agent("shop").state == "stopped")
    settle(world)
    assert world.agent("shop").state == "stopped"
    world.tmux.type(pane, f"printf '\\033c'; {connect}")
    wait_for(lambda: world.agent("shop").state == "idle")
