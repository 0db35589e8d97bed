"""Two agents become one, also when the writer is killed half-way; and a deleted project costs no more writes."""

import os
import time
from pathlib import Path

import pytest

from observer.base.errors import Refused
from observer.base.paths import WARM_START, agent_folder, project_folder
from observer.config.schema import Config
from observer.memory.namespaces import Scope
from observer.state.forgetting import is_forgotten, shown_row
from observer.state.records import Claim, Counters, Cursor, Data, Fact, Fingerprints, Row, fact_id, stamp
from observer.store.agents import agent_names, load_agent, true_name
from observer.store.ledger import Ledger
from observer.writer import merging
from observer.writer.agent_store import AgentStore
from observer.writer.requests import Forget, Record, Rename, RulesChanged, TakeClaims
from observer.writer.writer import Writer
from triggers.episodes import Episode


class Killed(BaseException):
    pass


def ask(writer, agent, text, project="/shop"):
    now = time.time()
    facts = [Fact(fact_id(kind, text), kind, text, now, "user", "transcript", turn=1) for kind in ("prompt", "task")]
    row = Row(timestamp=stamp(now), event=text, project=project, data=Data(add=facts, counters=Counters(turn=1)))
    writer.apply(Record(agent=agent, row=row), now)
    time.sleep(0.002)  # rows are stamped to the millisecond


@pytest.fixture
def writer(tmp_path):
    writer = Writer(str(tmp_path), Config())
    ask(writer, "old", "Add a basket")
    ask(writer, "new", "Add a checkout")
    return writer


def assert_merged(home):
    assert agent_names(home) == ["old"]
    assert true_name(home, "new") == "old"
    rows = list(Ledger(agent_folder(home, "old")).rows())
    assert [(row.seq, row.event) for row in rows] == [
        (1, "Add a basket"),
        (2, "Add a checkout"),
        (3, "Merged new into old."),
    ]
    capsule = load_agent(home, "old").state.capsule("/shop")
    assert [(fact.turn, fact.text) for fact in capsule.of("prompt")] == [(1, "Add a basket"), (2, "Add a checkout")]
    assert [fact.text for fact in capsule.of("task")] == ["Add a checkout"]


@pytest.mark.parametrize(
    ("owner", "step"),
    [
        (AgentStore, "append_history"),
        (merging, "_replace_with_alias"),
        (Path, "symlink_to"),
        (merging, "_take_files"),
        (merging, "remove_files_in"),
    ],
)
def test_a_merge_that_is_killed_and_sent_again_happens_once(writer, monkeypatch, owner, step):
    def die(*_):
        raise Killed

    request = Rename(agent="new", new="old", merge=True)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(owner, step, die)
        writer.apply(request, time.time())
    successor = Writer(writer.home, Config())
    assert agent_names(writer.home) == (["new", "old"] if step == "append_history" else ["old"])
    successor.apply(request, time.time())
    assert_merged(writer.home)


def test_the_waiting_notes_of_both_are_in_the_merged_state(writer):
    for name in ("old", "new"):
        note = Path(agent_folder(writer.home, name), "pending", "note.json")
        note.parent.mkdir()
        note.write_text(f'{{"kind": "open", "text": "Left by {name}", "project": "/shop"}}')
    writer.apply(Rename(agent="new", new="old", merge=True), time.time())
    notes = load_agent(writer.home, "old").state.capsule("/shop").notes("open")
    assert sorted(note.text for note in notes) == ["Left by new", "Left by old"]


def test_a_purge_reaches_what_was_merged(writer):
    Path(agent_folder(writer.home, "new"), "capture.log").write_text("Add a checkout\n")
    writer.apply(Rename(agent="new", new="old", merge=True), time.time())
    assert_merged(writer.home)
    assert [path.name for path in Path(writer.home).glob("agents/old/merged/*/*")] == ["capture.log"]
    writer.apply(Forget(agent="old", text="a checkout", purge=True), time.time())
    files = [path for path in Path(writer.home).rglob("*") if path.is_file()]
    assert [path for path in files if b"a checkout" in path.read_bytes()] == []


@pytest.mark.parametrize(("other", "fault"), [("new", "one agent already"), ("olf", "did you mean `old`")])
def test_a_merge_needs_another_known_agent(writer, other, fault):
    with pytest.raises(Refused, match=fault):
        writer.apply(Rename(agent="new", new=other, merge=True), time.time())


def test_the_files_of_a_deleted_project_are_not_written_again(writer, tmp_path):
    projects = [str(tmp_path / name) for name in ("deleted", "kept", "latest")]
    os.mkdir(projects[1])
    for project in projects:
        ask(writer, "work", "Add a basket", project)
    files = [Path(project_folder(writer.home, "work", project), WARM_START) for project in projects]
    for file in files:
        file.write_text("as it was")
    AgentStore(writer.home, "work").flush(time.time())
    assert [file.read_text() == "as it was" for file in files] == [True, False, False]


