"""Real Claude Code, left alone with a limit, a failing server and a full context."""

import json
import time

import pytest

from desk import NAME
from mock_api import SUMMARY, Call, Failure, Reply
from programs import Claude, Codex
from story import give_rule_and_task, held

CONFIG = ".config/tmbridge/config.yaml"


def allowance_spent(window, claim, hours):
    reset = str(int(time.time()) + hours * 3600)
    limits = {"status": "rejected", "reset": reset, "representative-claim": claim, "overage-status": "rejected"}
    limits |= {f"{window}-status": "rejected", f"{window}-reset": reset, f"{window}-utilization": "1.0"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limits.items()}
    return Failure(429, "rate_limit_error", "The allowance is spent.", headers)


def acts(desk):
    rows = [json.loads(line) for line in desk.tmbridge("log", NAME, "--json").splitlines()]
    return [row["data"]["act"]["kind"] for row in rows if "act" in row.get("data", {})]


@pytest.mark.parametrize("limit", [("5h", "five_hour", 4), ("7d", "seven_day", 72)], ids=["five_hour", "weekly"])
def test_a_subscription_limit_in_a_named_session_falls_back_to_codex(desk, limit):
    claude, codex = Claude(desk), Codex(desk)
    claude.use_subscription()
    desk.write(CONFIG, "agents: {'*': {fallback: codex}}")
    for agent in (claude, codex):
        desk.tmbridge("connect", agent.name, "--yes")
    desk.open()
    codex.start()  # the user has trusted its hook before leaving
    desk.kill()
    desk.say("claude -n billing")
    claude.wait_started()
    give_rule_and_task(claude)
    claude.api.script.append(allowance_spent(*limit))
    desk.say("Continue.")
    desk.until(lambda: codex.api.received("chat"), "Codex to take over")
    first = codex.api.received("chat")[0]
    assert held(first) == {"rule", "task"}
    assert "Carry on with the current task" in first.text
    assert acts(desk) == ["reboot"]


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
