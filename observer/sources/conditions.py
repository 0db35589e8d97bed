"""Runs the user's commands with a time-out, and checks an agent's vitals and the probes from config."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil

from observer.config.schema import Probe
from observer.sources.processes import PROCESS_ERRORS

LONGEST_OUTPUT = 1 << 20
HEAVY = 4 << 30  # bytes resident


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
    """Runs a command of the user's, and ends it at the time-out.

    A string goes to the shell and a list does not. Our values travel in the environment, never in the command line.
    """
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


def abnormal_vitals(pid: int) -> str | None:
    """What is wrong with a process, if anything. It has no exact figures, so a drift does not rewrite the handshake."""
    with suppress(*PROCESS_ERRORS):
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_STOPPED:
            return "the agent's process is suspended"
        if (resident := process.memory_info().rss) >= HEAVY:
            return f"the agent's process holds over {resident >> 30} GB of memory"
    return None


def probe_fault(probe: Probe, project: str) -> str | None:
    """Why a probe fails, or None if it passes."""
    if probe.port:
        try:
            socket.create_connection((probe.host, probe.port), probe.timeout).close()
        except OSError:
            return "port closed"
    if probe.process and not any(_runs(process, probe.process) for process in psutil.process_iter(["name", "cmdline"])):
        return "process not running"
    if probe.file:
        try:
            age = time.time() - os.stat(os.path.join(project, os.path.expanduser(probe.file))).st_mtime
        except OSError:
            return "file missing"
        if probe.max_age and age > probe.max_age:
            return f"file older than {probe.max_age:g} s"
    return run_configured(probe.command, probe.timeout, folder=project).fault if probe.command else None


def _runs(process: psutil.Process, name: str) -> bool:
    return name in (process.info["name"], *map(os.path.basename, (process.info["cmdline"] or [])[:2]))
