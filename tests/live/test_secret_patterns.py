"""Config's own patterns for secrets, in a running daemon."""

from world import wait_for


def test_a_pattern_keeps_its_secret_off_the_disk(world):
    world.configure("secrets: ['acme-\\d+']\n")
    world.watch()
    pane = world.working_agent()
    world.say(pane, "Open the gate with acme-90210 today => It is open.")
    wait_for(lambda: "Open the gate with [redacted] today" in world.file("shop"))
    assert "90210 today" not in world.everything_written()


def test_a_pattern_that_is_switched_off_as_too_slow_is_a_warning(world):
    world.configure("secrets: ['(z|zz)+!\\d']\n")
    world.watch()
    pane = world.working_agent()
    for count in (60, 61):
        world.say(pane, "z" * count + "!")
    wait_for(lambda: "too slow" in world.run("status"))
