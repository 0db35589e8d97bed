import msgspec
import pytest
from talk import Talk

from observer.base.errors import Refused
from observer.config.schema import Config
from observer.state.records import Data, Row, stamp
from observer.store.agents import load_agent
from observer.writer.agent_store import AgentStore
from observer.writer.requests import AddPast, Flush
from observer.writer.writer import Writer, submit


@pytest.fixture
def store(tmp_path):
    store = AgentStore(str(tmp_path), "work")
    talk = Talk(store.journal)
    talk.user("Add a basket to the shop. Never touch migrations/.")
    store.flush(talk.now)
    talk.edit("basket.py").agent("The basket is added. It still needs tests.").user("go on")
    store.flush(talk.now)
    return store


def segment(tmp_path):
    return tmp_path / "agents/work/ledger/000001.jsonl"


def test_the_state_is_the_same_from_the_ledger_alone_and_from_a_snapshot(tmp_path, store):
    from_ledger = load_agent(str(tmp_path), "work").state
    store.checkpoint()
    assert from_ledger == load_agent(str(tmp_path), "work").state == store.journal.state


def test_an_append_that_is_cut_anywhere_is_read_whole_or_not_at_all(tmp_path, store):
    whole = segment(tmp_path).read_bytes()
    seen = set()
    for cut in range(0, len(whole) + 1, 7):
        segment(tmp_path).write_bytes(whole[:cut])
        seen.add(load_agent(str(tmp_path), "work").state.seq)
    assert seen <= {0, 2, store.journal.state.seq}


def test_a_flush_with_no_daemon_rebuilds_a_deleted_handshake(tmp_path, store):
    handshake = tmp_path / "agents/work/HANDSHAKE.md"
    handshake.unlink()
    submit(str(tmp_path), Config, Flush())
    assert "Never touch migrations/" in handshake.read_text()


def test_a_row_has_the_documented_keys(store, tmp_path):
    row = msgspec.json.decode(segment(tmp_path).read_bytes().splitlines()[-1])
    assert set(row) == {
        "v",
        "seq",
        "timestamp",
        "event_code",
        "event",
        "importance",
        "needs_operator",
        "open_items",
        "project",
        "session",
        "source",
        "author",
        "data",
    }
    assert row["open_items"] == ["It still needs tests."]


def test_a_newer_format_is_refused_rather_than_taken_for_damage(tmp_path, store):
    with segment(tmp_path).open("ab") as file:
        file.write(b'{"v":4,"shape":"unknown"}\n')
    with pytest.raises(Refused, match="newer release"):
        load_agent(str(tmp_path), "work")


def test_a_newer_snapshot_is_left_alone_and_not_taken_for_damage(tmp_path, store):
    (tmp_path / "agents/work/snapshot.json").write_text('{"v":4,"shape":"unknown"}')
    loaded = load_agent(str(tmp_path), "work")
    assert (loaded.damaged_checkpoint, loaded.state.capsules) == (None, store.journal.state.capsules)


def test_no_snapshot_holds_a_row_that_the_ledger_lacks(tmp_path, store):
    saved = store.journal.state.seq
    store.journal.record(Row(timestamp=stamp(1_800_000_000), event="Not saved yet."))
    store.checkpoint()
    assert load_agent(str(tmp_path), "work").state.seq == saved


def test_the_sentence_of_a_row_is_redacted(store):
    store.journal.record(Row(timestamp=stamp(1_800_000_000), event="It failed: DB_PASSWORD=Tr0ub4dor-x9 was refused."))
    assert store.journal.unsaved[-1].event == "It failed: DB_PASSWORD=[redacted] was refused."


def test_a_past_row_that_is_sent_twice_is_stored_once(tmp_path):
    writer, counts = Writer(str(tmp_path), Config()), set()
    for _ in range(2):
        row = Row(timestamp=stamp(1_800_000_000), event="Said.", project="/p", data=Data(imported=["one"]))
        writer.apply(AddPast(agent="past", project="/p", rows=[row]), 1_800_000_000)
        counts.add(writer.store("past").journal.state.seq)
    assert len(counts) == 1
