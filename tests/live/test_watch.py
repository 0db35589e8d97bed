"""The daemon, on a real tmux."""

import json
import os
import re
import signal
import stat
import sys

import pytest
from world import wait_for

LIMIT = "=> notice: API Error: Request rejected (429)"


def test_the_sisters_handshake_outlives_the_tmux_server_and_the_daemon(world):
    ours = world.root / "SISTERS_HANDSHAKE.md"
    world.tmux.play("sisters2", "gemini-rate-limit-exhausted")
    daemon = world.watch("-t", "sisters", "--profile", "gemini", "--handshake", ours.name)
    world.tmux.play("sisters", "gemini-turn-warning", speed=5, folder=world.project("sisters"))
    facts = ["SPEC_GLOSS_BENCHMARK", "INVARIANTS, part 87", "CHROMA is forging", "DR.LOGOS is queued"]
    wait_for(lambda: all(fact in world.read(ours) for fact in facts))
    assert world.episodes("sisters") == ["ceiling"]
    assert [agent.name for agent in world.report().agents] == ["sisters"]

    world.tmux.kill()
    wait_for(lambda: "ended at a ceiling" in world.read(ours))
    before = world.read(ours)
    world.tmux.session("sisters")
    wait_for(lambda: [row["event_code"] for row in world.rows("sisters")].count("BOOT") == 2)
    daemon.kill()
    daemon.wait()
    assert world.read(ours) == before
    kindled = world.run("kindle", "sisters")
    assert all(fact in kindled for fact in facts)
    assert "daemon is not running" in kindled
    assert len(list((world.home / "agents/sisters/history").iterdir())) == 2


def test_numbered_sessions_that_swap_projects_each_get_their_own_handshake_back(world):
    shop, blog = world.project("one/app"), world.project("two/app")
    world.watch()
    world.tmux.type(world.start_agent(None, shop), "Add a basket to the shop")
    wait_for(lambda: "basket" in world.file("app"))
    world.tmux.type(world.start_agent(None, blog), "Add comments to the blog")
    wait_for(lambda: "comments" in world.file("app-2"))
    world.tmux.kill()
    wait_for(lambda: all(agent.state == "stopped" for agent in world.report().agents))
    panes = {"app-2": world.start_agent(None, blog), "app": world.start_agent(None, shop)}
    wait_for(lambda: {a.name: a.pane for a in world.report().agents if a.state == "idle"} == panes)
    assert "basket" in world.run("kindle", "app", folder=shop)
    assert "basket" not in world.run("kindle", "app", folder=blog)


def test_a_restarted_daemon_neither_forgets_nor_repeats_an_episode(world):
    daemon = world.watch()
    pane = world.start_agent("work")
    world.tmux.type(pane, f"Add a basket to the shop {LIMIT}")
    wait_for(lambda: world.episodes("work") == ["rate_limit"])
    daemon.kill()
    daemon.wait()
    daemon = world.watch()
    wait_for(lambda: world.agent("work").state == "idle")
    assert world.agent("work").episode.kind == "rate_limit"
    world.tmux.type(pane, "try again => The basket is added.")
    wait_for(lambda: "basket is added" in world.file("work"))
    assert world.agent("work").episode is None
    assert "after turn 2" in world.file("work")
    daemon.terminate()
    assert daemon.wait() == 0
    assert world.episodes("work") == ["rate_limit"]
    assert [row["event_code"] for row in world.rows("work")].count("BOOT") == 1


def test_a_kill_a_quit_and_a_clear_are_told_apart(world):
    world.watch()
    pane = world.start_agent("work")
    world.tmux.type(pane, "Add a basket to the shop => The basket still needs tests.")
    wait_for(lambda: "still needs" in world.file("work"))
    os.kill(world.agent("work").pid, signal.SIGKILL)
    wait_for(lambda: "ended without warning" in world.file("work"))
    assert "previous work" not in world.file("work")
    world.tmux.type(pane, f"reset; {world.stand_in()}")
    wait_for(lambda: world.agent("work").state == "idle")
    world.tmux.type(pane, "Add a checkout page with a card form")
    wait_for(lambda: "checkout" in world.file("work"))
    world.tmux.type(pane, "/clear")
    wait_for(lambda: "was cleared" in world.file("work"))
    world.tmux.type(pane, "Add an order history for each customer")
    wait_for(lambda: "order history" in world.file("work"))
    world.tmux.type(pane, "/exit")
    wait_for(lambda: "was quit" in world.file("work"))
    assert "previous work" in world.file("work")
    assert world.episodes("work") == ["exit", "reset", "exit"]
    assert re.search(r"checkout page.*\n.*\n\(the user cleared the conversation here\)\n3\. User", world.file("work"))


