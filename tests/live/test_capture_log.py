"""The capture log of a watched pane."""

import os
import re
import signal

from world import wait_for


def logged(folder):
    return re.findall(r"(?m)^\S+ \| (.*)", (folder / "capture.log").read_text())


def test_what_an_agent_said_just_before_it_was_killed_is_logged(world):
    world.watch("--interval", "600")
    pane = world.start_agent("work")
    for seen, reply in ((True, "The basket is added."), (False, "The checkout is half done.")):
        world.tmux.type(pane, f"Go on => {reply}")
        wait_for(lambda reply=reply: f"● {reply}" in world.tmux.screen(pane))
        if seen:
            world.flush()
    os.kill(world.agent("work").pid, signal.SIGKILL)
    wait_for(lambda: "Killed" in world.tmux.screen(pane))
    world.flush()
    replies = [line for line in logged(world.home / "agents/work") if line.startswith("●")]
    assert replies == ["● The basket is added.", "● The checkout is half done."]


def test_the_last_row_is_logged_when_the_pane_goes_before_a_second_look(world):
    world.watch("--interval", "600")
    pane = world.start_agent("work")
    world.flush()
    world.tmux.type(pane, "Go on => The basket is added.")
    wait_for(lambda: "● The basket" in world.tmux.screen(pane))
    world.flush()
    world.tmux.kill()
    world.flush()
    assert logged(world.home / "agents/work")[-1] == "● The basket is added."


def test_no_line_is_lost_when_a_command_in_a_targeted_shell_ends_between_two_polls(world):
    pane = world.tmux.session("count")
    world.watch("-t", "count", "--interval", "600")
    world.tmux.type(pane, "sh -c 'echo This is counting to a hundred.; seq 7; read line; seq 8 100'")
    wait_for(lambda: world.tmux.screen(pane).endswith("\n7"))
    world.flush()
    world.tmux.type(pane, "")
    wait_for(lambda: re.search(r"\n100\n.+", world.tmux.screen(pane)))
    world.flush()
    assert [line for line in logged(world.home / "agents/count") if line.isdigit()] == [str(n) for n in range(1, 101)]
