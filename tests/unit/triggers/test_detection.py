"""Episodes over sequences of screens."""

import textwrap
from datetime import UTC

import pytest
from claude_screens import NOW, PROMPT, REPLY, WIDTHS, claude, follow

from triggers.resets import reset_time
from triggers.view import Screen

REJECTED = "∷ API Error: Request rejected (429) · slow down"


def kinds(*screens):
    return [episode.kind for episode in follow(*screens)[1]]


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("frame", ["∷ {}", "❯ go on\n  ⎿  {}"])
@pytest.mark.parametrize(
    ("banner", "resets_at"),
    [
        ("You've hit your session limit · resets 6:50pm (Europe/London)", "2026-12-26T18:50:00+00:00"),
        ("You’ve hit your weekly limit ∙ resets Aug 3, 7am (Europe/Zurich)", "2027-08-03T07:00:00+02:00"),
        ("5-hour limit reached - resets 3pm (Asia/Calcutta)", "2026-12-26T15:00:00+05:30"),
        ("You're out of extra usage · resets Jan 2 at 9am (US/Pacific)", "2027-01-02T09:00:00-08:00"),
        ("Claude usage limit reached. Your limit will reset at 11pm (UTC)", "2026-12-25T23:00:00+00:00"),
        ("You've hit your monthly spend limit", None),
        ("API Error: Server is temporarily limiting requests (not your usage limit)", None),
    ],
)
def test_a_limit_banner_is_one_episode_at_any_width(banner, resets_at, frame, width):
    limited = claude(PROMPT, REPLY, frame.format(banner), width=width)
    _, episodes = follow(claude(PROMPT, REPLY, width=width), limited, limited)
    assert [(episode.kind, episode.resets_at) for episode in episodes] == [("rate_limit", resets_at)]


@pytest.mark.parametrize("width", WIDTHS)
def test_a_codex_limit_that_wraps_in_column_zero_keeps_its_whole_date(width):
    banner = "■ You’ve hit your usage limit. Upgrade to Pro or try again at Jun 11th, 2027 12:27 AM."
    rows = ["", "› Tidy the parser", "", *textwrap.wrap(banner, width), "─" * width, "› ", "─" * width, "  GPT"]
    _, (episode,) = follow(Screen(rows, width), profile="codex")
    assert episode.resets_at.startswith("2027-06-11T00:27:00")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("resets 10pm", "2026-12-25T22:00:00+00:00"),
        ("resets in 2h 36m", "2026-12-25T22:36:00+00:00"),
        ("Please try again in 4.2s.", "2026-12-25T20:00:04+00:00"),
        ("try again in 1 day and 2 hours", "2026-12-26T22:00:00+00:00"),
        ("[retrying in 2h 36m attempt #1]", "2026-12-25T22:36:00+00:00"),
        ("Access resets at 9:10 AM PST.", "2026-12-26T09:10:00-08:00"),
        ("regain access on 2027-01-01 at 00:00 UTC.", "2027-01-01T00:00:00+00:00"),
        ("resets Mon 9am", "2026-12-28T09:00:00+00:00"),
        ("retrying in 3s", None),
        ("or try again later.", None),
        ("resets Feb 31, 7am", None),
        ("resets 7am (Mars/Olympus)", None),
    ],
)
def test_a_reset_time_is_read_or_stays_unknown(text, expected):
    assert reset_time(text, NOW, UTC) == expected


def test_a_banner_with_later_work_is_history_at_first_but_counts_when_new():
    after = claude(PROMPT, REPLY, REJECTED, "❯ try again", "● The tokenizer is split in two now.")
    assert kinds(after) == []
    assert kinds(claude(PROMPT, REPLY), after) == ["rate_limit"]


def test_a_quoted_banner_and_one_in_the_input_box_raise_nothing():
    quoted = claude(PROMPT, f"● You would see:\n  {REJECTED}", typed="You've hit your limit · resets 10pm")
    assert kinds(claude(PROMPT), quoted) == []


def test_a_long_task_list_and_status_line_hide_no_live_banner():
    tasks = "\n".join(["  ⎿  ◼ Split"] + [f"     ◻ Step {number}" for number in range(25)])
    screen = claude(PROMPT, f"✻ Rate limited · retrying in 3s · attempt 3/10\n{tasks}")
    screen.rows.extend(["  my status line"] * 9)
    assert kinds(screen) == ["rate_limit"]


def test_only_new_work_ends_a_limit_and_the_next_may_follow_at_once():
    retry = "✻ Rate limited · retrying in 3s · attempt 3/10"
    detector, _ = follow(claude(PROMPT, retry), claude(PROMPT), claude(PROMPT, "❯ hello?"))
    assert "rate_limit" in detector.tracker.open
    assert kinds(claude(PROMPT, retry), claude(PROMPT, REPLY, retry)) == ["rate_limit", "rate_limit"]


def test_scrolling_back_or_opening_a_viewer_holds_the_last_state():
    now = claude(PROMPT, REPLY, "❯ Now rename the grammar's rules", "● The rules are renamed, all eleven of them.")
    scrolled = claude("❯ An older request, from before we watched", REJECTED, PROMPT, REPLY, REJECTED)
    assert kinds(now, scrolled, now) == []
    dialog = Screen([PROMPT, "", "─" * 80, " Do you want to proceed?", " ❯ 1. Yes", "   2. No"], 80, alternate=True)
    detector, _ = follow(dialog, Screen(["some picker"], 80, alternate=True))
    assert "waiting" in detector.tracker.open


def test_a_gauge_that_stays_high_after_a_compaction_is_no_new_ceiling():
    low, done = "3% until auto-compact", "∷ Conversation compacted (ctrl+o to see the summary)"
    screens = claude(PROMPT, footer=low), claude(PROMPT, done, footer=low), claude(PROMPT, done, REPLY, footer=low)
    detector, episodes = follow(*screens)
    assert [episode.kind for episode in episodes] == ["ceiling", "compaction"]
    assert (detector.tracker.open, detector.tracker.context_used) == ({}, None)


def test_a_resize_repeats_no_block():
    detector, _ = follow(claude(PROMPT, REPLY, REJECTED, width=120))
    look = detector.look(claude(PROMPT, REPLY, REJECTED, width=44), NOW + 9)
    assert (look.finished, look.changes) == ([], [])