def test_an_agent_that_died_while_no_daemon_ran_is_recorded_as_ended(world):
    daemon = world.watch()
    world.tmux.type(world.start_agent("work"), "Add a basket to the shop")
    wait_for(lambda: "basket" in world.file("work"))
    daemon.kill()
    daemon.wait()
    world.tmux.kill()
    world.watch()
    wait_for(lambda: world.episodes("work") == ["exit"])


def test_agents_are_named_by_environment_then_session_with_a_suffix(world):
    other = world.server()
    world.watch("-S", other.socket)
    world.start_agent("team")
    wait_for(lambda: world.agent("team"))
    world.tmux("new-window", "-t", "=team:", world.stand_in())
    world.start_agent("elsewhere", server=other, prefix="TMBRIDGE_AGENT=cto")
    world.tmux.session("plain")
    wait_for(lambda: [agent.name for agent in world.report().agents] == ["cto", "team", "team-2"])


def test_an_agent_behind_ssh_is_recognised_by_its_screen(world):
    world.watch()
    pane = world.tmux.session("far", world.stand_in("ssh"), "host")
    wait_for(lambda: (agent := world.agent("far")) and agent.remote and agent.program == "claude")
    world.tmux.type(pane, "Add a basket to the shop")
    wait_for(lambda: "basket" in world.file("far"))


def test_a_second_daemon_is_refused_and_names_the_first_even_under_a_long_path(world):
    world.home = world.root / ("deep" * 40)
    world.env["TMBRIDGE_HOME"] = str(world.home)
    daemon = world.watch()
    assert f"pid {daemon.pid}" in world.run("watch", "-S", world.tmux.socket, code=1)
    assert json.loads(world.run("status", "--json"))["daemon"].items() >= {"running": True, "pid": daemon.pid}.items()
    daemon.terminate()
    assert daemon.wait() == 0


def test_each_scrolled_line_is_logged_once_through_a_full_history_and_a_resize(world):
    world.tmux.session("keep")
    world.tmux("set", "-g", "history-limit", "500")
    pane = world.tmux.session("count")
    world.watch("-t", "count")
    wait_for(lambda: world.agent("count"))
    for start in range(0, 2400, 300):
        world.tmux.type(pane, f"seq -f 'line %g' {start} {start + 299}")
        wait_for(lambda end=start + 299: f"line {end}\n" in world.file("count", "capture.log"))
        world.tmux("resize-window", "-t", pane, "-x", 100 - start // 100, "-y", 30 + start % 900 // 100)
        world.flush()
    assert re.findall(r"\| line (\d+)", world.file("count", "capture.log")) == [str(n) for n in range(2400)]
    assert "line 2399" in world.file("count", "screen_now.txt")


@pytest.mark.parametrize("padding", [0, 62, 76])
def test_a_secret_is_in_no_file_at_any_moment_wrapped_or_not(world, padding):
    secret = "sk-ant-api03-Zq8xV2mN7pL4kR9tW3yB6cD1fG5hJ0sAeUoI"
    world.watch()
    pane = world.start_agent("work")
    world.tmux.type(pane, f"Rotate the key {'x' * padding} {secret} today => Rotated {'y' * padding} {secret} fine.")
    pieces = [secret[start : start + 8] for start in range(13, len(secret) - 7)]

    def settled():
        written = world.everything_written()
        assert not [piece for piece in pieces if piece in written]
        return "fine." in world.file("work") and "fine." in world.file("work", "capture.log")

    wait_for(settled)
    assert settled()
    for path in world.home.rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)


def test_hostile_names_and_output_stop_nothing_and_reach_no_shell(world):
    world.watch("-t", "*")
    flood = "head -c 10000000 /dev/zero | tr '\\0' x; printf '\\377\\376\\n'; seq 300000; echo flooded; sleep 60"
    world.tmux.session("flood", "bash", "-c", flood)
    world.tmux("new-session", "-d", "sleep 0.1")
    for name in ("../x", "#(touch pwned)"):
        world.tmux.type(world.start_agent(name), "Add a basket to the shop")
    wait_for(lambda: "flooded" in world.file("flood", "screen_now.txt"))
    wait_for(lambda: sum("basket" in world.file(agent.name) for agent in world.report().agents) == 2)
    assert not list(world.root.rglob("pwned"))
    assert {path.parent for path in world.home.rglob("ledger")} <= set((world.home / "agents").iterdir())


def test_a_hung_server_is_reported_ends_no_agent_and_holds_up_no_other(world):
    other = world.server()
    world.watch("-S", other.socket)
    world.start_agent("frozen", server=other)
    pane = world.start_agent("work")
    wait_for(lambda: world.agent("frozen"))
    server = int(other("display", "-p", "#{pid}"))
    os.kill(server, signal.SIGSTOP)
    try:
        world.tmux.type(pane, "Add a basket to the shop")
        wait_for(lambda: "basket" in world.file("work"))
        wait_for(lambda: "did not answer" in " ".join(map(str, world.report().warnings)))
    finally:
        os.kill(server, signal.SIGCONT)
    wait_for(lambda: not world.report().warnings)
    assert world.episodes("frozen") == []


