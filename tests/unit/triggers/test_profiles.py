"""Generated from the profiles and their samples."""

import shlex

import pytest
from samples import FIXTURES, SAMPLES

from observer.base.catalogue import process_patterns
from observer.base.lineage import is_server
from observer.sources.command_lines import program_of
from observer.sources.screen import observations_in, todo_list
from triggers import blocks, view
from triggers.causes import CAUSES
from triggers.detector import Detector
from triggers.explain import explain
from triggers.pattern import Pattern
from triggers.profile import BUILT_IN, built_in, patterns_in
from triggers.view import recognise

PROFILES = [built_in(name) for name in BUILT_IN]
COMMANDS = [line.split("\t") for line in (FIXTURES / "commands.tsv").read_text().splitlines()]


def exercise(sample):
    profile = built_in(sample.profile)
    look = Detector(profile).look(sample.screen, 0.0, last=True)
    list(observations_in(look.finished, profile.actions, 0.0))
    if look.view.todo:
        todo_list(look.view.todo, profile.actions, 0.0)
    recognise([profile], sample.screen)
    for rule in profile.rules:
        if rule.while_footer:
            rule.while_footer.search("\n".join(sample.screen.rows))


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: f"{sample.profile}/{sample.name}")
def test_a_sample_meets_exactly_the_rules_that_it_names(sample):
    _, findings = explain(built_in(sample.profile), sample.screen)
    assert {finding.rule for finding in findings if finding.counts} == sample.rules


@pytest.mark.parametrize(("expected", "command"), COMMANDS)
def test_a_command_line_names_its_program(expected, command):
    profile = program_of(shlex.split(command), PROFILES)
    assert (profile.name if profile else "none") == expected


def unmatched_patterns(name, samples, monkeypatch):
    matched = set()

    def recording(method):
        def wrapper(self, *arguments):
            found = method(self, *arguments)
            matched.update([id(self)] if found else [])
            return found

        return wrapper

    monkeypatch.setattr(Pattern, "joinable", False)  # so that each is tried by itself
    view._without_trim.cache_clear()
    monkeypatch.setattr(blocks, "_OPENERS", {})
    monkeypatch.setattr(Pattern, "match", recording(Pattern.match))
    monkeypatch.setattr(Pattern, "search", recording(Pattern.search))
    for sample in samples:
        exercise(sample)
    for _, command in COMMANDS:
        program_of(shlex.split(command), PROFILES)
        if server := built_in(name).shared_server:
            server.match(command.partition(" ")[2])
    return [
        f"{place}: {pattern.source}" for place, pattern in patterns_in(built_in(name)) if id(pattern) not in matched
    ]


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_pattern_has_a_sample(name, monkeypatch):
    samples = [sample for sample in SAMPLES if sample.profile == name]
    assert unmatched_patterns(name, samples, monkeypatch) == []
    own, shared = {rule.id for rule in built_in(name).rules}, {rule.id for rule in CAUSES}
    assert own <= {rule for sample in samples for rule in sample.rules} <= own | shared
    assert any(not sample.rules for sample in samples)


@pytest.mark.parametrize(
    "sample", [s for s in SAMPLES if s.profile != "generic"], ids=lambda s: f"{s.profile}/{s.name}"
)
def test_a_screen_is_never_taken_for_another_programs(sample):
    assert recognise(PROFILES, sample.screen) in (None, built_in(sample.profile))


def test_the_hook_reads_the_same_process_patterns_as_the_daemon():
    parsed = {
        p.name: {
            "process": p.process.source,
            "shared_server": p.shared_server and p.shared_server.source,
            "session_variable": p.session_variable,
        }
        for p in PROFILES
        if p.process
    }
    assert process_patterns() == {name: {k: v for k, v in each.items() if v} for name, each in parsed.items()}


@pytest.mark.parametrize(
    ("program", "arguments", "expected"),
    [
        ("opencode", ["web", "--port", "1"], True),
        ("opencode", ["web-app"], False),
        ("codex", ["app-server"], True),
        ("codex", ["app-server is down"], False),
    ],
)
def test_a_prompt_or_folder_does_not_make_a_shared_server(program, arguments, expected):
    assert is_server(program, arguments) == expected


def test_claudes_input_box_is_found_under_a_rule_that_holds_a_title():
    box = f"{'─' * 40} Project work ─\n❯ hello\n{'─' * 55}\n"
    assert built_in("claude").layout.input.search(box)["text"] == "hello"
