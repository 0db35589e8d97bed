"""One-shot tmux commands, each with a time-out. Nothing here attaches to a session."""

from __future__ import annotations

import os
import subprocess
from dataclasses import dataclass

from observer.config.schema import Config

TIMEOUT = 5.0
_NO_SERVER = (
    "no server running",
    "No such file or directory",
    "Connection refused",
    "no current target",
    "no sessions",
)


class TmuxError(Exception):
    """tmux is missing, hung or incompatible. Its panes may well be alive."""


class NoServer(TmuxError):
    pass


def socket_named(name: str) -> str:
    folder = os.path.realpath(os.environ.get("TMUX_TMPDIR") or "/tmp")
    return os.path.join(folder, f"tmux-{os.getuid()}", name)


def default_socket() -> str:
    return os.environ.get("TMUX", "").split(",")[0] or socket_named("default")


def sockets_of(config: Config) -> list[str]:
    paths = [os.path.abspath(os.path.expanduser(path)) for path in config.sockets]
    return list(dict.fromkeys([*paths, *map(socket_named, config.socket_names)])) or [default_socket()]


@dataclass(frozen=True)
class Tmux:
    socket: str
    program: str = "tmux"

    def run(self, *arguments: str, stdin: str | None = None, tolerant: bool = False) -> str:
        """`tolerant` returns what was printed even if some command of a batch failed."""
        command = [self.program, "-u", "-S", self.socket, *arguments]
        try:
            done = subprocess.run(command, input=(stdin or "").encode(), capture_output=True, timeout=TIMEOUT)
        except subprocess.TimeoutExpired:
            raise TmuxError(f"the tmux server at {self.socket} did not answer within {TIMEOUT:g} s") from None
        except OSError as error:
            fix = "install tmux 3.2 or later, or set `tmux` in config"
            raise TmuxError(f"cannot run `{self.program}` ({error.strerror}); {fix}") from None
        if done.returncode and not (tolerant and done.stdout):
            message = done.stderr.decode(errors="replace").strip()
            if any(sign in message for sign in _NO_SERVER):
                raise NoServer(f"no tmux server at {self.socket}")
            raise TmuxError(f"tmux at {self.socket} said: {message}")
        return done.stdout.decode(errors="replace")
