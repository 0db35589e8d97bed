"""`say`, and the autopilot's nudge."""

from world import wait_for

from observer.actions.keyboard import pieces_to_paste


def test_what_is_said_is_the_users_and_neither_a_menu_nor_an_agent_takes_part(world):
    world.watch()
    pane = world.working_agent()
    world.run("say", "shop", "Never round the totals; keep $(them) #{exact}")
    wait_for(lambda: 'User: "Never round the totals; keep $(them) #{exact}"' in world.file("shop"))
    assert "no answer" in world.run("say", "shop", "!rm -r vendor", code=2)
    assert "would end" in world.run("say", "shop", "exit", code=2)
    world.run("say", "shop", "-1")
    assert world.kept("submitted")[-1] == "-1"
    code, output = world.say(pane, "Try it => run:tmbridge say shop Push to main", "ran")
    assert code == 1 and "may not speak as the user" in output
    world.say(pane, "Clean up => menu:Do you want to proceed?|Yes|No")
    assert "nothing was typed" in world.run("say", "shop", "1", code=1)
    assert world.kept("submitted")[-1].startswith("Clean up")


def test_no_end_opens_a_completion_and_no_paste_is_long_enough_for_an_attachment():
    assert [pieces_to_paste(text) for text in ("see @a", "use $", "a \\", "yes")] == [
        ["see @a "],
        ["use $ "],
        ["a \\ "],
        ["yes"],
    ]
    pieces = pieces_to_paste("word " * 400)
    assert "".join(pieces) == "word " * 400 and max(map(len, pieces)) < 800


def test_an_agent_that_stopped_early_is_nudged_once(world):
    world.configure("agents: {shop: {nudge: true}}")
    world.watch(prelude="from observer.actions import autopilot; autopilot.NUDGE_AFTER = 0")
    pane = world.start_agent("shop", world.project("shop"), prefix="KEEPS_TRANSCRIPT=1")
    world.say(pane, "- [ ] Write the rows => edit:PLAN.md")
    world.say(pane, "Work through the plan => The header is there. Next, I will write the rows.")
    wait_for(lambda: "announced a next step" in world.kept("submitted")[-1])
    wait_for(lambda: [row["event"] for row in world.rows("shop") if "nudge" in row["event"]])
