"""What the writer refuses, and what it does only once."""

import os
import shutil
import time
from pathlib import Path

import psutil
import pytest

from observer.base import client
from observer.base.errors import Refused
from observer.base.paths import ASIDE, PENDING, agent_folder
from observer.config.schema import Config
from observer.state.notes import Note, note_row
from observer.state.records import Claim, Data, Fingerprints, Row, Seat, stamp
from observer.state.rows import episode_row
from observer.store.agents import agent_names, load_agent
from observer.store.ledger import Ledger
from observer.store.locks import WRITER, Lock
from observer.writer.pending_notes import with_pending
from observer.writer.requests import AddPast, ApplyNotes, Dismiss, Forget, Record, Release, Rename, TakeClaims
from observer.writer.writer import Writer, submit
from triggers.episodes import Change, Episode


@pytest.fixture
def writer(tmp_path):
    """Two agents that run, as this process."""
    writer, now = Writer(str(tmp_path), Config()), time.time()
    seat = Seat("claude", "/shop", "one", pid=os.getpid(), started=psutil.Process().create_time())
    for name in ("ann", "bob"):
        writer.apply(Record(agent=name, row=Row(timestamp=stamp(now), event="Seen.", data=Data(seat=seat))), now)
    return writer


def claim(writer):
    now = time.time()
    before = Fingerprints(now, digests={"/shop/schema.sql": "one"})
    writer.apply(TakeClaims(agent="ann", claims=[Claim("/shop/a.py", "/shop", now)], fingerprints=before), now)


def note(writer, content):
    path = Path(agent_folder(writer.home, "ann"), PENDING, "note.json")
    path.parent.mkdir(exist_ok=True)
    path.write_text(content)
    return path


def test_two_running_agents_are_not_merged(writer):
    with pytest.raises(Refused, match="both running"):
        writer.apply(Rename(agent="ann", new="bob", merge=True), time.time())
    assert agent_names(writer.home) == ["ann", "bob"]


def test_a_running_agent_is_not_dismissed(writer):
    with pytest.raises(Refused, match="is running"):
        writer.apply(Dismiss(agent="ann"), time.time())


def test_a_change_without_a_claim_keeps_the_claims_until_the_release_is_forced(writer):
    claim(writer)
    after = {"/shop": Fingerprints(time.time(), digests={"/shop/schema.sql": "two"})}
    with pytest.raises(Refused, match=r"without a claim: schema\.sql"):
        writer.apply(Release(agent="ann", fingerprints=after), time.time())
    assert list(load_agent(writer.home, "ann").state.claims) == ["/shop/a.py"]
    writer.apply(Release(agent="ann", fingerprints=after, forced_by="a person"), time.time())
    assert load_agent(writer.home, "ann").state.claims == {}


def test_purging_everything_releases_the_claims(writer):
    claim(writer)
    writer.apply(Forget(agent="ann", text="", purge=True), time.time())
    assert load_agent(writer.home, "ann").state.claims == {}


def test_a_note_whose_file_outlived_its_row_is_not_folded_again(writer, monkeypatch):
    path = note(writer, '{"kind": "open", "text": "Add a till"}')
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", lambda *_, **__: None)
        assert writer.apply(ApplyNotes(agent="ann"), time.time())["folded"] == 1
    assert Writer(writer.home, Config()).apply(ApplyNotes(agent="ann"), time.time())["folded"] == 0
    assert not path.exists()


def test_a_malformed_note_waits_while_it_may_be_unfinished_and_is_then_set_aside(writer):
    path = note(writer, '{"kind": "op')
    request, written = ApplyNotes(agent="ann", may_be_unfinished=True), path.stat().st_mtime
    assert writer.apply(request, written + 1)["set_aside"] == []
    assert len(writer.apply(request, written + 4)["set_aside"]) == 1
    assert not path.exists()
    assert '{"kind": "op' in [each.read_text() for each in (path.parents[1] / ASIDE).rglob("*") if each.is_file()]


def test_a_deleted_ledger_is_begun_again_from_memory(writer):
    claim(writer)
    shutil.rmtree(agent_folder(writer.home, "ann"))
    writer.store("ann").save(time.time())
    assert list(load_agent(writer.home, "ann").state.claims) == ["/shop/a.py"]


def events(writer):
    return [row.event for row in Ledger(agent_folder(writer.home, "ann")).rows()]


