"""`restore` and `reboot --resume`, on a real tmux."""

import os
import shutil
import signal

from world import wait_for

from observer.actions.variables import variables_to_keep
from observer.service.restore_on_start import restore_command
from observer.store.agents import load_agent


def state(world, name):
    return load_agent(str(world.home), name).state


def start(world, pane, name, words=""):
    """Returns the id of the agent's conversation."""
    world.tmux.type(pane, f"KEEPS_TRANSCRIPT=1 {words} claude --model x")
    wait_for(lambda: "for shortcuts" in world.tmux.screen(pane))
    world.say(pane, f"Add a CSV export to the {name} page => Next I will write the header row.")
    return wait_for(lambda: world.agent(name) and list(state(world, name).transcripts.values()))[0].session


def results(world, *arguments):
    return {each["agent"]: each for each in world.json("restore", *arguments)["agents"]}


def test_a_fleet_comes_back_once_under_its_names_in_its_folders(world):
    world.stand_in()
    world.run("connect", "claude", "--yes")
    daemon = world.watch()
    shop, gift = world.project("shop"), world.root / "gift #{pid};"
    world.commit(shop, "Start")
    world.git(shop, "worktree", "add", "-b", "gift", gift)
    first = world.tmux.session("work", folder=shop, size=(100, 60))
    second = world.tmux("split-window", "-P", "-F", "#{pane_id}", "-t", first, "-c", shop, "bash", "--norc")
    third = world.tmux.session("gift")
    world.tmux.type(third, f"cd '{gift}'")
    ids = [start(world, first, "work", "FLAVOUR=mint SHOP_TOKEN=hunter2"), start(world, second, "work-2")]
    lost = start(world, third, "gift")
    world.flush()
    daemon.kill()
    world.tmux.kill()
    next(world.root.glob(f".claude/projects/*/{lost}.jsonl")).unlink()
    assert world.run("restore", "--dry-run").count(" would ") == 3
    assert not world.tmux("list-panes", "-a", check=False)

    done = results(world)
    assert {name: each["result"] for name, each in done.items()} == {
        "work": "resumed",
        "work-2": "resumed",
        "gift": "fresh",
    }
    assert done["work"]["missing_variables"] == ["SHOP_TOKEN"]
    assert "hunter2" not in world.everything_written()
    assert [["--model", "x", "--resume", ids[0]], "mint"] in world.kept("started")[3:]
    assert [["--model", "x", "--resume", ids[1]], None] in world.kept("started")[3:]
    assert any("gift page" in text for text in world.kept("given")[3:])
    assert {each["result"] for each in results(world).values()} == {"running"}

    world.watch()
    assert results(world) == {}
    assert len(world.kept("started")) == 6
    seats = [state(world, name).seat for name in ("work", "work-2", "gift")]
    assert [(seat.tmux_session, seat.pane_index, seat.folder) for seat in seats] == [
        ("work", "0", str(shop)),
        ("work", "1", str(shop)),
        ("gift", "0", str(gift)),
    ]


def test_only_agents_that_went_down_with_the_server_count(world):
    world.watch(prelude="from observer.daemon.agents import outages; outages.AFTER_KILL = 4")
    panes = {name: world.working_agent(name) for name in ("quit", "killed", "closed", "shutdown", "moved")}
    world.say(panes["quit"], "/exit")
    os.kill(world.agent("killed").pid, signal.SIGKILL)
    world.tmux("kill-pane", "-t", panes["closed"])
    wait_for(lambda: all("ran on" in world.rows(name)[-1]["event"] for name in ("killed", "closed")))
    os.kill(world.agent("shutdown").pid, signal.SIGTERM)
    wait_for(lambda: "exit" in world.episodes("shutdown"))
    world.tmux.kill()
    assert set(results(world, "--dry-run")) == {"shutdown", "moved"}

    shutil.rmtree(world.root / "moved")
    left = world.tmux.session("shutdown")
    assert "not restored: moved" in world.run("restore", code=1)
    wait_for(lambda: state(world, "shutdown").seat.pane == left)
    assert "You were restarted" in world.kept("submitted")[-1]
    assert world.tmux("list-panes", "-a", "-F", "#{pane_id}") == left


def test_a_resume_that_fails_starts_fresh_even_in_a_shell_with_no_line_editor(world):
    world.stand_in()
    world.watch()
    session = start(world, world.tmux.session("shop", "dash", "-i", folder=world.project("shop")), "shop")
    assert world.json("reboot", "shop", "--resume")["resumed"]
    assert world.kept("started")[-1][0] == ["--model", "x", "--resume", session]
    (world.root / "refuses-resume").touch()
    assert "could not resume" in world.run("reboot", "shop", "--resume")
    assert world.kept("started")[-1][0] == ["--model", "x"]


def test_the_daemon_restores_on_start_without_its_own_umask(world):
    daemon = world.watch()
    world.working_agent()
    daemon.kill()
    world.tmux.kill()
    world.configure("restore_on_start: true")
    world.watch(prelude="import os; os.umask(0o077)")
    wait_for(lambda: "shop started fresh" in world.read(world.root / "daemon.log"))
    assert world.say(world.agent("shop").pane, "ok => run:umask", note="ran") == [0, "0022\n"]


def test_enter_is_pressed_again_for_a_program_that_dropped_it(world):
    world.watch()
    world.working_agent()
    (world.root / "drops-enter").touch()
    world.run("reanchor", "shop")
    assert sum(line.startswith("[tmbridge]") for line in world.kept("submitted")) == 1


def test_under_systemd_the_manager_starts_restore_and_no_value_is_on_the_command_line():
    command = restore_command([], {"NOTIFY_SOCKET": "/run/notify", "API_KEY": "hunter2"})
    assert command[:2] == ["systemd-run", "--user"]
    assert [word for word in command if word.startswith("--setenv")] == ["--setenv=API_KEY"]


def test_settings_are_kept_and_what_may_be_secret_is_only_named():
    inherited = {"EDITOR": "vi", "API_URL": "http://localhost:1", "API_KEY": "k"}
    own = inherited | {"MODE": "fast", "DB": "pg://me:pw@db/x", "BLOB": "a1" * 16, "SSH_AUTH_SOCK": "/tmp/s"}
    kept, withheld = variables_to_keep(own, inherited)
    assert kept == {"API_URL": "http://localhost:1", "MODE": "fast"}
    assert withheld == ["API_KEY", "BLOB", "DB"]
