"""Runs one-shot tmux commands, each with a time-out. It never attaches."""

import subprocess

from observer.base.errors import Problem

TIMEOUT = 5.0
_NO_SERVER = (
    "no server running",
    "No such file or directory",
    "Connection refused",
    "no current target",
    "no sessions",
)


class TmuxError(Exception):
    """A tmux call that failed: tmux is missing, hung or incompatible. Its panes may well be alive."""


class NoServer(TmuxError):
    """No tmux server listens at the socket, or it has no session."""


class Tmux:
    """One tmux server, reached by its socket. A plain class, since the hook cannot afford `dataclasses`."""

    def __init__(
        self, socket: str, program: str = "tmux", timeout: float = TIMEOUT, variables: dict[str, str] | None = None
    ) -> None:
        """A server that a call starts inherits `variables`, or else ours."""
        self.variables = variables
        self.socket = socket
        self.program = program
        self.timeout = timeout

    def run(self, *arguments: str, stdin: str | None = None, tolerant: bool = False) -> str:
        """Runs a command, and returns its output. `tolerant` does so even if some command of a batch failed."""
        command = [self.program, "-u", "-S", self.socket, *arguments]
        try:
            done = subprocess.run(
                command, input=(stdin or "").encode(), capture_output=True, timeout=self.timeout, env=self.variables
            )
        except subprocess.TimeoutExpired:
            raise TmuxError(f"the tmux server at {self.socket} did not answer within {self.timeout:g} s") from None
        except OSError as error:
            fix = "install tmux 3.2 or later, or set `tmux` in config"
            raise TmuxError(Problem(f"cannot run `{self.program}` ({error.strerror})", fix)) from None
        if done.returncode and not (tolerant and done.stdout):
            message = done.stderr.decode(errors="replace").strip()
            if any(sign in message for sign in _NO_SERVER):
                raise NoServer(f"no tmux server at {self.socket}")
            raise TmuxError(f"tmux at {self.socket} said: {message}")
        return done.stdout.decode(errors="replace")
