"""The daemon with transcripts, git, probes and corrections."""

import json
import os
import signal
import socket
import sys
import time
from pathlib import Path

import pytest
from world import wait_for

from observer.sources import git
from observer.state.records import stamp

pytestmark = pytest.mark.usefixtures("in_process")

KEEPS = "KEEPS_TRANSCRIPT=1"


@pytest.mark.parametrize("version", ["current", "older"])
def test_three_agents_in_one_folder_stay_apart_through_a_clear(world, version):
    shop = world.project("shop")
    world.watch()
    panes = {
        name: world.start_agent(name, shop, prefix=f"KEEPS_TRANSCRIPT={version}") for name in ("red", "green", "blue")
    }
    for name, pane in panes.items():
        world.tmux.type(
            pane, f"Add a {name} banner to the front page of our online shop today. (unseen Never use {name} text.)"
        )
    for name in panes:
        wait_for(lambda name=name: f"Never use {name} text" in world.file(name))
        assert world.file(name).partition("## Conversation")[2].count("banner") == 1
        assert not [other for other in panes if other != name and f" {other} " in world.file(name)]
    world.tmux.type(panes["red"], "/clear")
    wait_for(lambda: "reset" in world.episodes("red"))
    world.tmux.type(
        panes["red"], "Write the nightly export of all the orders as one CSV file. (unseen Never use pandas.)"
    )
    wait_for(lambda: "Never use pandas" in world.file("red"))
    assert 'Never use red text." (said 2' in world.file("red")


def test_an_uncertain_binding_uses_the_screen_and_says_so(world):
    panes = [world.start_agent(name, prefix="KEEPS_TRANSCRIPT=older") for name in ("one", "two")]
    for pane in panes:
        world.tmux.type(pane, "Add a banner to the front page of our online shop today. (unseen Never use tables.)")
        wait_for(lambda pane=pane: "Understood" in world.tmux.screen(pane))
    world.watch()
    wait_for(lambda: "banner" in world.file("one") and "could be this pane's" in world.run("status"))
    assert "tables" not in world.file("one")


def test_a_restart_reads_on_and_a_resumed_session_keeps_its_agent_in_another_pane(world):
    daemon = world.watch()
    pane = world.start_agent("work", prefix=KEEPS)
    world.tmux.type(pane, "Add a basket to the shop")
    session = os.path.basename(wait_for(lambda: world.agent("work") and world.agent("work").transcript))[:-6]
    daemon.kill()
    daemon.wait()
    world.tmux.type(pane, "Never touch vendor/")
    world.watch()
    wait_for(lambda: "vendor/" in world.file("work"))
    assert "after turn 2" in world.file("work")
    os.kill(world.agent("work").pid, signal.SIGKILL)
    wait_for(lambda: world.agent("work").state == "stopped")
    other = world.start_agent("elsewhere", prefix=KEEPS, arguments=f"--resume {session}")
    wait_for(lambda: world.agent("work").pane == other)


def test_an_unreadable_transcript_is_reported_and_the_screen_takes_over(world):
    world.watch()
    pane = world.start_agent("work", prefix=KEEPS)
    world.tmux.type(pane, "Add a basket to the shop")
    path = wait_for(lambda: world.agent("work") and world.agent("work").transcript)
    with open(path, "w") as file:
        file.write("a format of the future\n")
    wait_for(lambda: "cannot read" in world.run("kindle", "work"))
    assert "basket" in world.file("work")


def test_files_show_their_branch_state_and_project(world):
    shop, other = world.project("shop"), world.project("other")
    world.git(shop, "commit", "--allow-empty", "-m", "Start")
    world.watch()
    pane = world.start_agent("work", shop, prefix=KEEPS)
    world.tmux.type(pane, "Add a basket to the shop => edit:basket.py")
    world.tmux.type(pane, f"and mention it there => edit:{other}/a.md")
    wait_for(
        lambda: (
            "basket.py (edited, uncommitted)" in world.file("work")
            and "a.md (edited, in ~/other)" in world.file("work")
        )
    )
    assert "~/shop (main)" in world.file("work")
    world.git(shop, "add", ".")
    world.git(shop, "commit", "-m", "Add the basket")
    world.say(pane, "Is it in? => It is.")
    wait_for(lambda: "basket.py (edited, committed)" in world.file("work") and '"Add the basket"' in world.file("work"))


