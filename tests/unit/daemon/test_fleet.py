"""The fleet and its seating, fed with made-up polls."""

import time
from dataclasses import replace
from pathlib import Path

import pytest
from claude_screens import PROMPT, REPLY, claude
from made_up_polls import NO_SUCH_PID, Daemon

from observer.agents.lifecycle import Phase, phase_of
from observer.config.schema import AgentSettings, Config, Receiver
from observer.daemon.paneless import Paneless
from observer.daemon.seating import Seating
from observer.sources.processes import SUCCEEDS
from observer.sources.tmux.poller import Poll
from observer.writer.requests import Forget
from triggers.detector import QUIT_RULE


@pytest.fixture
def daemon(tmp_path):
    return Daemon(tmp_path)


def test_a_renamed_agent_stays_opted_out_of_the_fallback(tmp_path):
    daemon = Daemon(tmp_path, Config(agents={"*": AgentSettings(fallback="codex"), "work": AgentSettings()}))
    daemon.poll(daemon.sample(), daemon.sample(2, "other"))
    daemon.rename("work", "shop")
    fallbacks = {name: agent.settings.fallback for name, agent in daemon.fleet.agents.items()}
    assert fallbacks == {"shop": None, "other": "codex"}


def test_a_receiver_follows_a_renamed_agent(tmp_path):
    daemon = Daemon(tmp_path, Config(notify=(Receiver(agents=("work",), tmux=True),)))
    daemon.poll(daemon.sample())
    daemon.rename("work", "shop")
    assert daemon.fleet.config.notify[0].agents == ("shop",)


@pytest.mark.parametrize("names", [("other", "work"), ("work", "other")])
def test_a_merge_leaves_one_agent_with_the_store_that_goes_on(daemon, names):
    daemon.poll(daemon.sample(), daemon.sample(2, "other"))
    daemon.rename(*names, merge=True)
    assert {name: agent.store for name, agent in daemon.fleet.agents.items()} == daemon.fleet.writer.stores


def test_an_agent_is_alone_only_without_another_of_its_program_in_its_project(daemon):
    daemon.poll(daemon.sample(), daemon.sample(2, "other"))
    assert not daemon.fleet.agents["work"].follower.alone
    daemon.poll(daemon.sample())
    assert daemon.fleet.agents["work"].follower.alone


def test_an_end_between_two_daemons_is_recorded_by_the_poll_of_its_own_socket(daemon, tmp_path):
    daemon.poll(daemon.sample())
    successor = Daemon(tmp_path)
    state = successor.fleet.writer.store("work").journal.state
    Seating(successor.fleet, Paneless(successor.fleet), "another").take(Poll(), time.time())
    assert state.end is None
    successor.poll()
    assert state.end.rule == "gone-unwatched"


def test_a_pane_that_is_passed_over_is_released_and_has_not_ended(daemon):
    daemon.poll(daemon.sample())
    agent, panes = daemon.fleet.agents["work"], frozenset({"%1"})
    daemon.seating.take(Poll(agent.seat.server, panes, passed_over=panes), time.time())
    assert (daemon.fleet.agents, agent.state.end) == ({}, None)


def test_the_same_pane_id_on_a_new_server_is_another_pane(daemon):
    daemon.poll(daemon.sample())
    agent = daemon.fleet.agents["work"]
    daemon.seating.take(Poll(f"{NO_SUCH_PID}-2", frozenset({"%1"})), time.time())
    assert agent.state.end.rule == "pane-gone"


def test_a_successor_is_nobody_until_the_program_before_it_has_gone(daemon):
    first, second = daemon.sample(), daemon.sample(2, environment=((SUCCEEDS, str(NO_SUCH_PID + 1)),))
    daemon.poll(first)
    daemon.poll(first, second)
    assert [agent.seat.pane for agent in daemon.fleet.agents.values()] == ["%1"]
    daemon.poll(second)
    assert {name: agent.seat.pane for name, agent in daemon.fleet.agents.items()} == {"work": "%2"}


@pytest.mark.parametrize(("rule", "phase"), [(QUIT_RULE, Phase.STOPPED), ("process-gone", Phase.DOWN)])
def test_only_an_end_that_nobody_asked_for_may_be_an_outage(daemon, rule, phase):
    daemon.poll(daemon.sample())
    agent = daemon.fleet.agents["work"]
    daemon.fleet.end(agent, time.time(), rule)
    assert phase_of(agent.state, time.time()) is phase


@pytest.mark.parametrize(("server", "phase"), [(f"{NO_SUCH_PID}-1", Phase.STOPPED), (f"{NO_SUCH_PID}-2", Phase.DOWN)])
def test_only_its_own_server_can_outlive_an_agent(daemon, server, phase):
    daemon.poll(daemon.sample())
    state, later = daemon.fleet.agents["work"].state, time.time() + 60
    daemon.poll()
    daemon.fleet.outages.settle("t", server, later)
    assert phase_of(state, later) is phase


def test_an_agent_with_no_pane_does_not_go_down_with_a_server(daemon):
    agent = Paneless(daemon.fleet).admit(daemon.sample().occupant.agent, time.time())
    daemon.fleet.end(agent, time.time(), "process-gone")
    assert phase_of(agent.state, time.time()) is Phase.STOPPED


def test_the_screen_of_a_newcomer_is_not_the_last_of_the_agent_that_it_replaces(daemon):
    daemon.poll(replace(daemon.sample(), screen=claude(PROMPT, REPLY)))
    first = daemon.fleet.agents["work"]
    daemon.poll(replace(daemon.sample(pid=NO_SUCH_PID + 9, name="other"), screen=claude("❯ Never use tabs anywhere")))
    assert first.state.end
    assert not first.store.journal.capsule.of("rule")


def test_a_purged_text_that_still_shows_is_kept_out_of_the_screen_copy(daemon):
    daemon.poll(daemon.sample())
    daemon.fleet.writer.apply(Forget(agent="work", text="tokenizer", purge=True), time.time())
    daemon.poll(replace(daemon.sample(), screen=claude(PROMPT, REPLY)))
    copy = Path(daemon.fleet.agents["work"].store.folder, "screen_now.txt").read_text()
    assert "Starting with the [purged]" in copy
