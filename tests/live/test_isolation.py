"""One agent's trouble stays its own."""

import os
import signal
import sys

import pytest
from world import wait_for

from observer.actions.evidence import evidence_of
from observer.base.client import NoAnswer, ask
from observer.store.agents import load_agent

# Each step raises for the agent `bad` while the file `fault` names it.
FAULTY = """
import pkgutil, re
from pathlib import Path

def is_bad(value):
    if hasattr(value, "scrollback"):
        return value.pane.session == "bad"
    return getattr(getattr(value, "store", getattr(value, "_store", value)), "name", None) == "bad"

def break_step(step):
    owner, name = re.fullmatch(r"(.+)[.:](.+)", step).groups()
    owner = pkgutil.resolve_name("observer." + owner)
    real = getattr(owner, name)

    def faulty(*arguments, **options):
        if any(map(is_bad, arguments)) and Path("fault").read_text() == step:
            raise RuntimeError(f"broken {step}.")
        return real(*arguments, **options)

    setattr(owner, name, faulty)
"""
STEPS = [
    "sources.tmux.poller:Poller._scan_one",
    "sources.tmux.poller:_sample",
    "daemon.watched_pane:WatchedPane.take_sample",
    "daemon.agent:Agent.tick",
    "daemon.transcript_follower:TranscriptFollower._work",
    "daemon.transcript_follower:TranscriptFollower._take",
    "daemon.environment:EnvironmentMonitor.advance",
    "daemon.auto_typing:AutoTyper._act",
    "daemon.delivery_check:DeliveryCheck._warning",
    "writer.agent_store:AgentStore.flush",
    "daemon.agent:Agent.end",
]


def test_an_error_at_each_step_in_turn_is_one_agents_warning_and_is_logged_once(world):
    fault = world.root / "fault"
    fault.write_text("")
    world.configure("agents:\n  bad: {max_actions: 3}\n")
    world.watch(prelude=f"{FAULTY}\nfor step in {STEPS}: break_step(step)")
    bad, good = world.working_agent("bad"), world.working_agent("good")
    for number, step in enumerate(STEPS):
        fault.write_text(step)
        if step.endswith(".end"):
            world.tmux("kill-pane", "-t", bad)
        else:
            world.say(bad, f"Now build chart {number}x for the sales team")
        wait_for(lambda step=step: f"broken {step}." in str(world.agent("bad").warnings))
        world.say(good, f"Now build report {number}x for the finance team")
        wait_for(lambda number=number: f"report {number}x" in world.file("good"))
        assert "check" in world.agent("bad").needs_operator
        assert "broken" not in str([world.agent("good").warnings, world.report().warnings])
        assert world.read(world.root / "daemon.log").count(f"RuntimeError: broken {step}.") <= 1
    assert "RuntimeError: broken" in world.read(world.root / "daemon.log")
    (world.root / "daemon.log").unlink()  # its tracebacks are meant


@pytest.mark.skipif(sys.platform == "darwin", reason="its file system refuses such a name")
def test_an_agent_in_a_folder_that_is_not_utf8_is_saved_and_a_claim_that_timed_out_is_dropped(world):
    folder = world.project(os.fsdecode(b"caf\xe9"))
    daemon = world.watch()
    pane = world.start_agent("odd", folder)
    world.say(pane, "Add a basket to the shop => The basket is added.")
    world.note("odd", "open", "Price the basket", folder=folder)
    wait_for(lambda: "Price the basket" in world.file("odd") and "Add a basket" in world.file("odd"))
    assert "Price the basket" in world.run("kindle", "odd", folder=folder)
    agent = world.agent("odd")
    assert (agent.project, agent.warnings) == (f"{world.root}/caf\\xe9", [])

    state = load_agent(str(world.home), "odd").state
    assert evidence_of(str(world.home), state, state.seat, None, {}).folder == str(folder)  # for `restore`

    def claim(path, deadline):
        claims = [{"path": path, "project": "/p", "at": 1.0}]
        request = {"op": "claim", "agent": "odd", "claims": claims, "fingerprints": {"at": 1.0}}
        return ask(str(world.home), request, deadline)

    daemon.send_signal(signal.SIGSTOP)
    with pytest.raises(NoAnswer):
        claim("/p/late", 0.1)
    daemon.send_signal(signal.SIGCONT)
    claim("/p/timely", 20)
    world.flush()
    assert world.file("odd", "CLAIMS.txt") == "/p/timely\n"
