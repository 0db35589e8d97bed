"""`restore` and `reboot --resume`, on a real tmux."""

import os
import shutil
import signal
import time

from world import wait_for

from observer.actions import restore
from observer.actions.variables import variables_to_keep
from observer.config.schema import Config
from observer.service.manager import restore_command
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
    world.watch(prelude="from observer.daemon import fleet; fleet.AFTER_KILL = 4")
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
    wait_for(lambda: "exit" not in state(world, "shutdown").episodes)
    assert "You were restarted" in world.kept("submitted")[-1]
    assert world.tmux("list-panes", "-a", "-F", "#{pane_id}").split() == [state(world, "shutdown").seat.pane, left]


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
    wait_for(lambda: ") started fresh" in world.read(world.root / "daemon.log"))
    assert world.say(world.agent("shop").pane, "ok => run:umask", note="ran") == [0, "0022\n"]


def test_enter_is_pressed_again_for_a_program_that_dropped_it(world):
    world.watch()
    world.working_agent()
    (world.root / "drops-enter").touch()
    world.run("reanchor", "shop")
    assert sum(line.startswith("[tmbridge]") for line in world.kept("submitted")) == 1


def test_under_systemd_the_manager_starts_restore_with_paths_and_no_key(monkeypatch):
    monkeypatch.setenv("API_KEY", "hunter2")
    command = restore_command([], {**os.environ, "NOTIFY_SOCKET": "/run/notify"})
    assert command[:2] == ["systemd-run", "--user"]
    assert f"--setenv=PATH={os.environ['PATH']}" in command
    assert not [word for word in command if "API_KEY" in word or (word.startswith("--setenv") and word.count("=") < 2)]


def test_an_agent_comes_back_as_it_ran_or_not_at_all(world):
    wrapper = world.stand_in().with_name("jail")
    wrapper.write_text('#!/bin/sh\necho in >> ~/jailed\n"$@"\necho out\n')
    wrapper.chmod(0o755)
    world.env["FLAVOUR"] = "mint"
    daemon = world.watch()
    gateway = "ANTHROPIC_BASE_URL=http://localhost:1 ANTHROPIC_AUTH_TOKEN=hunter2"
    world.start_agent("gateway", prefix=gateway)
    world.start_agent("jailed", prefix="env -u FLAVOUR jail")
    world.start_agent("keyed", arguments="--api-key hunter3")
    wait_for(lambda: len(world.report().agents) == 3)
    world.flush()
    daemon.kill()
    world.tmux.kill()
    assert "not restored: gateway, keyed" in world.run("restore", "gateway", "keyed", code=1)
    assert not world.tmux("list-panes", "-a", check=False)

    (world.root / ".bash_profile").write_text("export ANTHROPIC_AUTH_TOKEN=hunter2; echo in >> ~/logins\n")
    assert f"  jail {world.stand_in()}\n" in world.run("restore", "gateway", "jailed", "--dry-run").replace(
        "/bin/sh ", ""
    ).replace(str(wrapper), "jail")
    assert world.read(world.root / "logins") == "in\n"
    done = results(world, "gateway", "jailed")
    shown = "ok => run:echo ${FLAVOUR-unset} $ANTHROPIC_BASE_URL $ANTHROPIC_AUTH_TOKEN"
    assert world.say(done["gateway"]["pane"], shown, note="ran")[1] == "mint http://localhost:1 hunter2\n"
    assert world.say(done["jailed"]["pane"], shown, note="ran")[1] == "unset\n"
    assert world.read(world.root / "jailed") == "in\nin\n"
    assert "hunter" not in world.everything_written()


def test_old_dismissed_and_one_off_agents_are_left_out(world, monkeypatch):
    daemon = world.watch()
    for name in "shop", "dismissed", "faulty":
        world.start_agent(name)
    world.start_agent("once", prefix="TMBRIDGE_AGENT=once", arguments="--print")
    wait_for(lambda: len(world.report().agents) == 4)
    world.flush()
    daemon.kill()
    world.tmux.kill()
    last_row = state(world, "shop").written_at
    world.watch()
    wait_for(lambda: all("exit" in world.episodes(name) for name in ("shop", "dismissed")))
    assert restore.down_since(state(world, "shop")) == last_row
    world.run("dismiss", "dismissed")
    assert set(results(world, "--dry-run")) == {"shop", "faulty"}
    world.configure("agents: {once-run: {command: [claude]}}")
    assert "not restored: once-run" in world.run("restore", "once-run", code=1)

    for name, value in world.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(restore, "down_since", lambda _: time.time() - 8.5 * 86400)
    monkeypatch.setattr(restore, "check_installed", lambda plan: 1 / (plan.variables["TMBRIDGE_AGENT"] != "faulty"))
    restorer = restore.Restorer(str(world.home), Config())
    assert [(each.result, each.down_for // 86400) for each in restorer.restore([], True)] == [("skipped", 8)] * 2
    assert [each.result for each in restorer.restore(["faulty", "shop"], True)] == ["failed", "fresh"]


def test_afterwards_a_question_is_still_a_need_and_a_quit_is_a_quit(world):
    world.stand_in()
    world.watch()
    pane = world.tmux.session("shop", folder=world.project("shop"))
    start(world, pane, "shop")
    world.say(pane, "Go on => Shall I use commas?")
    wait_for(lambda: world.agent("shop").needs_operator == ["answer"] and world.agent("shop").transcript)
    world.flush()
    world.tmux.kill()
    pane = results(world)["shop"]["pane"]
    wait_for(lambda: (world.agent("shop").needs_operator, world.agent("shop").screen_only) == (["answer"], None))

    world.say(pane, "/exit")
    wait_for(lambda: world.flush() or "exit" in state(world, "shop").episodes)
    assert state(world, "shop").episodes["exit"].rule == "quit"
    assert "restart" not in world.agent("shop").needs_operator
    assert "without warning" not in world.file("shop")
    world.tmux.kill()
    assert results(world) == {}

    (world.root / "claude-asks").touch()
    done = results(world, "shop", "--carry-on", "--fresh")["shop"]
    assert "trust this folder" in done["warnings"][0]
    world.say(done["pane"], "=> notice: Trusted")
    wait_for(lambda: "resume" in world.agent("shop").needs_operator)


def test_the_installed_service_is_started_but_not_by_a_dry_run(world):
    world.run("service", "install", "--kind", "tmux", "--no-start", "-S", world.tmux.socket)
    try:
        world.run("restore", "--dry-run")
        assert not world.report().daemon.running
        world.run("restore")
        assert world.report().daemon.running
    finally:
        world.run("service", "stop")


def test_settings_are_kept_and_what_may_be_secret_is_only_named():
    inherited = {"EDITOR": "vi", "API_URL": "http://localhost:1", "API_KEY": "k"}
    own = inherited | {"MODE": "fast", "DB": "pg://me:pw@db/x", "BLOB": "a1" * 16, "SSH_AUTH_SOCK": "/tmp/s"}
    kept, withheld = variables_to_keep(own, inherited)
    assert kept == {"API_URL": "http://localhost:1", "MODE": "fast"}
    assert withheld == ["API_KEY", "BLOB", "DB"]
