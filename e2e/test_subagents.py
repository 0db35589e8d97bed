"""A real subagent gets the rules and never its lead's task, and a kill does not lose it."""

import time
from collections import deque
from dataclasses import replace

import pytest

from mock_api import Reply, Request, text_of
from programs import Claude, Codex

RULE, TASK, BRIEF = "Never touch the vendor folder", "Add a CSV export", "Survey the tables and report"
OURS, FULL = "kept this for you, a subagent", 990_000


def script_child(agent, *replies):
    """Answer the subagent from a script of its own, and leave it waiting at the end. Returns its chat requests."""
    api, script, requests = agent.api, deque(replies), []
    for_others = api.answer

    def answer(path, body):
        request = Request(api.kind(path, body), path, body)
        if request.kind != "chat" or TASK in text_of(body.get("messages") or body.get("input")):
            return for_others(path, body)
        requests.append(request)
        if not script:
            time.sleep(60)
        return api.encode(request, script.popleft() if script else Reply("Done."))

    api.answer = answer
    return requests


@pytest.mark.parametrize("program", [Claude, Codex], ids=lambda each: each.name)
def test_a_subagent_has_the_rules_throughout_and_is_listed_after_a_kill(desk, program):
    agent = program(desk)
    desk.tmbridge("connect", program.name, "--yes")
    desk.open()
    agent.start()
    agent.turn(f"{TASK}. {RULE}.", Reply("I will."))
    step = Reply("The tables are half surveyed.", agent.shell("ls"))
    requests = script_child(agent, step, step, replace(step, context=FULL), step)
    agent.api.script.extend([Reply(call=agent.spawn(BRIEF)), Reply("It is started.")])
    desk.say("Have the tables surveyed.")
    desk.until(lambda: len(requests) == 5, "the subagent's requests", timeout=30)

    assert agent.api.received("summary")
    # Codex takes no text from us between a subagent's compaction and its next tool result.
    for request in (requests[0], requests[2], requests[4 if program is Codex else 3]):
        assert request.text.count(OURS) == 1 and RULE in request.text
    assert BRIEF in requests[0].text and (program is Codex or BRIEF in requests[3].text)  # Codex's is encrypted
    assert desk.agents()["shop"]["state"] == "busy"

    desk.kill()
    desk.until(lambda: "cut off\n" in desk.tmbridge("kindle", "shop"), "the handshake", timeout=10)
    handshake = desk.tmbridge("kindle", "shop")
    assert 'last words: "The tables are half surveyed."' in handshake and "transcript: ~/" in handshake
