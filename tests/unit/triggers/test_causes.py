"""A server's words mean the same in every program, and only where the program speaks."""

import pytest
from claude_screens import PROMPT, claude, follow
from talk import Talk

from observer.sources.transcripts.reader import Happened
from triggers.causes import cause_of
from triggers.profile import BUILT_IN, built_in
from triggers.signals import signal_in
from triggers.view import Region

LIMIT, FULL, LOGIN = ("rate_limit", False), ("ceiling", False), ("api_error", True)
WORDINGS = {
    "402 This request requires more credits, or fewer max_tokens.": LIMIT,
    "402 Insufficient Balance": LIMIT,
    "401 Insufficient balance. Manage your billing here": LIMIT,
    "400 Budget has been exceeded! Current cost: 10.2, Max budget: 10.0": LIMIT,
    "400 ExceededBudget: User=dev over budget.": LIMIT,
    "403 Key limit exceeded (total limit).": LIMIT,
    "403 This API method requires billing to be enabled.": LIMIT,
    "ThrottlingException: Too many tokens, please wait before trying again.": LIMIT,
    "Quota exceeded for aiplatform.googleapis.com/online_prediction_requests": LIMIT,
    "400 This model's maximum context length is 131072 tokens. However, you requested 140,429 tokens": FULL,
    "litellm.ContextWindowExceededError: too much": FULL,
    "ValidationException: Input is too long for requested model.": FULL,
    "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)": FULL,
    "400 request (69716 tokens) exceeds the available context size (65536 tokens)": FULL,
    "The decoder prompt (length 9000) is longer than the maximum model length of 8192": FULL,
    "Trying to keep the first 9000 tokens when context the overflows.": FULL,
    "The number of tokens to keep from the initial prompt is greater than the context length": FULL,
    "the input length exceeds the context length": FULL,
    "Input tokens exceed the configured limit of 272000 tokens.": FULL,
    "The SSO session associated with this profile has expired.": LOGIN,
    "403 The security token included in the request is invalid.": LOGIN,
    "ExpiredTokenException": LOGIN,
    "Could not load credentials from any providers": LOGIN,
    '{"error":"invalid_grant","error_subtype":"invalid_rapt"}': LOGIN,
    "AADSTS700082: The refresh token has expired due to inactivity.": LOGIN,
    "Access denied due to invalid subscription key or wrong API endpoint.": LOGIN,
    "No auth credentials found": LOGIN,
}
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
    for words in WORDINGS:
        screen = claude(PROMPT, frame.format(words))
        assert follow(claude(PROMPT, footer="esc to interrupt"), screen, screen, screen)[1] == [], words


@pytest.mark.parametrize(
    "words",
    [
        "500 context deadline exceeded",
        "503 The rate limit service is down",
        "529 Overloaded, request req-429-401",
        "Unexpected token < in JSON at client.js:401",
        "400 max_tokens: 64000 > 32000, which is the maximum allowed number of output tokens",
    ],
)
def test_another_failure_has_no_cause(words):
    assert cause_of(words) is None


@pytest.mark.parametrize(
    ("name", "zone", "words"),
    [("codex", "status", "Adding the rate limit"), ("codex", "notice", "MCP client failed: 401 Unauthorized")],
)
def test_only_what_a_program_relays_is_searched(name, zone, words):
    assert signal_in(built_in(name), Region(zone, 0, (words,))) is None
