"""Questions and finished turns reach the operator, and `top` takes them to the pane."""

import json
import re

from world import wait_for


def attach(world, session):
    outer = world.server()
    client = outer.session("o", "env", "-u", "TMUX", "tmux", "-S", world.tmux.socket, "attach", "-t", session)
    wait_for(lambda: world.tmux("list-clients"))
    return outer, client


def test_the_end_of_a_turn_is_told_once_unless_its_pane_is_looked_at(world):
    told = world.root / "told"
    receiver = {"kinds": ["asked", "finished"], "command": f'echo "$TMBRIDGE_EPISODE $TMBRIDGE_MESSAGE" >> {told}'}
    world.configure(json.dumps({"notify": [receiver]}))
    world.watch()
    seen, shop = (world.start_agent(name, world.project(name)) for name in ("seen", "shop"))
    wait_for(lambda: [agent.state for agent in world.report().agents] == ["idle", "idle"])
    attach(world, "seen")
    world.say(seen, "Add a login page to the site => Email or phone?")
    world.say(shop, "Add a cache to the shop page => Redis or Postgres?")
    wait_for(lambda: world.read(told))
    agent = world.agent("shop")
    assert (agent.needs_operator, agent.question) == (["answer"], "Redis or Postgres?")
    assert agent.task.startswith("Add a cache")
    assert agent.branch == world.git(world.root / "shop", "branch", "--show-current").strip()
    assert 'shop  answer: "Redis or Postgres?"' in world.run("status")
    world.say(shop, "Redis => The cache is added.")
    wait_for(lambda: "finished" in world.read(told))
    assert world.read(told) == "asked shop: Asks: Redis or Postgres?\nfinished shop: Finished: The cache is added.\n"
    assert world.agent("shop").needs_operator == []


def test_an_agent_that_will_be_resumed_needs_nothing(world):
    world.configure("agents: {auto: {resume: true}, nobody: {resume: true}}")
    world.watch()
    notices = {
        "auto": "You've hit your session limit · resets in 3h",
        "itself": "Usage limit reached · set to continue automatically in 3h",
        "stuck": "You've hit your session limit · resets in 3h",
    }
    for name, notice in notices.items():
        pane = world.start_agent(name, world.project(name))
        wait_for(lambda name=name: world.agent(name))
        world.say(pane, f"go on => notice: {notice}")
    wait_for(lambda: all(agent.episode and agent.state == "idle" for agent in world.report().agents))
    assert [agent.needs_operator for agent in world.report().agents] == [[], [], ["resume"]]
    assert ["nobody" in warning.text for warning in world.report().warnings] == [True]


def test_enter_in_top_goes_to_the_pane_from_inside_and_outside_its_server(world):
    world.watch()
    pane = world.working_agent()
    inside = world.tmux.session("top", "tmbridge", "top")
    outer, client = attach(world, "top")
    outside = outer.session("top", "tmbridge", "top")
    wait_for(lambda: "Add a CSV" in world.tmux.screen(inside) and "Add a CSV" in outer.screen(outside))
    for terminal in (client, outside):
        outer("send-keys", "-t", terminal, "Enter")
        wait_for(lambda terminal=terminal: "for shortcuts" in outer.screen(terminal))
    assert world.tmux("list-clients", "-F", "#{pane_id}").split() == [pane, pane]


def test_status_and_report_show_options_panes_and_the_running_call(world):
    world.watch()
    shop, db = (world.start_agent(name, world.project(name), prefix="KEEPS_TRANSCRIPT=1") for name in ("shop", "db"))
    world.say(shop, "Clean up => menu:Do you want to proceed?|Yes|No, ask Initech")
    world.say(db, "Move the orders => hangs:make migrate")
    wait_for(lambda: [bool(agent.options or agent.busy_in) for agent in world.report().agents] == [True, True])
    for command in ("status", "report"):
        text = world.run(command)
        assert '"Do you want to proceed?" [1. Yes | 2. No, ask Initech]' in text and "shop:0.0" in text
        assert re.search(r"busy (for )?\d+[sm],? in `make migrate`", text)
    world.note("shop", "open", "Write to Initech")
    world.run("forget", "shop", "Initech", "--yes")
    assert world.agent("shop").options == ["1. Yes"]


def test_top_goes_to_the_next_agent_that_waits_and_replies(world):
    world.watch()
    menu, shop = (world.start_agent(name, world.project(name)) for name in ("menu", "shop"))
    world.say(menu, "Clean up => menu:Do you want to proceed?|Yes|No")
    world.say(shop, "Add a cache to the shop page => Redis or [/b] Postgres?")
    wait_for(lambda: [agent.needs_operator for agent in world.report().agents] == [["answer"]] * 2)
    top = world.tmux.session("top", "tmbridge", "top")

    def press(key, shown):
        world.tmux("send-keys", "-t", top, key)
        wait_for(lambda: shown in world.tmux.screen(top))

    wait_for(lambda: "menu: handshake" in world.tmux.screen(top))
    press("r", "A dialog is answered in its pane")
    press("n", "shop: handshake")
    press("r", "Reply to shop: Redis or [/b] Postgres?")
    press("!ls", "!ls")
    press("Enter", "shop: a text that")
    press("r", "Reply to shop")
    press("quite: Redis", "quite: Redis")
    press("Enter", "Said to shop")
    assert world.kept("submitted")[-1] == "quite: Redis"
