"""Kills, failing disks and a world that shifts. Short by default; `make soak` sets TMBRIDGE_SOAK and runs them long."""

import errno
import gzip
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import msgspec
import psutil
import pytest
from failing_disk import SOAK
from talk import sections
from world import wait_for

from observer.base.client import NoAnswer, NoDaemon, ask
from observer.state.records import Data, Fact, Row, stamp
from observer.store import ledger
from observer.store.agents import load_agent
from observer.writer.agent_store import AgentStore

LIMIT = "=> notice: API Error: Request rejected (429)"


def task_row(number, at=None):
    fact = Fact("t", "task", f"task number {number}", at or time.time(), "user", "screen")
    return Row(timestamp=stamp(fact.at), event=f"row {number}", project="/p", data=Data(add=[fact]))


def test_random_kills_tear_no_handshake_lose_no_acknowledged_row_and_repeat_no_episode(world):
    chance, acknowledged, limits = random.Random(5), [], 0
    daemon, pane = world.watch(), world.working_agent()
    for number in range(500 if SOAK else 8):
        if number % 2 == 0:
            limits += 1
            world.say(pane, f"Now build report {number}x for the finance team {LIMIT}")
        else:
            world.say(pane, f"go on {number} => Report {number}x is written.")
        killer = subprocess.Popen(["sh", "-c", f"sleep {chance.random() * 0.2:.3f}; kill -9 {daemon.pid}"])
        while daemon.poll() is None:
            row = Row(timestamp=stamp(time.time()), event=f"mark {number} {len(acknowledged)}")
            try:
                ask(str(world.home), {"op": "record", "agent": "shop", "row": msgspec.to_builtins(row)})
                acknowledged.append(row.event)
            except (NoDaemon, NoAnswer):
                daemon.wait()
        killer.wait()
        handshake = world.file("shop")
        assert handshake.startswith("# Handshake: shop")
        assert "Never touch the vendor folder" in handshake
        assert handshake.endswith("\n")
        daemon = world.watch()
        world.flush()
    rows = world.rows("shop")
    marks = [row["event"] for row in rows if row["event"].startswith("mark ")]
    assert set(acknowledged) <= set(marks)
    assert len(marks) == len(set(marks))
    assert [row["seq"] for row in rows] == list(range(1, len(rows) + 1))
    assert world.episodes("shop") == ["rate_limit"] * limits


