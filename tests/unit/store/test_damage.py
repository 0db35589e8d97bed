"""What is lost from a ledger is said, and the best that is left is used."""

import re
from pathlib import Path

import pytest
from talk import Talk

from observer.config.schema import Config
from observer.handshake.render import render_handshake
from observer.memory.lasting import LastingMemoryCache
from observer.operations.status import agent_report, current_report, warnings_for
from observer.store import ledger
from observer.store.agents import FOR_THE_AGENT, dated_copies, load_agent, report_losses
from observer.writer.agent_store import AgentStore

LOSSES = {
    "deleted": Path.unlink,
    "emptied": lambda path: path.write_bytes(b""),
}


def written(home, snapshot, turns=1):
    store = AgentStore(str(home), "work")
    talk = Talk(store.journal, now=1_700_000_000.0)
    talk.user("Add a basket to the shop. Never touch migrations/.")
    store.flush(talk.now)
    for number in range(turns):
        talk.edit(f"basket{number}.py").agent("The basket is added.").user("go on")
        store.flush(talk.now)
    store.checkpoint()
    if not snapshot:
        Path(store.folder, "snapshot.json").unlink()
    return store


def segments(store):
    return sorted(Path(store.folder).glob("ledger/*"))


def said(home):
    return " ".join(map(str, current_report(str(home), everything=True).agents[0].warnings))


@pytest.mark.parametrize("snapshot", [True, False])
def test_a_whole_ledger_raises_no_alarm(tmp_path, monkeypatch, snapshot):
    monkeypatch.setattr(ledger, "SEGMENT_SIZE", 2000)
    written(tmp_path, snapshot, turns=5)
    assert said(tmp_path) == ""


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("which", [0, 2, -1])
def test_beside_a_snapshot_a_lost_segment_loses_no_fact_and_is_said(tmp_path, monkeypatch, loss, which):
    monkeypatch.setattr(ledger, "SEGMENT_SIZE", 2000)
    store = written(tmp_path, snapshot=True, turns=5)
    LOSSES[loss](segments(store)[which])
    assert load_agent(str(tmp_path), "work").state.capsules == store.journal.state.capsules
    assert "ledger" in said(tmp_path)
    assert "ledger" in str(warnings_for(str(tmp_path), "work"))


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("turns", [0, 5])
def test_with_no_snapshot_a_lost_segment_is_said(tmp_path, monkeypatch, loss, turns):
    monkeypatch.setattr(ledger, "SEGMENT_SIZE", 2000)
    LOSSES[loss](segments(written(tmp_path, snapshot=False, turns=turns))[0])
    assert "missing" in said(tmp_path)


def test_a_reported_loss_is_not_reported_again_and_the_state_outlives_the_snapshot(tmp_path):
    segments(written(tmp_path, snapshot=True))[0].unlink()
    store, now = AgentStore(str(tmp_path), "work"), 1_700_000_100
    store.journal.record(report_losses(store.folder, store.journal.state, now))
    store.flush(now)
    assert load_agent(str(tmp_path), "work").state.losses == []
    Path(store.folder, "snapshot.json").unlink(missing_ok=True)
    state = load_agent(str(tmp_path), "work").state
    handshake = render_handshake("work", state.latest(), now)
    assert state.losses == [] and "Never touch migrations/" in handshake and FOR_THE_AGENT in handshake
    assert "lost-rows" in said(tmp_path)


@pytest.mark.parametrize("name", ["ledger/000001.jsonl", "snapshot.json"])
def test_no_bad_byte_in_a_time_stops_a_reader(tmp_path, name):
    path = Path(written(tmp_path, snapshot=name == "snapshot.json", turns=0).folder, name)
    whole = path.read_bytes()
    times = list(re.finditer(rb"\d{4}-\d\d-\d\dT[\d:.+]+|\d{10}\.\d", whole))
    assert times
    for place in (place for found in times for place in range(*found.span())):
        for byte in (b"x", b"9"):
            path.write_bytes(whole[:place] + byte + whole[place + 1 :])
            loaded = load_agent(str(tmp_path), "work")
            agent_report(LastingMemoryCache(str(tmp_path), Config()), loaded.state, 0)
            render_handshake("work", loaded.state.capsule("/srv/shop"), 0)
            if byte == b"x" and whole[place : place + 1].isdigit():
                assert loaded.reading.damaged or loaded.damaged_checkpoint


def test_a_copy_with_an_impossible_date_is_passed_over(tmp_path):
    (tmp_path / "history").mkdir()
    for month in ("01", "91"):
        (tmp_path / f"history/2026-{month}-01T000000Z-1-exit.md").touch()
    assert len(dated_copies(tmp_path)) == 1


def test_a_stored_fact_from_the_future_does_not_freeze_the_task(tmp_path):
    path = segments(written(tmp_path, snapshot=False, turns=0))[0]
    path.write_bytes(path.read_bytes().replace(b'"at":17', b'"at":27'))
    talk = Talk(AgentStore(str(tmp_path), "work").journal).user("New task: write the invoice exporter")
    assert talk.under("Current task").startswith('- User: "New task')