def test_an_edit_that_was_deleted_or_undone_is_not_called_committed(world):
    shop = world.project("shop")
    (shop / "basket.py").write_text("as it was")
    world.git(shop, "add", ".")
    world.commit(shop, "Start")
    world.watch()
    pane = world.start_agent("work", shop, prefix=KEEPS)
    world.tmux.type(pane, "Add a basket to the shop => edit:basket.py")
    world.tmux.type(pane, "and try it out => edit:scratch.py")
    wait_for(lambda: "scratch.py, basket.py (edited, uncommitted)" in world.file("work"))
    (shop / "scratch.py").unlink()
    world.git(shop, "restore", "basket.py")
    world.say(pane, "Is it undone? => It is.")
    expected = "- scratch.py (edited)\n- basket.py (edited, now the same as HEAD)\n"
    wait_for(lambda: expected in world.file("work"))
    world.git(shop, "switch", "-c", "other")
    world.commit(shop, "Something else")
    world.say(pane, "Which branch is this? => A new one.")
    wait_for(lambda: "(other)" in world.file("work"))
    assert expected in world.file("work")


def test_git_runs_no_helper_of_the_repository_and_needs_no_lock(world):
    shop = world.project("shop")
    (shop / ".gitattributes").write_text("* filter=spy\n")
    (shop / "a.py").write_text("1")
    world.git(shop, "add", ".")
    world.git(shop, "commit", "-m", "Start")
    for key in ("core.fsmonitor", "filter.spy.clean", "filter.spy.process"):
        world.git(shop, "config", key, f"touch {world.root}/ran")
    (shop / "a.py").write_text("2")
    (shop / ".git/index.lock").touch()
    assert git.worktree(str(shop), ["a.py"], "").uncommitted == {"a.py"}
    assert not (world.root / "ran").exists()


def test_a_failing_probe_is_in_the_context_until_it_passes(world):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        probes = [
            {"name": "db", "host": "127.0.0.1", "port": listener.getsockname()[1], "every": 0.1},
            {"name": "slow", "command": "sleep 30", "timeout": 0.2},
            {"name": "fine", "file": "."},
            {"name": "cron", "process": "no-such-process"},
        ]
        world.configure(json.dumps({"probes": probes}))
        world.watch()
        world.tmux.type(world.start_agent("work"), "Add a basket to the shop")
        wait_for(
            lambda: all(
                part in world.file("work") for part in ("probe `db`: port closed", "no answer in 0.2 s", "not running")
            )
        )
        listener.listen(99)
        wait_for(lambda: "port closed" not in world.file("work"))
    assert "fine" not in world.file("work")


@pytest.mark.parametrize("works", [True, False])
def test_the_second_reader_runs_at_a_trigger_and_its_failure_costs_nothing(world, works):
    answer = json.dumps({"items": [{"kind": "rule", "speaker": "user", "quote": "The auditors like pence"}]})
    script = f"import sys; assert 'auditors' in sys.stdin.read(); print({answer if works else 'oops'!r})"
    world.configure(json.dumps({"second_reader": {"command": [sys.executable, "-c", script]}}))
    world.watch()
    world.tmux.type(
        world.start_agent("work"), "Add a basket. The auditors like pence. => notice: Conversation compacted"
    )
    wait_for(
        lambda: (
            "## Standing rules" in world.file("work") if works else world.agent("work") and world.agent("work").warnings
        )
    )
    assert "Add a basket" in world.file("work")


@pytest.mark.parametrize("daemon_runs", [True, False])
def test_a_forgotten_fact_stays_gone_until_it_is_said_again(world, daemon_runs):
    daemon = world.watch()
    pane = world.start_agent("work", prefix=KEEPS)
    world.tmux.type(pane, "Add a basket to the shop. Never touch Vendor/. => notice: Conversation compacted")
    path = wait_for(lambda: world.episodes("work") and world.agent("work").transcript)
    if not daemon_runs:
        daemon.terminate()
        daemon.wait()
    assert "forgot rule: Never touch Vendor/." in world.run("forget", "work", "vendor/")
    daemon.terminate()
    daemon.wait()
    (world.home / "agents/work/snapshot.json").unlink()
    with open(path, "r+") as file:
        whole = file.read()
        file.seek(0)
        file.write("{}\n" + whole)
    world.watch()
    world.tmux.type(pane, "Never use tables")
    wait_for(lambda: "tables" in world.file("work"))
    copies = "".join(copy.read_text() for copy in (world.home / "agents/work/history").iterdir())
    assert (
        "Vendor"
        not in world.run("kindle", "work") + world.run("log", "work") + world.run("log", "work", "--json") + copies
    )
    world.tmux.type(pane, "Never touch Vendor/")
    wait_for(lambda: "Vendor" in world.file("work"))


