"""What the pipeline leaves unread, and what it takes for old news."""

import pytest
from claude_screens import PROMPT, REPLY, claude
from talk import START, Talk

from observer.sources.transcripts.reader import Happened


def looks_taken(talk, monkeypatch, *screens):
    """How many of the screens are parsed, once the first has come to rest."""
    for second in range(3):
        talk.pipeline.see(screens[0], START + second)
    looks, look = [], talk.pipeline.detector.look
    monkeypatch.setattr(talk.pipeline.detector, "look", lambda *given: looks.append(given) or look(*given))
    for second, screen in enumerate(screens[1:], 3):
        talk.pipeline.see(screen, START + second)
    return len(looks)


def working(seconds, reply=REPLY):
    return claude(PROMPT, reply, f"✻ Working… ({seconds}s · ↓ {seconds * 9} tokens)", footer="esc to interrupt")


def test_a_screen_is_not_parsed_again_for_its_spinner(monkeypatch):
    assert looks_taken(Talk(), monkeypatch, working(1), working(3), working(5)) == 0


def test_a_figure_in_the_conversation_is_no_clock(monkeypatch):
    assert looks_taken(Talk(), monkeypatch, working(1, "● It takes 5s now."), working(3, "● It takes 9s now.")) == 1


def test_under_an_open_episode_a_clock_may_be_a_countdown(monkeypatch):
    talk = Talk()
    talk.pipeline.detector.tracker.limit_neared(START, "turn-limit")
    assert looks_taken(talk, monkeypatch, working(1), working(3)) == 1


@pytest.mark.parametrize(("ago", "episodes"), [(60, []), (-1, ["api_error"])])
def test_an_error_from_before_the_watch_began_raises_no_alarm(ago, episodes):
    talk = Talk()
    talk.pipeline.watching_since = START
    talk.pipeline.take([Happened(START - ago, "api_error", "500 Internal server error")], START + 2)
    assert list(talk.journal.state.episodes) == episodes


def test_an_error_just_after_a_limit_has_ended_is_a_new_stop():
    talk = Talk()
    limited = (PROMPT, "  ⎿  API Error: 429 rate limit")
    for second, blocks in enumerate([[PROMPT], limited, (*limited, "❯ go on", REPLY)]):
        talk.pipeline.see(claude(*blocks), START + second)
    assert [(episode.kind, bool(episode.until)) for episode in talk.journal.state.recent] == [("rate_limit", True)]
    talk.pipeline.take([Happened(START + 3, "api_error", "500 Internal server error")], START + 10)
    assert list(talk.journal.state.episodes) == ["api_error"]
