"""The line in the user's crontab that starts the tmux kind of service with the machine."""

from __future__ import annotations

import os
import shlex
import shutil

from observer.base.errors import Refused
from observer.base.ours import python_module
from observer.base.paths import default_config, digest
from observer.service.manager import control


def _marker() -> str:
    """The comment by which we know our line.

    It names the config folder, which holds the service's file: each has one service.
    """
    return f" # tmbridge {digest(default_config())}"


def boot_line(home: str) -> str:
    """The `@reboot` line.

    Cron has a bare PATH and none of the user's variables, so the line spells out where things are.
    """
    tmux_folder = os.path.dirname(shutil.which("tmux") or "/usr/bin/tmux")
    variables = [f"PATH={tmux_folder}:{os.defpath}", f"TMBRIDGE_HOME={home}"]
    if config_home := os.environ.get("XDG_CONFIG_HOME"):
        variables.append(f"XDG_CONFIG_HOME={config_home}")
    command = shlex.join(["env", *variables, *python_module(), "service", "start"])
    if "\n" in command:
        raise Refused("a crontab line cannot hold a path with a line break")
    command = command.replace("%", "\\%")  # cron would end the command there
    return f"@reboot {command} >/dev/null{_marker()}"


def has_line() -> bool:
    return f"{_marker()}\n" in control("crontab", "-l", check=False).stdout


def add_line(home: str) -> None:
    _write([*_other_lines(), boot_line(home)])


def remove_line() -> None:
    if has_line():
        _write(_other_lines())


def _other_lines() -> list[str]:
    """The crontab without our line.

    A crontab that could not be read must not be taken for an empty one, and written over.
    """
    listed = control("crontab", "-l", check=False)
    if listed.returncode and "no crontab" not in listed.stderr:
        raise Refused(f"`crontab -l` failed: {listed.stderr.strip()}")
    lines = listed.stdout.removesuffix("\n").split("\n") if listed.stdout else []
    return [line for line in lines if not line.endswith(_marker())]


def _write(lines: list[str]) -> None:
    control("crontab", "-", stdin="".join(f"{line}\n" for line in lines))
