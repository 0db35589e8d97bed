"""Agents on a bare terminal, and one-off runs."""

import json
import subprocess
import sys

import pytest
from world import wait_for

from observer.actions.restore import Restorer
from observer.config.schema import Config

RULE, TASK = "Never touch the vendor folder.", "Add a CSV export to the shop page"


@pytest.fixture
def shop(world):
    world.run("connect", "claude", "--yes")
    return world.project("shop")


def say(world, terminal, line):
    return world.say(None, line, server=terminal)


def working(world, shop, name="shop", task=TASK):
    terminal = world.terminal(shop)
    say(world, terminal, RULE)
    say(world, terminal, f"{task} => I have written the header row.")
    wait_for(lambda: "header row" in world.file(name))
    return terminal


def run_once(world, shop, line):
    env = world.env | {"KEEPS_TRANSCRIPT": "1"}
    subprocess.run([world.stand_in(), "-p", line], cwd=shop, env=env, input=b"", stdout=subprocess.DEVNULL, check=True)
    return world.kept("given")[-1]


def test_it_is_followed_through_a_question_a_compaction_a_kill_and_a_quit(world, shop):
    daemon = world.watch()
    terminal = working(world, shop)
    assert (world.agent("shop").pane, world.agent("shop").pid) == (None, terminal.process.pid)
    say(world, terminal, "Add a cache => Should I use Redis or memory?")
    wait_for(lambda: world.agent("shop").needs_operator == ["answer"])
    assert "no tmux pane" in world.run("reboot", "shop", code=1)
    assert RULE in world.say(None, "/compact", "given", terminal)

    daemon.terminate()
    daemon.wait()
    world.watch()
    wait_for(lambda: world.agent("shop").state == "idle")
    terminal.kill()
    wait_for(lambda: world.agent("shop").needs_operator == ["restart"])
    terminal = world.terminal(shop)
    assert all(words in world.kept("given")[-1] for words in (RULE, TASK, "ended without warning"))

    say(world, terminal, "Use Redis => It is done.")
    say(world, terminal, "/exit")
    wait_for(lambda: world.agent("shop").state == "stopped")
    assert [(agent.name, agent.needs_operator) for agent in world.report().agents] == [("shop", [])]

    assert "resumed" in world.run("restore", "shop")
    wait_for(lambda: world.agent("shop").pane)


def test_one_whose_command_line_is_not_known_is_restored_only_by_a_configured_command(world, shop):
    world.watch()
    as_an_editor = "import subprocess, sys; subprocess.run(sys.argv[1:], start_new_session=True)"
    terminal = world.terminal(shop, sys.executable, "-c", as_an_editor, world.stand_in(), "--restricted")
    say(world, terminal, "/exit")
    wait_for(lambda: world.agent("shop") and world.agent("shop").state == "stopped")
    (refused,) = Restorer(str(world.home), Config()).restore(["shop"], dry_run=True)
    assert "command line was not kept; set `agents.shop.command`" in refused.reason
    world.configure(f"agents: {{shop: {{command: [{world.stand_in()}, --restricted]}}}}")
    assert world.json("restore", "shop", "--dry-run")["agents"][0]["command"][1] == "--restricted"


def test_two_in_one_folder_stay_apart_and_a_dialog_is_a_need(world, shop):
    world.watch()
    first = working(world, shop)
    working(world, shop, "shop-2", "Translate the basket page")
    assert "Translate" not in world.file("shop") and TASK not in world.file("shop-2")
    record = world.root / f".claude/sessions/{first.process.pid}.json"
    for status, needs in (("waiting", ["answer"]), ("busy", [])):
        record.write_text(json.dumps(json.loads(record.read_text()) | {"status": status}))
        wait_for(lambda status=status: world.agent("shop").state == status)
        assert world.agent("shop").needs_operator == needs


@pytest.mark.parametrize("limit", ["targets: [work]", "ignore: {folders: ['~/shop']}"])
def test_the_config_limits_what_is_watched(world, shop, limit):
    world.person("rule", "add", RULE, "--global")
    world.configure(limit)
    world.watch()
    world.terminal(shop)
    assert (world.kept("given"), world.report().agents) == ([""], [])


def test_rules_need_no_daemon(world, shop):
    world.person("rule", "add", RULE, "--global")
    world.person("rule", "add", "Money is kept in cents", folder=shop)
    world.terminal(shop)
    world.terminal(world.project("other"))
    here, elsewhere = world.kept("given")
    assert here.count(RULE) == 1 and "cents" in here
    assert RULE in elsewhere and "cents" not in elsewhere


def test_with_no_daemon_only_the_heir_gets_a_handshake_and_an_ignored_folder_gets_nothing(world, shop):
    world.person("rule", "add", "Money is kept in cents", "--global")
    daemon = world.watch()
    terminal = working(world, shop)
    run_once(world, shop, "Review the manual => It is fine.")
    wait_for(lambda: "was quit" in world.file("shop-run"))
    daemon.kill()
    daemon.wait()
    world.terminal(shop).kill()
    assert "cents" in world.kept("given")[-1] and TASK not in world.kept("given")[-1]
    terminal.kill()
    given = run_once(world, shop, "Review the diff => It is fine.")
    assert "the manual" in given and TASK not in given
    heir = world.terminal(shop)
    assert TASK in world.kept("given")[-1]
    world.say(None, "Ask another => run:claude -p", "ran", heir)
    assert "cents" in world.kept("given")[-1] and "Handshake" not in world.kept("given")[-1]
    world.configure("ignore: {folders: ['~/shop']}")
    world.terminal(shop)
    assert world.kept("given")[-1] == ""


def test_one_off_runs_continue_each_other_and_are_never_the_interactive_agent(world, shop):
    world.configure("notify: [{kinds: [exit], command: 'echo $TMBRIDGE_AGENT >> ~/told'}]")
    world.watch()
    working(world, shop).kill()
    given = [
        run_once(world, shop, f"Review chapter {number} of the manual => Chapter {number} is fine.")
        for number in range(3)
    ]
    assert TASK not in "".join(given) and "Chapter 1 is fine" in given[2] and "without warning" not in given[2]
    wait_for(lambda: world.agent("shop-run").state == "stopped")
    assert {agent.name: agent.needs_operator for agent in world.report().agents} == {
        "shop": ["restart"],
        "shop-run": [],
    }
    assert "Review" not in world.file("shop") and "chapter 2" in world.run("report")
    assert wait_for(lambda: world.read(world.root / "told")) == "shop\n"


def test_a_one_off_run_leaves_its_panes_agent_alone_and_a_nested_one_gets_only_the_rules(world, shop):
    world.watch()
    pane = world.working_agent()
    world.say(pane, "Ask another => run:claude -p", "ran")
    assert RULE in world.kept("given")[-1] and "CSV" not in world.kept("given")[-1]
    world.say(pane, "/exit")
    wait_for(lambda: world.agent("shop").state == "stopped")
    assert "CSV" not in world.say(pane, "KEEPS_TRANSCRIPT=1 claude -p 'Review the diff => It is fine.'", "given")
    wait_for(lambda: "Review the diff" in world.file("shop-run"))
    assert "Review the diff" not in world.file("shop")
