"""Pi hides its arguments and marks no speaker, so what binds its transcript and tells of its errors is tried here."""

import json

from desk import NAME
from mock_api import SUMMARY, Failure, Reply
from programs.pi import Pi
from story import give_rule_and_task, held
from test_restore import restore


def test_pi_is_followed_through_a_clear_a_restore_and_a_lost_login(desk):
    agent = Pi(desk)
    desk.open()
    agent.start()
    agent.turn("Add a CSV export to the walrus page.", Reply("It is added."))
    desk.say("/new")
    desk.until(lambda: desk.shows("New session started"), "the new session", steady=2)
    agent.turn("Add a search box to the heron page.", Reply("The box is in place."))
    desk.until(lambda: "heron" in desk.agents()[NAME]["task"], "the second transcript to be read")

    done = restore(desk)[NAME]
    assert done["result"] == "resumed"
    desk.pane = done["pane"]
    request = agent.turn("Continue.")[0]
    assert "The box is in place." in request.text.splitlines()
    assert "walrus" not in request.text

    agent.api.script.append(Failure(401, "invalid_request_error", "Incorrect API key provided."))
    desk.say("Add the totals.")
    desk.until(lambda: "login" in desk.tmbridge("status"), "the lost login")


def test_pi_in_regular_mode_through_a_reboot_a_compaction_in_mid_turn_and_a_limit(desk):
    agent = Pi(desk)
    desk.tmbridge("connect", "pi", "--yes")
    desk.open()
    agent.start()
    give_rule_and_task(agent)
    settings = json.loads((desk.home / ".pi/agent/settings.json").read_text())
    settings["compaction"]["reserveTokens"] = 115_000  # the next tool's output fills what is left
    desk.write(".pi/agent/settings.json", settings | {"tuiMode": "regular"})
    desk.tmbridge("reboot", NAME)
    before, after = agent.turn("Count.", Reply(call=agent.shell("seq -f %030g 1500")), Reply("It is counted."))
    assert held(before) == {"rule", "task"}
    assert SUMMARY in after.text, "the compaction did not take"
    assert held(after) == {"rule", "task"}
    assert after.text.count("## Standing rules") == 1
    agent.api.script.append(Failure(429, "requests", "Slow down."))
    desk.say("Add the totals.")
    desk.until(lambda: desk.shows(r"Retrying \(2"), "a retry")
    desk.until(lambda: "rate_limit" in desk.tmbridge("status"), "the limit")
    agent.api.heal()
    desk.until(lambda: "rate_limit" not in desk.tmbridge("status"), "the end of the limit", timeout=25)
