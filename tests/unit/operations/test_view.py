import re

import msgspec
import pytest

from observer.base.errors import Problem, Refused
from observer.cli.common import say_json
from observer.cli.status_page import needs_lists, tally, wrapped
from observer.cli.view import view_of
from observer.config.schema import Config
from observer.memory.lasting import LastingMemoryCache
from observer.operations import doctor, status
from observer.state.records import AgentState, stamp
from triggers.view import options_in

NOW = 1.8e9


def agent(state="idle", warnings=(), needs=(), episode=None):
    report = status.agent_report(LastingMemoryCache("/nonexistent", Config()), AgentState("shop"), NOW, state)
    return msgspec.structs.replace(
        report, pane="%1", episode=episode, warnings=list(warnings), needs_operator=list(needs)
    )


def test_doctor_gets_a_fix_whole_from_the_daemon_whatever_its_semicolons():
    sent = msgspec.to_builtins(agent("stopped", [Problem("a; b", "c; d")]), enc_hook=vars)
    (check,) = doctor._agent(msgspec.convert(sent, status.AgentReport, dec_hook=status._problem))
    assert (check.detail, check.fix) == ("a; b", "c; d")


@pytest.mark.parametrize(("cause", "checks"), [("screen", 1), ("", 2)])
def test_an_unread_screen_is_known_by_its_cause_and_named_once(cause, checks):
    assert len(list(doctor._agent(agent("unknown", [Problem("any words", cause=cause)])))) == checks


def test_json_gives_a_warning_as_one_sentence(capsys):
    say_json([Problem("a", "b"), Problem("c")])
    assert capsys.readouterr().out == '["a; b","c"]\n'


def test_an_error_keeps_the_fix_that_it_was_raised_with():
    assert Problem.of(Refused(Problem("a", "b"))).fix == "b"
    assert Problem.of(Refused("a; b")) == status._problem(Problem, "a; b") == Problem("a; b")


@pytest.mark.parametrize(("needs", "why"), [(["retry"], '"Over loaded"'), (["check"], ""), ([], "")])
def test_a_stop_gives_its_words_only_to_the_need_that_it_raised(needs, why):
    stop = status.EpisodeReport("api_error", stamp(NOW), None, text="Over\nloaded")
    view = view_of(agent(needs=needs), stop, NOW)
    assert view.doing.startswith("on an API error since") and (view.why, bool(view.alert)) == (why, bool(why))


def test_a_stall_says_how_long_it_has_lasted_by_now():
    stop = status.EpisodeReport("stalled", stamp(NOW - 1800), None, text="`make` has given no sign of life for 15m")
    assert view_of(agent("busy", needs=["interrupt"]), stop, NOW).why == "`make` has given no sign of life for 45m"


def test_approvals_stand_apart_and_a_shared_warning_is_given_once():
    shop, cart = (
        agent(warnings=[Problem("no disk")], needs=["check"]),
        agent(warnings=[Problem("no disk")], needs=["check"]),
    )
    docs = agent(needs=["commit"])
    cart.name, docs.name, docs.pending_operator_actions = "cart", "docs", [Problem("BANK: 2 items")]
    lines = needs_lists([(each, None) for each in (docs, shop, cart)], NOW, None)
    assert [line.text for line in lines if line.text] == [
        "Needs you",
        "  shop  check: no disk",
        "  cart  check: the same as shop",
        "To approve",
        "  docs  bank: 2 items",
    ]
    assert tally([shop, cart, docs]) == ["2 need you", "1 to approve"]


def test_no_path_or_command_is_broken():
    path, command = "/srv/a-long-way/down/to-the/file.txt", "`tmbridge service restart`"
    rows = wrapped("warning: ", f"see {path} and then run {command} again", 40)
    assert [row.strip() for row in rows] == ["warning: see", path, "and then run", command, "again"]
    assert max(map(len, rows)) <= 40


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([" 1. Read", " 2. Write", " Proceed?", " ❯ 1. Yes", "   2. No    Go back"], ["1. Yes", "2. No"]),
        (["│ ● 1. Allow once      │", "│   2. No (esc)        │"], ["1. Allow once", "2. No (esc)"]),
        (["◆  Allow?", "│  ● Allow", "│  ○ Deny", "└"], ["Allow", "Deny"]),
        (["  ┃   Allow once   Allow always   Reject    enter confirm"], ["Allow once", "Allow always", "Reject"]),
        (["Add it? (Y)es/(N)o [Yes]:"], []),
    ],
)
def test_a_dialogs_options_are_read_off_its_rows(rows, options):
    assert options_in(rows) == options


def test_the_status_line_names_a_blocked_agent_before_those_with_something_to_approve():
    agents = [msgspec.structs.replace(agent(needs=["commit"]), name=name) for name in "abc"] + [agent(needs=["answer"])]
    line = status.status_line(status.Report(status.DaemonReport(True), [], agents))
    assert line == "4 agents ! shop:answer a:bank b:bank +1"


@pytest.mark.parametrize("need", ["nudge", "answer", "resume"])
def test_an_agent_with_no_pane_is_given_no_advice_that_needs_one(need):
    def advice(pane):
        return needs_lists([(msgspec.structs.replace(agent(needs=[need]), pane=pane), None)], NOW, None)[-1].text

    assert re.search("pane|tmbridge say", advice("%1")) and not re.search("pane|tmbridge say", advice(None))
