"""What the writer refuses, and what it does only once."""

import os
import shutil
import time
from pathlib import Path

import psutil
import pytest

from observer.base.errors import Refused
from observer.base.paths import ASIDE, PENDING, agent_folder
from observer.config.schema import Config
from observer.state.records import Claim, Data, Fingerprints, Row, Seat, stamp
from observer.store.agents import agent_names, load_agent
from observer.writer.requests import ApplyNotes, Dismiss, Forget, Record, Release, Rename, TakeClaims
from observer.writer.writer import Writer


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
