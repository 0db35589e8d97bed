"""Runs `restore` for the daemon, outside the restrictions of its service, which a new tmux server would inherit."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping, Sequence

from observer.base.ours import python_module
from observer.base.paths import state_home
from observer.service.manager import launch_for

USUAL_UMASK = 0o022
_OF_THE_SERVICE = frozenset(
    {"NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", "INVOCATION_ID", "JOURNAL_STREAM", "TMUX", "TMUX_PANE"}
)


def restore_command(arguments: Sequence[str], environment: Mapping[str, str]) -> list[str]:
    """No child can shed a system call filter or `NoNewPrivileges`, so under systemd the manager starts it."""
    command = [*python_module("observer"), "restore", *arguments]
    if "NOTIFY_SOCKET" not in environment:
        return command
    # Before systemd 250 a value must stand on the command line, so only those go that say where things are.
    carried = launch_for(state_home(), []).environment
    passed = [f"--setenv={name}={value}" for name, value in carried.items() if name not in _OF_THE_SERVICE]
    return ["systemd-run", "--user", "--collect", "--quiet", "--property=KillMode=process", *passed, "--", *command]


def start_restore(arguments: Sequence[str]) -> subprocess.Popen[bytes]:
    """Its report goes to the daemon's log, or under systemd to the journal."""
    return subprocess.Popen(
        restore_command(arguments, os.environ),
        env={name: value for name, value in os.environ.items() if name not in _OF_THE_SERVICE},
        stdin=subprocess.DEVNULL,
        stdout=2,
        umask=USUAL_UMASK,
        start_new_session=True,
    )
