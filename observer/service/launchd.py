"""A launchd agent."""

from __future__ import annotations

import os
import plistlib
import time
from pathlib import Path
from xml.parsers.expat import ExpatError

from observer.base.errors import Refused
from observer.base.files import make_folder, write_atomic
from observer.service.manager import ServiceCommand, control

LABEL = "tmbridge.daemon"
RETRIES = 40
RETRY_PAUSE = 0.5  # seconds; launchd gives a job 20 to end


class Launchd:
    """The service manager on macOS: a launchd agent of the user's."""

    kind = "launchd"

    def __init__(self) -> None:
        self.path = os.path.expanduser(f"~/Library/LaunchAgents/{LABEL}.plist")
        self._log = os.path.expanduser("~/Library/Logs/tmbridge.log")
        self._desktop = f"gui/{os.getuid()}"
        self._background = f"user/{os.getuid()}"
        self.logs = f"tail {self._log}"

    def install(self, launch: ServiceCommand) -> None:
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

    def installed_launch(self) -> ServiceCommand:
        agent = plistlib.loads(Path(self.path).read_bytes())
        return ServiceCommand(agent["ProgramArguments"], agent["EnvironmentVariables"])

    def uninstall(self) -> None:
        os.unlink(self.path)

    def start(self) -> None:
        self.stop()
        command = ("launchctl", "bootstrap", self._fit_to_domain(), self.path)
        for _ in range(RETRIES):  # `bootout` returns before the old job is gone, and until then this fails
            if control(*command, check=False).returncode == 0:
                return
            time.sleep(RETRY_PAUSE)
        control(*command)

    def stop(self) -> None:
        for domain in (self._desktop, self._background):
            control("launchctl", "bootout", f"{domain}/{LABEL}", check=False)

    def is_active(self) -> bool:
        return any(
            "state = running" in control("launchctl", "print", f"{domain}/{LABEL}", check=False).stdout
            for domain in (self._desktop, self._background)
        )

    def _fit_to_domain(self) -> str:
        """Returns the domain to start in. With nobody at the desktop, as over SSH, only a background agent loads."""
        at_desktop = control("launchctl", "print", self._desktop, check=False).returncode == 0
        try:
            agent = plistlib.loads(Path(self.path).read_bytes())
        except (ValueError, ExpatError):
            raise Refused(f"{self.path} is not a property list; run `tmbridge service install`") from None
        agent["LimitLoadToSessionType"] = "Aqua" if at_desktop else "Background"
        write_atomic(self.path, plistlib.dumps(agent))
        return self._desktop if at_desktop else self._background
