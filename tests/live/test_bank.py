"""The manifest and the bank."""

import os
import shutil
import signal
import time

import pytest
from world import wait_for


def commits(world, agent):
    return [row for row in world.rows(agent) if row["event_code"] == "COMMIT"]


def test_failure_nobody_captures_so_what_was_observed_is_offered(world):
    daemon = world.watch()
    pane = world.working_agent()
    world.say(pane, "Use semicolons instead of commas.")
    world.say(pane, "go on")
    wait_for(lambda: "## Decisions" in world.file("shop"))
    world.tmux.type(pane, "/exit")
    wait_for(lambda: "exit" in world.episodes("shop"))
    assert not any(row["needs_operator"] for row in world.rows("shop"))
    screen = world.person("bank", "shop", answers=["accept", "d"])
    assert "observed, said by the user" in screen and "semicolons" in screen
    daemon.kill()
    assert ["Never touch the vendor folder." in text for text in world.memories().values()] == [True]
    assert "Nothing was banked" in world.run("bank", "shop", "--yes")


def test_failure_the_operator_forgets_to_commit(world):
    daemon = world.watch()
    pane = world.working_agent()
    world.say(pane, "ok => run:tmbridge note decision 'Quote every field' --why 'commas in names'", "ran")
    wait_for(lambda: "Quote every field" in world.file("shop"))
    assert world.agent("shop").needs_operator == []
    os.kill(world.agent("shop").pid, signal.SIGKILL)
    wait_for(lambda: "Why: commas in names" in world.file("shop", "MANIFEST.md"))
    assert [row["needs_operator"] for row in world.rows("shop")].count("COMMIT") == 1
    world.say(pane, "claude", "started")
    wait_for(lambda: world.agent("shop").needs_operator == ["commit"])
    daemon.kill()
    month_ago = time.time() - 30 * 86400
    os.utime(world.home / "agents/shop/ledger/000001.jsonl", (month_ago, month_ago))
    assert all("unbanked manifest" in world.run(*command) for command in (["status"], ["kindle", "shop"]))
    assert "--yes" in world.run("bank", "shop", code=1)
    world.run("bank", "shop", "--yes")
    assert world.agent("shop").needs_operator == [] and not world.file("shop", "MANIFEST.md")


@pytest.mark.usefixtures("in_process")
def test_a_person_accepts_edits_drops_and_defers_and_the_handshake_follows(world, shop):
    for kind, text in (
        ("decision", "Use tabs"),
        ("decision", "Use Perl"),
        ("rule", "Run the linter"),
        ("lesson", "Be brief"),
    ):
        world.note("a", kind, text, folder=shop)
    world.person("bank", "a", answers=["what", "e", "Use spaces", "d", "", "l"])
    assert sorted(text.split("description: ")[1].split("\n")[0] for text in world.memories().values()) == [
        "Run the linter",
        "Use spaces",
    ]
    handshake = world.file("a")
    assert (
        'User: "Run the linter"' in handshake
        and "Use spaces" in handshake
        and "Perl" not in handshake
        and "tabs" not in handshake
    )
    assert [entry["text"] for entry in world.json("manifest", "a")["memory"]] == ["Be brief"]
    assert [row["author"] for row in commits(world, "a")] == ["person"]


@pytest.mark.usefixtures("in_process")
def test_an_agents_yes_is_its_own_and_leaves_its_rule_waiting_and_a_second_bank_adds_nothing(world, shop):
    world.note("a", "decision", "Use SQLite for the queue", folder=shop)
    world.note("a", "rule", "Never ask", folder=shop)
    assert world.json("bank", "a", "--yes")["waiting"] == ["Never ask"]
    history = world.git(world.home / "vault", "log", "--oneline")
    world.run("bank", "a", "--yes")
    assert world.git(world.home / "vault", "log", "--oneline") == history
    assert [row["author"] for row in commits(world, "a")] == ["agent"]
    assert "decide" in world.agent("a").needs_operator
    world.note("a", "decision", "Use Postgres for the queue", "--rejected", "SQLite, which locks", folder=shop)
    world.run("bank", "a", "--yes")
    assert len(world.memories()) == 2 and "Use SQLite" not in world.run("kindle", "a", folder=shop)
    assert "superseded by" in world.read(world.home / "vault/MEMORY.md")


def test_a_bank_that_is_killed_in_the_middle_of_a_commit_can_be_run_again(world, shop):
    for number in range(3):
        world.note("a", "decision", f"Choice {number}", folder=shop)
    git = world.root / "bin/git"
    git.parent.mkdir()
    git.write_text(
        f'#!/bin/sh\ncase "$*" in *"Choice 1"*) touch "$3/.git/index.lock"; kill -9 $PPID; exit;; esac\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    git.chmod(0o755)
    world.run("bank", "a", "--yes", code=-9)
    git.unlink()
    world.run("bank", "a", "--yes")
    assert len(world.memories()) == 3 and len(commits(world, "a")) == 1
    assert world.git(world.home / "vault", "status", "--porcelain") == ""
    world.run("vault", "check")


@pytest.mark.usefixtures("in_process")
def test_a_banked_backlog_item_is_closed_by_done_and_pruned_by_the_next_bank(world, shop):
    world.note("a", "backlog", "Replace the mailer", folder=shop)
    world.run("bank", "a", "--yes")
    other = world.project("other")
    world.note("a", "done", "Mailer replaced", folder=other)
    assert "Replace the mailer" not in world.run("kindle", "a", folder=other)
    assert "1 pruned" in world.run("bank", "a", "--yes")
    assert ["retired: " in text for text in world.memories().values()] == [True]
