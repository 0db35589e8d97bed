"""Secrets that no built-in rule knows, in a running daemon: config's patterns, and known values."""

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


def test_values_from_the_environment_and_dotenv_files_stay_off_the_disk(world):
    (world.project("shop") / ".env").write_text("MAIL_PASSWORD=quietly-folding-otters\n")
    world.watch()
    pane = world.working_agent(prefix="OTP_SEED=$(echo marmalade-lighthouse | rev)")
    world.say(pane, "Try quietly-folding-otters and esuohthgil-edalamram there => Both were refused.")
    wait_for(lambda: "Try [redacted] and [redacted] there" in world.file("shop"))
    world.flush()
    assert "folding" not in world.everything_written()
    assert "edalamram" not in world.everything_written()
