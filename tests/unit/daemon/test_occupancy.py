"""Who sits in a pane, and what is stored about it."""

from dataclasses import replace

import msgspec
import pytest

from observer.config.schema import Config
from observer.daemon.fleet import Fleet
from observer.daemon.occupancy import Holder, Verdict, judge
from observer.daemon.paneless import Paneless
from observer.daemon.seating import Seating
from observer.sources.processes import AgentProcess, Occupant
from observer.sources.tmux.panes import Pane
from observer.sources.tmux.poller import Poll, Sample
from observer.state.records import Seat
from observer.store.agents import load_agent
from observer.writer.writer import Writer
from triggers.profile import built_in
from triggers.view import Screen

CLAUDE, CODEX, GENERIC = map(built_in, ("claude", "codex", "generic"))
PANE = Pane(
    id="%1",
    activity=0,
    server="1-1",
    pid=10,
    width=80,
    height=24,
    history=0,
    dead=False,
    window_index="0",
    pane_index="0",
    session="work",
    window_name="w",
)
PROCESS = AgentProcess(pid=11, started=100.0, program="claude", folder="/shop", command=("claude",))
SEAT = Seat(
    program="claude", project="/shop", session="one", socket="t", server="1-1", pane="%1", pid=11, started=100.0
)


def sample(pane=PANE, wanted=True, **occupant):
    return Sample(pane, Occupant(**occupant), None, "/shop", Screen([""], 80), wanted=wanted)


def seat(**changes):
    return msgspec.structs.replace(SEAT, **changes)


LOCAL = Holder(SEAT, sample(agent=PROCESS), CLAUDE)
REMOTE = Holder(seat(pid=0, remote=True), sample(remote=True), CLAUDE)
UNKNOWN = Holder(seat(pid=0, program="generic"), sample(), GENERIC)
EMPTY = replace(UNKNOWN, placeholder=True)
CASES = {
    "same process": (LOCAL, sample(agent=PROCESS), "/other", CODEX, Verdict.STAYS),
    "process ended": (LOCAL, sample(bare_shell=True), None, None, Verdict.PROCESS_GONE),
    "another process": (LOCAL, sample(agent=replace(PROCESS, pid=12)), None, None, Verdict.PROCESS_GONE),
    "left out of the config": (LOCAL, sample(agent=PROCESS, wanted=False), None, None, Verdict.RELEASED),
    "remote agent at work": (REMOTE, sample(remote=True), "/other", CODEX, Verdict.STAYS),
    "connection closed": (REMOTE, sample(), None, None, Verdict.PANE_REUSED),
    "another program after an exit": (
        replace(REMOTE, exited=True),
        sample(remote=True),
        None,
        CODEX,
        Verdict.PANE_REUSED,
    ),
    "unknown program ended": (UNKNOWN, sample(bare_shell=True), None, None, Verdict.PANE_REUSED),
    "unknown program recognised": (UNKNOWN, sample(), None, CLAUDE, Verdict.PANE_REUSED),
    "pane respawned": (UNKNOWN, sample(PANE._replace(pid=20)), None, None, Verdict.PANE_REUSED),
    "pane died": (UNKNOWN, sample(PANE._replace(dead=True)), None, None, Verdict.PANE_REUSED),
    "shell moved within the project": (EMPTY, sample(bare_shell=True), "/shop", None, Verdict.STAYS),
    "shell moved to another project": (EMPTY, sample(bare_shell=True), "/other", None, Verdict.PANE_REUSED),
    "agent started": (EMPTY, sample(agent=PROCESS), None, None, Verdict.PANE_REUSED),
    "target dropped": (EMPTY, sample(wanted=False), None, None, Verdict.UNWATCHED),
}


@pytest.mark.parametrize("case", CASES)
def test_the_verdict_on_a_panes_holder(case):
    *facts, verdict = CASES[case]
    assert judge(*facts) is verdict


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        (("--model", "opus"), True),
        (("--map-tokens", "2048"), True),
        (("--api-key=hunter2",), False),
        (("--model", "ghp_" + "a1B2c3" * 6), False),
    ],
)
def test_a_launch_command_with_a_secret_is_not_stored(tmp_path, flags, kept):
    home, command = str(tmp_path / "state"), ("claude", *flags)
    fleet = Fleet(Writer(home, Config()), lambda work, then: None)
    seen = replace(sample(agent=replace(PROCESS, command=command)), folder=str(tmp_path))
    Seating(fleet, Paneless(fleet), "t").take(Poll("1-1", frozenset({"%1"}), [seen]), 200.0)
    fleet.writer.store("work").save(200.0)
    assert (flags[-1].split("=")[-1] in str(load_agent(home, "work").state.seat)) == kept
