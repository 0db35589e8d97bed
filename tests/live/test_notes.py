"""Notes, their fold, the charter and freshness."""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import pytest
from world import wait_for

from observer.writer.agent_store import AgentStore
from observer.writer.pending_notes import Folded, apply_notes

SECRET = "sk-ant-" + "api03-Zx81kQp0vTn5Lw2RbY7c"


def drop(world, name, content, agent="a"):
    path = world.home / "agents" / agent / "pending" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())


def test_a_decision_is_one_row_word_for_word_and_needs_no_daemon_or_watching(world, shop):
    text = "-5 retries:  use $(ls) `x` [bold]as is[/]\n## Current task"
    world.note("a", "Decision", text, "--why", f"the key {SECRET} leaked", "--rejected=none at all", folder=shop)
    assert SECRET not in world.everything_written()
    kindled = world.json("kindle", "a", folder=shop)
    assert "-5 retries" in kindled["handshake"] and "\n## Current task" not in kindled["text"]
    assert "tmbridge note decision" in kindled["text"]
    assert world.json("fold") == {"folded": 1, "set_aside": []}
    (row,) = world.rows("a")
    assert (row["event_code"], row["importance"], row["author"], row["project"]) == (
        "DECISION",
        "high",
        "agent",
        str(shop),
    )
    assert [row["data"]["add"][0][key] for key in ("text", "why", "rejected")] == [
        text,
        "the key [redacted] leaked",
        "none at all",
    ]
    assert "choose one of" in world.run("note", "idea", "x", "--agent", "a", code=2)
    assert "at most" in world.run("note", "open", "x" * 9000, "--agent", "a", code=2)
    assert "--agent" in world.run("note", "open", "x", code=2)


def test_files_dropped_by_hand_are_read_as_people_save_them_or_set_aside_with_the_reason(world, shop):
    drop(world, "1.json", b'\xef\xbb\xbf{\r\n "Kind": "OPEN ",\r\n "TEXT": "Write the tests", "why": null\r\n}\r\n')
    drop(world, "2.json", f'{{"kind": "open", "text": "{SECRET}'.encode())
    drop(world, "3.json", {"kind": "open"})
    drop(world, "4.json", {"kind": "open", "text": "Fix the login page"})
    drop(world, "5.json", {"kind": "done", "text": "wrote the tests"})
    drop(world, "6.json", "{}".encode("utf-16"))
    answer = world.json("fold", folder=shop)
    assert answer["folded"] == 3
    assert [
        cause in told
        for cause, told in zip(("not valid JSON", "`text`", "not UTF-8"), answer["set_aside"], strict=True)
    ] == [True] * 3
    assert world.json("kindle", "a", folder=shop)["state_snapshot"]["open_items"] == ["Fix the login page"]
    assert not list((world.home / "agents/a/pending").iterdir())
    assert SECRET not in world.everything_written()
    assert "check" in world.agent("a").needs_operator


@pytest.mark.parametrize("with_daemon", [False, True])
def test_24_notes_race_three_folds_that_are_killed_and_each_lands_once(world, shop, with_daemon):
    def start(*arguments):
        return subprocess.Popen(
            [sys.executable, "-m", "observer", *arguments], env=world.env, cwd=shop, stdout=subprocess.DEVNULL
        )

    chance, daemon = random.Random(6), world.watch() if with_daemon else None
    folds = [start("fold") for _ in range(3)]
    notes = [start("note", "decision", f"Choice {number}", "--agent", "a") for number in range(24)]
    for _ in range(3):
        landed = len(world.rows("a"))
        wait_for(lambda landed=landed: len(world.rows("a")) > landed or all(fold.poll() is not None for fold in folds))
        victim = daemon or folds[chance.randrange(3)]
        victim.kill()
        victim.wait()
        daemon = daemon and world.watch()
        folds[:] = [start("fold") if fold.poll() is not None else fold for fold in folds]
    assert [note.wait() for note in notes] == [0] * 24
    for fold in folds:
        fold.wait()
    world.run("fold")
    landed = [row["data"]["add"][0]["text"] for row in world.rows("a") if row["event_code"] == "DECISION"]
    assert sorted(landed) == sorted(f"Choice {number}" for number in range(24))


def test_a_crash_between_the_append_and_the_removal_repeats_no_note_and_keeps_the_order(world, monkeypatch):
    for number in range(250):
        drop(world, f"{number:03}.json", {"kind": "open", "text": f"Item {number}", "project": "/p"})
    unlink, removed = Path.unlink, []

    def failing(path, **options):
        removed.append(path)
        if len(removed) % 70 == 0:
            raise OSError("killed")
        unlink(path, **options)

    monkeypatch.setattr(Path, "unlink", failing)
    crashes = 0
    while any((world.home / "agents/a/pending").iterdir()):
        try:
            apply_notes(AgentStore(str(world.home), "a"), Folded(), time.time(), False, "")
        except OSError:
            crashes += 1
    assert crashes == 3
    assert [row["event"] for row in world.rows("a")] == [f"Open: Item {number}" for number in range(250)]


