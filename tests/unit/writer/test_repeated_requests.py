"""A client that gets no answer sends its request again."""

import time

import msgspec
import pytest

from observer.config.schema import Config
from observer.state.records import Row, stamp
from observer.store.agents import load_agent
from observer.writer import requests
from observer.writer.writer import Writer


@pytest.mark.parametrize("restarted", [False, True])
def test_a_repeated_request_is_applied_once(tmp_path, restarted):
    home, now = str(tmp_path), time.time()
    row = Row(timestamp=stamp(now), event="Relaunched.")
    first, second = (msgspec.json.encode(requests.Record(agent="work", row=row)) for _ in range(2))
    writer, rows = Writer(home, Config()), []
    for message in (first, first, second):
        if restarted:
            writer = Writer(home, Config())
        writer.apply(requests.decode(message), now)
        rows.append(load_agent(home, "work").state.seq)
    assert rows == [1, 1, 2]
