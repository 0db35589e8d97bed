"""The handshake is written at once, and the files that repeat it when they are asked for."""

import time
from pathlib import Path

import pytest
from talk import Talk

from observer.base.paths import HANDSHAKE, WARM_START, project_folder
from observer.state.records import Data, Fact, Row, Seat, stamp
from observer.state.rows import episode_row
from observer.store.capture_log import SCREEN, CaptureLog
from observer.writer import agent_store
from triggers.episodes import Change, Episode
from triggers.view import Screen

END = Change(Episode("exit", time.time(), "process-gone"), opened=True)


def work(store, number, source="screen"):
    now = time.time()
    fact = Fact("t", "task", f"task number {number}", now, "user", "screen")
    store.journal.record(Row(timestamp=stamp(now), event="Work.", project="/p", source=source, data=Data(add=[fact])))
    assert store.flush(now)
    store.take_saved()


def file(store, name):
    return Path(project_folder(store.home, store.name, "/p"), name)


@pytest.fixture
def store(tmp_path):
    store = agent_store.AgentStore(str(tmp_path), "a")
    seat = Seat("claude", "/p", "run")
    store.journal.record(Row(timestamp=stamp(time.time()), event="Watching.", data=Data(seat=seat)))
    work(store, 1)
    store.save(time.time())
    work(store, 2)
    return store


def test_ordinary_work_rewrites_only_the_handshake_and_a_delivery_is_current(store):
    assert "task number 2" in file(store, HANDSHAKE).read_text()
    assert "task number 1" in file(store, WARM_START).read_text()
    assert "task number 2" in store.warm_start("/p", time.time())
    assert not store.has_work


@pytest.mark.parametrize(
    "occasion",
    [
        lambda store: store.save(time.time()),
        lambda store: (store.journal.record(episode_row(END)), store.flush(time.time())),
    ],
    ids=["request", "stop"],
)
def test_a_request_or_a_stop_brings_the_warm_start_up_to_date(store, occasion):
    occasion(store)
    assert "task number 2" in file(store, WARM_START).read_text()


def test_a_spinner_is_saved_once_it_rests_and_a_new_line_at_once(tmp_path):
    log, saved = CaptureLog(str(tmp_path)), tmp_path / SCREEN
    for second in range(3):
        log.record(Screen(["one", "two", f"Working {second}s"], 80), ["one", "two"], 100 + second)
        log.catch_up(100 + second)
    assert "Working 1s" in saved.read_text()  # with which `two` was logged
    log.catch_up(104)
    assert "Working 2s" in saved.read_text()


def test_tool_calls_alone_reach_the_handshake_a_little_later_and_a_remark_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr("observer.writer.agent_store.STEPS_LAG", 3600)
    store = agent_store.AgentStore(str(tmp_path), "work")
    talk, handshake = Talk(store.journal).user("Add a basket to the shop"), Path(store.folder, "HANDSHAKE.md")
    store.flush(talk.now)
    store.flush(talk.tool("make first").now)
    assert "make first" not in handshake.read_text()
    store.flush(talk.agent("The first part is built.", False).now)
    assert "make first" in handshake.read_text()
    store.flush(talk.tool("make second").now)
    monkeypatch.setattr("observer.writer.agent_store.STEPS_LAG", 0)
    assert store.has_work and store.flush(talk.now)
    assert "make second" in handshake.read_text()
