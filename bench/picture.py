"""Draws `docs/top.svg` from a real pane that runs `tmbridge top`, with recordings as the agents."""

import io
import json
import re
import sys
import time

from measuring import scratch_world
from rich.console import Console
from rich.text import Text
from samples import FIXTURES
from world import wait_for

from observer.sources.recordings.cast import Cast

WIDTH, HEIGHT, SPEED = 160, 30, 2
# Each agent's recording, and the second at which it is held.
AGENTS = {
    "api": ("claude-rate-limit-exhausted-inline", 60),
    "cli": ("codex-rate_limit_recovers", 60),
    "docs": ("aider-work", 60),
    "ledger": ("claude-compact-twice-fullscreen", 60),
    "sisters": ("gemini-turn-warning", 60),
}
# No recording has these, so a scripted agent plays them. See `stand_in.py` for what follows each `=>`.
TROUBLED = {
    "cart": ["Make the cart's total include VAT. => fails:pytest tests/test_cart.py"],
    "schema": ["Move the orders to the new schema. => hangs:make migrate"],
    "export": [
        "- [ ] Write the rows => edit:PLAN.md",
        "Add the CSV export, as PLAN.md lays it out. => The header is there. Next, I will write the rows.",
    ],
}


def watch_with_troubled(world, names):
    world.configure("stall_after: 20")
    world.watch(*(f"-t{name}" for name in (*names, *TROUBLED)))
    for name, lines in TROUBLED.items():
        pane = world.start_agent(name, world.project(name), prefix="KEEPS_TRANSCRIPT=1")
        wait_for(lambda name=name: (agent := world.agent(name)) and agent.state == "idle")
        for line in lines:
            world.say(pane, line)


def play_until(world, name, recording, second):
    cast, cut = Cast(FIXTURES / "recordings" / recording / "stream.cast.gz"), world.root / f"{name}.cast"
    header = {"version": 2, "width": cast.size[0], "height": cast.size[1]}
    events = [[event.at, event.code, event.data] for event in cast.events() if event.at <= second]
    cut.write_text("".join(json.dumps(line) + "\n" for line in (header, *events)))
    player = sys.executable, "-m", "observer.sources.recordings.cast", cut, SPEED
    world.tmux.session(name, *player, folder=world.project(name), size=cast.size)
    return events[-1][0] / SPEED


def main():
    with scratch_world() as world:
        world.env["COLORTERM"] = "truecolor"
        watch_with_troubled(world, AGENTS)
        time.sleep(2 + max(play_until(world, name, *played) for name, played in AGENTS.items()))
        pane = world.tmux.session("top", "tmbridge top", size=(WIDTH, HEIGHT))
        wait_for(lambda: "Current task" in world.tmux.screen(pane))
        world.tmux("send-keys", "-t", pane, "Down", "e")
        time.sleep(2)
        console = Console(record=True, width=WIDTH, file=io.StringIO(), color_system="truecolor")
        console.print(Text.from_ansi(world.tmux("capture-pane", "-peN", "-t", pane)), no_wrap=True)
    without_web_fonts = re.sub(r"@font-face \{.*?\}", "", console.export_svg(title="tmbridge top"), flags=re.DOTALL)
    (FIXTURES.parent / "docs/top.svg").write_text(without_web_fonts.replace("<svg ", '<svg xml:space="preserve" ', 1))


if __name__ == "__main__":
    main()
