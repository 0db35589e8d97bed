"""Subagents' transcripts, as Claude Code and Codex left them at a kill in a session against a mock."""

import json
import shutil
import time
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace

import pytest
from talk import Talk

from observer.daemon.agent import Agent
from observer.extraction import observations as seen
from observer.programs.codex.subagents import subagent_brief
from observer.programs.registry import readers
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.reader import Began, Candidate
from observer.state.records import AgentState, seconds
from observer.store.journal import Journal

SAMPLES = Path(__file__).parents[3] / "fixtures/subagents"
STARTED, KILLED = seconds("2026-12-29T21:50:00Z"), seconds("2026-12-29T22:00:00Z")
SECRET = "ghp_" + "a1B2c3D4e5" * 4


def at_once(work, then):
    done = Future()
    done.set_result(work())
    then(done)


class Lead:
    def __init__(self, program, folder):
        self.program, self.folder = program, shutil.copytree(SAMPLES / program, folder / program)
        self.path = min(self.folder.glob("*.jsonl"))
        self.talk = Talk(project="/home/dev/shop", now=STARTED)

    def follow(self, started=STARTED):
        """As a daemon that has just started does."""
        journal = self.talk.journal
        store = SimpleNamespace(name="work", journal=journal, warn=lambda *_: None)
        process = AgentProcess(program=self.program, pid=0, started=started, folder="/home/dev/shop", command=())
        agent = Agent(store, self.talk.pipeline, process, None, at_once)
        agent.follower.reader = readers()[self.program]
        agent.follower.announce(Candidate(str(self.path), self.path.stem[-36:]))
        agent.follower.advance()
        return agent

    def child(self, ending):
        (path,) = self.folder.rglob(f"*{ending}.jsonl")
        return path


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: KILLED)


def test_claudes_subagents_that_were_cut_off_are_listed_and_their_files_count(tmp_path):
    lead = Lead("claude", tmp_path)
    lead.follow()
    lead.talk.pipeline.leave(KILLED, "gone")
    pending = lead.talk.under("Pending")
    assert '- Subagent aca6113cf6fe23902, cut off\n  brief: "BRIEF-three Write the docs page."' in pending
    assert "Subagent a110940c2191d61ce, cut off" in pending and "agent-a110940c2191d61ce.jsonl" in pending
    assert "a21e77a1a0fb5f8b1" not in pending and "Background job" not in lead.talk.handshake
    assert "(edited" in lead.talk.under("Files")
    assert "BRIEF" not in lead.talk.under("Current task", "Standing rules")


def test_codexs_finished_and_unread_subagent_is_listed_and_a_fork_has_none_of_its_leads_words(tmp_path):
    lead = Lead("codex", tmp_path)
    lead.follow()
    lead.talk.pipeline.leave(KILLED, "gone")
    one, three, two = sorted(lead.talk.under("Pending").split("- Subagent ")[1:])
    assert one.startswith("/root/one, finished and unread") and '"The tests are written: 3 cases."' in one
    assert two.startswith("/root/two, cut off") and "77ae78c3a46c.jsonl" in two
    assert three.startswith("/root/three, cut off") and "Understood" not in three
    assert all("brief: " in each for each in (one, two, three))
    assert not any("CSV" in fact.text for fact in lead.talk.journal.capsule.of("child"))


def test_another_leads_subagents_are_not_taken(tmp_path):
    lead = Lead("codex", tmp_path)
    other = lead.child("77ae78c3a46c")
    other.write_text(other.read_text().replace("be072c3de893", "000000000000"))
    lead.follow()
    assert "77ae78c3a46c" not in lead.talk.handshake and "75e80a19c8da" in lead.talk.handshake


def test_a_restart_reads_on_from_the_stored_position_and_a_broken_file_costs_only_itself(tmp_path):
    lead = Lead("claude", tmp_path)
    lead.child("aca6113cf6fe23902").write_text("not JSON\n")
    lead.follow()
    files, journal = lead.talk.journal.capsule.of("file"), Journal(AgentState("work"))
    for row in lead.talk.journal.unsaved:
        journal.record(row)
    assert journal.state.children == lead.talk.journal.state.children != {}
    said = {"type": "assistant", "timestamp": "2026-12-29T21:59:00Z", "message": {"content": f"I used {SECRET}."}}
    with lead.child("a110940c2191d61ce").open("a") as file:
        file.write(json.dumps(said) + "\n")
    lead.follow()
    assert lead.talk.journal.capsule.of("file") == files != []
    assert 'finished and unread\n  brief: "BRIEF-two' in lead.talk.handshake
    assert "I used" in lead.talk.handshake and SECRET not in repr(lead.talk.journal.unsaved)


@pytest.mark.parametrize("pane", [None, SimpleNamespace(doing="idle")])
def test_a_lead_is_busy_while_its_subagents_work(tmp_path, monkeypatch, pane):
    lead = Lead("codex", tmp_path)
    agent, successor = lead.follow(), lead.follow(started=KILLED - 1)
    agent.pane = pane
    assert (agent.doing, successor.doing) == ("busy", "idle")
    assert agent.children_active_at > STARTED and successor.children_active_at == 0
    monkeypatch.setattr(time, "time", lambda: KILLED + 3600)
    assert agent.doing == "idle" and not agent.follower.children.is_due()


def test_many_subagents_stay_within_the_budget():
    talk = Talk().user("Add a CSV export.")
    for number in range(50):
        talk.observe(seen.SubagentWorked, f"a{number}", f"/t/{number}.jsonl", "working", "brief " * 900, "word " * 900)
    assert "Subagent a49," in talk.handshake and "Cut to fit" in talk.handshake
    assert len(talk.handshake) <= talk.pipeline.config.handshake_size


def test_codexs_brief_is_read_only_from_the_subagents_own_rows(tmp_path):
    path = Lead("codex", tmp_path).child("703bdc7b178f")
    assert subagent_brief(str(path), path.stem[-36:]) == ""  # encrypted
    path.write_text(path.read_text().replace('"encrypted_content":', '"text":'))
    assert subagent_brief(str(path), path.stem[-36:]) == "BRIEF-three Write the docs page."
    assert subagent_brief(str(path), "another") == ""


def test_a_subagent_is_not_listed_once_stopped_or_long_reported_or_after_work_in_another_session():
    talk = Talk().user("Add a CSV export.")
    for name, state in (("stopped", "over"), ("early", "returned"), ("slow", "working")):
        talk.observe(seen.SubagentWorked, name, f"/t/{name}.jsonl", state, "Survey the tables.")
    for name in ("early", *"abcdefghijkl"):
        talk.observe(seen.SubagentReported, "Survey", f"Report {name} is in.", name)
    assert talk.under("Pending").count("- Subagent") == 1 and "slow, not seen to end" in talk.under("Pending")
    talk.pipeline.take([Began(talk.now, "two")], talk.now)
    assert "slow" in talk.under("Pending")
    assert "slow" not in talk.user("Add the totals.").under("Pending")


def test_a_fork_that_has_said_nothing_yet_has_no_last_words(tmp_path):
    lead = Lead("codex", tmp_path)
    fork = lead.child("703bdc7b178f")
    rows = fork.read_text().splitlines(keepends=True)
    fork.write_text("".join(row for row in rows if json.loads(row)["ordinal"] <= 65))  # up to its brief
    lead.follow()
    (child,) = [each for each in lead.talk.journal.capsule.of("child") if each.key == "/root/three"]
    assert (child.tag, child.detail) == ("working", "")
