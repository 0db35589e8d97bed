"""When the autopilot does nothing, and when no key is pressed."""

import os
from types import SimpleNamespace

import psutil
import pytest
from msgspec.structs import replace

from observer.actions import keyboard
from observer.actions.autopilot import Due, due
from observer.actions.keyboard import HALF_TYPED, obstacle_to_fallback
from observer.config.schema import AgentSettings
from observer.state.records import Act, AgentState, Handover, Seat, stamp
from triggers.episodes import Episode
from triggers.profile import built_in
from triggers.view import Screen, read_view

NOW = 1_798_000_000
SEAT = Seat("claude", "/shop", "one", server="1-1", pane="%1", pid=11, started=NOW - 9000)
RESUME, FALLBACK = AgentSettings(resume=True), AgentSettings(fallback="codex")


def stopped_by(kind, acts=(), **fields):
    return AgentState("work", seat=SEAT, episodes={kind: Episode(kind, NOW - 600, "test", **fields)}, acts=list(acts))


def limited(reset_in, acts=()):
    return stopped_by("rate_limit", acts, resets_at=stamp(NOW + reset_in))


def standing_in(reset_in, automatic=True):
    handover = Handover(replace(SEAT, pid=10), NOW - 5000, until=NOW + reset_in, automatic=automatic)
    return replace(limited(9000), handover=handover)


DECISIONS = {
    "a server's fault": (stopped_by("api_error", text="503"), RESUME, Due("resume", False)),
    "a client's fault": (stopped_by("api_error", text="400"), RESUME, None),
    "a lapsed login": (stopped_by("api_error", text="503", login=True), RESUME, None),
    "no opt-in": (limited(-60), AgentSettings(), None),
    "before the reset": (limited(60), RESUME, None),
    "after the reset": (limited(-60), RESUME, Due("resume", False)),
    "just tried": (limited(-60, [Act("resume", NOW - 10)]), RESUME, None),
    "the day's acts used up": (limited(-60, [Act("resume", NOW - 900)] * 6), RESUME, Due("resume", True)),
    "a distant reset": (limited(1801), FALLBACK, Due("fallback", False)),
    "a near reset": (limited(1800), FALLBACK, None),
    "already the fallback": (limited(9000), AgentSettings(fallback="claude"), None),
    "time to return": (standing_in(-60), AgentSettings(), Due("return", False)),
    "too soon to return": (standing_in(60), AgentSettings(), None),
    "a person's handover": (standing_in(-60, automatic=False), AgentSettings(), None),
    "ended": (replace(stopped_by("exit"), owed="Carry on."), RESUME, None),
}


@pytest.mark.parametrize("case", DECISIONS)
def test_what_is_due(case):
    state, settings, expected = DECISIONS[case]
    assert due(state, settings, NOW) == expected


def screen(typed=""):
    return ["❯ Go.", "", "● Done.", "", "─" * 80, f"❯ {typed}", "─" * 80, "  ⏸ manual mode on · ? for shortcuts"]


@pytest.mark.parametrize(("typed", "found"), [("", None), ("and then", HALF_TYPED)])
def test_no_fallback_ends_a_program_with_half_typed_text(typed, found):
    profile = built_in("claude")
    assert obstacle_to_fallback(profile, read_view(profile, Screen(screen(typed), 80))) == found


@pytest.mark.parametrize(
    ("pane", "reason"),
    [
        ({"typed": "and then"}, HALF_TYPED),
        ({"in_mode": True}, "the pane is in copy mode"),
        ({"place": "1-1 10 1"}, keyboard.SYNCHRONIZED),
        ({"place": "2-2 10 0"}, "its pane is gone"),
        ({"started": 1}, keyboard.SHELL),
    ],
)
def test_nothing_is_typed_past_an_obstacle(tmp_path, monkeypatch, pane, reason):
    commands = set()

    def run(command, *_, **__):
        commands.add(command)
        return pane.get("place", "1-1 10 0")

    shown = SimpleNamespace(rows=screen(pane.get("typed", "")), width=80, alternate=False, in_mode="in_mode" in pane)
    monkeypatch.setattr(keyboard, "capture", lambda *_: {"%1": shown})
    seat = replace(SEAT, pid=os.getpid(), started=pane.get("started", psutil.Process().create_time()))
    with pytest.raises(keyboard.Declined, match=reason):
        keyboard.Keyboard(SimpleNamespace(run=run), seat, built_in("claude")).send(str(tmp_path), "work", "Carry on.")
    assert commands <= {"display", "capture-pane"}
