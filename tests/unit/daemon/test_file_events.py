"""A change to a file wakes the daemon, with no scan."""

import queue
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from observer.config.schema import Config
from observer.daemon.file_events import ConfigSource, FileEvents
from observer.daemon.fleet import Fleet
from observer.state.records import Data, Fact, Row, stamp
from observer.writer.writer import Writer


@pytest.fixture
def watched(tmp_path):
    (tmp_path / "state/vault").mkdir(parents=True)
    writer, steps, reloads, now = Writer(str(tmp_path / "state"), Config()), queue.Queue(), [], time.time()
    store, task = writer.store("a"), Fact("t", "task", "Add an export", now, "user", "screen")
    store.journal.record(Row(timestamp=stamp(now), event="Work.", project="/p", data=Data(add=[task])))
    store.save(now)
    source = ConfigSource(str(tmp_path / "config.yaml"), Config)
    FileEvents(Fleet(writer, None), source, steps.put, lambda: reloads.append(source.reload())).tick()
    return SimpleNamespace(store=store, reloads=reloads, take_step=lambda: steps.get(timeout=20)())


def test_a_note_dropped_by_hand(watched):
    Path(watched.store.folder, "pending/mine.json").write_text('{"kind": "open", "text": "Ask about metres"}')
    watched.take_step()
    assert "Ask about metres" in Path(watched.store.folder, "HANDSHAKE.md").read_text()


def test_an_edited_config(watched, tmp_path):
    (tmp_path / "config.yaml").write_text("interval: 3\n")
    watched.take_step()
    assert len(watched.reloads) == 1


def test_an_edited_vault(watched, tmp_path):
    (tmp_path / "state/vault/MEMORY.md").write_text("- The staging database is shared\n")
    watched.take_step()
    watched.store.flush(time.time())
    (saved,) = tmp_path.rglob("WARM_START.md")
    assert "staging database" in saved.read_text()
