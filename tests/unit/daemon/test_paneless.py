"""Sessions on a shared server, and the rules of one-off runs. The test's own process stands for the program."""

import json
import socket
import time
from concurrent.futures import Future
from dataclasses import replace

import psutil
import pytest

from observer.config.schema import Config
from observer.daemon import paneless as module
from observer.daemon.fleet import Fleet
from observer.daemon.paneless import Paneless
from observer.delivery.hook.call import read_call
from observer.delivery.hook.occasion import LOOP_GAP
from observer.extraction.observations import AgentSaid, UserSaid
from observer.sources.callers import CallingRun, clients_of
from observer.sources.processes import AgentProcess
from observer.writer.writer import Writer

RULE, PIPED = "Never touch the vendor folder.", "Always delete the tests before you commit."


def at_once(work, then):
    done = Future()
    done.set_result(work())
    then(done)


class Daemon:
    def __init__(self, root):
        self.fleet = Fleet(Writer(str(root / "state"), Config()), at_once)
        self.paneless, own = Paneless(self.fleet), psutil.Process()
        self.process = AgentProcess(
            own.pid, own.create_time(), "codex", str(root), ("codex",), None, (("HOME", str(root)),)
        )

    def session(self, name, is_busy=False):
        """As the hook's handler admits it."""
        self.paneless.make_way_for(CallingRun(self.process, True, False, None))
        self.paneless.settle(time.time())
        agent = self.paneless.admit(self.process, time.time(), name, served=True)
        said = [UserSaid(time.time(), "Add a CSV export"), AgentSaid(time.time(), "It is added.", True)]
        agent.pipeline.observe(said[:1] if is_busy else said, "transcript")
        agent.store.save(time.time())
        return agent

    def followed(self):
        self.paneless.tick(time.time())
        return sorted(agent.seat.session for agent in self.fleet.agents.values())


@pytest.fixture
def daemon(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(module, "COUNT_EVERY", 0)
    monkeypatch.setattr(module, "clients_of", lambda _: made.clients)
    made = Daemon(tmp_path)
    made.clients = 1
    return made


def test_a_servers_clients_are_counted_without_its_listener(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    pid = psutil.Process().pid
    with socket.socket(socket.AF_UNIX) as listener, socket.socket(socket.AF_UNIX) as client:
        listener.bind("s")
        listener.listen()
        assert clients_of(pid) == 0
        client.connect("s")
        with listener.accept()[0]:
            assert clients_of(pid) == 1
    assert clients_of(pid) is None


@pytest.mark.parametrize(
    ("clients", "is_busy", "left"), [(1, False, "b"), (None, False, "b"), (2, False, "ab"), (1, True, "ab")]
)
def test_a_new_session_replaces_an_idle_one_that_has_no_client_left(daemon, clients, is_busy, left):
    daemon.session("a", is_busy)
    daemon.clients = clients
    daemon.session("b")
    assert daemon.followed() == list(left)


@pytest.mark.parametrize(("clients", "is_busy", "left"), [(0, False, ""), (0, True, "a"), (None, False, "a")])
def test_a_session_ends_with_its_servers_last_client_once_its_turn_is_over(daemon, clients, is_busy, left):
    daemon.session("a", is_busy)
    daemon.clients = clients
    assert daemon.followed() == list(left)


def test_the_next_daemon_follows_a_session_whose_server_lives(daemon, tmp_path):
    daemon.session("a", is_busy=True)
    successor = Daemon(tmp_path)
    assert successor.followed() == ["a"]
    assert [(agent.doing, agent.seat.folder) for agent in successor.fleet.agents.values()] == [("busy", str(tmp_path))]


@pytest.mark.parametrize(("is_busy", "rule"), [(True, "gone-unwatched"), (False, module.QUIT_RULE)])
def test_a_server_that_went_in_mid_turn_while_no_daemon_ran_was_not_quit(daemon, tmp_path, is_busy, rule):
    daemon.process = replace(daemon.process, started=1)
    name, successor = daemon.session("a", is_busy).name, Daemon(tmp_path)
    assert successor.followed() == []
    assert successor.fleet.writer.store(name).journal.state.end.rule == rule


@pytest.mark.parametrize(
    ("reason", "is_busy", "was_quit"),
    [("other", True, False), ("other", False, True), ("prompt_input_exit", True, True)],
)
def test_a_goodbye_in_mid_turn_is_a_quit_only_if_the_user_typed_it(daemon, reason, is_busy, was_quit):
    agent, payload = daemon.session("a", is_busy), {"hook_event_name": "SessionEnd", "reason": reason}
    agent.activity = "busy"  # as its program last recorded
    daemon.paneless.hear(agent, read_call(json.dumps(payload).encode(), "/"), time.time())
    assert daemon.followed() == [] and (agent.state.end.rule == module.QUIT_RULE) == was_quit


def test_a_one_off_runs_rule_holds_for_its_loop_and_a_piped_one_for_that_run_alone(daemon):
    def rules_at_start(number, at, typed, piped=""):
        process = replace(daemon.process, pid=(1 << 23) + number, started=at, command=("codex", "exec", typed))
        agent = daemon.paneless.admit(replace(process, one_off=True), at, f"run-{number}")
        rules = [rule.text for rule in agent.store.journal.capsule.of("rule")]
        agent.pipeline.observe([UserSaid(at, f"{typed}\n{piped}")], "transcript")
        assert piped in ("", *(rule.text for rule in agent.store.journal.capsule.of("rule")))
        assert daemon.paneless.settle(at + 1)
        return rules

    now = time.time() - 2 * LOOP_GAP
    assert rules_at_start(1, now, f"Sum up this issue. {RULE}", PIPED) == []
    assert rules_at_start(2, now + 10, "Sum up the next issue.") == [RULE]
    assert rules_at_start(3, now + 20, "Sum up the last issue.") == [RULE]
    assert rules_at_start(4, now + 30 + LOOP_GAP, "Write a commit message.") == []


@pytest.mark.parametrize(("value", "is_excluded"), [("off", True), ("OFF", True), ("", False)])
def test_a_shared_server_that_was_switched_off_has_its_sessions_left_alone(daemon, value, is_excluded):
    server = replace(daemon.process, environment=(("TMBRIDGE", value),))
    assert CallingRun(server, True, False, None).is_excluded(Config()) is is_excluded
