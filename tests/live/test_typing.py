"""`reanchor`, `reboot`, acting unasked and notifications, on a real tmux."""

import json
import os
import shlex
import signal

import pytest
from samples import SAMPLES
from world import wait_for

from observer.actions.autopilot import due
from observer.actions.keyboard import greyed_texts, obstacle
from observer.config.schema import AgentSettings
from observer.state.records import Act, AgentState, Delivery, Seat, stamp
from triggers.episodes import Episode
from triggers.profile import built_in
from triggers.view import Screen, read_view


def ours(world):
    return [line for line in world.kept("submitted") if line.startswith("[tmbridge]")]


def test_typing_is_declined_with_its_reason_unless_the_prompt_is_idle_and_empty(world):
    world.watch()
    pane = world.working_agent()

    def declined(reason):
        assert reason in world.run("reanchor", "shop", code=1)
        assert "tmbridge" not in world.tmux.screen(pane)

    for reply, reason in {
        "status: Thinking…": "busy",
        "menu:Do you want to proceed?|Yes|No": "permission prompt",
        "menu:What now?|Upgrade your plan|Stop and wait for limit to reset": "limit menu",
        "status: Compacting conversation…": "compaction",
        "notice: Usage limit reached · continuing automatically at 3pm": "continue by itself",
    }.items():
        world.say(pane, f"ok => {reply}")
        declined(reason)
    world.say(pane, "ok")
    world.tmux("copy-mode", "-t", pane)
    declined("copy mode")
    world.tmux("send-keys", "-t", pane, "-X", "cancel")
    world.tmux("send-keys", "-t", pane, "-l", "and th")
    declined("half-typed")
    world.say(pane, "en")
    world.run("reanchor", "shop")
    (typed,) = ours(world)
    assert "CSV export" in world.read(world.root / typed.split(" is in ")[1].split(";")[0])
    world.say(pane, "/clear")
    os.kill(world.agent("shop").pid, signal.SIGKILL)
    declined("bare shell")
    assert ours(world) == [typed]


def test_a_greyed_suggestion_is_no_half_typed_text():
    profile, rule = built_in("claude"), "─" * 40
    view = read_view(profile, Screen([rule, "❯ run the tests", rule, "  ? for shortcuts"], 40))
    assert obstacle(profile, view, greyed_texts("❯ \x1b[7mr\x1b[0;2mun the tests\x1b[0m\n")) is None
    assert "half-typed" in obstacle(profile, view, greyed_texts("❯ \x1b[38;5;2mrun the tests\x1b[0m \x1b[2mhint"))


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: f"{sample.profile}/{sample.name}")
def test_no_recorded_dialog_or_compaction_counts_as_an_idle_prompt(sample):
    view = read_view(profile := built_in(sample.profile), sample.screen)
    retrying = "retry" in sample.rules and not sample.rules & {"login", "api-error"}  # those say that it gave up
    blocked = view.dialog or view.busy or retrying or sample.rules & {"permission", "compacting"}
    unsafe = blocked or profile.name == "generic"
    assert obstacle(profile, view) or not unsafe


def test_a_remote_agent_gets_the_text_itself_and_it_is_not_read_back(world):
    world.stand_in("faraway")
    ssh = world.root / "bin/ssh"
    ssh.write_text("#!/bin/sh\nfaraway\n")
    ssh.chmod(0o755)
    world.watch()
    pane = world.tmux.session("far", ssh, size=(100, 14))
    wait_for(lambda: world.agent("far"))
    world.say(pane, "Add a retry to the uploader => notice: API Error: 429")
    wait_for(lambda: world.episodes("far"))
    world.say(pane, "go on")
    wait_for(lambda: not world.agent("far").episode and "Understood" in world.tmux.screen(pane))
    before = world.file("far").split("\n")[2:]
    for _ in range(3):
        world.run("reanchor", "far")
    assert all("Add a retry to the uploader" in text for text in ours(world))
    assert len(ours(world)) == 3
    assert world.episodes("far") == ["rate_limit"]
    assert world.file("far").split("\n")[2:] == before


def test_ten_reboots_raise_only_their_exits_and_the_handshake_does_not_grow(world):
    world.watch()
    pane = world.working_agent(
        prefix="KEEPS_TRANSCRIPT=1 FLAVOUR='a b'", arguments="--model x --resume 1 'first: do it'"
    )
    sizes = set()
    for number in range(10):
        if number == 3:
            world.run("connect", "claude", "--yes")
        assert json.loads(world.run("reboot", "shop", "--json"))["route"] == ("hook" if number >= 3 else "pointer")
        sizes.add(len(world.file("shop").partition("## Conversation")[2]))
    assert len(sizes) == 1
    assert world.episodes("shop") == ["exit"] * 10
    assert world.kept("started")[1:] == [[["--model", "x"], "a b"]] * 10
    assert all("vendor folder" in text and "ended by a reboot" in text for text in world.kept("given"))
    assert world.tmux("list-panes", "-a", "-F", "#{pane_id}") == pane