def test_a_missing_tmux_is_reported_and_the_daemon_stays(world):
    world.configure("tmux: no-such-tmux\n")
    world.watch()
    wait_for(lambda: "install tmux" in world.run("status"))


def test_a_users_pattern_counts_and_a_slow_one_is_switched_off(world):
    world.configure(
        "patterns:\n  claude:\n"
        "    - {id: slow, kind: ceiling, match: '(a|aa)+\\1{9}!'}\n"
        "    - {id: fuel, kind: rate_limit, match: '^Out of fuel'}\n"
    )
    world.watch()
    pane = world.start_agent("work")
    world.tmux.type(pane, f"Add a basket => status: {'a' * 90} !…")
    for _ in range(3):
        world.tmux("send-keys", "-t", pane, "x")
        world.run("status")
    wait_for(lambda: "too slow" in " ".join(map(str, world.agent("work").warnings)))
    world.tmux.type(pane, "go on => notice: Out of fuel")
    wait_for(lambda: world.episodes("work") == ["rate_limit"])


def test_a_foreign_edit_of_the_block_is_kept_aside_reported_and_undone(world):
    ours = world.root / "NOTES.md"
    ours.write_bytes(b"# Mine\r\n\r\nhands off\r\n")
    world.watch("-t", "work", "--handshake", ours)
    world.tmux.type(world.start_agent("work"), "Add a basket to the shop => The basket is added.")
    wait_for(lambda: "is added" in world.read(ours))
    ours.write_bytes(ours.read_bytes().replace(b"basket", b"BUCKET") + b"more\r\n")
    wait_for(lambda: "BUCKET" not in world.read(ours))
    assert ours.read_bytes().endswith(b"-->\r\n# Mine\r\n\r\nhands off\r\nmore\r\n")
    assert "aside" in world.run("status")
    assert "BUCKET" in next((world.home / "agents/work/aside").iterdir()).read_text()


def test_a_hung_compaction_and_a_turn_limit_are_reported(world):
    world.configure("compaction_limit: 0.5\nturn_limit: 2\n")
    world.watch()
    pane = world.start_agent("work")
    world.tmux.type(pane, "Add a basket to the shop => status: Compacting conversation… (2s)")
    wait_for(lambda: "compaction has lasted" in world.run("kindle", "work"))
    world.tmux.type(pane, "Add a checkout page with a card form")
    wait_for(lambda: world.episodes("work") == ["compaction", "ceiling"])
    world.tmux.type(pane, "Add an order history for each customer")
    wait_for(lambda: "order history" in world.file("work"))
    assert world.episodes("work") == ["compaction", "ceiling"]
    assert world.agent("work").warnings == []


def rescanning_after(seconds):
    return f"from observer.sources.tmux import poller; poller.RESCAN_SECONDS = {seconds}"


def test_an_idle_agent_that_a_wrapper_starts_between_two_scans_is_found(world):
    pane = world.tmux.session("work", "sh", "-c", f"echo ready; read line; {world.stand_in()}; true")
    wait_for(lambda: "ready" in world.tmux.screen(pane))
    world.watch(prelude=rescanning_after(4))
    world.flush()
    world.tmux.type(pane, "")
    wait_for(lambda: (agent := world.agent("work")) and agent.state == "idle")


def test_an_agent_that_a_wrapper_starts_again_is_found_at_the_next_poll(world):
    pane = world.tmux.session("work", "sh", "-c", f"while :; do {world.stand_in()}; read line; done")
    wait_for(lambda: world.kept("started"))
    world.watch("--interval", "600", prelude=rescanning_after(600))
    os.kill(wait_for(lambda: world.agent("work")).pid, signal.SIGKILL)
    wait_for(lambda: "Killed" in world.tmux.screen(pane))
    world.flush()
    assert world.agent("work").state == "stopped"
    world.say(pane, "", "started")
    world.flush()
    assert world.agent("work").pid


IMPATIENT = """
from observer.daemon import watched_pane
watched_pane.BLIND_AT_START = 0.3
"""


def test_a_screen_that_the_profile_does_not_know_is_reported_until_it_does(world):
    program = world.root / "claude"
    program.write_text(f"import runpy; input('A new look'); runpy.run_path('{world.stand_in()}', run_name='__main__')")
    pane = world.tmux.session("work", sys.executable, program)
    world.watch(prelude=IMPATIENT)
    wait_for(lambda: "does not recognise this screen" in " ".join(world.run("status").split()))
    world.tmux.type(pane, "")
    wait_for(lambda: world.agent("work").state == "idle")
    assert world.agent("work").warnings == []
