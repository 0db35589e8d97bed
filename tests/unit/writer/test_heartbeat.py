"""The writer's heartbeat."""

import time
from pathlib import Path
from types import SimpleNamespace

from observer.config.schema import Config
from observer.daemon import housekeeping
from observer.daemon.faults import Faults
from observer.state.records import Row, stamp
from observer.writer.writer import Writer


def test_a_watched_agent_gets_a_sparse_heartbeat_and_a_stopped_one_is_let_go(tmp_path):
    writer, now = Writer(str(tmp_path), Config()), time.time()
    for name in ("watched", "stopped"):
        writer.store(name).journal.record(Row(timestamp=stamp(now), event="Start."))
        writer.store(name).flush(now)
        writer.store(name).saved.clear()
    watched = writer.store("watched")
    chores = housekeeping.Housekeeping(
        SimpleNamespace(writer=writer, faults=Faults(), agents={"watched": SimpleNamespace(pane=None)})
    )
    for minute in range(0, 25 * 60 + 10, 10):
        chores.tick(now + minute * 60)
    assert [row.event_code for row in watched.journal.unsaved] == ["HEARTBEAT"] * 4
    assert list(writer.stores) == ["watched"]
    assert Path(tmp_path, "agents/stopped/snapshot.json").exists()


def test_a_stopped_agent_stays_in_memory_while_it_has_rows_to_save(tmp_path):
    writer, now = Writer(str(tmp_path), Config()), time.time()
    writer.store("stopped").journal.record(Row(timestamp=stamp(now), event="The disk was full."))
    housekeeping.Housekeeping(SimpleNamespace(writer=writer, faults=Faults(), agents={})).tick(now + 3600)
    assert list(writer.stores) == ["stopped"]