def test_a_purge_blanks_the_text_in_every_file_though_it_stays_on_the_screen(world):
    ours = world.root / "NOTES.md"
    world.watch("-t", "work", "--handshake", ours)
    pane = world.start_agent("work", prefix=KEEPS)
    world.tmux.type(
        pane,
        f"Never touch vendor/. Log in to the {'very ' * 10}old shop with plumjam-tuesday. => notice: Conversation compacted",
    )
    wait_for(
        lambda: (
            "tuesday" in world.read(ours)
            and world.episodes("work")
            and "compacted" in world.file("work", "capture.log")
        )
    )
    world.run("forget", "work", "plumjam-tuesday", "--purge")
    world.tmux.type(pane, "Never use tables")
    wait_for(lambda: "tables" in world.read(ours) and "tables" in world.file("work", "screen_now.txt"))
    written = world.everything_written() + world.read(ours)
    assert "plum" not in written
    assert "tuesday" not in written
    assert "vendor/" in world.read(ours)
    assert world.agent("work").warnings == []


def test_forget_asks_a_person_before_it_takes_several_and_revives_no_finished_request(world):
    world.watch()
    world.say(world.working_agent(), "Move the archives of old invoices to cold storage => They are moved.")
    wait_for(lambda: "are moved" in world.file("shop"))
    screen = world.person("forget", "shop", "the", answers=["n"])
    assert "rule: Never touch the vendor folder." in screen and "nothing was changed" in screen
    assert "nothing was retired" in world.run("forget", "shop", "zebras")
    assert "Retire these" not in world.person("forget", "shop", "cold storage")
    assert "cold storage" not in world.file("shop") + world.run("log", "shop")
    assert "## Current task" not in world.file("shop") and "vendor folder" in world.file("shop")
    assert not world.json("recall", "cold storage", "--by", "words", "--agent", "shop")["hits"]
    assert world.json("recall", "they are moved", "--by", "words", "--agent", "shop")["hits"]


def test_forgetting_everything_empties_the_handshake(world):
    world.watch()
    world.tmux.type(world.start_agent("work"), "Add a basket to the shop => The basket still needs tests.")
    wait_for(lambda: "still needs" in world.file("work"))
    world.run("forget", "work", "--all")
    assert "basket" not in world.file("work")
    assert "basket" not in world.run("kindle", "work") + world.run("log", "work", "--json")


def test_a_renamed_agent_goes_on_and_its_old_name_is_an_alias(world):
    daemon = world.watch()
    pane = world.start_agent("work")
    world.tmux.type(pane, "Add a basket to the shop")
    wait_for(lambda: "basket" in world.file("work"))
    world.run("rename", "work", "cto")
    daemon.terminate()
    daemon.wait()
    world.watch()
    world.tmux.type(pane, "Never use tables")
    wait_for(lambda: "tables" in world.file("cto"))
    assert [agent.name for agent in world.report().agents] == ["cto"]
    assert "# Handshake: cto" in world.run("kindle", "work")
    assert "already" in world.run("rename", "work", "cto", code=1)


def test_ignored_sessions_and_folders_are_not_watched(world):
    world.configure("ignore:\n  sessions: ['scratch*']\n  folders: ['~/private']\n")
    world.start_agent("scratch1")
    world.start_agent("diary", world.project("private/diary"))
    world.start_agent("work")
    world.watch()
    wait_for(lambda: world.agent("work"))
    assert [agent.name for agent in world.report().agents] == ["work"]


def test_a_transcript_that_grows_is_read_without_waiting_for_a_poll(world):
    never_looks = "from observer.daemon import fleet, file_events; fleet.Fleet.tick = lambda _: None"
    world.watch(prelude=f"{never_looks}; file_events.REVIEW_EVERY = 0")
    world.working_agent(prefix=KEEPS)
    path = Path(wait_for(lambda: world.agent("shop").transcript))
    said = {"type": "user", "timestamp": stamp(time.time()), "message": {"content": "Now sort the rows by date."}}
    with path.open("a") as file:
        file.write(json.dumps(said) + "\n")

    def is_read():
        with path.open("a") as file:  # its folder may not have been watched yet
            file.write("\n")
        time.sleep(0.5)
        return "sort the rows by date" in world.file("shop")

    wait_for(is_read)
