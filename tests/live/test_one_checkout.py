"""What `status` and the hook say of two agents in one checkout, and of an agent at a limit."""

from world import wait_for


def test_each_agent_is_told_once_of_a_file_that_both_have_edited(world):
    world.run("connect", "claude", "--yes")
    daemon, folder = world.watch(), world.project("shop")
    panes = [world.start_agent(name, folder, prefix="KEEPS_TRANSCRIPT=1 RUNS_PROMPT_HOOK=1") for name in ("one", "two")]
    for number, pane in enumerate(panes):
        world.say(pane, f"Write part {number} of the cart => edit:cart.py", "added")
        wait_for(lambda number=number: "cart.py (edited" in world.file(("one", "two")[number]))
    wait_for(lambda: "one: shares uncommitted edits with two: cart.py" in world.run("status"))
    assert [world.run(command).count("shares uncommitted edits") for command in ("status", "report")] == [1, 1]
    assert world.agent("one").needs_operator == []
    assert "- cart.py (two)" in world.say(panes[0], "Add a test", "added")
    assert world.say(panes[0], "Add another test", "added") == ""
    daemon.terminate()
    daemon.wait()
    world.watch()
    wait_for(lambda: world.agent("one").shared_files)
    assert world.say(panes[0], "Add a third test", "added") == ""
    assert "- cart.py (one)" in world.say(panes[1], "Add the docs", "added")
    world.git(folder, "add", "cart.py")
    world.commit(folder, "Add the cart")
    world.say(panes[0], "Carry on with the tests")
    wait_for(lambda: not world.agent("two").shared_files)


def test_an_agent_at_a_limit_says_what_comes_next(world):
    world.configure("agents: {auto: {resume: true}}")
    world.watch()
    for name, notice in {
        "auto": "Usage limit reached · resets in 2h",
        "alone": "Usage limit reached · resets in 2h",
        "itself": "Usage limit reached · continuing automatically in 2h",
    }.items():
        world.say(world.working_agent(name), f"Go on => notice: {notice}")
    for words in (
        "auto: the autopilot resumes it at ",
        "alone: nothing will resume it, so it waits for you",
        "itself: its program continues by itself",
    ):
        wait_for(lambda words=words: words in world.run("status"))
