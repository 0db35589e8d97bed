"""Real Claude Code, left alone with a limit, a failing server and a full context."""

import json
import math
import re
import time

import pytest

from desk import CONFIG, NAME
from mock_api import SUMMARY, Call, Failure, Reply, text_of
from programs import Claude, Codex
from story import give_rule_and_task, held

HOUR = 3600


def allowance_spent(window, claim, seconds):
    reset = str(math.ceil((time.time() + seconds) / 60) * 60)  # its screen shows only the minute
    limits = {"status": "rejected", "reset": reset, "representative-claim": claim, "overage-status": "rejected"}
    limits |= {f"{window}-status": "rejected", f"{window}-reset": reset, f"{window}-utilization": "1.0"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limits.items()}
    return Failure(429, "rate_limit_error", "The allowance is spent.", headers)


def acts(desk):
    rows = [json.loads(line) for line in desk.tmbridge("log", NAME, "--json").splitlines()]
    return [row["data"]["act"]["kind"] for row in rows if "act" in row.get("data", {})]


def leave_claude_at_work(desk, claude, codex, settings=""):
    """A subscriber's named session, with Codex as its fallback."""
    claude.use_subscription()
    desk.write(CONFIG, f"agents: {{'*': {{fallback: codex, {settings}}}}}")
    desk.tmbridge("connect", "claude", "--yes")
    desk.open()
    if codex:
        desk.tmbridge("connect", "codex", "--yes")
        codex.trust_hooks()
    desk.say("claude -n billing")
    claude.wait_started()
    give_rule_and_task(claude)


def alone(desk):
    """The one agent that there is."""
    agents = desk.agents()
    assert list(agents) == [NAME]
    return agents[NAME]


@pytest.mark.parametrize(
    "limit", [("5h", "five_hour", 4 * HOUR), ("7d", "seven_day", 72 * HOUR)], ids=["five_hour", "weekly"]
)
def test_a_subscription_limit_in_a_named_session_falls_back_to_codex(desk, limit):
    claude, codex = Claude(desk), Codex(desk)
    leave_claude_at_work(desk, claude, codex)
    claude.api.script.append(allowance_spent(*limit))
    desk.say("Continue.")
    desk.until(lambda: codex.api.received("chat"), "Codex to take over")
    first = codex.api.received("chat")[0]
    assert held(first) == {"rule", "task"}
    assert "Carry on with the current task" in first.text
    assert acts(desk) == ["fallback"]


def test_claude_comes_back_after_the_reset_with_its_conversation_and_the_work_of_codex(desk):
    claude, codex = Claude(desk), Codex(desk)
    leave_claude_at_work(desk, claude, codex, "fallback_after: 5")
    codex.api.script.append(Reply("The download button is in place, and is called Walrus."))
    claude.api.script.append(allowance_spent("5h", "five_hour", 30))
    desk.say("Continue.")
    desk.until(lambda: alone(desk) and codex.api.received("chat"), "Codex to take over")
    assert held(codex.api.received("chat")[0]) == {"rule", "task"}
    assert re.search(r"codex \(for claude, until \d\d:\d\d\)", desk.tmbridge("status"))

    claude.api.heal()
    before = len(claude.api.received("chat"))
    desk.until(lambda: alone(desk) and claude.api.received("chat")[before:], "Claude to come back", timeout=180)
    request = claude.api.received("chat")[before]
    print(text_of(request.body["messages"])[-5000:])  # shown on a failure
    replies = text_of([message for message in request.body["messages"] if message["role"] == "assistant"])
    assert "The header row is written." in replies
    assert "codex carried your work on" in request.text
    assert "is called Walrus" in request.text
    assert acts(desk) == ["fallback", "return"]
    assert alone(desk)["program"] == "claude"
    assert desk.processes()[0].cmdline()[1:3] == ["-n", "billing"]
    assert len(desk.tmux("list-panes", "-a").splitlines()) == 1


def test_claude_is_left_running_where_codex_does_not_trust_the_folder(desk):
    claude, codex = Claude(desk), Codex(desk)
    settings = desk.home / ".codex/config.toml"
    settings.write_text(settings.read_text().partition("[projects.")[0])
    leave_claude_at_work(desk, claude, None)
    pid = alone(desk)["pid"]
    claude.api.script.append(allowance_spent("5h", "five_hour", 4 * HOUR))
    desk.say("Continue.")
    desk.until(lambda: alone(desk) and "left as it was" in desk.tmbridge("status"), "the reason")
    print(status := desk.tmbridge("status"))  # shown on a failure
    assert re.search(r"(?is)codex did not reach its prompt.*trust", status)
    assert alone(desk)["pid"] == pid == desk.processes()[0].pid
    assert len(desk.tmux("list-panes", "-a").splitlines()) == 1
    assert not codex.api.requests


def test_a_529_that_heals_is_resumed(desk):
    agent = Claude(desk)
    desk.env["CLAUDE_CODE_MAX_RETRIES"] = "3"
    desk.write(CONFIG, "agents: {'*': {resume: true, backoff: 5}}")
    desk.open()
    agent.start()
    agent.api.script.extend([Failure(529, "overloaded_error", "Overloaded"), Reply("The export is written.")])
    desk.say("Add a CSV export.")
    desk.until(lambda: desk.shows("API Error.*529") and agent.idle(), "Claude Code to give up")
    agent.api.heal()
    desk.until(lambda: desk.shows("The export is written"), "the work to go on")
    assert "carry on where you stopped" in agent.api.received("chat")[-1].text
    desk.until(lambda: acts(desk) == ["resume"], "one resume in the ledger")


def test_an_automatic_compaction_in_mid_turn_is_followed_by_the_handshake(desk):
    agent = Claude(desk)
    desk.tmbridge("connect", "claude", "--yes")
    desk.open()
    agent.start()
    give_rule_and_task(agent)
    read = Call("Read", {"file_path": str(desk.project / "README.md")})
    before, after = agent.turn("Continue.", Reply(call=read, context=390_000), Reply("The button is there."))
    assert SUMMARY not in before.text
    assert SUMMARY in after.text, "the compaction did not take"
    assert "## Standing rules" in after.text
    assert held(after) == {"rule", "task"}
