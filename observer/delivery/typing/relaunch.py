"""Ends an agent's process and starts a command in its pane, keeping the user's shell where there is one."""

from __future__ import annotations

import errno
import os
import re
import shlex
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import psutil

from observer.base import lineage
from observer.base.errors import Refused
from observer.base.files import write_all
from observer.base.tmux import Tmux
from observer.sources.processes import PROCESS_ERRORS, AgentProcess, ProcessTable, is_alive
from observer.state.records import Seat
from triggers.profile import Profile

GRACE = 5.0  # seconds between SIGTERM and SIGKILL, and for the pane to settle
_LINE_EDITORS = ("bash", "zsh", "fish", "tcsh", "ksh", "mksh", "nu")
_OF_THE_PANE = frozenset({"TMUX", "TMUX_PANE", "PWD", "OLDPWD", "SHLVL", "_", "COLUMNS", "LINES", "TMBRIDGE"})


def environment_of(seat: Seat) -> dict[str, str]:
    return environment_of_process(seat.pid) if seat.pid and is_alive(seat.pid, seat.started) else {}


def environment_of_process(pid: int) -> dict[str, str]:
    with suppress(*PROCESS_ERRORS):
        return psutil.Process(pid).environ() if pid else {}
    return {}


def end(seat: Seat) -> None:
    """The agent and its own process group. A server that it detached may be working for other panes."""
    if not (seat.pid and is_alive(seat.pid, seat.started)):
        return
    running = []
    with suppress(*PROCESS_ERRORS):
        root = psutil.Process(seat.pid)
        group = os.getpgid(seat.pid)
        for each in (root, *root.children(recursive=True)):
            found = lineage.process(each.pid)
            if found and found.group == group:
                running.append(each)
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        for each in running:
            with suppress(*PROCESS_ERRORS):
                stop(each)
        give_up = time.monotonic() + GRACE
        while True:
            running = [each for each in running if is_alive(each.pid, each.create_time())]
            if not running or time.monotonic() >= give_up:
                break
            time.sleep(0.05)
    if running:
        raise Refused(f"process {running[0].pid} does not end, even on SIGKILL")


class AgentPane:
    """The pane in which an agent is started again."""

    def __init__(self, tmux: Tmux, seat: Seat) -> None:
        self._tmux = tmux
        self._pane = seat.pane
        server, root, _, in_mode = self._facts()
        if server != seat.server or not root:
            raise Refused("its pane is gone; run `tmbridge restore` with its name")
        if in_mode:
            raise Refused("the pane is in copy mode; leave that, and run this again")
        above = [each for each in (*lineage.ancestors(seat.pid), lineage.process(root)) if each]
        self._shell = next((each.pid for each in above if lineage.is_interactive_shell(each.command)), 0)

    def _facts(self) -> tuple[str, int, bool, bool]:
        fields = "#{pid}-#{start_time},#{pane_pid},#{pane_dead},#{pane_in_mode}"
        server, root, dead, mode = self._tmux.run("display", "-p", "-t", self._pane, fields).strip().split(",")
        return server, int(root or 0), dead == "1", mode == "1"

    @contextmanager
    def held_open(self) -> Iterator[None]:
        """Where the agent is the pane's own command, its end would close the pane, and maybe the server."""
        option = ("-p", "-t", self._pane, "remain-on-exit")
        before = self._tmux.run("show-options", "-v", *option).strip()
        self._tmux.run("set-option", *option, "on")
        try:
            yield
        finally:
            self._tmux.run("set-option", *([*option, before] if before else ["-u", *option]))

    def start(self, command: str, folder: str, environment: Mapping[str, str], profiles: list[Profile]) -> None:
        give_up = time.monotonic() + GRACE
        while time.monotonic() < give_up:
            time.sleep(0.3)  # for a shell to draw its prompt, or a loop of the user's to start the agent again
            _, root, dead, _ = self._facts()
            if not self._shell and (first := lineage.process(root)) and lineage.is_interactive_shell(first.command):
                self._shell = root  # a new pane's shell may take a moment to start
            shell = lineage.process(self._shell)
            if not dead and ProcessTable().occupant(root, profiles).agent:
                return
            if dead or (shell and shell.foreground == shell.group):
                self._run(_script(command, folder, environment), dead)
                return
        raise Refused("the agent has ended, but another program has its pane; give it a `reboot` command in config")

    def wait_for_agent(self, profiles: list[Profile], timeout: float) -> AgentProcess | None:
        """None if the command that was started ends, or no agent shows itself in time."""
        give_up = time.monotonic() + timeout
        while time.monotonic() < give_up:
            time.sleep(0.2)
            _, root, dead, _ = self._facts()
            if not dead and (agent := ProcessTable().occupant(root, profiles).agent):
                return agent
            shell = lineage.process(self._shell)
            if dead or (shell and shell.foreground == shell.group):
                break
        return None

    def _clear_line(self) -> None:
        """A shell with no line editor relies on the terminal's own, which a killed program leaves switched off."""
        shell = lineage.process(self._shell)
        if shell and os.path.basename(shell.command[0]).lstrip("-") in _LINE_EDITORS:
            self._tmux.run("send-keys", "-t", self._pane, "C-e", "C-u")
            return
        path = self._tmux.run("display", "-p", "-t", self._pane, "#{pane_tty}").strip()
        terminal = os.open(path, os.O_RDWR | os.O_NOCTTY)
        try:
            subprocess.run(["stty", "sane"], stdin=terminal, timeout=GRACE)
        finally:
            os.close(terminal)
        self._tmux.run("send-keys", "-t", self._pane, "C-u")

    def _run(self, script: str, dead: bool) -> None:
        """Through a pipe: the environment holds keys, which must reach no disk, no screen and no shell history."""
        with tempfile.TemporaryDirectory(prefix="tmbridge-", dir="/tmp") as folder:
            os.mkfifo(pipe := os.path.join(folder, "start"), 0o600)
            if dead:
                self._tmux.run("respawn-pane", "-t", self._pane, "/bin/sh", pipe)
            else:
                self._clear_line()
                self._tmux.run("send-keys", "-t", self._pane, f" /bin/sh {pipe}", "Enter")
            descriptor = _open_when_read(pipe)
            try:
                os.set_blocking(descriptor, True)
                write_all(descriptor, os.fsencode(script))
            finally:
                os.close(descriptor)


def _open_when_read(pipe: str) -> int:
    give_up = time.monotonic() + GRACE * 2
    while time.monotonic() < give_up:
        try:
            return os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
        time.sleep(0.05)
    raise Refused("the agent has ended, but the pane's shell did not run the command; start it yourself")


def _script(command: str, folder: str, environment: Mapping[str, str]) -> str:
    kept = {key: value for key, value in environment.items() if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII)}
    lines = [
        f"command export {key}={shlex.quote(value)} 2>/dev/null"
        for key, value in kept.items()
        if key not in _OF_THE_PANE
    ]
    # A killed program leaves the terminal as it had set it.
    lines += [r"stty sane; printf '\033[?1049l\033[H\033[2J'", f"cd {shlex.quote(folder)} || exit"]
    return "\n".join([*lines, f"exec /bin/sh -c {shlex.quote(command)}", ""])
