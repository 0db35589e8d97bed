"""A tmux server of our own, for replays and the demo."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from observer.base.tmux import Tmux, TmuxError

_SETTINGS = "set -g status off\nset -g history-limit 20000\nset -g exit-empty on\n"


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
    """Returns the pane's id. `command` has at least two words, so tmux runs it without a shell."""
    columns, rows = map(str, size)
    new = ["new-session", "-d", "-P", "-F", "#{pane_id}", "-s", session, "-x", columns, "-y", rows, "-c", folder]
    pane = tmux.run("-f", tmux.socket + ".conf", *new, "--", *command).strip()
    tmux.run("resize-window", "-t", pane, "-x", columns, "-y", rows)  # tmux 3.2 ignores the size above
    return pane
