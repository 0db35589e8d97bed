"""tmux servers: the sockets to watch, the people attached, and a private server for replays."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from observer.base.tmux import Tmux, TmuxError
from observer.config.schema import Config

PRESENT_FOR = 120  # seconds after a key press; a terminal left attached overnight is nobody looking
_SETTINGS = "set -g status off\nset -g history-limit 20000\nset -g exit-empty on\n"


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


def socket_named(name: str) -> str:
    folder = os.path.realpath(os.environ.get("TMUX_TMPDIR") or "/tmp")
    return os.path.join(folder, f"tmux-{os.getuid()}", name)


def default_socket() -> str:
    return os.environ.get("TMUX", "").split(",")[0] or socket_named("default")


def sockets_of(config: Config) -> list[str]:
    paths = [os.path.abspath(os.path.expanduser(path)) for path in config.sockets]
    return list(dict.fromkeys([*paths, *map(socket_named, config.socket_names)])) or [default_socket()]


@contextmanager
def private_server(program: str = "tmux") -> Iterator[Tmux]:
    with tempfile.TemporaryDirectory(prefix="tmbridge-", dir="/tmp") as folder:  # short enough for a socket
        tmux = Tmux(os.path.join(folder, "tmux"), program)
        with open(tmux.socket + ".conf", "w", encoding="utf-8") as settings:
            settings.write(_SETTINGS)
        try:
            yield tmux
        finally:
            with suppress(TmuxError):
                tmux.run("kill-server")


def open_pane(tmux: Tmux, session: str, size: tuple[int, int], command: list[str], folder: str = "/") -> str:
    """Opens a session, and returns its pane's id. `command` has at least two words, so tmux runs it without a shell."""
    columns, rows = map(str, size)
    new = ["new-session", "-d", "-P", "-F", "#{pane_id}", "-s", session, "-x", columns, "-y", rows, "-c", folder]
    pane = tmux.run("-f", tmux.socket + ".conf", *new, "--", *command).strip()
    tmux.run("resize-window", "-t", pane, "-x", columns, "-y", rows)  # tmux 3.2 ignores the size above
    return pane
