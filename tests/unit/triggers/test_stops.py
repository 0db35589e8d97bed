"""Stops of any wording, from the screen or the transcript."""

from datetime import UTC, datetime

import pytest
from claude_screens import NOW, PROMPT, REPLY, WIDTHS, claude, follow
from talk import Talk

from observer.extraction.observations import AgentSaid
from observer.sources.transcripts.reader import Happened
from triggers.profile import built_in
from triggers.resets import reset_time
from triggers.view import Screen, read_view, recognise

RULE = "─" * 80
WORKING = claude(PROMPT, footer="esc to interrupt")


def stops(screen):
    return follow(WORKING, screen, screen, screen)[1]


def dialog(above, *rows):
    return Screen([*above, "", RULE, *rows], 80, alternate=True)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize(
    "frame", [PROMPT + "\n\n∷ {}", PROMPT + "\n  ⎿  {}", "❯ /review 12\n  ⎿  {}\n\n✻ Baked for 1s"]
)
@pytest.mark.parametrize(
    ("words", "kind", "login"),
    [
        ("The gateway is closed for the holidays", "api_error", False),
        ("OAuth token revoked · Please run /login", "api_error", True),
        ("Your session has ended. Sign in again to go on.", "api_error", True),
        ("Your organization has reached its monthly spend cap", "rate_limit", False),
        ("Your org's usage limit has been reached · ask an admin", "rate_limit", False),
        ("You've hit your team's shared budget · run /login to switch accounts", "rate_limit", False),
        ("Weekly limit · 2d 4h", "rate_limit", False),
    ],
)
def test_a_notice_that_ends_a_turn_is_one_episode_with_its_words(words, kind, login, frame, width):
    episodes = stops(claude(frame.format(words), width=width))
    assert [(episode.kind, episode.login, episode.text) for episode in episodes] == [(kind, login, words)]


@pytest.mark.parametrize(
    "screen",
    [
        claude(PROMPT, "∷ Something new", footer="esc to interrupt"),
        claude(PROMPT, REPLY, "∷ Something new"),
        claude(PROMPT, REPLY, "✻ Baked for 1s", "∷ Something failed"),
        claude(PROMPT, REPLY, "❯ /model\n  ⎿  Set model to Opus"),
        claude(PROMPT, "● Bash(cat log)\n  ⎿  Please run /login"),
        claude(PROMPT, REPLY, footer="Continuing at 7pm · esc to cancel"),
        dialog([PROMPT, "", REPLY, "", "❯ /theme"], "  Pick one", "  ❯ 1. Dark", "    2. Light"),
    ],
)
def test_what_stops_no_turn_is_no_episode(screen):
    assert stops(screen) == []


@pytest.mark.parametrize(
    "choices",
    [["  ❯ 1. Red", "    2. Blue"], ["  ❯ Red    Blue"], ["  ❯ [ ] Red", "    [ ] Blue", "", "  Esc to go back"]],
)
def test_any_dialog_in_a_turn_waits_with_its_question(choices):
    episodes = stops(dialog([PROMPT, "", REPLY], "  Name a colour.", "", *choices))
    assert [(episode.kind, episode.text) for episode in episodes] == [("waiting", "Name a colour.")]


def test_a_retry_that_ends_in_a_lost_login_stays_one_episode():
    retry = claude(PROMPT, "● Searching for 1 pattern…", "✻ Overloaded · retrying in 1s · attempt 1/2")
    detector, episodes = follow(
        retry, claude(PROMPT, "● Searched for 1 pattern", "∷ Login expired · Please run /login")
    )
    assert len(episodes) == 1
    assert detector.tracker.open["api_error"].login
    assert detector.tracker.open["api_error"].text == "Login expired · Please run /login"


@pytest.mark.parametrize(
    "box",
    [
        [f"{'─' * 60} billing ─", "❯ hello", RULE],
        [f"─ {'a long name ' * 6}─", "❯ hello", RULE],
        [RULE, "❯ hello", f"{'─' * 60} billing ─"],
        [f"╭{RULE}╮", f"│ > hello{' ' * 72}│", f"╰{RULE}╯"],
    ],
)
def test_small_changes_to_the_input_box_do_not_blind_the_profile(box):
    screen = Screen([PROMPT, "", REPLY, "", *box, "  ? for shortcuts"], 82)
    assert read_view(built_in("claude"), screen).input == "hello"
    assert recognise([built_in("claude")], screen)


def test_a_parent_that_waits_for_its_subagents_is_busy():
    assert read_view(built_in("claude"), claude(PROMPT, REPLY, "✻ Waiting for 1 background agent to finish")).busy


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("Limit reached · 2h 15m", 8100),
        ("5h limit reached (45m left)", 2700),
        ("Limit reached · resets 3h", 10800),
        ("Rate limited. Please wait 20 minutes.", 1200),
        (f"Claude AI usage limit reached|{NOW + 600:.0f}", 600),
        (f'429 {{"resets_at": {NOW + 600:.0f}000}}', 600),
        ("Usage: 5h limit reached", None),
        ("Rate limited, retrying (1m 5s • esc to interrupt)", None),
        (f"429 for request {NOW + 600:.0f}", None),
    ],
)
def test_a_reset_may_be_a_bare_duration_or_an_epoch(text, seconds):
    assert reset_time(text, NOW, UTC) == (seconds and datetime.fromtimestamp(NOW + seconds, UTC).isoformat())


def both_sources(screen, *items):
    talk = Talk(now=NOW)
    talk.pipeline.see(WORKING, NOW)
    talk.pipeline.take(list(items), NOW + 2)
    for second in range(2, 12, 2):
        talk.pipeline.see(screen, NOW + second)
    return talk.journal.state


@pytest.mark.parametrize("shown", [[], ["∷ API Error: 500"], ["∷ Login expired · Please run /login"]])
def test_an_error_in_the_transcript_counts_once_whatever_the_screen_shows(shown):
    state = both_sources(claude(PROMPT, *shown), Happened(NOW + 1, "api_error", "Login expired · Please run /login"))
    assert [(episode.kind, episode.login, episode.until) for episode in state.recent] == [("api_error", True, None)]


def test_an_error_that_only_the_transcript_held_ends_with_its_next_work():
    state = both_sources(
        claude(PROMPT, REPLY), Happened(NOW + 1, "api_error", "500"), AgentSaid(NOW + 2, "Done.", True)
    )
    assert [episode.until for episode in state.recent] == [NOW + 2]


def test_a_cancelled_request_in_the_transcript_is_no_error():
    assert not both_sources(claude(PROMPT), Happened(NOW + 1, "api_error", "API Error: Request was aborted.")).recent


def test_a_key_in_the_servers_words_is_not_stored():
    key = "sk-ant-api03-" + "aB3x" * 12
    text = both_sources(claude(PROMPT, f"∷ API Error: 403 bad key {key}")).episodes["api_error"].text
    assert text.startswith("API Error: 403 bad key")
    assert "aB3x" not in text
