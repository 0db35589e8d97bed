"""Screens and messages that look like something else."""

import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from claude_screens import NOW, PROMPT, REPLY, claude, follow
from samples import FIXTURES, load
from talk import Talk

from observer.sources.transcripts.reader import Happened
from observer.text.sentences import has_question, is_question, sentences
from triggers.profile import built_in
from triggers.resets import reset_time
from triggers.view import Screen, read_view

BANNER, BUSY = "Claude Code v2.1.358", "esc to interrupt"


@pytest.mark.parametrize(
    ("name", "episodes", "words"),
    [
        ("claude-long-tool-call.cast.gz", [], "Running: `tail -f README.md`"),
        ("goose-compaction-fails.cast", ["ceiling from 8 s to the end", "compaction from 8 s"], "A compaction failed"),
        ("claude-402.cast", ["rate_limit"], "reached a rate limit"),
        ("claude-proxy-overflow.cast", ["ceiling"], "reached a ceiling"),
        ("claude-sso.cast", ["api_error"], "(login)"),
        ("copilot-autopilot.cast", ["rate_limit"], "1 rate-limit episode"),
        ("pi-reset-without-year.jsonl", ["rate_limit"], "resets at 2026-12-29T09:18:00+00:00"),
    ],
)
def test_a_replay_shows_the_right_stop(name, episodes, words, tmp_path):
    source = ["--transcript"] * name.endswith(".jsonl") + [FIXTURES / "stops" / name]
    command = [Path(sys.executable).with_name("tmbridge"), "replay", "--profile", name.split("-")[0], *source]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, env={"HOME": str(tmp_path)}).stdout
    lines = shown.partition("# Handshake")[0].strip().splitlines()
    assert len(lines) == len(episodes)
    assert all(map(str.startswith, lines, episodes))
    assert words in shown


@pytest.mark.parametrize(
    ("name", "busy", "typed"),
    [
        ("copilot/frame", False, "and April too"),
        ("pi/footer", False, ""),
        ("pi/working-row", True, ""),
        ("claude/mcp-task", True, ""),
    ],
)
def test_a_screen_is_idle_or_busy(name, busy, typed):
    sample = load(FIXTURES / "screens" / f"{name}.txt")
    view = read_view(built_in(sample.profile), sample.screen)
    assert (view.recognised, view.busy, view.input) == (True, busy, typed)


@pytest.mark.parametrize(("what", "busy"), [("2 MCP tasks, 1 shell", True), ("1 workflow", True), ("1 shell", False)])
def test_a_shell_left_running_keeps_nobody_busy(what, busy):
    for width in (30, 36, 80):
        screen = claude(PROMPT, REPLY, f"✻ Baked for 3s · {what} still running", width=width)
        assert read_view(built_in("claude"), screen).busy == busy


@pytest.mark.parametrize("row", [" Working...", " ● Working…", " ✻ Pondering (12s · esc to interrupt)"])
def test_pi_is_busy_whatever_spinner_an_extension_gives_it(row):
    screen = Screen(["", " Add the tests.", "", "", row, "", "─" * 80, "", "─" * 80, "coder"], 80)
    assert read_view(built_in("pi"), screen).busy


def test_codex_counts_its_background_terminals_outside_its_reply():
    rows = ["› Read it.", "", "• Which one?", "", "  1 background terminal running · /ps to view · /stop to close", ""]
    screen = Screen([*rows, "─" * 80, "› ", "─" * 80, "  ? for shortcuts"], 80)
    assert [block.text for block in read_view(built_in("codex"), screen).blocks if block.role == "agent"] == [
        "Which one?"
    ]


@pytest.mark.parametrize("talk", [(PROMPT, REPLY), ("❯ go", "● On it.")])
def test_a_row_that_keeps_changing_is_no_clear(talk):
    assert follow(*(claude(BANNER, *talk, f"● Fetch(page {n})", footer=BUSY) for n in range(320)))[1] == []


@pytest.mark.parametrize(
    ("above", "words", "still_open"),
    [
        (PROMPT, "no summary", ["ceiling"]),
        (PROMPT, "402 Insufficient Balance", ["rate_limit"]),
        ("❯ /compact", "x", []),
    ],
)
def test_a_failed_compaction_stops_the_turn_that_needed_it(above, words, still_open):
    failed = claude(REPLY, f"{above}\n  ⎿  Error during compaction: {words}")
    detector, _ = follow(claude(REPLY, above, "✻ Compacting conversation…"), failed, failed, failed)
    assert list(detector.tracker.open) == still_open


