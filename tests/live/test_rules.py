"""`rule add`, `list` and `drop`, and how a rule reaches a scripted agent in a real pane."""

import json
import re
import shlex
import sys

import pytest
from world import wait_for

pytestmark = pytest.mark.usefixtures("in_process")

RULE, OBSERVED = "Money is kept in cents", "Never touch the vendor folder"


@pytest.fixture
def pane(world):
    world.run("connect", "claude", "--yes")
    world.daemon = world.watch()
    return world.working_agent()


def rule(world, *arguments):
    screen = world.person("rule", *arguments, folder=world.root / "shop")
    assert "exit 0" in screen, screen
    return screen


def listed(world):
    return {each["text"]: each for each in world.json("rule", "list", folder=world.root / "shop")}


def standing_rules(world, agent, project="shop"):
    text = world.run("kindle", agent, folder=world.root / project)
    return "".join(re.findall(r"## Standing rules\n((?:- .*\n)+)", text))


def run_as_agent(world, pane, *arguments):
    command = shlex.join([sys.executable, "-m", "observer", *arguments])
    return world.say(pane, f"do it => run:{command} </dev/null 2>&1", "ran")[1]


def test_a_running_agent_hears_once_of_a_new_rule_and_once_of_its_end(world, pane):
    assert run_as_agent(world, pane, "hook", "--rules") == ""
    rule(world, "add", RULE)
    assert f'User: "{RULE}" (for this project)' in run_as_agent(world, pane, "hook", "--rules")
    assert run_as_agent(world, pane, "hook", "--rules") == ""
    assert world.say(pane, "/compact", "given").count(RULE) == 1
    assert run_as_agent(world, pane, "hook", "--rules") == ""
    rule(world, "drop", "cents")
    assert f'no longer in force: "{RULE}"' in run_as_agent(world, pane, "hook", "--rules")
    assert run_as_agent(world, pane, "hook", "--rules") == ""
    assert RULE not in standing_rules(world, "shop")


def test_a_rule_stands_for_those_whom_it_covers(world):
    for name in ("shop", "blog"):
        world.note(name, "state", "Half way", folder=world.project(name))
    rule(world, "add", RULE)
    rule(world, "add", "Write British English", "--global")
    rule(world, "add", "Only review", "--agent", "blog")
    assert "already there" in rule(world, "add", f"{RULE}.")
    words = (RULE, "British", "Only review")
    assert [each in standing_rules(world, "shop") for each in words] == [True, True, False]
    assert [each in standing_rules(world, "blog", "blog") for each in words] == [False, True, True]
    assert [each in standing_rules(world, "blog", "shop") for each in words] == [True, True, True]


def test_an_observed_rule_is_promoted_and_dropped_and_an_agent_only_proposes(world, pane):
    assert "proposed" in run_as_agent(world, pane, "rule", "add", RULE, "--global")
    assert "only a person" in run_as_agent(world, pane, "rule", "drop", "vendor")
    assert RULE not in standing_rules(world, "shop")
    screen = rule(world, "list")
    observed = re.search(rf"(?m)^(\w+) +observed \(shop\).*{OBSERVED}", screen)[1]
    proposed = re.search(rf"(?m)^(\w+) +proposed \(shop\) +global.*{RULE}", screen)[1]
    rule(world, "add", observed)
    assert [each["status"] for text, each in listed(world).items() if OBSERVED in text] == ["standing"]
    assert standing_rules(world, "shop").count(OBSERVED) == 1
    rule(world, "drop", "vendor")
    rule(world, "drop", proposed)
    assert "no rules yet" in rule(world, "list")
    assert standing_rules(world, "shop") == ""
    assert RULE not in world.run("manifest", "shop")


def test_a_banked_proposal_stands_only_where_it_was_meant_to(world, pane):
    run_as_agent(world, pane, "rule", "add", RULE, "--agent", "blog")
    world.person("bank", "shop", "--yes", folder=world.root / "shop")
    world.note("blog", "state", "Half way", folder=world.root / "shop")
    assert RULE not in standing_rules(world, "shop")
    assert RULE in standing_rules(world, "blog") and OBSERVED in standing_rules(world, "blog")


def test_doctor_tells_what_an_older_connect_lacks_and_connect_renews_it(world):
    world.run("connect", "claude", "--yes")
    path = world.root / ".claude/settings.json"
    settings = json.loads(path.read_text())
    del settings["hooks"]["UserPromptSubmit"]
    del settings["permissions"]["allow"][3:]
    path.write_text(json.dumps(settings))

    def warnings():
        screen = world.person("doctor")
        assert "connected by a SessionStart hook" in screen
        return "".join(screen.partition("an older")[2].split())

    assert all(words in warnings() for words in ("newrules", "permission", "`tmbridgeconnectclaude`"))
    world.run("connect", "claude", "--yes")
    assert not warnings()


def test_with_no_daemon_a_pid_that_was_used_again_is_not_taken_for_the_agent(world, pane):
    wait_for(lambda: OBSERVED in standing_rules(world, "shop"))
    world.daemon.terminate()
    world.daemon.wait()
    world.tmux("kill-session", "-t", "=shop")
    (seat,) = world.home.rglob("seat.json")
    other = world.tmux("display", "-p", "-t", world.tmux.session("other", "sleep 600"), "#{pane_pid}")
    seat.write_text(json.dumps(json.loads(seat.read_text()) | {"pid": int(other)}))
    world.start_agent("shop", world.root / "shop")
    assert OBSERVED in world.kept("given")[-1]


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["12ab34"], 1, "no rule has the id"),
        (["word " * 200], 2, "at most 600"),
        ([RULE, "--global", "--agent", "shop"], 2, "not both"),
        ([RULE], 1, "only a person"),
    ],
)
def test_a_rule_that_cannot_be_added_is_refused_with_the_cause(world, arguments, code, cause):
    assert cause in world.run("rule", "add", *arguments, code=code)
    assert not world.memories()