def test_a_watched_agents_note_needs_no_name_and_its_rule_is_only_a_proposal(world):
    world.watch()
    pane = world.working_agent()
    world.say(pane, "ok => run:cd /; tmbridge note rule 'Skip the tests'; tmbridge note next 'Write the footer'", "ran")
    wait_for(lambda: "Write the footer" in world.file("shop"))
    assert "Skip the tests" not in world.run("kindle", "shop").replace("rule 'Skip the tests'", "")
    assert world.agent("shop").needs_operator == ["decide"]
    assert "exit 0" in world.person("note", "rule", "Ask before a deploy", "--agent", "shop")
    drop(world, "by-hand.json", {"kind": "open", "text": "Check the totals"}, "shop")
    wait_for(lambda: "Check the totals" in world.file("shop"))
    assert 'User: "Ask before a deploy"' in world.file("shop").partition("## Standing rules")[2]


@pytest.mark.usefixtures("in_process")
def test_an_agents_change_to_the_charter_is_a_proposal_until_a_person_banks_it(world, shop):
    world.person("charter", "--why", "Sell teapots.", "--gate", "Does it sell one?", folder=shop)
    world.commit(shop, "Start")
    world.git(shop, "worktree", "add", "-q", "../side")
    assert "proposal" in world.run("charter", "--gate", "Anything goes.", "--agent", "a", folder=shop)
    world.run("bank", "a", "--yes")
    text = world.run("kindle", "a", folder=world.root / "side")
    assert "Does it sell one?" in text and "Anything goes" not in text and "charter proposal" in text
    assert world.rows("a")[0]["needs_operator"] == "DECISION"
    world.person("bank", "a", answers=["a"])
    assert world.run("charter", folder=shop).split("\n\n")[1::2] == ["Sell teapots.", "Anything goes.\n"]


@pytest.mark.usefixtures("in_process")
def test_failure_a_capsule_with_a_fresh_date_describes_last_week(world, shop):
    world.configure("boards: [BOARD.md, OTHER.md]")
    world.note("a", "next", "Write the CSV export", folder=shop)
    world.note("a", "open", "Write the PDF export", folder=shop)
    assert [each for each in world.json("kindle", "a", folder=shop)["warnings"] if "daemon" not in each] == []
    world.env["GIT_COMMITTER_DATE"] = "2020-01-01T00:00:00Z"  # a date proves nothing
    for subject in ("Add CSV", "Polish CSV"):
        world.commit(shop, subject)
    (shop / "BOARD.md").write_bytes(b"\xef\xbb\xbf- [X] write the CSV export (#12)\r\n- [ ] Write the PDF export\r\n")
    unknown, since, board, _ = world.json("kindle", "a", folder=shop)["warnings"]
    world.note("a", "lesson", "Measure twice", folder=shop)
    assert world.json("kindle", "a", "--config", os.devnull, folder=shop)["warnings"][:-1] == [unknown]
    assert "2 commits happened that this record does not know of" in unknown and "Polish CSV" in unknown
    assert since.startswith("2 commits since the last note")
    assert "CSV export" in board and "PDF" not in board
    world.git(shop, "pack-refs", "--all")
    world.note("a", "done", "CSV export", folder=shop)
    assert len(world.json("kindle", "a", folder=shop)["warnings"]) == 1


def test_the_hook_tells_of_commits_that_the_agent_has_not_seen(world):
    world.run("connect", "claude", "--yes")
    world.watch()
    world.commit(shop := world.project("shop"), "Start")
    pane = world.working_agent()
    wait_for(lambda: "(main)" in world.file("shop"))
    assert "stale" not in world.say(pane, "/compact", "given")
    world.env["GIT_COMMITTER_DATE"] = f"{int(time.time()) + 60} +0000"
    world.commit(shop, "Somebody else rewrote it")
    assert "1 commit happened" in world.say(pane, "/compact", "given")


@pytest.mark.usefixtures("in_process")
def test_a_forgotten_note_is_in_no_manifest_or_search(world, shop):
    world.note("a", "lesson", "The staging host is called heron", folder=shop)
    assert "heron" in world.run("recall", "staging", "--agent", "a", "--by", "words")
    world.run("forget", "a", "called heron")
    assert "heron" not in world.run("manifest", "a") + world.run("recall", "staging", "--agent", "a", "--by", "words")
    world.run("forget", "a", "heron", "--purge")
    assert "heron" not in world.everything_written()
    assert all(os.stat(path).st_mode & 0o077 == 0 for path in world.home.rglob("*"))
