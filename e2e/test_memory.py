"""Real programs, under their default permissions, write to their memory and search it."""

import json

import pytest

from desk import NAME
from mock_api import Reply
from programs import PROGRAMS, Claude

with_tools = pytest.mark.parametrize(
    "program", [each for each in PROGRAMS if each.has_tools], ids=lambda each: each.name
)
NOTE = 'tmbridge note decision "Quote every field" --why "names hold commas"'


def rows(desk, code):
    return [
        row
        for line in desk.tmbridge("log", NAME, "--json").splitlines()
        if (row := json.loads(line))["event_code"] == code
    ]


@with_tools
def test_a_note_and_a_claim_land_with_no_prompt(desk, program):
    agent = program(desk)
    desk.tmbridge("connect", program.name, "--yes")
    desk.open()
    agent.start()
    calls = [Reply(call=agent.shell(command)) for command in (NOTE, "tmbridge claim README.md", "tmbridge release")]
    requests = agent.turn("Add a CSV export.", *calls, Reply("It is noted."))
    assert "tmbridge note decision" in requests[0].text, "the warm start did not say how"
    assert [(row["author"], row["data"]["add"][0]["text"]) for row in rows(desk, "DECISION")] == [
        ("agent", "Quote every field")
    ]
    assert len(rows(desk, "LOCK_RELEASE")) == 1


def test_without_the_permission_the_agent_stops_at_a_prompt(desk):
    agent = Claude(desk)
    desk.tmbridge("connect", "claude", "--yes", "--no-permission")
    desk.open()
    agent.start()
    agent.api.script.append(Reply(call=agent.shell(NOTE)))
    desk.say("Add a CSV export.")
    desk.until(lambda: desk.shows("Do you want to proceed"), "the prompt")
    assert rows(desk, "DECISION") == []


@with_tools
def test_recall_over_mcp_reaches_the_model(desk, program):
    agent = program(desk)
    desk.write(".config/tmbridge/config.yaml", "recall: {meaning: false}")
    for name, reason in ((NAME, "floats lose pennies"), ("other", "it is a secret")):
        desk.tmbridge(
            "vault", "add", "Money is kept in cents", "--why", reason, "--namespace", "agent", "--agent", name
        )
    desk.tmbridge("connect", program.name, "--yes", "--mcp")
    desk.open()
    agent.start()
    agent.turn("Hello.")  # some programs start their servers with the first prompt
    first, second = agent.turn(
        "How do we keep money?", Reply(call=agent.mcp("recall", query="money")), Reply("In cents.")
    )
    assert "floats lose pennies" not in first.text
    assert "floats lose pennies" in second.text
    assert "it is a secret" not in second.text
