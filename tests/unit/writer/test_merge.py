"""Two agents become one, also when the writer is killed half-way; and a deleted project costs no more writes."""

import os
import time
from pathlib import Path

import pytest

from observer.base.errors import Refused
from observer.base.paths import WARM_START, agent_folder, project_folder
from observer.config.schema import Config
from observer.state.records import Counters, Data, Fact, Row, fact_id, stamp
from observer.store.agents import agent_names, load_agent, true_name
from observer.store.ledger import Ledger
from observer.writer import merging
from observer.writer.agent_store import AgentStore
from observer.writer.requests import Forget, Record, Rename
from observer.writer.writer import Writer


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
