"""`tmbridge report` with a running daemon, and on a real terminal."""

from world import wait_for


def test_the_report_follows_a_watched_agent_to_its_end(world):
    pane = world.tmux.play("api", "claude-rate-limit-exhausted-inline", folder=world.project("api"))
    world.watch("-tapi")
    wait_for(lambda: "You will regain access" in world.tmux.screen(pane))
    wait_for(lambda: "Needs you\n  api  resume: " in world.run("report"))
    world.tmux.session("other")
    world.tmux("kill-pane", "-t", pane)
    wait_for(lambda: "api: ended at" in world.run("report"))


def test_in_a_short_pane_details_give_way_and_the_top_stays(world):
    for number in range(6):
        world.note(f"agent{number}", "done", f"Part {number} is ported")
    pane = world.tmux.session("short", "tmbridge report; sleep 600", size=(160, 14))
    wait_for(lambda: "more lines" in world.tmux.screen(pane))
    screen = world.tmux.screen(pane)
    assert screen.startswith("Since ")
    assert "Part 0 is ported" in screen
    assert "agent5: " in screen