def test_a_compaction_that_made_too_little_room_leaves_the_ceiling():
    full = claude(REPLY, f"{PROMPT}\n  ⎿  Prompt is too long · compacted, but not by enough")
    detector, _ = follow(claude(REPLY, PROMPT, "✻ Compacting conversation…"), full, full)
    assert list(detector.tracker.open) == ["ceiling"]
    detector, _ = follow(claude(REPLY, PROMPT), full, full)
    detector.tracker.recorded("compaction", NOW + 1, "")
    assert list(detector.tracker.open) == ["ceiling"]


def test_a_quoted_error_is_no_news_once_its_introduction_has_scrolled_off():
    rows = [
        "The gateway may answer with:",
        "",
        "Error: 402 Insufficient Balance",
        "",
        "I will handle that in the client.",
    ]
    screens = [Screen(rows[top:], 80) for top in (0, 0, 2, 2, 2)]
    assert follow(*screens, profile="generic")[1] == []


def test_a_failed_compaction_in_a_transcript_loses_nothing_and_ends_no_ceiling():
    talk = Talk().user("Add the tests.")
    failed = Happened(talk.now + 1, "compaction", "Error during compaction: no summary")
    talk.pipeline.take([Happened(talk.now, "ceiling"), failed], talk.now + 1)
    state = talk.journal.state
    assert (list(state.episodes), state.compacted_at, talk.journal.capsule.compactions) == (["ceiling"], 0, [])
    assert "A compaction failed" in talk.handshake


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("reset at 12-29 09:18:00 UTC", "2026-12-29T09:18"),
        ("resets 01/02 at 9am", "2027-01-02T09:00"),
        ("resets on 29.12. 09:18", "2026-12-29T09:18"),
        ("resets on 12/29", "2026-12-29T00:00"),
        ("try again at 1/3/2027, 4:00 PM", "2027-01-03T16:00"),
        ("renews on 2nd January", "2027-01-02T00:00"),
        ("reset at 2026/12/29 09:18", "2026-12-29T09:18"),
        ("retry after 1.5 hours", "2026-12-25T21:30"),
        ("resets at 9:18 AM on Dec 29", "2026-12-29T09:18"),
        ("resets at 11pm tomorrow", "2026-12-26T23:00"),
        ("resets at 9am on Monday", "2026-12-28T09:00"),
        ("resets at 11pm, monthly plans excepted", "2026-12-25T23:00"),
        ("Next reset: Dec 29 - 09:18", "2026-12-29T09:18"),
        ("will be restored on the 1st of January", "2027-01-01T00:00"),
        ("resets at midnight UTC", "2026-12-26T00:00"),
        ("Retry-After: Sat, 26 Dec 2026 07:28:00 GMT", "2026-12-26T07:28"),
        ('"quotaResetTimeStamp": "2026-12-26T05:00:00Z"', "2026-12-26T05:00"),
        ("限额将于 12月29日 09:18 重置", "2026-12-29T09:18"),
        ("will be replenished in 06:12:00.", "2026-12-26T02:12"),
        ('"resets_in_seconds":7200', "2026-12-25T22:00"),
        ("try again in an hour", "2026-12-25T21:00"),
        ("try again tomorrow", None),
        ("failed at 2026-12-25 19:59:58 UTC", None),
        ("reset at 13-32 09:18", None),
    ],
)
def test_a_date_needs_no_year(words, expected):
    assert reset_time(words, NOW, UTC) == (expected and f"{expected}:00+00:00")


def test_last_years_banner_is_not_this_years():
    assert reset_time("resets Dec 31, 9am", datetime(2027, 1, 1, tzinfo=UTC).timestamp(), UTC).startswith("2026-12-31")


@pytest.mark.parametrize(
    "text", ["هل أتابع؟", "続けますか？", "Να τρέξω το pytest;", "Շարունակե՞մ։", "ልቀጥል፧", "**Go on?**", "Ok\u037e"]
)
def test_a_question_ends_with_any_scripts_mark(text):
    assert is_question(text)
    assert has_question(f"{text} Done.")


@pytest.mark.parametrize(
    "text", ["I ran it;", "const α = 1;", "Έγραψα το `x = 1; y = 2;` εδώ.", "Set λόγος to the new value;"]
)
def test_a_semicolon_asks_only_in_greek(text):
    assert not is_question(text)
    assert not has_question(text)


def test_a_greek_question_ends_its_sentence():
    assert sentences("Να συνεχίσω; Περιμένω.") == ["Να συνεχίσω;", "Περιμένω."]
