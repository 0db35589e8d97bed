"""`claim` and `release`."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from world import wait_for


@pytest.fixture
def run(world, shop):
    world.configure("protected: ['spec/**', 'CHARTER.md']")
    (shop / "spec").mkdir()
    for name in ("spec/a.md", "spec/b.md", "CHARTER.md"):
        (shop / name).write_text(name)
    return lambda *arguments, **options: world.run(*arguments, folder=shop, **options)


def test_a_held_file_is_refused_by_any_spelling_and_the_holder_is_named(world, shop, run):
    run("claim", "spec/a.md", "--agent", "ann")
    (shop / "link").symlink_to("spec")
    assert "held by ann" in run("claim", "free.md", "link/../spec/a.md", "--agent", "bob", code=1)
    assert "held by ann" in run("claim", "link", "--agent", "bob", code=1)
    with ThreadPoolExecutor() as pool:
        racers = [pool.submit(run, "claim", "free.md", "--agent", f"racer{number}") for number in range(3)]
    assert sum(racer.exception() is None for racer in racers) == 1


@pytest.mark.usefixtures("in_process")
def test_failure_a_correct_write_is_not_refused_over_file_permissions(shop, run):
    run("claim", "spec/a.md", "--agent", "ann")
    (shop / "spec/a.md").write_text("new")
    (shop / "spec/b.md").chmod(0o755)
    os.utime(shop / "spec/b.md", (1, 1))
    (shop / "CHARTER.md").unlink()
    (shop / "CHARTER.md").write_text("CHARTER.md")
    (shop / "CHARTER.md").chmod(0)
    assert run("release", "--agent", "ann") == "released spec/a.md\n"


@pytest.mark.usefixtures("in_process")
def test_an_unclaimed_change_keeps_the_claims_but_anothers_claimed_one_does_not(world, shop, run):
    run("claim", "spec/a.md", "--agent", "ann")
    run("claim", "spec/b.md", "--agent", "bob")
    (shop / "spec/b.md").write_text("by bob")
    run("release", "--agent", "bob")
    (shop / "CHARTER.md").unlink()
    (shop / "spec/c.md").write_text("new")
    run("claim", "other.md", "--agent", "ann")  # takes no new fingerprints
    refusal = run("release", "--agent", "ann", code=1)
    assert "CHARTER.md (deleted), spec/c.md (new)." in refusal and "b.md" not in refusal
    assert world.agent("ann").locks == ["spec/a.md", "other.md"]
    (shop / "CHARTER.md").write_text("CHARTER.md")
    (shop / "spec/c.md").unlink()
    (shop / "spec/b.md").write_text("by ann, after bob")
    assert "spec/b.md (changed)" in run("release", "--agent", "ann", code=1)
    (shop / "spec/b.md").write_text("by bob")
    run("release", "--agent", "ann")


def test_a_dead_holder_shows_in_status_and_a_forced_release_is_recorded(world, run):
    world.watch()
    world.say(world.working_agent(), "ok => run:tmbridge claim spec/a.md", "ran")
    assert "release" not in world.agent("shop").needs_operator
    os.kill(world.agent("shop").pid, signal.SIGKILL)
    wait_for(lambda: "release" in world.agent("shop").needs_operator)
    assert "dead holder still has spec/a.md" in run("status")
    assert "release --force" in run("claim", "spec/a.md", "--agent", "bob", code=1)
    run("release", "--force", "--agent", "shop")
    assert "Forced by" in [row for row in world.rows("shop") if row["event_code"] == "LOCK_RELEASE"][-1]["event"]
    run("claim", "spec/a.md", "--agent", "bob")
