"""Plays six recorded and three scripted agents to a running daemon, and prints the `report` that `docs/report.md` shows."""

import time

from measuring import scratch_world
from picture import play_until, watch_with_troubled

# Each agent's recording, and the second at which it is held.
AGENTS = {
    "api": ("claude-rate-limit-exhausted-inline", 60),
    "cli": ("codex-rate_limit_recovers", 60),
    "docs": ("aider-work", 60),
    "ledger": ("claude-compact-twice-fullscreen", 60),
    "lockers": ("claude-questions-and-login", 10),
    "rental": ("claude-questions-and-login", 60),
}


def main():
    with scratch_world() as world:
        world.env["COLUMNS"] = "110"
        watch_with_troubled(world, AGENTS)
        time.sleep(5 + max(play_until(world, name, *played) for name, played in AGENTS.items()))
        world.flush()
        print(world.run("report"), end="")


if __name__ == "__main__":
    main()
