"""Quotas, the way past a limit, and agents in one checkout, in a fleet that is fed with made-up polls."""

import json
import os
import subprocess
import time
from concurrent.futures import Future

import pytest
from made_up_polls import Daemon

from observer.cli.status_page import outlook
from observer.config.schema import AgentSettings, Config, Receiver
from observer.daemon import notifier
from observer.daemon.environment import EnvironmentMonitor
from observer.daemon.live_status import carries_on, live_status
from observer.daemon.shared_files import shared_news
from observer.extraction.observations import Edited
from observer.programs.registry import readers
from observer.state.records import Cursor, seconds, stamp
from observer.writer.requests import Status

HOURS, WEEK = 300, 10080
REFUSAL = {
    "type": "task_complete",
    "error": {
        "message": "You've hit your usage limit. Try again in 5 minutes.",
        "codex_error_info": "usage_limit_exceeded",
    },
}


def counted(*windows):
    soon = int(time.time())
    blocks = [{"window_minutes": size, "used_percent": used, "resets_at": soon + left} for size, used, left in windows]
    return {
        "type": "token_count",
        "info": None,
        "rate_limits": dict(zip(("primary", "secondary"), blocks, strict=False)),
    }


def at_once(work, then):
    done = Future()
    done.set_result(work())
    then(done)


class Pair(Daemon):
    """Two agents in one folder."""

    def __init__(self, root, *receivers, **settings):
        receivers = receivers or (Receiver(kinds=("quota",), tmux=True),)
        super().__init__(root, Config(notify=receivers, agents={"*": AgentSettings(**settings)}))
        self.root, self.notifier, self.agents = (
            root,
            notifier.Notifier(self.fleet, lambda step: None),
            self.fleet.agents,
        )
        self.both()

    def both(self):
        self.poll(self.sample(), self.sample(2, "other"))

    def read(self, name, *events, ago=0):
        path, at = self.root / "rollout.jsonl", stamp(time.time() + 0.01 - ago)
        rows = ({"timestamp": at, "type": "event_msg", "payload": event} for event in events)
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        agent = self.agents[name]
        agent.pipeline.take_batch(readers()["codex"].read(Cursor(str(path)), True), time.time())
        self.notifier.follow_quotas(agent)
        agent.store.save(time.time())

    def shown(self, name="work"):
        return live_status(self.fleet, [], Status(agent=name)).agents[0]

    def git(self, *arguments, ago=0):
        settings = "-c", "user.name=A", "-c", "user.email=a@example.com"
        dated = os.environ | {"GIT_COMMITTER_DATE": f"@{int(time.time() - ago)} +0000"}
        subprocess.run(["git", "-C", self.folder, *settings, *arguments], check=True, capture_output=True, env=dated)

    def edit(self, name, ago=0):
        with open(self.root / "a.py", "a") as file:
            file.write(f"{name}\n")
        self.agents[name].pipeline.observe([Edited(time.time() - ago, "a.py")], "transcript")
        self.look(name)

    def look(self, name):
        agent = self.agents[name]
        EnvironmentMonitor(agent.seat, agent.store, agent.pipeline, at_once).advance()

    def tell(self, name):
        agent = self.agents[name]
        if not (news := shared_news(agent, self.agents.values(), time.time())):
            return ""
        agent.store.journal.record(news[1])
        return news[0]


@pytest.fixture
def sent(monkeypatch):
    messages = []

    class AtOnce:
        def __init__(self, target, daemon):
            self.start = target

    monkeypatch.setattr(notifier.threading, "Thread", AtOnce)
    monkeypatch.setattr(notifier, "notify", lambda receiver, tmux, values: messages.append(values["TMBRIDGE_MESSAGE"]))
    return messages


def test_a_quota_is_told_once_for_each_window_and_period(tmp_path, sent):
    pair = Pair(tmp_path)
    pair.read("work", counted((HOURS, 89.9, 3600), (WEEK, 41, 90000)))
    assert sent == []
    pair.read("work", counted((HOURS, 90, 3600), (WEEK, 41, 90000)))
    pair.read("work", counted((WEEK, 41, 90000), (HOURS, 95, 3607)))
    assert len(sent) == 1 and sent[0].startswith("work: Has used 90% of the 5-hour quota, which resets at ")
    pair.read("work", counted((HOURS, 95, 3600), (WEEK, 92, 3600)))
    pair.read("work", counted((HOURS, 93, 21600)))
    assert [each.split(",")[0][15:] for each in sent[1:]] == ["92% of the 7-day quota", "93% of the 5-hour quota"]
    assert len(pair.agents["work"].state.quotas_neared) == 3


def test_an_account_is_told_of_once_though_its_first_agent_and_the_daemon_have_ended(tmp_path, sent):
    pair = Pair(tmp_path)
    pair.read("work", counted((HOURS, 91, 3600)))
    pair.poll(pair.sample(2, "other"))
    successor = Daemon(tmp_path, pair.fleet.config)
    successor.poll(successor.sample(2, "other"))
    pair.agents, pair.notifier = successor.fleet.agents, notifier.Notifier(successor.fleet, lambda step: None)
    pair.read("other", counted((HOURS, 92, 3600)))
    assert len(sent) == 1


