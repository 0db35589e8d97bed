"""A server's words mean the same in every program, and only where the program speaks."""

import pytest
from claude_screens import PROMPT, claude, follow
from samples import FIXTURES
from talk import Talk

from observer.sources.transcripts.reader import Happened
from triggers.causes import cause_of
from triggers.profile import BUILT_IN, built_in
from triggers.signals import signal_in
from triggers.view import Region

MEANINGS = {"limit": ("rate_limit", False), "full": ("ceiling", False), "login": ("api_error", True)}
ERRORS = [line.split("\t") for line in (FIXTURES / "errors.tsv").read_text(encoding="utf-8").splitlines()]
WORDINGS = {words: MEANINGS[label] for label, words in ERRORS if label != "other"}
PREFIXES = {
    "aider": "litellm.APIError: ",
    "claude": "API Error: ",
    "gemini": "[API Error: ",
    "goose": "Ran into this error: ",
    "qwen": "[API Error: ",
}


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_wording_means_the_same_on_every_screen(name):
    zone = "status" if name == "pi" else "notice"
    for words, expected in WORDINGS.items():
        rule = signal_in(built_in(name), Region(zone, 0, (PREFIXES.get(name, "Error: ") + words,))).rule
        assert (rule.kind, rule.login) == expected, words


@pytest.mark.parametrize(("words", "expected"), WORDINGS.items())
def test_each_wording_means_the_same_in_a_transcript(words, expected):
    talk = Talk().user("Add the tests.")
    talk.pipeline.take([Happened(talk.now, "api_error", words)], talk.now)
    assert [(each.kind, each.login) for each in talk.journal.state.episodes.values()] == [expected]


@pytest.mark.parametrize("frame", ["● API Error: {}", "● Bash(cat log)\n  ⎿  API Error: {}", "❯ /usage\n  ⎿  Last: {}"])
def test_a_quoted_wording_is_no_stop(frame):
    for words, (_, login) in WORDINGS.items():
        if login and "/usage" in frame:
            continue  # there the program speaks for itself, and may well say that its login is lost
        screen = claude(PROMPT, frame.format(words))
        assert follow(claude(PROMPT, footer="esc to interrupt"), screen, screen, screen)[1] == [], words


@pytest.mark.parametrize("words", [words for label, words in ERRORS if label == "other"])
def test_another_failure_has_no_cause(words):
    assert cause_of(words) is None


@pytest.mark.parametrize(
    ("name", "zone", "words"),
    [("codex", "status", "Adding the rate limit"), ("codex", "notice", "MCP client failed: 401 Unauthorized")],
)
def test_only_what_a_program_relays_is_searched(name, zone, words):
    assert signal_in(built_in(name), Region(zone, 0, (words,))) is None
