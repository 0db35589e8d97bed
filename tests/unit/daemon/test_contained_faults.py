"""A bad note, a failed reading of a process and a failed `accept` each stay small."""

import errno
import json
import os
import socket
import time
from pathlib import Path

import psutil
import pytest

from observer.base.client import ask
from observer.base.errors import Problem, Refused
from observer.base.files import on_disk, storable
from observer.config.schema import Config
from observer.daemon import faults
from observer.daemon.server import Server
from observer.sources import processes
from observer.sources.jobs import job_of
from observer.store.agents import load_agent
from observer.writer import pending_notes
from observer.writer.requests import ApplyNotes
from observer.writer.writer import Writer


def drop(home, agent, name, **note):
    path = Path(home, "agents", agent, "pending", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"kind": "open", "project": "/p", **note}))


def noted(home, agent):
    capsules = load_agent(str(home), agent).state.capsules.values()
    return [fact.text for capsule in capsules for fact in capsule.notes("open")]


@pytest.mark.parametrize("name", [b"/plain", "/café".encode(), b"/caf\xe9", b"/\xff\xc3/\xc3\xa9"])
def test_any_path_can_be_stored_and_found_again(name):
    assert os.fsencode(on_disk(storable(os.fsdecode(name)).encode().decode())) == name


def test_a_waiting_note_with_text_that_is_not_utf8_is_applied(tmp_path):
    drop(tmp_path, "a", "1.json", text="half \ud83d pair", project="/caf\udce9", folder="/caf\udce9")
    Writer(str(tmp_path), Config()).apply(ApplyNotes(), time.time())
    assert noted(tmp_path, "a") == ["half ? pair"]
    assert "/caf\\xe9" in load_agent(str(tmp_path), "a").state.capsules


def test_a_note_that_raises_is_set_aside_and_the_next_is_applied(tmp_path, monkeypatch):
    real = pending_notes.note_row
    monkeypatch.setattr(
        pending_notes, "note_row", lambda state, note, *rest: 1 / 0 if note.text == "bad" else real(state, note, *rest)
    )
    drop(tmp_path, "a", "1.json", text="bad")
    drop(tmp_path, "a", "2.json", text="good")
    answer = Writer(str(tmp_path), Config()).apply(ApplyNotes(), time.time())
    assert "ZeroDivisionError" in answer["set_aside"][0]
    assert noted(tmp_path, "a") == ["good"]


def test_an_agent_that_cannot_be_saved_is_named_after_the_others_are_served(tmp_path, monkeypatch):
    for agent in "abc":
        drop(tmp_path, agent, "1.json", text="good")
    writer = Writer(str(tmp_path), Config())
    monkeypatch.setattr(writer.store("b"), "save", lambda now: 1 / 0)
    with pytest.raises(Refused, match=r"^b: ZeroDivisionError"):
        writer.apply(ApplyNotes(), time.time())
    assert [noted(tmp_path, agent) for agent in "abc"] == [["good"], [], ["good"]]


@pytest.mark.parametrize("error", [SystemError("proc_cmdline"), OSError(errno.EINVAL, "sysctl")])
@pytest.mark.parametrize("call", ["cmdline", "status", "ppid", "cwd", "open_files"])
def test_a_failed_reading_of_a_process_raises_nothing_and_is_no_exit(monkeypatch, call, error):
    def failing(_):
        raise error

    pid, started = os.getpid(), psutil.Process().create_time()
    monkeypatch.setattr(psutil.Process, call, failing)
    assert processes.is_alive(pid, started)
    assert processes.ProcessTable().occupant(pid, []).agent is None
    assert job_of(processes.AgentProcess(pid, started, "claude", "/", ("claude",)), os.getppid(), 1).processes == (pid,)
    assert isinstance(processes.open_files(pid, "-"), list)
    folder = processes.current_folder(processes.AgentProcess(pid, started, "claude", "/", ("claude",)))
    assert folder == (None if call == "cwd" else os.getcwd())


def test_the_socket_outlasts_a_failed_accept_and_an_answer_that_is_not_utf8(tmp_path, monkeypatch):
    real, errors = socket.socket.accept, [OSError(errno.EMFILE, "Too many open files"), ConnectionAbortedError()]

    def accept(listener):
        if errors:
            raise errors.pop()
        return real(listener)

    monkeypatch.setattr(socket.socket, "accept", accept)
    server = Server(str(tmp_path), lambda request, reply: reply({"folder": "caf\udce9"}))
    try:
        assert ask(str(tmp_path), {"op": "status"}, 20) == {"folder": "caf\\xe9"}
    finally:
        server.close()
    assert not errors


def test_a_fault_that_does_not_come_back_is_withdrawn(monkeypatch):
    seen = faults.Faults()
    with seen.guard("a step", "a"):
        raise KeyError("x")
    assert seen.warnings() == {"a": [Problem("a step failed (KeyError: 'x')", "see the daemon's log")]}
    monkeypatch.setattr(faults, "SHOWN_FOR", 0)
    assert seen.warnings() == {}
