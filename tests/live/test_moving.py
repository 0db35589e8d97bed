"""An agent that works in another folder than the one in which it was started."""

import os
import signal

import psutil
from world import wait_for

MOVES_ON_SIGNAL = "import os, signal\nsignal.signal(signal.SIGUSR1, lambda *_: os.chdir('../gift'))\n"


def test_the_work_follows_into_a_worktree_and_reboot_returns_there(world):
    shop, gift = world.project("shop"), world.root / "gift"
    world.commit(shop, "Start")
    world.git(shop, "worktree", "add", "-b", "wrapping", str(gift))
    script = world.stand_in()
    script.write_text(script.read_text().replace("\n", "\n" + MOVES_ON_SIGNAL, 1))
    world.run("connect", "claude", "--yes")
    world.watch()
    pane = world.working_agent(prefix="KEEPS_TRANSCRIPT=1")
    shell = psutil.Process(int(world.tmux("display", "-p", "-t", pane, "#{pane_pid}")))
    os.kill(shell.children()[0].pid, signal.SIGUSR1)
    wait_for(lambda: shell.children()[0].cwd() == str(gift))

    given = world.say(pane, "/compact", note="given")
    assert "CSV export" in given
    assert "vendor folder" in given
    assert world.agent("shop").project == str(gift)
    wait_for(lambda: "wrapping" in world.file("shop"))

    world.run("reboot", "shop")
    assert psutil.Process(world.agent("shop").pid).cwd() == str(gift)
    assert "CSV export" in world.kept("given")[-1]


def test_codex_is_watched_in_the_folder_that_it_was_given(world):
    shop, billing = world.project("shop"), world.project("billing")
    world.watch()
    pane = world.tmux.session("work", folder=shop)
    world.tmux.type(pane, f"{world.stand_in('codex')} -C ../billing")
    wait_for(lambda: (agent := world.agent("work")) and agent.project == str(billing))
