"""`setup` reads stored sessions, and a person's own notes need neither a name nor an approval."""

import json
import os
import re
import time

import pytest
from world import wait_for

from observer.operations import past
from observer.state.records import stamp

START = time.time() - 86400
KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def store(world, folder, session, *prompts, start=START, entrypoint="cli"):
    path = world.root / ".claude/projects" / re.sub(r"\W|_", "-", str(folder)) / f"{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    common = {"type": "user", "sessionId": session, "cwd": str(folder), "entrypoint": entrypoint}
    rows = [
        common | {"uuid": f"{session}{n}", "timestamp": stamp(start + n), "message": {"role": "user", "content": text}}
        for n, text in enumerate(prompts)
    ]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    os.utime(path, (start + len(rows),) * 2)


def read(world):
    return world.run("setup", "--past", "2w")


def rules(world):
    return [(rule["status"], rule["text"]) for rule in world.json("rule", "list")]


def prompts(world):
    facts = (fact for row in world.rows("shop-past") for fact in row["data"].get("add", ()))
    return [fact["text"] for fact in facts if fact["kind"] == "prompt"]


def test_past_sessions_are_found_and_impose_nothing(world, shop):
    store(world, shop, "a", "Never touch the vendor folder.", f"Add a CSV export with the token {KEY}")
    store(world, shop, "b", "Never push to main.", start=START + 100)
    store(world, shop, "script", "Never print more than a line.", entrypoint="sdk-cli")
    store(world, shop, "old", "Never use tabs.", start=START - 20 * 86400)
    world.watch()
    assert "Read 3 session(s) of 1 project(s)" in read(world)
    assert "Add a CSV export" in world.person("recall", "csv", "--by", "words")
    assert rules(world) == [("past", "Never touch the vendor folder."), ("past", "Never push to main.")]
    assert KEY not in world.everything_written()
    assert world.report().agents == []
    assert "shop-past" not in world.run("restore")
    world.person("rule", "add", world.json("rule", "list")[1]["id"])
    world.start_agent("shop", shop)
    wait_for(lambda: world.agent("shop"))
    start = world.run("kindle", "shop", folder=shop)
    assert "Never push to main" in start
    assert "vendor" not in start
    assert "CSV" not in start


def test_past_sessions_are_recalled_by_a_script_and_by_their_own_projects_agents(world, shop, in_process):
    blog = world.project("blog")
    store(world, shop, "a", "Add a CSV export")
    read(world)
    world.note("seller", "state", "The CSV export is mine", folder=shop)
    world.note("writer", "state", "at work", folder=blog)
    for folder, options, hits in ((shop, [], 1), (shop, ["--agent", "seller"], 2), (blog, ["--agent", "writer"], 0)):
        assert len(world.json("recall", "csv", "--by", "words", *options, folder=folder)["hits"]) == hits


def test_a_session_that_grew_repeats_nothing_and_brings_no_dropped_rule_back(world, shop):
    said = ["Never touch the vendor folder.", "Add a CSV export"]
    store(world, shop, "a", *said)
    read(world)
    assert "no unread session" in read(world)
    assert "dropped" in world.person("rule", "drop", "vendor")
    store(world, shop, "a", *said, "Now add a PDF export")
    read(world)
    assert prompts(world) == [*said, "Now add a PDF export"]
    assert rules(world) == []


def test_a_reading_that_was_stopped_goes_on(world, shop, in_process, monkeypatch):
    said = [f"Add export number {number}" for number in range(5)]
    store(world, shop, "a", *said)
    submit = past.submit

    def interrupted(*arguments):
        submit(*arguments)
        submit(*arguments)  # as when its answer was lost
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(past, "OFFERED", 2)
        patch.setattr(past, "submit", interrupted)
        assert "reads the rest" in world.run("setup", "--past", "2w", code=1)
    assert prompts(world) == said[:2]
    monkeypatch.setattr("observer.writer.writer.IMPORT_SLICE", 0)
    read(world)
    assert prompts(world) == said


def test_ignored_folders_and_purged_texts_stay_out(world, shop, in_process):
    private = world.project("private")
    world.configure(f"ignore: {{folders: ['{private}']}}")
    world.note("other", "state", "ask Zebulon")
    world.run("forget", "other", "Zebulon", "--purge", "--yes")
    store(world, private, "a", "Draft the merger letter")
    store(world, shop, "b", "Send Zebulon the export")
    assert "Read 1 session(s)" in read(world)
    assert prompts(world) == ["Send [purged] the export"]


def test_what_was_forgotten_is_not_read_from_another_session(world, shop, in_process):
    store(world, shop, "a", "Never mail Zebulon.")
    read(world)
    world.run("forget", "shop-past", "Zebulon", "--yes")
    store(world, shop, "b", "Never phone Zebulon.", "Never push to main.", start=START + 100)
    read(world)
    assert rules(world) == [("past", "Never push to main.")]
    world.run("forget", "shop-past", "Zebulon", "--purge", "--yes")
    assert "Zebulon" not in world.everything_written()


def test_an_agent_of_the_same_name_is_left_alone(world, shop, in_process):
    world.note("shop-past", "state", "at work", folder=shop)
    world.run("fold")
    store(world, shop, "a", "Never push to main.")
    read(world)
    assert [rule["agent"] for rule in world.json("rule", "list")] == ["shop-past-2"]


def test_what_a_daemon_read_is_skipped_and_its_bookkeeping_is_not_recalled(world, shop):
    world.watch()
    pane = world.start_agent("shop", shop, prefix="KEEPS_TRANSCRIPT=1")
    world.say(pane, "Add a CSV export => Done.")
    wait_for(lambda: any("transcript" in row["data"] for row in world.rows("shop")))
    assert "no unread session" in read(world)
    world.run("claim", "ledgerless.py", "--agent", "shop", folder=shop)
    assert world.json("recall", "watching claimed", "--by", "words", "--agent", "shop")["hits"] == []


def test_recall_prints_no_progress_into_a_pipe(capsys):
    from observer.cli.common import show_progress

    show_progress("indexing", 1, 2)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("watched", [None, "builder"])
def test_a_persons_note_needs_no_name_and_no_approval(world, shop, watched):
    name = watched or "shop"
    if watched:
        world.watch()
        world.start_agent(watched, shop)
        wait_for(lambda: world.file(watched, "seat.json"))
    world.note(name, "lesson", "The agent's own lesson", folder=shop)
    assert f"noted for {name}: decision, and kept" in world.person("note", "decision", "Use metres", folder=shop)
    assert ["Use metres" in text for text in world.memories().values()] == [True]
    assert [entry["text"] for entry in world.json("manifest", name)["memory"]] == ["The agent's own lesson"]
