"""Claude Code in a loop and on a hung stream is reported once each, and in a long healthy call not at all."""

from desk import CONFIG, NAME
from mock_api import Reply
from programs import Claude

WORKS_SILENTLY = (
    "python3 -c 'import time; end = time.time() + 25\nwhile time.time() < end: sum(range(10**6)); time.sleep(0.1)'"
)


def test_a_loop_and_a_hung_stream_are_told_once_a_long_call_is_not_and_say_answers(desk):
    agent, told = Claude(desk), desk.home / "told"
    desk.write(".claude/settings.json", {"permissions": {"defaultMode": "default", "allow": ["Bash"]}})
    receiver = {"kinds": ["stalled", "looping", "reset"], "command": f'echo "$TMBRIDGE_MESSAGE" >> {told}'}
    desk.write(CONFIG, {"stall_after": 12, "interval": 0.5, "notify": [receiver]})
    desk.open()
    agent.start()
    agent.turn("Build the index.", Reply(call=agent.shell(WORKS_SILENTLY)), Reply("It is built."))
    assert not told.exists()

    agent.turn("Add a cache.", Reply("Should I use Redis or Postgres?"))
    desk.until(lambda: desk.agents()[NAME]["needs_operator"] == ["answer"], "the question")
    agent.api.script.append(Reply("The cache is in Postgres."))
    desk.tmbridge("say", NAME, "Use Postgres for the cache")
    desk.until(lambda: not desk.agents()[NAME]["needs_operator"], "the answer")
    agent.settle()
    assert "Use Postgres for the cache" in agent.api.received("chat")[-1].text

    agent.turn("Find the fee.", *[Reply(call=agent.shell("grep -c Shop README.md"))] * 16, Reply("I give up."))
    agent.api.script.append(Reply("At last.", after=25))
    desk.say("Add the tests.")
    desk.until(lambda: desk.agents()[NAME]["needs_operator"] == ["interrupt"], "the stall")
    desk.until(lambda: desk.shows("At last") and not desk.agents()[NAME]["needs_operator"], "its end")
    looping, stalled = told.read_text().splitlines()
    assert "`grep -c Shop README.md`: 12 times" in looping and "nothing has come from the model" in stalled