@pytest.mark.parametrize("call", ["write", "fsync", "replace"])
def test_a_failure_at_each_step_in_turn_keeps_the_last_good_handshake_and_heals(tmp_path, monkeypatch, call):
    monkeypatch.setattr(ledger, "SEGMENT_SIZE", 1)  # so that each flush also snapshots and archives
    real = getattr(os, call)
    for nth in range(1, 100):
        store, calls = AgentStore(str(tmp_path / str(nth)), "a"), []
        store.journal.record(task_row(1))
        assert store.flush(0)
        path = Path(store.folder, "HANDSHAKE.md")
        good = path.read_text()

        def failing(*arguments, calls=calls, nth=nth):
            calls.append(arguments)
            if len(calls) != nth:
                return real(*arguments)
            if call == "write":
                real(arguments[0], arguments[1][: len(arguments[1]) // 2])
            raise OSError(errno.EIO, "Input/output error")

        store.journal.record(task_row(2))
        with monkeypatch.context() as patch:
            patch.setattr(os, call, failing)
            if store.flush(0):
                assert len(calls) < nth
                assert nth > 4
                return
        assert "Input/output error" in store.warnings["write"].text
        assert path.read_text().split("\n")[1:] in (
            good.split("\n")[1:],
            good.replace("number 1", "number 2").split("\n")[1:],
        )
        assert store.flush(0)
        assert not store.warnings
        assert "task number 2" in path.read_text()
        assert [row.event for row in ledger.Ledger(store.folder).rows()] == ["row 1", "row 2"]
    pytest.fail("the flush never ran out of steps")


def test_a_really_full_disk_shows_in_status_and_heals(world, request):
    if not os.environ.get("IN_OWN_MOUNTS"):
        own = ["unshare", "--map-root-user", "--mount"]
        if not shutil.which("unshare") or subprocess.run([*own, "true"]).returncode:
            pytest.skip("a small file system needs a mount namespace")
        again = [*own, sys.executable, "-m", "pytest", "-q", f"--basetemp={world.root}/inner", request.node.nodeid]
        done = subprocess.run(again, env=os.environ | {"IN_OWN_MOUNTS": "1"}, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
        return
    world.home.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=512k,mode=700", "small", world.home], check=True)
    world.watch()
    pane = world.working_agent()
    with pytest.raises(OSError, match="No space"):
        (world.home / "filler").write_bytes(b"x" * (1 << 20))
    good = world.file("shop")
    world.say(pane, f"Rewrite the billing service in another language {LIMIT}")
    wait_for(
        lambda: any(
            "No space left" in each.text and "retried" in (each.fix or "") for each in world.agent("shop").warnings
        )
    )
    assert world.file("shop") == good
    (world.home / "filler").unlink()
    wait_for(lambda: "billing service" in world.file("shop") and not world.agent("shop").warnings)
    assert world.episodes("shop") == ["rate_limit"]


def test_damage_is_kept_aside_and_reported_and_all_else_is_read(world):
    store = AgentStore(str(world.home), "a")
    for number in range(3):
        store.journal.record(task_row(number))
        store.flush(0)
    folder = Path(store.folder)
    first, _, last = (folder / "ledger/000001.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "ledger/000001.jsonl").write_bytes(first + b"\0\xff broken\n" + last + last[:50])
    (folder / "snapshot.json").write_text('{"v":1,"en')
    assert "task number 2" in world.run("kindle", "a")
    world.watch()
    wait_for(lambda: "3 damaged" in str(world.agent("a").warnings))
    assert {path.read_bytes() for path in (folder / "aside").iterdir()} == {
        b"\0\xff broken\n",
        last[:50],
        b'{"v":1,"en',
    }
    wait_for(lambda: world.run("log", "a").count("Damage found") == 3)


def test_old_segments_are_archived_and_log_still_reads_them_even_a_damaged_one(world, monkeypatch):
    monkeypatch.setattr(ledger, "SEGMENT_SIZE", 2000)
    store, began = AgentStore(str(world.home), "a"), time.time()
    for number in range(40):
        store.journal.record(task_row(number, began - 3600 * (40 - number)))
        store.flush(0)
    archives = sorted(Path(store.folder).glob("ledger/*.gz"))
    assert len(list(Path(store.folder).glob("ledger/*.jsonl"))) == 1 < len(archives)
    assert [json.loads(line)["seq"] for line in world.run("log", "a", "--json").splitlines()] == list(range(1, 41))
    assert world.run("log", "a", "--since", "150m", "--until", "90m").count("STATE_CHANGE  row ") == 1
    lost = gzip.decompress(archives[0].read_bytes()).count(b"\n")
    archives[0].write_bytes(b"not gzip")
    assert len(world.run("log", "a", "--json").splitlines()) == 40 - lost
    assert load_agent(str(world.home), "a").state.seq == 40


def test_a_stopped_tmux_server_is_reported_and_ends_no_agent(world):
    other = world.server()
    world.watch("-S", other.socket)
    pane, elsewhere = world.working_agent(), world.working_agent("blog", server=other)
    server = int(other("display", "-p", "#{pid}"))
    os.kill(server, signal.SIGSTOP)
    try:
        world.say(pane, "Now rename the customer table in billing")
        wait_for(lambda: "customer table" in world.file("shop"))
        wait_for(lambda: "did not answer" in str(world.report().warnings))
    finally:
        os.kill(server, signal.SIGCONT)
    other.type(elsewhere, "Now move the archive to cold storage")
    wait_for(lambda: "cold storage" in world.file("blog") and not world.report().warnings)
    assert world.episodes("blog") == []


SHIFTED = """
import sys, time
from pathlib import Path
real = time.time
time.time = lambda: real() + int(Path("shift").read_text())
"""


def test_a_clock_that_jumps_and_a_suspend_raise_nothing_and_the_newest_task_still_wins(world):
    def shift(seconds):
        (world.root / "next").write_text(str(seconds))
        (world.root / "next").replace(world.root / "shift")

    shift(0)
    daemon, pane = world.watch(prelude=SHIFTED), world.working_agent()
    for seconds, task in (
        (-7200, "rename the customer table"),
        (86400, "move archives to cold storage"),
        (0, "translate help pages"),
    ):
        daemon.send_signal(signal.SIGSTOP)
        shift(seconds)
        daemon.send_signal(signal.SIGCONT)
        world.flush()
        world.say(pane, f"New task: {task} for our billing service")
        wait_for(lambda task=task: task in world.file("shop").partition("## Current task")[2].partition("\n##")[0])
        assert sections(world.file("shop"))["Current task"].count("New task") == 1
    assert "vendor folder" in world.file("shop")
    assert world.episodes("shop") == []


def test_a_state_folder_that_is_deleted_is_made_again_from_memory(world):
    daemon, pane = world.watch(), world.working_agent()
    world.home.rename(world.root / "trash")
    wait_for(lambda: "vendor folder" in world.file("shop") and world.report().daemon.running)
    assert "another daemon" in world.run("watch", "-S", world.tmux.socket, code=1)
    world.say(pane, f"go on {LIMIT}")
    wait_for(lambda: world.episodes("shop") == ["rate_limit"])
    daemon.kill()
    daemon.wait()
    assert "CSV export" in world.run("kindle", "shop")


HELD_UP = """
import signal, time
signal.signal(signal.SIGUSR2, lambda *_: time.sleep(1.2))
"""


def test_a_daemon_that_is_held_up_past_its_next_poll_goes_on_polling_unasked(world):
    daemon = world.watch("--interval", "1", prelude=HELD_UP)
    pane = world.start_agent("work")
    world.say(pane, "Add a basket to the shop => The basket is added.")
    wait_for(lambda: "basket is added" in world.file("work", "capture.log"))
    time.sleep(0.3)  # between two polls, when no result is on its way to wake it
    daemon.send_signal(signal.SIGUSR2)
    world.say(pane, "Add a checkout page with a card form")
    wait_for(lambda: "checkout" in world.file("work"))


# Caches of text fill for thousands of prompts. These are full at the first reading, so that growth means a leak.
SMALL_CACHES = """
import functools
usual = functools.lru_cache
functools.lru_cache = lambda maxsize=128, typed=False: usual(64 if isinstance(maxsize, int) else maxsize, typed)
"""


def test_pane_churn_leaves_memory_descriptors_threads_and_children_flat(world):
    world.tmux.session("keep")
    daemon = psutil.Process(world.watch(prelude=SMALL_CACHES).pid)
    rounds, readings = 600 if SOAK else 10, []
    for number in range(rounds):
        name = f"churn{number % 3}"
        pane = world.tmux.session(name, world.stand_in())
        wait_for(lambda pane=pane: "for shortcuts" in world.tmux.screen(pane))
        world.say(pane, f"Build report {number}x for the finance team {LIMIT}")
        wait_for(lambda name=name, number=number: f"report {number}x" in world.file(name))
        world.tmux("kill-pane", "-t", pane)
        world.flush()
        readings.append((daemon.memory_info().rss, daemon.num_fds(), daemon.num_threads(), len(daemon.children())))
    early, late = (
        [min(each) for each in zip(*part, strict=True)] for part in (readings[rounds // 3 : rounds // 2], readings[-3:])
    )
    print(f"resident bytes, descriptors, threads, children: {early} then {late}")
    assert all(after <= before + 4 for before, after in zip(early[1:], late[1:], strict=True))
    assert not SOAK or late[0] < early[0] * 1.05
