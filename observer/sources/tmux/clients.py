"""The people attached to a tmux server: which pane they look at, and taking them to another."""

from __future__ import annotations

import time

from observer.base.tmux import Tmux, TmuxError

PRESENT_FOR = 120  # seconds after a key press; a terminal left attached overnight is nobody looking


def is_looked_at(tmux: Tmux, pane: str) -> bool:
    """Whether the pane is the active one of a client that has the focus and was used just now."""
    try:
        clients = tmux.run("list-clients", "-F", "#{pane_id}\t#{client_activity}\t#{client_flags}")
    except TmuxError:
        return False
    for client in clients.splitlines():
        active, used_at, flags = client.split("\t")
        if active == pane and "focused" in flags.split(",") and time.time() - int(used_at or 0) < PRESENT_FOR:
            return True
    return False


def switch_to(tmux: Tmux, pane: str) -> None:
    """Takes the client from which we are run to a pane of the same server."""
    tmux.run("select-window", "-t", pane, ";", "select-pane", "-t", pane, ";", "switch-client", "-t", pane)


def attach_command(tmux: Tmux, pane: str) -> list[str]:
    select = ["select-window", "-t", pane, ";", "select-pane", "-t", pane, ";"]
    return [tmux.program, "-S", tmux.socket, *select, "attach-session", "-t", pane]
