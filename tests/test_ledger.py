import msgspec
import pytest
from talk import Talk

from observer.base.errors import Refused
from observer.config.schema import Config
from observer.daemon.keeper import Keeper
from observer.daemon.requests import Flush
from observer.daemon.writer import submit
from observer.store.agents import load_agent


@pytest.fixture
def keeper(tmp_path):
    keeper = Keeper(str(tmp_path), "work")
    talk = Talk(keeper.journal)
    talk.user("Add a basket to the shop. Never touch migrations/.")
    keeper.flush(talk.now)
    talk.edit("basket.py").agent("The basket is added. It still needs tests.").user("go on")
    keeper.flush(talk.now)
    return keeper


def segment(tmp_path):
    return tmp_path / "agents/work/ledger/000001.jsonl"


def test_the_state_is_the_same_from_the_ledger_alone_and_from_a_snapshot(tmp_path, keeper):
    from_ledger = load_agent(str(tmp_path), "work").state
    keeper.snapshot()
    assert from_ledger == load_agent(str(tmp_path), "work").state == keeper.journal.state


def test_an_append_that_is_cut_anywhere_is_read_whole_or_not_at_all(tmp_path, keeper):
    whole = segment(tmp_path).read_bytes()
    seen = set()
    for cut in range(0, len(whole) + 1, 7):
        segment(tmp_path).write_bytes(whole[:cut])
        seen.add(load_agent(str(tmp_path), "work").state.seq)
    assert seen <= {0, 2, keeper.journal.state.seq}


def test_a_flush_with_no_daemon_rebuilds_a_deleted_handshake(tmp_path, keeper):
    handshake = tmp_path / "agents/work/HANDSHAKE.md"
    handshake.unlink()
    submit(str(tmp_path), Config, Flush())
    assert "Never touch migrations/" in handshake.read_text()


def test_a_row_has_the_documented_keys(keeper, tmp_path):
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


def test_a_newer_format_is_refused_rather_than_taken_for_damage(tmp_path, keeper):
    with segment(tmp_path).open("ab") as file:
        file.write(b'{"v":3,"shape":"unknown"}\n')
    with pytest.raises(Refused, match="newer release"):
        load_agent(str(tmp_path), "work")
