"""A detached session on a tmux server of its own, so that neither server's end takes the other with it."""

from __future__ import annotations

import json
import os
import shlex
import signal
import time
from contextlib import suppress

from observer.base.errors import Refused
from observer.base.files import make_folder, write_atomic
from observer.base.launcher import python_module
from observer.base.paths import default_config, digest
from observer.service.manager import Launch, control

SESSION = "tmbridge"
STOP_TIMEOUT = 15


class TmuxSession:
    kind = "tmux"

    def __init__(self, home: str, program: str = "tmux") -> None:
        # Neither is under the state folder, which may be deleted while we run.
        self.path = os.path.join(os.path.dirname(default_config()), "service.json")
        self._socket = f"/tmp/tmbridge-{os.getuid()}/service-{digest(self.path + home)}"
        self._tmux = [program, "-S", self._socket]
        self.logs = shlex.join([*self._tmux, "attach", "-r"])

    def install(self, launch: Launch) -> None:
        write_atomic(self.path, json.dumps({"v": 1, "command": launch.command, "environment": launch.environment}))

    def uninstall(self) -> None:
        os.unlink(self.path)

    def start(self) -> None:
        make_folder(folder := os.path.dirname(self._socket))
        if os.lstat(folder).st_uid != os.getuid():
            raise Refused(f"{folder} belongs to another user; remove it")
        if not self.is_active():
            supervisor = [*python_module("observer.service.supervisor"), self.path]
            control(*self._tmux, "-f", os.devnull, "new-session", "-d", "-s", SESSION, "-c", "/", *supervisor)

    def stop(self) -> None:
        pid = control(*self._tmux, "display", "-p", "-t", f"={SESSION}:", "#{pane_pid}", check=False).stdout.strip()
        with suppress(ProcessLookupError, ValueError):
            os.kill(int(pid), signal.SIGTERM)
        give_up = time.monotonic() + STOP_TIMEOUT
        while self.is_active() and time.monotonic() < give_up:
            time.sleep(0.1)

    def is_active(self) -> bool:
        return control(*self._tmux, "has-session", "-t", f"={SESSION}", check=False).returncode == 0