def test_a_receiver_for_one_agent_is_told_though_another_was_first(tmp_path, sent):
    pair = Pair(tmp_path, Receiver(kinds=("quota",), agents=("other",), tmux=True))
    for name in ("work", "other"):
        pair.read(name, counted((HOURS, 91, 3600)))
    assert [each.split(":")[0] for each in sent] == ["other"]


def test_old_figures_are_shown_until_their_reset_and_never_sent(tmp_path, sent):
    pair = Pair(tmp_path)
    pair.read("work", counted((HOURS, 99, -5), (WEEK, 95, 3600)), counted(), ago=600)
    pair.read("other", counted((HOURS, 99, -5)))
    (line,) = outlook(pair.shown(), time.time())
    assert sent == [] and line.startswith("has used 95% of the 7-day quota (resets ") and "hour" not in line


@pytest.mark.parametrize("used", [None, "91", -1, 1e300, []])
def test_a_damaged_window_costs_only_itself(tmp_path, used):
    pair = Pair(tmp_path)
    pair.read("work", counted((HOURS, used, 3600), (WEEK, 41, 3600)))
    assert [each.used for each in pair.shown().quotas] == [41]


@pytest.mark.parametrize(("hours", "week", "left"), [(100, 41, 3600), (100, 100, 90000), (99, 41, 300)])
def test_a_limit_lasts_until_every_spent_window_has_reset(tmp_path, hours, week, left):
    pair, began = Pair(tmp_path), time.time()
    pair.read("work", counted((HOURS, hours, 3600), (WEEK, week, 90000)), REFUSAL)
    assert began - 2 <= seconds(pair.shown().episode.resets_at) - left <= time.time() + 2


def test_the_figures_correct_a_limit_that_is_open_already(tmp_path):
    pair = Pair(tmp_path)
    pair.read("work", REFUSAL)
    pair.read("work", event := counted((WEEK, 100, 90000)), REFUSAL)
    assert seconds(pair.shown().episode.resets_at) == event["rate_limits"]["primary"]["resets_at"]


def test_a_full_window_does_not_date_a_passing_429(tmp_path):
    pair = Pair(tmp_path)
    pair.read("work", counted((WEEK, 100, 90000)), {"type": "error", "message": "429 Too Many Requests"})
    assert (pair.shown().episode.kind, pair.shown().episode.resets_at) == ("rate_limit", None)


def test_the_autopilot_says_what_it_will_do_and_when(tmp_path):
    for name, settings in {"resume": {"resume": True}, "fallback": {"fallback": "codex"}, "none": {}}.items():
        (tmp_path / name).mkdir()
        pair = Pair(tmp_path / name, **settings)
        pair.read("work", counted((WEEK, 100, 90000)), REFUSAL)
        limit = pair.agents["work"].state.episodes["rate_limit"]
        step = carries_on(pair.agents["work"], limit.at)
        if name == "resume":
            assert (step.by, seconds(step.at)) == ("resume", seconds(limit.resets_at) + 5)
        elif name == "fallback":
            assert (step.by, step.program) == ("fallback", "codex") and 5 <= seconds(step.at) - limit.at <= 6
        else:
            assert step is None


@pytest.mark.parametrize(
    ("model", "used"),
    [("opus-4-8", 10), ("haiku-5-5", 10), ("sonnet-4-6[1m]", 10), ("opus-4-6", 50), ("haiku-4-5", 50), ("opus-5", 25)],
)
def test_claudes_window_goes_by_its_model(tmp_path, model, used):
    message = {"model": f"claude-{model}", "content": [], "usage": {"input_tokens": 100_000}}
    (path := tmp_path / "a.jsonl").write_text(json.dumps({"type": "assistant", "message": message}) + "\n")
    assert readers()["claude"].read(Cursor(str(path)), True).context_used == used


@pytest.fixture
def pair(tmp_path):
    pair = Pair(tmp_path)
    (tmp_path / "a.py").write_text("")
    pair.git("init")
    pair.git("add", "a.py")
    pair.git("commit", "-m", "Begin", ago=900)
    pair.edit("work", ago=600)
    return pair


def test_each_is_told_once_of_a_shared_file_until_it_is_committed(pair):
    assert pair.tell("work") == ""
    pair.edit("other", ago=500)
    assert outlook(pair.shown(), 0) == ["shares uncommitted edits with other: a.py"]
    assert pair.shown().needs_operator == []
    assert "- a.py (other)" in pair.tell("work") and "- a.py (work)" in pair.tell("other")
    pair.edit("work", ago=400)
    pair.both()
    assert pair.tell("work") == Pair(pair.root).tell("work") == ""
    pair.git("commit", "-am", "Both", ago=300)
    pair.look("work")
    assert pair.shown("other").shared_files == {}
    pair.edit("work")
    pair.edit("other")
    assert "- a.py (other)" in pair.tell("work")


def test_a_file_is_not_shared_with_an_agent_that_has_ended(pair):
    pair.edit("other")
    pair.poll(pair.sample())
    assert pair.shown().shared_files == {}


def test_an_edit_that_was_committed_unseen_is_not_shared(pair):
    pair.git("commit", "-am", "First", ago=300)
    pair.edit("other")
    assert pair.shown().shared_files == {}
    pair.look("work")
    assert pair.shown().shared_files == {}


def test_an_edit_that_was_restored_is_not_shared(pair):
    pair.git("restore", "a.py")
    pair.look("work")
    pair.edit("other")
    pair.look("work")
    assert pair.shown().shared_files == {}
