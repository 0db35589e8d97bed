"""Daemon start and `kindle`, with a million ledger rows against a thousand."""

import statistics
import time
from contextlib import ExitStack

from measuring import scratch_world, table

from observer.state.records import Data, Fact, Row, stamp
from observer.writer.agent_store import AgentStore

ROUNDS = 9


def fill(world, rows):
    store, began = AgentStore(str(world.home), "shop"), time.time() - rows
    for number in range(rows):
        fact = Fact(str(number % 20), "done", f"Report {number} is written.", began + number, "agent", "screen")
        store.journal.record(Row(timestamp=stamp(fact.at), event=fact.text, project="/shop", data=Data(add=[fact])))
        if number % 250 == 249:
            store.flush(time.time())
            store.saved.clear()


def timed(world, rows):
    began = time.perf_counter()
    daemon = world.watch()
    ready = time.perf_counter()
    assert f"Report {rows - 1} " in world.run("kindle", "shop")
    kindled = time.perf_counter()
    daemon.kill()  # so that it leaves no fresher snapshot
    daemon.wait()
    return 1000 * (ready - began), 1000 * (kindled - ready)


def main():
    with ExitStack() as stack:
        worlds = {rows: stack.enter_context(scratch_world()) for rows in (1000, 1_000_000)}
        for rows, world in worlds.items():
            fill(world, rows)
        rounds = [[timed(world, rows) for rows, world in worlds.items()] for _ in range(ROUNDS)]
    medians = [[statistics.median(each[size][step] for each in rounds) for size in (0, 1)] for step in (0, 1)]
    rows = [
        [name, f"{few:.0f}", f"{many:.0f}", f"{many / few:.2f}"]
        for name, (few, many) in zip(("daemon start", "kindle"), medians, strict=True)
    ]
    table(["", "1,000 rows, ms", "1,000,000 rows, ms", "Ratio"], rows)


if __name__ == "__main__":
    main()
