"""The Nth write, fsync or rename of each write path fails, for every N. A retry leaves nothing lost or doubled."""

import itertools
import os
import time
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest
from failing_disk import CALLS, SOAK, fails_at

from observer.base.notes import drop_note
from observer.config.schema import Config
from observer.config.template import add_to_config
from observer.memory.chat.reading import ChatEntry
from observer.state.records import Claim, Data, Fact, Fingerprints, Row, stamp
from observer.store.agents import agent_names, load_agent, true_name
from observer.store.ledger import Ledger
from observer.writer import requests
from observer.writer.writer import Writer

NOW = time.time()
CALLER = SimpleNamespace(name=None, project="", is_person=False)


def task(agent, text):
    fact = Fact(text, "task", text, NOW - 60, "user", "screen")
    return requests.Record(agent=agent, row=Row(timestamp=stamp(NOW), event=text, project="/p", data=Data(add=[fact])))


def claim(path):
    return requests.TakeClaims(agent="a", claims=[Claim(path, "/p", NOW)], fingerprints=Fingerprints(NOW))


REQUESTS = {
    "record": task("a", "Translate the help pages"),
    "notes": requests.ApplyNotes(),
    "claim": claim("/p/second"),
    "release": requests.Release(agent="a", fingerprints={}),
    "import": requests.Import(agent="a", project="/p", entries=[ChatEntry("k", NOW, "DECISION", "Use plain CSV")]),
    "forget": requests.Forget(agent="a", text="ox"),
    "purge": requests.Forget(agent="a", text="ox", purge=True),
    "rules": requests.RulesChanged(dropped={"a": [("/p", "Feed the ox")]}),
    "dismiss": requests.Dismiss(agent="a"),
    "rename": requests.Rename(agent="a", new="c"),
    "merge": requests.Rename(agent="a", new="b", merge=True),
}


def prepared(home):
    writer = Writer(str(home), Config())
    for request in (task("a", "Feed the ox"), task("b", "Paint the barn"), claim("/p/first")):
        writer.apply(request, NOW)
    drop_note(str(home), "a", CALLER, "open", "Order more hay")
    return writer


def outcome(home):
    """What each agent has on disk, without the reports of the failure itself."""
    found = {"alias": true_name(str(home), "a")}
    for name in agent_names(str(home)):
        folder, state = home / "agents" / name, load_agent(str(home), name).state
        found[name] = (
            [row.event for row in Ledger(str(folder)).rows() if row.event_code != "ERROR"],
            sorted(fact.text for capsule in state.capsules.values() for fact in capsule.facts.values()),
            list(state.claims),
            [path.name for path in folder.glob("pending/*.json")],
            [path.read_text().partition("\n")[2] for path in folder.glob("HANDSHAKE.md")],
        )
    return found


@pytest.fixture(autouse=True)
def quick_disk(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.mark.parametrize("restarted", [False, True] if SOAK else [False])
@pytest.mark.parametrize("call", CALLS if SOAK else ["fsync"])
@pytest.mark.parametrize("path", REQUESTS)
def test_a_request_that_is_sent_again_ends_as_if_nothing_had_failed(tmp_path, monkeypatch, path, call, restarted):
    message = msgspec.json.encode(REQUESTS[path])
    prepared(tmp_path / "0").apply(requests.decode(message), NOW)
    expected = outcome(tmp_path / "0")
    for nth in itertools.count(1):
        home = tmp_path / str(nth)
        writer = prepared(home)
        if not fails_at(nth, call, monkeypatch, lambda writer=writer: writer.apply(requests.decode(message), NOW)):
            break
        if restarted:
            writer = Writer(str(home), Config())
        writer.apply(requests.decode(message), NOW)
        writer.apply(requests.Flush(), NOW)
        assert outcome(home) == expected, f"{call} number {nth}"
    assert nth > 1


def test_a_row_that_follows_a_failed_purge_leaves_the_ledger_whole(tmp_path, monkeypatch):
    for nth in itertools.count(1):
        writer = prepared(tmp_path / str(nth))
        if not fails_at(nth, "fsync", monkeypatch, lambda writer=writer: writer.apply(REQUESTS["purge"], NOW)):
            break
        writer.apply(task("a", "Mend the fence"), NOW)
        rows = list(Ledger(writer.store("a").folder).rows())
        assert [row.seq for row in rows] == list(range(1, len(rows) + 1))
        assert rows[-1].event == "Mend the fence"
    assert nth > 1


@pytest.mark.parametrize("call", CALLS)
def test_a_note_that_is_made_again_after_an_error_is_there_once(tmp_path, monkeypatch, call):
    for nth in itertools.count(1):
        home = str(tmp_path / str(nth))

        def note(home=home):
            drop_note(home, "a", CALLER, "open", "Order more hay")

        if not fails_at(nth, call, monkeypatch, note):
            break
        note()
        assert len(list(Path(home).glob("agents/a/pending/*"))) == 1, f"{call} number {nth}"
    assert nth > 1


def test_lines_that_are_added_to_the_config_again_after_an_error_are_there_once(tmp_path, monkeypatch):
    (config := tmp_path / "config.yaml").write_text("interval: 3\n")
    lines = "agents:\n  '*': {resume: true}\n"
    assert fails_at(1, "write", monkeypatch, lambda: add_to_config(config, lines))
    assert config.read_text() == "interval: 3\n"
    add_to_config(config, lines)
    assert config.read_text() == f"interval: 3\n\n{lines}"
