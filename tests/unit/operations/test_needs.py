"""What an agent needs, when the end of its turn is told, and in which words."""

import time
from types import SimpleNamespace

import pytest
from talk import Talk

from observer.cli.status_table import table
from observer.config.schema import Config
from observer.daemon.notifier import Notifier, TurnEnds
from observer.delivery.notifications import episode_alert
from observer.memory.lasting import LastingMemoryCache
from observer.operations.needs import needs_of
from observer.operations.status import agent_report
from observer.programs.claude.transcript import READER
from observer.state.records import Act, Cursor
from observer.state.rows import act_row, episode_row
from triggers.episodes import Change, Episode

TASK = "Add a cache to the front page of the shop"


@pytest.mark.parametrize(
    ("reply", "needs"),
    [
        ("Both would do. Redis or Postgres?", ["answer"]),
        ("Which store should I use?\n\n1. Redis, which is quick\n2. Postgres, which you have", ["answer"]),
        ("The cache is added. Let me know if you want more.", []),
        ("Why was it slow? The index was missing.\n\nI added it, and the tests pass.", []),
    ],
)
def test_only_a_closing_question_needs_an_answer_and_only_until_the_next_prompt(reply, needs):
    talk = Talk().user(TASK).agent(reply)
    assert needs_of(talk.journal.state, "idle", talk.now) == needs
    assert needs_of(talk.journal.state, "busy", talk.now) == []
    assert needs_of(talk.user("Redis").journal.state, "idle", talk.now) == []


def test_a_lost_login_needs_the_operator_even_with_autopilot():
    state = Talk().user(TASK).journal.state
    state.episodes["api_error"] = Episode("api_error", 0, "", login=True)
    assert needs_of(state, "idle", 1, carries_on=True) == ["login"]


def test_a_turn_is_told_once_and_neither_a_pause_nor_an_old_turn_is():
    talk = Talk().user(TASK).agent("Redis or Postgres?")
    turn_ends = TurnEnds(talk.now + 0.5)

    def told(doing, seconds):
        ends = []
        for _ in range(seconds):
            talk.now += 1
            ends.append(turn_ends.see(talk.journal.state, doing, talk.now))
        return [end.kind for end in ends if end]

    assert told("idle", 20) == []
    talk.user("Redis").agent("The cache is added.")
    assert told("idle", 2) + told("busy", 20) == []
    assert told("idle", 9) == ["finished"]
    assert told("busy", 5) + told("idle", 20) == []


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_reboot_is_an_alert_only_if_it_fails(comes_back):
    talk, sent = Talk().user(TASK), []
    notifier = Notifier(SimpleNamespace(config=Config()), print)
    notifier._send = lambda _, alert: sent.append(alert.kind)
    store = type("Store", (), {"journal": talk.journal})()
    talk.journal.record(act_row(Act("reboot", talk.now)))
    row = episode_row(Change(Episode("exit", talk.now + 1, "gone"), opened=True))
    talk.journal.record(row)
    notifier.episode_opened(store, row)
    notifier.tell_failed_reboots(talk.now + 2)
    assert sent == needs_of(talk.journal.state, "unknown", talk.now + 2) == []
    if comes_back:
        talk.journal.record(episode_row(Change(Episode("exit", talk.now + 1, "gone", until=talk.now + 3))))
    notifier.tell_failed_reboots(talk.now + 60)
    notifier.tell_failed_reboots(talk.now + 61)
    assert sent == ([] if comes_back else ["exit"])


def test_a_message_gives_the_local_time_and_the_servers_words(monkeypatch):
    limit = Episode("rate_limit", 0, "rule", resets_at="1970-01-01T09:30:00+00:00", text="Spend cap reached")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        message = episode_alert(limit, 0).message
    time.tzset()
    assert message == "Rate limited until 18:30: Spend cap reached"


@pytest.mark.parametrize("width", [80, 100, 160])
def test_the_table_fits_and_shows_bank_for_commit(tmp_path, width):
    agent = agent_report(LastingMemoryCache(str(tmp_path), Config()), Talk().user(TASK * 5).journal.state, 0)
    agent.needs_operator, agent.branch = ["commit"], "cache"
    header, (row,) = table([agent], width)
    assert sum(max(len(name), len(cell)) + 2 for name, cell in zip(header, row, strict=True)) - 2 <= width
    assert row[header.index("NEEDS")] == "bank" and ("/srv/shop" in row) == (width > 80)
    assert len(row[-1]) >= width // 3
    assert row[-1].startswith("Add a cache")


@pytest.mark.parametrize(
    ("model", "cached", "used"),
    [("claude-sonnet-4-5", 99_000, 50), ("claude-opus-5-6", 99_000, 25), ("claude-opus-5-6", 599_000, 60)],
)
def test_claudes_context_use_comes_from_its_transcript(tmp_path, model, cached, used):
    usage = f'{{"input_tokens": 1000, "cache_read_input_tokens": {cached}}}'
    message = f'{{"model": "{model}", "content": [], "usage": {usage}}}'
    path = tmp_path / "session.jsonl"
    path.write_text(f'{{"type": "assistant", "timestamp": "2026-01-01T00:00:00Z", "message": {message}}}\n')
    assert READER.read(Cursor(str(path)), True).context_used == used