def test_a_merge_keeps_the_tombstones_and_the_claims_of_both(writer):
    now = time.time()
    for name in ("old", "new"):
        writer.apply(Forget(agent=name, text=f"{name} word"), now)
        claims = [Claim(f"/shop/{name}.py", "/shop", now)]
        writer.apply(TakeClaims(agent=name, claims=claims, fingerprints=Fingerprints(now)), now)
    writer.apply(Rename(agent="new", new="old", merge=True), time.time())
    state = load_agent(writer.home, "old").state
    assert sorted(state.claims) == ["/shop/new.py", "/shop/old.py"]
    assert [is_forgotten(f"{name} word", now, state.tombstones) for name in ("old", "new", "no")] == [True, True, False]


def log_of(home, name):
    stones = load_agent(home, name).state.tombstones
    return str([shown_row(row, stones) for row in Ledger(agent_folder(home, name)).rows()])


@pytest.mark.parametrize("purge", [False, True])
@pytest.mark.parametrize(("forgets", "gone", "kept"), [("old", "basket", "checkout"), ("new", "checkout", "basket")])
def test_a_merge_after_forgetting_all_hides_only_that_agents_history(writer, forgets, gone, kept, purge):
    writer.apply(Forget(agent=forgets, text="", purge=purge), time.time())
    writer.apply(Rename(agent="new", new="old", merge=True), time.time())
    stones = load_agent(writer.home, "old").state.tombstones
    rows = [shown_row(row, stones) for row in Ledger(agent_folder(writer.home, "old")).rows()]
    assert {fact.text for row in rows for fact in row.data.add} == {f"Add a {kept}"}
    assert gone not in log_of(writer.home, "old")


def test_what_was_forgotten_before_a_merge_is_neither_tailed_nor_read_again(writer):
    now = time.time()
    log, later = Path(agent_folder(writer.home, "old"), "capture.log"), f"{stamp(now + 5)} | Add a till\n"
    log.write_text(f"{stamp(now - 5)} | Add a basket\ntorn basket\n{later}")
    (rotated := log.with_suffix(".log.1")).write_text(f"{stamp(now - 9)} | Add a basket\n")
    row = Row(timestamp=stamp(now), event="Read.", project="/shop", data=Data(transcript=Cursor("/t.jsonl")))
    writer.apply(Record(agent="old", row=row), now)
    writer.apply(Forget(agent="old", text=""), now + 1)
    writer.apply(Rename(agent="new", new="old", merge=True), now + 1.1)
    assert (log.read_text(), rotated.read_text()) == (later, "")
    assert load_agent(writer.home, "old").state.transcripts["/shop"].known_until == now + 1


def test_a_failed_merge_after_forgetting_all_leaves_both_as_they_were(writer, monkeypatch):
    def die(*_):
        raise Killed

    writer.apply(Forget(agent="old", text=""), time.time())
    before = load_agent(writer.home, "old").state
    monkeypatch.setattr(AgentStore, "append_history", die)
    with pytest.raises(Killed):
        writer.apply(Rename(agent="new", new="old", merge=True), time.time())
    after = load_agent(writer.home, "old").state
    assert (after.capsules, after.tombstones) == (before.capsules, before.tombstones)
    assert "Add a checkout" in log_of(writer.home, "new")


def test_a_merge_keeps_the_dated_copies_of_both_and_how_the_later_one_ended(writer):
    for name in ("old", "new"):
        writer.apply(Record(agent=name, row=ending(time.time())), time.time())
        Path(agent_folder(writer.home, name), "history/same.md").write_text(name)
        time.sleep(0.002)
    writer.apply(Rename(agent="new", new="old", merge=True), time.time())
    assert sorted(path.read_text() for path in Path(writer.home).glob("agents/old/history/*same.md")) == ["new", "old"]
    assert load_agent(writer.home, "old").state.capsule("/shop").reason.turn == 2


def ending(now):
    return Row(
        timestamp=stamp(now), event="", episode="exit", project="/shop", data=Data(episode=Episode("exit", now, "gone"))
    )


def test_a_note_that_comes_during_a_merge_is_kept(writer, monkeypatch):
    link = Path.symlink_to

    def note_first(path, target):
        monkeypatch.setattr(Path, "symlink_to", link)
        (path / "pending").mkdir(parents=True)
        (path / "pending/late.json").write_text("{}")
        link(path, target)

    monkeypatch.setattr(Path, "symlink_to", note_first)
    writer.apply(Rename(agent="new", new="old", merge=True), time.time())
    assert_merged(writer.home)
    assert Path(writer.home, "agents/old/pending/late.json").exists()


def test_a_rule_is_dropped_and_a_namespace_read_by_an_earlier_name(writer):
    writer.apply(Rename(agent="old", new="cto"), time.time())
    writer.apply(RulesChanged(dropped={"old": [("/shop", fact_id("task", "Add a basket"))]}), time.time())
    assert load_agent(writer.home, "cto").state.capsule("/shop").of("task") == []
    assert Scope.of(writer.home, Config(reads=("old",)), "new", "/shop").allows("agent:cto")


def test_an_episode_that_was_forgotten_stays_so_after_a_merge(writer):
    row = ending(time.time())
    row.data.episode = Episode("exit", time.time(), "gone", text="Acme hung up")
    writer.apply(Record(agent="old", row=row), time.time())
    writer.apply(Forget(agent="old", text=""), time.time() + 0.01)
    writer.apply(Rename(agent="new", new="old", merge=True), time.time() + 0.02)
    assert [episode.text for episode in load_agent(writer.home, "old").state.recent] == ["[forgotten]"]
