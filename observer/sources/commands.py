"""Runs a command from the user's config, with a time-out that also ends its children."""

from __future__ import annotations

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

LONGEST_OUTPUT = 1 << 20


@dataclass(frozen=True)
class CommandResult:
    """The result of a command: what went wrong, if anything, and what it printed."""

    fault: str | None
    output: str = ""


def run_configured(
    command: str | Sequence[str],
    timeout: float,
    stdin: str = "",
    folder: str | None = None,
    values: Mapping[str, str | None] | None = None,
) -> CommandResult:
    """A string goes to the shell and a list does not. Our values travel in the environment, never in the command line."""
    # An agent that this starts is a helper, and must not be handed a warm start.
    wanted = {**os.environ, "TMBRIDGE": "off", **(values or {})}
    environment = {key: value for key, value in wanted.items() if value is not None}
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed:
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        try:
            child = subprocess.Popen(
                command,
                shell=isinstance(command, str),
                stdin=given,
                stdout=printed,
                stderr=subprocess.DEVNULL,
                cwd=folder if folder and os.path.isdir(folder) else None,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            return CommandResult(f"could not start ({error.strerror})")
        try:
            fault = f"exit code {code}" if (code := child.wait(timeout)) else None
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            fault = f"no answer in {timeout:g} s"
        printed.seek(0)
        return CommandResult(fault, printed.read(LONGEST_OUTPUT).decode(errors="replace"))
