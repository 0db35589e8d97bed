"""A profile must read the same stop through small changes of chrome, older layouts, pane widths and wordings."""

import re
import textwrap
from dataclasses import replace

import pytest
from samples import SAMPLES

from triggers.detector import Detector
from triggers.explain import explain
from triggers.profile import built_in
from triggers.view import Screen, read_view, recognise

WIDTHS = (40, 61, 80, 240)


def wrapped(text, width, first, rest):
    return textwrap.wrap(text, width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def codex(notice, width):
    box = ["─" * width, "› Ask Codex to do anything", "─" * width, "  ? for shortcuts"]
    return ["› Tidy the parser", "", *wrapped(notice, width, "■ ", ""), "", *box]


def older_codex(notice, width):
    return [*codex(notice, width)[:-4], "› Explain this codebase", "", "  gpt-5.5 low · ~/parser"]


def gemini(notice, width):
    top, bottom = "▄" * width, "▀" * width
    box = ["─" * width, top, " >   Type your message", bottom, " ~/parser"]
    return [top, " > Tidy the parser", bottom, *wrapped(f"[API Error: {notice}]", width, "✕ ", "  "), "", *box]


def older_gemini(notice, width):
    line = "─" * (width - 2)
    box = [f"╭{line}╮", "│ >   Type your message".ljust(width - 1) + "│", f"╰{line}╯", "~/parser   no sandbox"]
    return ["> Tidy the parser", "", *wrapped(f"[API Error: {notice}]", width, "✕ ", "  "), "", *box]


def opencode(notice, width):
    error = ["  ┃", *wrapped(notice, width - 2, "  ┃  ", "  ┃  "), "  ┃", "", "     ▣  Build · Coder", ""]
    box = ["  ┃", "  ┃", "  ┃", "  ┃  Build · Coder", "  ╹" + "▀" * (width - 5), "   /srv/parser"]
    return ["", "  ┃", "  ┃  Tidy the parser", "  ┃", "", *error, *box]


def aider(notice, width):
    error = wrapped(f"litellm.APIError: {notice}", width, "", "")
    return ["─" * width, "diff> Tidy the parser", "", *error, "", "─" * width, "diff>"]


LAYOUTS = (codex, older_codex, gemini, older_gemini, opencode, aider)
STOPS = {
    "401 Unauthorized: the token was revoked.": ("api_error", True),
    "Your access token has expired. Please log out and sign in again.": ("api_error", True),
    "Your workspace has reached its monthly spend limit. Ask an owner to raise it.": ("rate_limit", False),
    "Your organization is out of credits.": ("rate_limit", False),
    "This request was flagged, and will not be answered.": ("api_error", False),
}


def profile_of(layout):
    return built_in(layout.__name__.removeprefix("older_"))


def open_episodes(profile, rows, width):
    detector = Detector(profile)
    for now in (0.0, 2.0):
        detector.look(Screen(rows, width), now)
    return list(detector.tracker.open.values())


@pytest.mark.parametrize("notice", STOPS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_stop_is_read_with_its_words_at_any_width(layout, notice):
    for width in WIDTHS:
        episodes = open_episodes(profile_of(layout), layout(notice, width), width)
        assert [(episode.kind, episode.login) for episode in episodes] == [STOPS[notice]], width
        assert notice in episodes[0].text


@pytest.mark.parametrize("layout", [codex, older_codex, gemini, older_gemini, opencode])
def test_a_layout_names_its_program_without_a_banner(layout):
    profiles = [built_in(name) for name in ("claude", "codex", "gemini", "opencode", "aider")]
    assert recognise(profiles, Screen(layout("Oh.", 80), 80)) is profile_of(layout)


def test_typed_text_is_seen_in_codexs_older_input():
    rows = ["• Done.", "", "› half a thought", "", "  82% context left"]
    assert read_view(built_in("codex"), Screen(rows, 80)).input == "half a thought"


def test_aiders_question_is_seen_wherever_the_terminal_wraps_it():
    question = "Add src/parser/tokens.py to the chat? (Y)es/(N)o/(D)on't ask again [Yes]:"
    for width in range(30, len(question) + 1):
        rows = [question[start : start + width] for start in range(0, len(question), width)]
        episodes = open_episodes(built_in("aider"), ["─" * width, "diff> Tidy the parser", "", *rows], width)
        assert [episode.kind for episode in episodes] == ["waiting"], width


def titled_rules(rows):
    """The rule above the input box, with a session's name in it."""
    rules = [number for number, row in enumerate(rows[:-1]) if re.fullmatch("─{30,}", row)]
    above_box = [number for number in rules if not rows[number + 1].startswith("  ")][-2:][:1]
    return [row[:-10] + " parser ──" if number in above_box else row for number, row in enumerate(rows)]


def shorter_rules(rows):
    return [re.sub(r"^(\s*╹?[─▄▀]{30,})[─▄▀]$", r"\1", row) for row in rows]


def padded_rows(rows):
    return [row + "  " for row in rows]


def blank_rows_below(rows):
    return [*rows, "", "", ""]


def reading(profile, screen):
    view, findings = explain(profile, screen)
    return view.recognised, view.dialog, view.busy, view.input, {f.rule for f in findings if f.counts}


@pytest.mark.parametrize("change", [titled_rules, shorter_rules, padded_rows, blank_rows_below])
@pytest.mark.parametrize("name", sorted({sample.profile for sample in SAMPLES}))
def test_a_small_change_of_chrome_changes_no_reading(name, change):
    profile = built_in(name)
    misread = [
        sample.name
        for sample in SAMPLES
        if sample.profile == name
        and reading(profile, sample.screen) != reading(profile, replace(sample.screen, rows=change(sample.screen.rows)))
    ]
    assert misread == []


def test_a_retry_that_ends_in_a_refused_key_needs_a_login():
    refused = codex("unexpected status 401 Unauthorized: Incorrect API key provided", 80)
    retrying = [*refused[:2], "• Reconnecting... 2/5 (3s • esc to interrupt)", *refused[3:]]
    detector = Detector(built_in("codex"))
    detector.look(Screen(retrying, 80), 0.0)
    assert not detector.tracker.open["api_error"].login
    detector.look(Screen(refused, 80), 2.0)
    assert detector.tracker.open["api_error"].login
