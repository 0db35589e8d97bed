"""Resuming after a server's fault, and falling back to another program."""

import json

import pytest
from world import wait_for

from observer.actions.autopilot import Due, due
from observer.actions.keyboard import obstacle_to_fallback
from observer.config.schema import AgentSettings
from observer.state.fold import fold
from observer.state.records import Act, AgentState, Capsule, Counters, Data, Handover, Row, Seat, stamp
from triggers.episodes import Episode
from triggers.profile import built_in
from triggers.view import Screen, read_view

RULE = "─" * 80
BOX = [RULE, "❯ ", RULE, "  ? for shortcuts"]


def stopped_by(episode, program="claude"):
    return AgentState("a", seat=Seat(program, "/p", "s"), episodes={episode.kind: episode})


def acts_in_a_day(state, settings):
    for now in range(0, 86400, 5):
        if (found := due(state, settings, now)) and not found.capped:
            state.acts.append(Act(found.kind, now))
    return [(act.kind, act.at) for act in state.acts]


@pytest.mark.parametrize(
    ("text", "resumed"),
    [
        ("API Error: Repeated 529 Overloaded errors.", True),
        ("unexpected status 503 Service Unavailable", True),
        ('{"error":{"code":500,"message":"try later"}}', True),
        ("litellm.InternalServerError: the upstream failed", True),
        ("stream disconnected before completion: An error occurred while processing your request.", True),
        ("API Error: 400 at most 500 images", False),
        ("cannot reach 127.0.0.1:503", False),
        ("This request was refused by policy", False),
    ],
)
def test_only_a_5xx_is_resumed_with_back_off_and_up_to_the_cap(text, resumed):
    acts = acts_in_a_day(stopped_by(Episode("api_error", 0, "", text=text)), AgentSettings(resume=True, max_actions=3))
    assert acts == ([("resume", 60), ("resume", 180), ("resume", 420)] if resumed else [])


def test_a_lost_login_is_never_retried():
    state = stopped_by(Episode("api_error", 0, "", text="500: sign in again", login=True))
    assert acts_in_a_day(state, AgentSettings(resume=True, fallback="codex")) == []


@pytest.mark.parametrize(
    ("program", "reset", "now", "expected"),
    [
        ("claude", 7200, 10, Due("fallback", False)),
        ("claude", 7200, 1, None),
        ("claude", 1700, 10, None),
        ("codex", 7200, 10, None),
        ("claude", None, 1700, None),
        ("claude", None, 1900, Due("fallback", False)),
    ],
)
def test_a_fallback_is_due_only_for_a_long_limit_of_another_program(program, reset, now, expected):
    state = stopped_by(Episode("rate_limit", 0, "", resets_at=reset and stamp(reset)), program)
    assert due(state, AgentSettings(fallback="codex"), now) == expected


def test_a_fallback_that_keeps_failing_gives_way_to_the_resume():
    state = stopped_by(Episode("rate_limit", 0, "", resets_at=stamp(7200)))
    acts = acts_in_a_day(state, AgentSettings(fallback="codex", resume=True, max_actions=2))
    assert acts == [("fallback", 5), ("fallback", 65), ("resume", 7205), ("resume", 7265)]


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (BOX, None),
        ([RULE, "  What now?", "", "  ❯ 1. Stop and wait for limit to reset", "    2. Upgrade your plan"], None),
        (["✻ Rate limited · retrying in 3s · attempt 3/10", "", *BOX], "retrying"),
        (["✻ Thinking…", "", *BOX], "busy"),
        ([RULE, "❯ and th", RULE, "  ? for shortcuts"], "half-typed"),
        ([RULE, " Do you want to proceed?", " ❯ 1. Yes", "   2. No"], "menu"),
    ],
)
def test_a_program_is_ended_only_where_it_has_stopped(rows, reason):
    profile = built_in("claude")
    view = read_view(profile, Screen(["❯ go on", "  ⎿  You've hit your limit", "", *rows], 80))
    found = obstacle_to_fallback(profile, view)
    assert reason in found if reason else found is None


def test_a_fallback_that_cannot_start_leaves_the_agent_running_and_is_tried_again(world):
    settings = {"*": {"fallback": "generic", "fallback_after": 0.1, "backoff": 0.1}, "shpo": {"resume": True}}
    world.configure(json.dumps({"profile": "claude", "agents": settings}))
    world.watch()
    pane = world.working_agent()
    pid = world.agent("shop").pid
    assert "did you mean `shop`" in world.run("config", "check")
    world.say(pane, "ok => notice: API Error: 429")
    wait_for(lambda: any("not on the agent's PATH" in row["event"] for row in world.rows("shop")))
    assert world.agent("shop").pid == pid
    world.configure(json.dumps({"profile": "claude", "agents": settings, "commands": {"generic": ["claude"]}}))
    wait_for(lambda: any("Carry on with the current task" in line for line in world.kept("submitted")))
    assert world.agent("shop").pid != pid


def standing_in(answered=True, **fields):
    handover = Handover(Seat("claude", "/p", "s", pid=1), 0, **{"until": 3600, "automatic": True} | fields)
    capsule = Capsule("/p", counters=Counters(answered=answered))
    return AgentState("a", seat=Seat("codex", "/p", "t", pid=2), handover=handover, capsules={"/p": capsule})


@pytest.mark.parametrize(
    ("state", "settings", "first"),
    [
        (standing_in(), {}, [("return", 3605)]),
        (standing_in(), {"fallback_return": False}, []),
        (standing_in(answered=False), {}, []),
        (standing_in(automatic=False), {}, []),
        (standing_in(until=0), {}, []),
    ],
)
def test_only_its_own_fallback_is_undone_after_the_reset_at_the_end_of_a_turn(state, settings, first):
    assert acts_in_a_day(state, AgentSettings(fallback="codex", **settings))[:1] == first


def test_the_daily_cap_counts_the_fallbacks_of_earlier_limits():
    state = stopped_by(Episode("rate_limit", 5000, "", resets_at=stamp(20000)))
    state.acts = [Act("fallback", 10), Act("fallback", 2000)]
    assert due(state, AgentSettings(fallback="codex", max_actions=2), 6000) == Due("fallback", True)


def test_a_program_that_the_user_starts_is_no_stand_in():
    state = standing_in()
    fold(state, Row(timestamp=stamp(100), event_code="BOOT", event="", data=Data(seat=Seat("codex", "/p", "u", pid=3))))
    assert state.handover is None
