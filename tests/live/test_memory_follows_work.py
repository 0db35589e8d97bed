"""Agents that are started again by hand, merged and dismissed."""

import subprocess
import sys

import pytest

from tests.support.world import wait_for

pytestmark = pytest.mark.usefixtures("in_process")


def start(world, pane):
    world.tmux.type(pane, str(world.stand_in()))
    wait_for(lambda: "for shortcuts" in world.tmux.screen(pane))
    return wait_for(lambda: next((a.name for a in world.report().agents if a.pane == pane and a.pid), None))


def split(world, shop):
    first = world.tmux.session("work", folder=shop, size=(100, 60))
    return first, world.tmux("split-window", "-t", first, "-c", str(shop), "-P", "-F", "#{pane_id}", "sh").strip()


def test_names_and_memory_after_the_server_has_gone(world):
    shop = world.project("shop")
    panes = split(world, shop)
    world.run("connect", "claude", "--yes")
    world.watch()
    for pane, name, thing in zip(panes, ("work", "work-2"), ("basket", "checkout"), strict=True):
        assert start(world, pane) == name
        world.say(pane, f"Add a {thing} to the shop")
        wait_for(lambda name=name, thing=thing: thing in world.file(name))
    assert "both running" in world.run("rename", "work-2", "work", "--merge", code=1)
    assert "is running" in world.run("dismiss", "work", code=1)
    world.tmux("kill-server")
    wait_for(lambda: all(agent.state == "stopped" for agent in world.report().agents))

    panes = split(world, shop)
    elsewhere = world.tmux("new-window", "-t", "work:", "-c", str(shop), "-P", "-F", "#{pane_id}", "sh").strip()
    assert start(world, elsewhere) == "work-3"
    left = world.run("kindle", "work-3", folder=shop).partition("# Work left in this folder")[2]
    assert "`work` was last asked" in left and "Add a checkout to the shop" in left
    wait_for(lambda: len(world.kept("given")) == 3)
    assert ["Work left" in given for given in world.kept("given")] == [False, False, True]
    world.run("dismiss", "work-2")
    assert [agent.name for agent in world.report().agents] == ["work", "work-3"]
    assert "work-2" in world.run("status", "--all")
    assert "checkout" not in world.run("kindle", "work-3", folder=shop)

    assert start(world, panes[1]) == "work-2"
    assert "Work left" not in world.run("kindle", "work-2", folder=shop)
    world.say(elsewhere, "Never touch the vendor folder.")
    wait_for(lambda: "vendor" in world.file("work-3"))
    world.run("rename", "work-3", "work", "--merge")
    world.say(elsewhere, "Add a wish list to the shop")
    wait_for(lambda: "wish list" in world.file("work"))
    assert "basket" in world.file("work") and "vendor" in world.file("work")
    assert [(agent.name, agent.pane) for agent in world.report().agents] == [("work", elsewhere), ("work-2", panes[1])]
    numbers = [row["seq"] for row in world.rows("work")]
    assert numbers == list(range(1, len(numbers) + 1))


def test_a_mistyped_name_is_answered_with_the_nearest(world):
    world.note("builder", "open", "Write the header row")
    assert "did you mean `builder`?" in world.run("log", "biulder", code=1)
    command = [sys.executable, "-m", "observer", "note", "open", "Quote the cells", "--agent"]
    for name, warned in (("builder", False), ("bilder", True)):
        done = subprocess.run(
            [*command, name], env=world.env, cwd=world.root, capture_output=True, text=True, check=True
        )
        assert ("did you mean `builder`?" in done.stderr) == warned
        assert f"noted for {name}" in done.stdout
