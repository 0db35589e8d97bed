"""Where `restore` puts agents: windows, layouts, odd names, and the user's own shells."""

import os
import re
import shlex

from world import wait_for

from observer.store.agents import load_agent

WINDOW = "#{window_index}.#{pane_index} #{automatic-rename} #{pane_left},#{pane_top} #{pane_width}x#{pane_height}"


def seat(world, name):
    return load_agent(str(world.home), name).state.seat


def ask(world, pane, text):
    return world.tmux("display", "-p", "-t", pane, text)


def make(world, *command):
    return world.tmux(*command, "-d", "-P", "-F", "#{pane_id}", "bash", "--norc")


def start(world, panes):
    for name, pane in panes.items():
        world.tmux.type(pane, f"TMBRIDGE_AGENT={name} {world.stand_in()}")
    wait_for(lambda: all(map(world.agent, panes)))


def go_down(world, daemon):
    world.flush()
    daemon.kill()
    world.tmux.kill()


def restored(world):
    return {each["agent"]: each for each in world.json("restore", "--timeout", 5)["agents"]}


def test_windows_come_back_with_their_index_name_order_and_layout(world):
    daemon = world.watch()
    shell = world.tmux.session("work", size=(160, 60))
    right = make(world, "split-window", "-h", "-t", shell)
    below = make(world, "split-window", "-t", right)
    apart = make(world, "new-window", "-t", "work:7")
    world.tmux("resize-window", "-t", apart, "-x", 90, "-y", 40)
    world.tmux("move-window", "-s", shell, "-t", "work:3")
    start(world, {"b": right, "a": below, "c": apart})
    world.tmux("rename-window", "-t", shell, "api ##{pid} $x\\;")
    wait_for(lambda: world.flush() or seat(world, "a").window_name)
    before = len(world.rows("a"))
    for _ in range(8):
        world.tmux("resize-pane", "-t", shell, "-L", 2)
        world.flush()
    layout = ask(world, shell, "#{window_layout}")
    wait_for(lambda: seat(world, "a").layout == seat(world, "b").layout == layout)
    assert sum("Its pane is now" in row["event"] for row in world.rows("a")[before:]) < 4
    assert seat(world, "c").window_name == ""
    windows, name = world.tmux("list-panes", "-a", "-F", WINDOW), ask(world, shell, "#{window_name}")
    go_down(world, daemon)

    done = restored(world)
    assert world.tmux("list-panes", "-a", "-F", WINDOW) == windows
    assert [ask(world, done[name]["pane"], "#I.#P") for name in "bac"] == ["3.1", "3.2", "7.0"]
    assert ask(world, done["a"]["pane"], "#{window_name}") == name
    assert done["a"]["attach"] == f"tmux -S {world.tmux.socket} attach -t work"


def test_a_shell_in_an_agents_place_is_kept_as_it_is_and_an_attached_user_is_not_moved(world):
    daemon = world.watch()
    names = ("typed", "reads", "attended")
    panes = {name: world.tmux.session(name) for name in names}
    make(world, "split-window", "-t", panes["reads"])
    start(world, panes)
    go_down(world, daemon)
    shells = {name: world.tmux.session(name) for name in names}
    world.tmux("send-keys", "-t", shells["typed"], "-l", "echo half")
    world.tmux.type(shells["reads"], "read line; echo $line > ~/read")
    world.server().session("user", "env", "-u", "TMUX", "tmux", "-S", world.tmux.socket, "attach", "-t", "attended")
    wait_for(lambda: world.tmux("list-clients"))

    done = restored(world)
    assert [ask(world, done[name]["pane"], "#S:#I.#P") for name in names] == ["typed:0.0", "reads:0.0", "attended:0.1"]
    assert ask(world, done["reads"]["pane"], "#{window_panes}") == "2"
    assert world.tmux("list-clients", "-F", "#{pane_id}") == shells["attended"]
    world.tmux.type(shells["typed"], " written > ~/typed")
    world.tmux.type(shells["reads"], "mine")
    wait_for(
        lambda: (world.read(world.root / "typed"), world.read(world.root / "read")) == ("half written\n", "mine\n")
    )


def test_odd_folders_and_session_names_come_back_in_any_locale(world):
    daemon = world.watch()
    odd = {"a": ("a$b", "two\nlines"), "b": ("end\\;", os.fsdecode(b"caf\xe9")), "c": ("büro #{pid}", "x #{pid};")}
    panes = {}
    for name, (session, folder) in odd.items():
        (world.root / folder).mkdir()
        (world.root / name).symlink_to(folder)
        panes[name] = world.tmux.session(session)
        world.tmux.type(panes[name], f"cd -P {name}")
    panes["d"] = make(world, "new-window", "-t", ask(world, panes["a"], "#{session_id}:"))
    start(world, panes)
    sessions = world.tmux("list-windows", "-a", "-F", "#S:#I")
    go_down(world, daemon)

    world.env |= {"LC_ALL": "C", "TMBRIDGE_AGENT": "caller", "TMBRIDGE_SUCCEEDS": "1"}
    done = restored(world)
    assert world.tmux("list-windows", "-a", "-F", "#S:#I") == sessions
    for name in odd:
        world.say(done[name]["pane"], "ok => run:touch here", note="ran")
        assert (world.root / name / "here").exists()
        assert ask(world, shlex.split(done[name]["attach"])[-1], "#D") == done[name]["pane"]
    assert not re.search("TMBRIDGE_AGENT|TMBRIDGE_SUCCEEDS", world.tmux("show-environment", "-g"))
