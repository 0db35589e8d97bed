"""What the service managers share, and running `restore` outside a service's restrictions, which a new tmux would inherit."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol
from xml.parsers.expat import ExpatError

from observer.base.errors import Refused
from observer.base.ours import python_module
from observer.base.paths import state_home
from observer.sources.tmux.servers import default_socket, socket_named

# A service gets next to no environment. These say where things are; none holds a key.
_CARRIED = ("PATH", "LANG", "TZ", "TMUX_TMPDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")

USUAL_UMASK = 0o022
_OF_THE_SERVICE = frozenset(
    {"NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", "INVOCATION_ID", "JOURNAL_STREAM", "TMUX", "TMUX_PANE"}
)


@dataclass(frozen=True)
class ServiceCommand:
    """The command and the environment with which a service starts the daemon."""

    command: list[str]
    environment: dict[str, str]


class Manager(Protocol):
    """A service manager, such as systemd, that keeps the daemon running."""

    kind: str
    path: str  # the file whose presence means that it is installed
    logs: str  # how to read them

    def install(self, launch: ServiceCommand) -> None: ...
    def installed_launch(self) -> ServiceCommand: ...
    def uninstall(self) -> None: ...
    def start(self) -> None: ...
    def stop(self) -> None: ...
    def is_active(self) -> bool: ...


def launch_for(home: str, options: list[str]) -> ServiceCommand:
    """The command and the environment for a service that is installed from here."""
    from observer.programs.registry import environment_variables

    carried = (*_CARRIED, *environment_variables())
    environment = {key: os.environ[key] for key in carried if os.environ.get(key)} | {"TMBRIDGE_HOME": home}
    if default_socket() != socket_named("default"):  # it watches what `watch` would, if run here
        environment["TMUX"] = f"{default_socket()},0,0"
    return ServiceCommand([*python_module(), "watch", *options], environment)


def watch_options(manager: Manager) -> list[str]:
    """The options with which the installed service runs `watch`."""
    try:
        command = manager.installed_launch().command
        return command[command.index("watch") + 1 :]
    except (ValueError, LookupError, TypeError, ExpatError):
        raise Refused(f"{manager.path} cannot be read; run `tmbridge service install`") from None


def renewed_launch(manager: Manager) -> ServiceCommand:
    """This installation's command, with the options and the environment that the service was installed with."""
    command = [*python_module(), "watch", *watch_options(manager)]
    return ServiceCommand(command, manager.installed_launch().environment)


def control(*command: str, check: bool = True, stdin: str = "") -> subprocess.CompletedProcess[str]:
    """Runs a system tool, such as `systemctl`. Its text keeps every byte, since a crontab is written back."""
    try:
        ran = subprocess.run(command, input=os.fsencode(stdin), capture_output=True, timeout=60)
        done = subprocess.CompletedProcess(command, ran.returncode, os.fsdecode(ran.stdout), os.fsdecode(ran.stderr))
    except (OSError, subprocess.TimeoutExpired) as error:
        done = subprocess.CompletedProcess(command, 127, "", getattr(error, "strerror", None) or "it timed out")
    if check and done.returncode:
        raise Refused(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
    return done


def restore_command(arguments: Sequence[str], environment: Mapping[str, str]) -> list[str]:
    """The command by which the daemon runs `restore`.

    No child can shed a system call filter or `NoNewPrivileges`, so under systemd the manager starts it.
    """
    command = [*python_module("observer"), "restore", *arguments]
    if "NOTIFY_SOCKET" not in environment:
        return command
    # Before systemd 250 a value must stand on the command line, so only those go that say where things are.
    carried = launch_for(state_home(), []).environment
    passed = [f"--setenv={name}={value}" for name, value in carried.items() if name not in _OF_THE_SERVICE]
    return ["systemd-run", "--user", "--collect", "--quiet", "--property=KillMode=process", *passed, "--", *command]


def start_restore(arguments: Sequence[str]) -> subprocess.Popen[bytes]:
    """Starts `restore` and does not wait. Its report goes to the daemon's log, or under systemd to the journal."""
    return subprocess.Popen(
        restore_command(arguments, os.environ),
        env={name: value for name, value in os.environ.items() if name not in _OF_THE_SERVICE},
        stdin=subprocess.DEVNULL,
        stdout=2,
        umask=USUAL_UMASK,
        start_new_session=True,
    )
