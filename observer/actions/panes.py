"""Has tmux start a process in a pane, and ends an agent's job. Nothing here types, and no option is set."""

from __future__ import annotations

import errno
import json
import os
import shutil
import signal
import tempfile
import time
from contextlib import suppress
from dataclasses import asdict

import psutil

from observer.actions.plan import Plan
from observer.actions.starter import KEEP
from observer.base import lineage
from observer.base.errors import Refused
from observer.base.files import write_all
from observer.base.ours import python_module
from observer.base.tmux import Tmux, TmuxError
from observer.sources.jobs import ShellJob
from observer.sources.processes import PROCESS_ERRORS, is_alive

GRACE = 5.0  # seconds between SIGTERM and SIGKILL
STARTER_TIMEOUT = 20.0
# Job control gives the agent the terminal. There is no shell to return to yet, so after Ctrl-Z it simply goes on.
_THEN_A_SHELL = (
    'set -m; trap : INT QUIT; "$@"; while fg >/dev/null 2>&1 || [ $? -gt 144 ]; do :; done; '
    'stty sane; exec "${SHELL:-/bin/sh}" -l'
)


def literal(text: str) -> str:
    """A name or a folder, escaped for tmux, which expands formats and ends a command at a closing semicolon."""
    text = text.replace("#", "##")
    return text[:-1] + r"\;" if text.endswith(";") else text


class StarterPane:
    """A pane of ours, whose starter waits for a command and leaves a shell when that has ended."""

    def __init__(self, tmux: Tmux, *making: str, pane: str = "") -> None:
        """`making` is the tmux command that makes the pane. With `pane`, it is one that reuses that pane."""
        self.tmux, self.id = tmux, pane
        self._folder, self._descriptor = "", -1
        self._open(*making)

    def __enter__(self) -> StarterPane:
        return self

    def __exit__(self, *_: object) -> None:
        """A program on trial that was not kept ends here."""
        self._close_pipe()

    def again(self) -> None:
        """Makes it wait for another command, after one that has ended."""
        self._open("respawn-pane", "-k", "-t", self.id)

    def run(self, plan: Plan, on_trial: bool = False) -> None:
        self._descriptor = _open_when_read(f"{self._folder}/plan")
        shutil.rmtree(self._folder)
        write_all(self._descriptor, json.dumps(asdict(plan) | {"on_trial": on_trial}).encode() + b"\n")

    def keep(self) -> None:
        write_all(self._descriptor, KEEP)

    def kill(self) -> None:
        with suppress(TmuxError):
            self.tmux.run("kill-pane", "-t", self.id)

    def is_running(self) -> bool:
        """Whether its command has not ended yet. The process is tmux's own for a moment, before it is ours."""
        root = lineage.process(self.pid)
        return bool(root and root.command != [""] and not lineage.is_interactive_shell(root.command))

    def last_words(self) -> str:
        with suppress(TmuxError):
            lines = self.tmux.run("capture-pane", "-p", "-J", "-t", self.id).split("\n")
            return " ".join(" ".join([line for line in lines if line.strip()][-4:]).split())
        return ""

    def _open(self, *making: str) -> None:
        if self._descriptor >= 0:
            with suppress(OSError):
                self.keep()  # the earlier trial's watcher has nothing left to close
        self._close_pipe()
        self._folder = tempfile.mkdtemp(prefix="tmbridge-", dir="/tmp")
        os.mkfifo(pipe := f"{self._folder}/plan", 0o600)
        starter = ["/bin/sh", "-c", _THEN_A_SHELL, "tmbridge", *python_module("observer.actions.starter"), pipe]
        try:
            printing = [] if self.id else ["-P", "-F", "#{pane_id}"]
            self.id = self.tmux.run(*making, *printing, "--", *starter).strip() or self.id
            self.server, pid = self.tmux.run("display", "-p", "-t", self.id, "#{pid}-#{start_time} #{pane_pid}").split()
        except BaseException:
            self._close_pipe()
            raise
        self.pid = int(pid)

    def _close_pipe(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor = -1
        shutil.rmtree(self._folder, ignore_errors=True)


def pane_beside(tmux: Tmux, pane: str, folder: str) -> StarterPane:
    """A new pane that takes this one's number, or a new window where there is no room."""
    with suppress(TmuxError):
        return StarterPane(tmux, "split-window", "-d", "-b", "-t", pane, "-c", literal(folder))
    return pane_apart(tmux, pane, folder)


def pane_apart(tmux: Tmux, pane: str, folder: str) -> StarterPane:
    """A new window in this pane's session, which nobody is shown."""
    session = tmux.run("display", "-p", "-t", pane, "#{session_id}").strip()
    return StarterPane(tmux, "new-window", "-d", "-t", f"{session}:", "-c", literal(folder))


def drop_what_is_queued(job: ShellJob) -> None:
    """Interrupts the shells above a job as Ctrl-C would, so that in `AGENT; deploy` its end starts nothing."""
    for shell in job.shells:
        with suppress(ProcessLookupError):
            os.kill(shell, signal.SIGINT)


def processes_in(job: ShellJob) -> list[psutil.Process]:
    """A job's processes, outermost first. A server that the agent detached is none: it may work for other panes."""
    found = []
    for pid in job.processes:
        with suppress(*PROCESS_ERRORS):
            found.append(psutil.Process(pid))
    with suppress(*PROCESS_ERRORS):
        group = os.getpgid(job.processes[-1])
        for child in psutil.Process(job.processes[-1]).children(recursive=True):
            if (described := lineage.process(child.pid)) and described.group == group:
                found.append(child)
    return found


def end(running: list[psutil.Process]) -> None:
    """Ends processes in order. A wrapper goes before the program, so that it does not go on to its next line."""
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        for each in running:
            with suppress(*PROCESS_ERRORS):
                stop(each)
                each.resume()  # a suspended process takes no signal
        give_up = time.monotonic() + GRACE
        while (running := [each for each in running if is_alive(each.pid, each.create_time())]) and (
            time.monotonic() < give_up
        ):
            time.sleep(0.05)
    if running:
        raise Refused(f"process {running[0].pid} does not end, even on SIGKILL")


def _open_when_read(pipe: str) -> int:
    give_up = time.monotonic() + STARTER_TIMEOUT
    while time.monotonic() < give_up:
        try:
            descriptor = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            time.sleep(0.05)
        else:
            os.set_blocking(descriptor, True)
            return descriptor
    raise Refused("tmux did not start the command in its pane")
