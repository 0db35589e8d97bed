"""What the operator sees: status, tail, log, top and doctor."""

import json
import os
import re
import subprocess
import sys
import time

from world import wait_for

from observer.base.notes import Caller, drop_note

MARKUP = "[bold]#(x)[/]"


def test_status_top_tail_and_log_show_who_needs_the_operator_as_plain_text(world):
    assert world.run("status", "--line") == "tmbridge: DOWN\n"
    world.watch()
    pane = world.working_agent()
    assert world.run("status", "--line") == "1 agent ok\n"
    other = world.start_agent("work", prefix=f"TMBRIDGE_AGENT='{MARKUP}'")
    world.say(other, f"Style the {MARKUP} heading => menu:Do you want to proceed?|Yes|No")
    world.say(pane, "go on => notice: You've hit your session limit · resets 6:50pm (UTC)")
    wait_for(lambda: [agent.needs_operator for agent in world.report().agents] == [["answer"], ["resume"]])
    assert world.run("status", "--line") == "2 agents ! [bold]##(x)[/]:answer shop:resume\n"
    status = world.run("status")
    assert "rate_limit to 18:50" in status
    assert "\x1b" not in status

    top = world.server()
    top.session("top", "tmbridge", "top", size=(80, 24))
    wait_for(lambda: f"Style the {MARKUP} heading" in top.screen("top"))
    top("send-keys", "Down", "s")
    wait_for(lambda: "shop: screen" in top.screen("top") and "for shortcuts" in top.screen("top"))
    top("send-keys", "e")
    wait_for(lambda: "L rate_limit" in top.screen("top"))

    assert " shop == Rate limited" in world.run("tail", "--no-follow", "-n", "99")
    assert len(world.run("log", "shop", "--kind", "rate_limit", "--json").splitlines()) == 1
    assert world.run("log", "shop", "--importance", "high") == ""
    assert "CSV export" in json.loads(world.run("log", "shop", "--handshakes", "--json"))["handshake"]
    assert "--since" in world.run("log", "shop", "--since", "yesterdayish", code=2)
    completing = world.env | {
        "_TMBRIDGE_COMPLETE": "complete_bash",
        "COMP_WORDS": "tmbridge kindle sh",
        "COMP_CWORD": "2",
    }
    assert subprocess.run(["tmbridge"], env=completing, capture_output=True, text=True).stdout == "shop\n"


def test_doctor_names_a_fix_for_each_fault(world):
    def faults(code):
        done = subprocess.run(
            [sys.executable, "-m", "observer", "doctor", "--json"], env=world.env, capture_output=True
        )
        assert done.returncode == code
        return {c["subject"]: c["mend"] for c in json.loads(done.stdout)["checks"] if c["result"] in ("warn", "fail")}

    world.stand_in()
    found = faults(1)
    assert "service start" in found["daemon"]
    assert "connect claude" in found["claude"]
    world.run("connect", "claude", "--yes")
    world.watch()
    world.tmux.session("odd", "bash", "-c", "echo a new look; exec -a codex sleep 99")
    wait_for(lambda: world.agent("odd"))
    found = faults(0)
    assert "explain -t %0" in found["agent odd"]
    assert not found.keys() & {"daemon", "claude"}


def test_doctor_names_the_project_where_a_fallback_would_stop(world):
    def warning(config):
        (file := world.root / "doctor.yaml").write_text(config)
        checks = json.loads(world.run("doctor", "--json", "--config", str(file)))["checks"]
        return " ".join(f"{c['detail']} => {c['mend']}" for c in checks if "its fallback" in c["detail"])

    (tools := world.root / "tools").mkdir()
    (tools / "codex").touch(mode=0o755)
    (settings := world.root / "codex-home").mkdir()
    world.watch()
    world.start_agent("shop", world.project("shop"), prefix=f"PATH={tools}:$PATH CODEX_HOME={settings}")
    project = wait_for(lambda: world.agent("shop")).project
    wanted = "agents: {'*': {fallback: codex}}\n"
    assert re.search(r"would stop in \S*shop: .* trust the folder => start `codex` in", warning(wanted))
    assert "`absent` is not on the agent's PATH => install it" in warning(wanted + "commands: {codex: [absent]}")
    assert not warning(wanted + "commands: {codex: [codex, --profile, night]}")
    assert not warning("agents: {'*': {fallback: claude}}")
    for text in ("not = toml = at all", f'projects."{project}".trust_level = "trusted"'):
        (settings / "config.toml").write_text(text)
        assert not warning(wanted)


def test_an_idle_agent_writes_nothing_and_one_that_is_long_gone_leaves_status(world):
    daemon, _ = world.watch(), world.working_agent()

    def written():
        for _ in range(8):
            world.flush()
        return {path: path.stat().st_mtime_ns for path in world.home.rglob("*")}

    written()
    assert written() == written()
    world.tmux.kill()
    wait_for(lambda: world.episodes("shop") == ["exit"])
    daemon.terminate()
    daemon.wait()
    os.utime(world.home / "agents/shop/ledger/000001.jsonl", (0, time.time() - 8 * 86400))
    world.watch()
    assert (world.report().agents, world.report().dormant) == ([], 1)
    assert "shop" in world.run("status", "--all")
    world.start_agent("shop", world.root / "shop")
    wait_for(lambda: world.agent("shop") and world.agent("shop").handshake)


def test_without_a_daemon_status_still_goes_by_the_config(world, shop, in_process):
    world.configure("handshake_size: 2000")
    for name in "abcdefghijkl":
        drop_note(str(world.home), "shop", Caller("shop", str(shop), 0, True), "rule", f"Never touch {name * 150}/.")
    assert world.json("status")["agents"][0]["needs_operator"][-1:] == ["review"]
