"""A launchd agent."""

from __future__ import annotations

import os
import plistlib

from observer.base.files import make_folder, write_atomic
from observer.service.manager import Launch, control

LABEL = "tmbridge.daemon"


class Launchd:
    """The service manager on macOS: a launchd agent of the user's."""

    kind = "launchd"

    def __init__(self) -> None:
        self.path = os.path.expanduser(f"~/Library/LaunchAgents/{LABEL}.plist")
        self._log = os.path.expanduser("~/Library/Logs/tmbridge.log")
        self._domain = f"gui/{os.getuid()}"
        self.logs = f"tail {self._log}"

    def install(self, launch: Launch) -> None:
        agent = {
            "Label": LABEL,
            "ProgramArguments": launch.command,
            "EnvironmentVariables": launch.environment,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "AbandonProcessGroup": True,  # a reboot command may have started a tmux server
            "StandardErrorPath": self._log,
            "Umask": 0o077,
        }
        make_folder(os.path.dirname(self._log))
        write_atomic(self.path, plistlib.dumps(agent))

    def uninstall(self) -> None:
        os.unlink(self.path)

    def start(self) -> None:
        self.stop()
        control("launchctl", "bootstrap", self._domain, self.path)

    def stop(self) -> None:
        control("launchctl", "bootout", f"{self._domain}/{LABEL}", check=False)

    def is_active(self) -> bool:
        return "state = running" in control("launchctl", "print", f"{self._domain}/{LABEL}", check=False).stdout
