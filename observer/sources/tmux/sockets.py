"""The sockets of the tmux servers to watch."""

from __future__ import annotations

import os

from observer.config.schema import Config


def socket_named(name: str) -> str:
    folder = os.path.realpath(os.environ.get("TMUX_TMPDIR") or "/tmp")
    return os.path.join(folder, f"tmux-{os.getuid()}", name)


def default_socket() -> str:
    return os.environ.get("TMUX", "").split(",")[0] or socket_named("default")


def sockets_of(config: Config) -> list[str]:
    paths = [os.path.abspath(os.path.expanduser(path)) for path in config.sockets]
    return list(dict.fromkeys([*paths, *map(socket_named, config.socket_names)])) or [default_socket()]
