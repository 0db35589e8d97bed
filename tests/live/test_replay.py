import gzip
import json

import pytest
from samples import FIXTURES

EXPECTED = {
    "claude-work-inline": (["exit"], ["CSV export", "never touch migrations/", "test_trailing_newline"]),
    "claude-decoys-fullscreen": ([], ["never retry a declined card"]),
    "claude-ceiling-inline": (["ceiling", "compaction"], ["late fees"]),
    "claude-compact-twice-fullscreen": (["compaction", "compaction"], ["credit notes"]),
    "claude-rate-limit-exhausted-inline": (["rate_limit", "rate_limit"], ["Do not push"]),
    "claude-permission-clear-restart-inline": (["waiting", "reset", "exit"], [".env.example"]),
    "codex-resume_replay": (["compaction", "rate_limit", "exit"], ["grace period"]),
    "codex-decoys": ([], ["never retry a POST"]),
    "codex-rate_limit_recovers": (["rate_limit", "rate_limit"], ["PDF layout"]),
    "codex-lifecycle": (["waiting", "reset", "exit"], ["webhook handler"]),
    "gemini-decoys": ([], ["jitter"]),
    "gemini-rate-limit-exhausted": (["rate_limit"], ["Don't push"]),
    "opencode-ceiling": (["ceiling", "compaction", "ceiling", "compaction"], ["pick list"]),
    "opencode-decoys": (["waiting"], ["Retry-After"]),
    "opencode-compact_clear_restart": (["compaction", "compaction", "reset", "exit"], ["mixed-case test"]),
    "aider-rate_limit": (["rate_limit", "api_error"], ["LOAN_DAYS at 21"]),
    "aider-decoys": (["waiting", "reset", "exit"], ["placeholder image"]),
}


def cast(name):
    return FIXTURES / "recordings" / name / "stream.cast.gz"


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.usefixtures("in_process")
@pytest.mark.usefixtures("in_process")
def test_a_recording_gives_its_episodes_and_facts_with_no_profile_named(world, name):
    result = json.loads(world.run("replay", cast(name), "--json"))
    kinds, facts = EXPECTED[name]
    assert sorted(episode["kind"] for episode in result["episodes"]) == sorted(kinds)
    assert [fact for fact in facts if fact not in result["handshake"]] == []
    assert "FAKE" not in result["handshake"]
    assert not world.home.exists()


@pytest.mark.usefixtures("in_process")
def test_under_the_generic_profile_words_stand_only_under_stopped_at(world):
    result = json.loads(world.run("replay", cast("gemini-rate-limit-exhausted"), "--profile", "generic", "--json"))
    assert [episode["kind"] for episode in result["episodes"]] == ["rate_limit"]
    assert 'Screen: "Fix the two failing shift tests' in result["handshake"]
    assert "User:" not in result["handshake"]
    assert "## Current task" not in result["handshake"]


@pytest.mark.usefixtures("in_process")
def test_the_format_comes_from_the_content_and_a_cut_last_line_is_no_fault(world):
    plain = world.root / "named-wrongly.gz"
    plain.write_bytes(gzip.decompress(cast("aider-rate_limit").read_bytes()) + b'[99, "o", "cut')
    assert world.run("replay", plain, "--json") == world.run("replay", cast("aider-rate_limit"), "--json")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not an asciicast"),
        ('{"version":2,"width":80,"height":24}\nnonsense\n', ":2:"),
        ('{"version":2,"width":99999,"height":2}', "99999"),
    ],
)
@pytest.mark.usefixtures("in_process")
@pytest.mark.usefixtures("in_process")
def test_a_bad_cast_is_refused_with_its_cause(world, content, cause):
    (world.root / "bad.cast").write_text(content)
    assert cause in world.run("replay", "bad.cast", code=2)


def test_the_demo_ends_with_the_handshake_and_leaves_nothing(world):
    shown = world.run("demo")
    assert "Reached a ceiling" in shown
    assert "INVARIANTS" in shown.split("# Handshake: demo")[1]
    assert list(world.root.iterdir()) == []


@pytest.mark.usefixtures("in_process")
def test_explain_says_why_a_look_alike_does_not_count(world):
    screen = (FIXTURES / "screens/claude/wrapped-commands.txt").read_text()
    (finding,) = json.loads(world.run("explain", "--json", stdin=screen))["findings"]
    assert (finding["rule"], finding["counts"]) == ("usage-limit", False)
    assert "`tool`" in finding["why"]
