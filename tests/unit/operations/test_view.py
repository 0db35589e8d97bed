import msgspec
import pytest

from observer.base.errors import Problem, Refused
from observer.cli.common import say_json
from observer.cli.view import view_of
from observer.operations import doctor, status
from observer.state.records import stamp

NOW = 1.8e9


def agent(state="idle", warnings=(), needs=(), episode=None):
    fields = ("shop", "claude", state, None, "%1", None, 1, False, None, episode, None, None)
    return status.AgentReport(*fields, list(warnings), list(needs), [])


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
