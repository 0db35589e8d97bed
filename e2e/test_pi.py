"""Pi hides its arguments and marks no speaker, so what binds its transcript and tells of its errors is tried here."""

from desk import NAME
from mock_api import Failure, Reply
from programs.pi import Pi
from test_restore import restore, status


def test_pi_is_followed_through_a_clear_a_restore_and_a_lost_login(desk):
    agent = Pi(desk)
    desk.open()
    agent.start()
    agent.turn("Add a CSV export to the walrus page.", Reply("It is added."))
    desk.say("/new")
    desk.until(lambda: desk.shows("New session started"), "the new session", steady=2)
    agent.turn("Add a search box to the heron page.", Reply("The box is in place."))
    desk.until(lambda: "heron" in status(desk)[NAME]["task"], "the second transcript to be read")

    done = restore(desk)[NAME]
    assert done["result"] == "resumed"
    desk.pane = done["pane"]
    request = agent.turn("Continue.")[0]
    assert "The box is in place." in request.text.splitlines()
    assert "walrus" not in request.text

    agent.api.script.append(Failure(401, "invalid_request_error", "Incorrect API key provided."))
    desk.say("Add the totals.")
    desk.until(lambda: "login" in desk.tmbridge("status"), "the lost login")
