"""A systemd user unit."""

from __future__ import annotations

import getpass
import json
import os
import re
from pathlib import Path

from observer.base.files import write_atomic
from observer.base.paths import xdg
from observer.service.manager import ServiceCommand, control

UNIT = "tmbridge.service"


def unit_text(launch: ServiceCommand) -> str:
    """The shipped unit, with this command and environment."""
    command = " ".join(_quoted(word).replace("$", "$$") for word in launch.command)
    ours = [f"ExecStart={command}", *(f"Environment={_quoted(f'{k}={v}')}" for k, v in launch.environment.items())]
    shipped = Path(__file__).with_name(UNIT).read_text(encoding="utf-8")
    return re.sub(r"(?m)^ExecStart=.*", lambda _: "\n".join(ours), shipped)


def _quoted(word: str) -> str:
    return json.dumps(word, ensure_ascii=False).replace("%", "%%")


def _words(unit: str, key: str) -> list[str]:
    """The unquoted words of each line that sets the key."""
    values = " ".join(re.findall(rf"(?m)^{key}=(.*)", unit))
    words = [json.loads(word) if word[0] == '"' else word for word in re.findall(r'"(?:\\.|[^"\\])*"|\S+', values)]
    return [re.sub("%[%h]", lambda found: "%" if found[0] == "%%" else str(Path.home()), word) for word in words]


def is_available() -> bool:
    return control("systemctl", "--user", "show", "--property=Version", check=False).returncode == 0


def lingers() -> bool:
    """Whether the user's services run without a login. Otherwise they start at login and end at logout."""
    return os.path.exists(f"/var/lib/systemd/linger/{getpass.getuser()}")


def enable_lingering() -> None:
    control("loginctl", "enable-linger")


class Systemd:
    """The service manager on Linux: a systemd user unit."""

    kind = "systemd"
    logs = "journalctl --user -u tmbridge"

    def __init__(self) -> None:
        self.path = os.path.join(xdg("XDG_CONFIG_HOME", "~/.config"), "systemd", "user", UNIT)

    def install(self, launch: ServiceCommand) -> None:
        write_atomic(self.path, unit_text(launch))
        if is_available():
            control("systemctl", "--user", "daemon-reload")
            control("systemctl", "--user", "enable", UNIT)

    def installed_launch(self) -> ServiceCommand:
        unit = Path(self.path).read_text(encoding="utf-8")
        command = [word.replace("$$", "$") for word in _words(unit, "ExecStart")]
        return ServiceCommand(command, dict(word.split("=", 1) for word in _words(unit, "Environment")))

    def uninstall(self) -> None:
        control("systemctl", "--user", "disable", UNIT, check=False)
        os.unlink(self.path)
        control("systemctl", "--user", "daemon-reload", check=False)

    def start(self) -> None:
        control("systemctl", "--user", "start", UNIT)

    def stop(self) -> None:
        control("systemctl", "--user", "stop", UNIT, check=is_available())

    def is_active(self) -> bool:
        return control("systemctl", "--user", "is-active", UNIT, check=False).returncode == 0
