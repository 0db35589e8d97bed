"""What the daemon and `replay` do about a transcript's odd rows and items."""

import json
import time
from concurrent.futures import Future
from dataclasses import replace

import pytest
from claude_screens import claude
from samples import FIXTURES
from talk import Talk
from typer.testing import CliRunner

from observer.cli.app import app
from observer.daemon.transcript_follower import TranscriptFollower
from observer.extraction.extract import extract
from observer.extraction.observations import UserSaid
from observer.programs.registry import readers
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.reader import Candidate, skipped
from observer.writer.agent_store import AgentStore


def at_once(work, take):
    future = Future()
    future.set_result(work())
    take(future)


@pytest.fixture
def follower(tmp_path):
    (path := tmp_path / "events.jsonl").touch()
    store = AgentStore(str(tmp_path), "work")
    reader = replace(readers()["copilot"], exact=lambda _: Candidate(str(path), "one"))
    process = AgentProcess(1, 0, "copilot", "/srv/shop", ("copilot",))
    following = TranscriptFollower(reader, process, store, Talk(store.journal).pipeline, at_once)
    following.advance()
    return following


def append(follower, *prompts):
    with open(follower.bound.path, "a") as file:
        for text in prompts:
            row = {"type": "user.message", "data": {"content": text}}
            print(
                json.dumps(row if file.tell() else row | {"timestamp": "2026-01-01T10:00:00Z"}), file=file, flush=True
            )
    follower.advance()


def heard(follower):
    return [said.text for said in follower.pipeline.conversation]


def test_an_item_that_raises_costs_only_itself(follower, monkeypatch):
    def fussy(draft, observation, ignored):
        if observation.text == "Poison":
            raise ValueError
        extract(draft, observation, ignored)

    monkeypatch.setattr("observer.agents.pipeline.extract", fussy)
    append(follower, "Add a basket", "Poison", "Add a till")
    append(follower, "Add a door")
    assert heard(follower) == ["Add a basket", "Add a till", "Add a door"]
    assert skipped(follower.store.journal.state.transcripts["/srv/shop"]) == 1


def test_a_batch_that_could_not_be_taken_is_read_again(follower, monkeypatch):
    follower._tries = 0  # so that only a change in the file makes it read
    monkeypatch.setattr("observer.daemon.transcript_follower.AT_REST", -1)
    with monkeypatch.context() as broken:
        broken.setattr(follower.pipeline, "take", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            append(follower, "Add a basket")
    follower.advance()
    assert heard(follower) == ["Add a basket"]


def test_the_warning_stands_only_while_many_rows_are_odd(follower):
    append(follower, "Add a basket", 7)
    assert follower.store.warnings == {}
    append(follower, 7, 7, 7, 7)
    assert follower.store.warnings["odd rows"].text.startswith("5 rows of ")
    append(follower, *["Go on"] * 50)
    assert follower.store.warnings == {}


@pytest.mark.parametrize(("name", "told"), [("copilot-torn-row", True), ("copilot-work", False)])
def test_replay_counts_skipped_rows_on_stderr(name, told):
    result = CliRunner().invoke(app, ["replay", "--json", "--transcript", str(FIXTURES / f"transcripts/{name}.jsonl")])
    assert json.loads(result.stdout)["handshake"]
    assert result.stderr.endswith("skipped whole or in part: 1\n") == told


def test_a_transcript_is_read_to_its_end_before_the_next_one(follower, tmp_path):
    append(follower, "Add a basket")
    (after_clear := tmp_path / "next.jsonl").touch()
    follower.reader = replace(follower.reader, exact=lambda _: Candidate(str(after_clear), "two"))
    append(follower, "Never use floats")
    assert (heard(follower), follower.bound.session) == (["Add a basket", "Never use floats"], "two")


def test_the_first_prompt_of_a_resumed_conversation_counts_once(follower):
    append(follower, "Add a basket")
    store, now = follower.store, time.time()
    pipeline = Talk(store.journal, now=now).pipeline
    pipeline.see(claude("❯ Add a till"), now + 0.1)
    resumed = TranscriptFollower(follower.reader, replace(follower.process, started=now), store, pipeline, at_once)
    resumed.advance()
    assert store.journal.capsule.newest("task").text == "Add a till"  # a hook may ask before the transcript has it
    append(resumed, "Add a till")
    assert [prompt.text for prompt in store.journal.capsule.of("prompt")] == ["Add a basket", "Add a till"]


@pytest.mark.parametrize(("resumes", "prompts"), [(True, 1), (False, 2)])
def test_a_conversation_that_is_drawn_again_is_news_only_in_another_session(follower, resumes, prompts):
    append(follower, "Never touch the vendor folder.")
    store, now = follower.store, time.time()
    reader = follower.reader if resumes else replace(follower.reader, exact=lambda _: None, candidates=lambda _: [])
    pipeline = Talk(store.journal, now=now).pipeline
    later = TranscriptFollower(reader, replace(follower.process, started=now), store, pipeline, at_once)
    pipeline.see(claude("❯ Never touch the vendor folder."), now + 0.1)
    later.advance()
    assert len(store.journal.capsule.of("prompt")) == prompts


def test_a_rule_outlasts_the_screens_reading_of_it(follower):
    append(follower, "Never touch the vendor folder.")
    store, now = follower.store, time.time()
    pipeline = Talk(store.journal, now=now).pipeline
    pipeline.see(claude("❯ Never touch the vendor folder."), now + 0.1)
    pipeline.take([UserSaid(now + 1, "Add a till")], now + 1)
    assert [(rule.text, rule.count) for rule in store.journal.capsule.of("rule")] == [
        ("Never touch the vendor folder.", 1)
    ]


def test_a_last_row_with_no_line_end_is_read_once_the_file_rests(follower, monkeypatch):
    follower._tries = 0  # so that only its own state makes it read again
    append(follower, "Add a basket")
    with open(follower.bound.path, "a") as file:
        file.write(json.dumps({"type": "user.message", "data": {"content": "Add a till"}}))
    monkeypatch.setattr("observer.daemon.transcript_follower.AT_REST", 1000)
    follower.advance()
    assert heard(follower) == ["Add a basket"]
    monkeypatch.setattr("observer.daemon.transcript_follower.AT_REST", -1)
    follower.advance()
    assert heard(follower) == ["Add a basket", "Add a till"]