def test_an_agent_that_cannot_be_read_stops_a_claim_only_if_it_holds_one(writer):
    bob = Path(agent_folder(writer.home, "bob"))
    Ledger(str(bob)).path(1).write_text('{"v":99,"seq":1}\n')
    claim(Writer(writer.home, Config()))
    (bob / "CLAIMS.txt").write_text("/shop/b.py\n")
    with pytest.raises(Refused, match="`bob` holds claims, and cannot be read"):
        claim(Writer(writer.home, Config()))


def test_a_reader_counts_a_waiting_note_once_and_passes_over_a_malformed_one(writer, monkeypatch):
    note(writer, '{"kind": "open", "text": "Add a till"}').with_name("bad.json").write_text("{")
    assert with_pending(writer.lasting_cache, "ann").seq == 2
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", lambda *_, **__: None)
        writer.apply(ApplyNotes(agent="ann", may_be_unfinished=True), time.time())
    assert with_pending(writer.lasting_cache, "ann").seq == 2


def test_a_note_that_meets_a_disk_error_waits_and_is_not_set_aside(writer, monkeypatch):
    def fail(_):
        raise OSError(5, "Input/output error")

    path = note(writer, '{"kind": "open", "text": "Add a till", "project": "/other"}')
    monkeypatch.setattr("observer.writer.pending_notes.project_of", fail)
    with pytest.raises(Refused, match="Input/output"):
        writer.apply(ApplyNotes(agent="ann"), time.time())
    assert path.exists()


def test_damage_is_set_aside_and_reported_once(writer):
    folder = Path(agent_folder(writer.home, "ann"))
    (folder / "snapshot.json").write_text("{")
    with Ledger(str(folder)).path(1).open("a") as ledger:
        ledger.write('not a row\n{"v":3,"se')
    for _ in range(2):
        Writer(writer.home, Config()).store("ann").save(time.time())
    assert sorted(path.read_text() for path in (folder / ASIDE).iterdir()) == ["not a row\n", "{", '{"v":3,"se']
    assert sum("Damage found" in event for event in events(writer)) == 3


def test_a_ledger_that_was_lost_with_no_writer_is_reported_once(writer):
    claim(writer)
    writer.unload("ann")
    shutil.rmtree(Ledger(agent_folder(writer.home, "ann")).folder)
    for _ in range(2):
        Writer(writer.home, Config()).store("ann").save(time.time())
    assert [event.partition(":")[0] for event in events(writer)] == ["History is lost"]


def test_a_session_that_ends_with_a_note_calls_for_the_bank_once_even_after_a_failed_write(writer, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    store, now = writer.store("ann"), time.time()
    store.journal.record(note_row(store.journal.state, Note(kind="decision", text="Use metres", project="/shop"), now))
    store.journal.record(episode_row(Change(Episode("exit", now, "gone"), opened=True)))
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "append", fail)
        assert not store.flush(now)
    store.save(now)
    assert sum("waits to be banked" in event for event in events(writer)) == 1


def test_an_edit_inside_our_block_is_recorded(writer, tmp_path):
    store, file = writer.store("ann"), tmp_path / "NOTES.md"
    store.set_user_file(str(file))
    note(writer, '{"kind": "open", "text": "Add a till"}')
    writer.apply(ApplyNotes(agent="ann"), time.time())
    file.write_text(file.read_text().replace("till", "safe"))
    for _ in range(2):
        store.save(time.time() + 5)
    assert "was edited from outside" in events(writer)[-1]


def test_past_sessions_are_taken_a_piece_at_a_time_and_once(tmp_path, monkeypatch):
    monkeypatch.setattr("observer.writer.writer.IMPORT_SLICE", 0)
    writer = Writer(str(tmp_path), Config())
    rows = [Row(timestamp=stamp(10), event=key, data=Data(imported=[key])) for key in "xyz"]
    taken = [writer.apply(AddPast(agent="ann", project="/shop", rows=rows), 20)["taken"] for _ in range(4)]
    assert (taken, events(writer)[1:]) == ([1, 2, 3, 3], list("xyz"))


def test_nothing_is_written_beside_another_writer_or_a_daemon_of_another_release(writer, monkeypatch):
    lock, request = Lock(writer.home, WRITER), Forget(agent="ann", text="")
    lock.take()
    with pytest.raises(Refused, match=f"process {os.getpid()} is writing"):
        submit(writer.home, Config, request, deadline=0.05)
    lock.release()
    monkeypatch.setattr(client, "other_release_runs", lambda *_: True)
    with pytest.raises(Refused, match="another release"):
        submit(writer.home, Config, request)
    assert events(writer) == ["Seen."]