def test_an_agent_that_is_its_panes_own_command_is_rebooted_as_another_program(world):
    world.configure("profile: claude")
    world.watch()
    world.tmux.session("shop", world.stand_in(), folder=world.project("shop"))
    wait_for(lambda: world.agent("shop"))
    assert "not on the agent's PATH" in world.run("reboot", "shop", "--as", "generic", code=1)
    world.stand_in("codex")
    world.run("reboot", "shop", "--as", "codex")
    assert "codex" in world.read(world.root / f"/proc/{world.agent('shop').pid}/cmdline")
    assert "Carry on" in ours(world)[0]
    assert world.tmux("list-panes", "-a", "-F", "#{window_index} #{pane_id}") == f"0 {world.agent('shop').pane}"


def test_a_configured_command_may_make_the_whole_session_anew(world):
    tmux = f"tmux -S {world.tmux.socket} -f /dev/null"
    script = f"{tmux} kill-server; sleep 0.3; {tmux} new-session -d -s shop claude"
    world.configure(json.dumps({"agents": {"shop": {"reboot": script}}}))
    world.run("connect", "claude", "--yes")
    world.watch()
    world.working_agent()
    world.run("reboot", "shop")
    assert "CSV export" in world.kept("given")[-1]


def test_an_agent_can_reboot_itself_but_nobody_can_during_a_compaction(world):
    world.watch()
    pane = world.working_agent()
    world.say(pane, "ok => status: Compacting conversation…")
    assert "compaction is running" in world.run("reboot", "shop", code=1)
    world.say(pane, "ok")
    wait_for(lambda: not world.agent("shop").episode)
    world.say(pane, "ok => run:tmbridge reboot")
    wait_for(lambda: ours(world))
    assert len(world.kept("started")) == 2


def test_only_an_agent_that_opted_in_is_typed_to_unasked_and_only_up_to_its_cap(world):
    world.configure("agents: {shop: {reanchor: true, resume: true, max_actions: 1, backoff: 0.05}}")
    world.watch()
    panes = world.working_agent(), world.working_agent("blog")
    for line in ("/compact", "ok => notice: API Error: 429"):
        before = len(ours(world))
        for pane in panes:
            world.say(pane, line)
        wait_for(lambda before=before: len(ours(world)) > before)
    wait_for(lambda: not world.agent("shop").episode)
    world.say(panes[0], "try once more => notice: API Error: 429")
    wait_for(lambda: "now waits for you" in str(world.agent("shop").warnings))
    assert [row["data"]["act"]["kind"] for row in world.rows("shop") if "act" in row["data"]] == ["reanchor", "resume"]
    assert ["Your handshake is in" in line for line in ours(world)] == [True, False]
    assert "tmbridge" not in world.tmux.screen(panes[1])


def moments_of_acting(state, settings):
    for now in range(0, 86400, 5):
        if (found := due(state, settings, now)) and not found.capped:
            state.acts.append(Act(found.kind, now))
    return [act.at for act in state.acts]


@pytest.mark.parametrize(("resets_at", "moments"), [(stamp(3600), [3605, 3665, 3785]), (None, [900, 2700, 6300])])
def test_a_resume_waits_for_the_reset_backs_off_and_stops(resets_at, moments):
    limit = Episode("rate_limit", 0, "", resets_at=resets_at)
    state = AgentState("a", seat=Seat("claude", "/p", "s"), episodes={"rate_limit": limit})
    assert moments_of_acting(state, AgentSettings(resume=True, max_actions=3)) == moments


def test_a_compaction_that_a_hook_followed_needs_no_typing():
    state = AgentState("a", seat=Seat("claude", "/p", "s"), compacted_at=10, delivered=Delivery(11, "hook", 1))
    assert moments_of_acting(state, AgentSettings(reanchor=True)) == []


def test_each_episode_is_told_once_as_text_whatever_other_receivers_do(world):
    name, told = "a#(touch pwned)%H$(touch pwned);", world.root / "told"
    receivers = [
        {"command": "sleep 20", "timeout": 15},
        {"command": "exit 3"},
        {"kinds": ["rate_limit"], "tmux": True, "command": f'echo "$TMBRIDGE_EPISODE $TMBRIDGE_AGENT" >> {told}'},
    ]
    world.configure(json.dumps({"notify": receivers}))
    daemon = world.watch()
    pane = world.start_agent("work", prefix=f"TMBRIDGE_AGENT={shlex.quote(name)}")
    outer = world.server()
    client = outer.session("o", "env", "-u", "TMUX", "tmux", "-S", world.tmux.socket, "attach", size=(120, 30))
    wait_for(lambda: world.tmux("list-clients") and world.agent(name))
    world.say(pane, "Add a basket => notice: API Error: 429")
    wait_for(lambda: f"tmbridge: {name}: Rate limited" in outer.screen(client))
    world.say(pane, "again => notice: API Error: 429")
    world.say(pane, "/compact")
    wait_for(lambda: world.episodes(name) == ["rate_limit", "compaction"])
    assert world.read(told) == f"rate_limit {name}\n"
    wait_for(lambda: "exit code 3" in str(world.agent(name).warnings))
    assert not (world.root / "pwned").exists()
    daemon.terminate()
    assert daemon.wait(10) == 0
