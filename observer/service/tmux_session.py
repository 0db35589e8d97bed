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
from observer.base.ours import python_module
from observer.base.paths import default_config, digest
from observer.base.tmux import Tmux, TmuxError
from observer.service.manager import ServiceCommand

SESSION = "tmbridge"
STOP_TIMEOUT = 15
CALL_TIMEOUT = 60  # a server may be slow to start while the machine boots


class TmuxSession:
    """The service manager where there is no other: our supervisor, in a detached tmux session."""

    kind = "tmux"

    def __init__(self, home: str) -> None:
        # Neither is under the state folder, which may be deleted while we run.
        self.path = os.path.join(os.path.dirname(default_config()), "service.json")
        socket = f"/tmp/tmbridge-{os.getuid()}/service-{digest(self.path + home)}"
        self._tmux = Tmux(socket, timeout=CALL_TIMEOUT)
        self.logs = shlex.join(["tmux", "-S", socket, "attach", "-r"])

    def install(self, launch: ServiceCommand) -> None:
        write_atomic(self.path, json.dumps({"v": 1, "command": launch.command, "environment": launch.environment}))

    def installed_launch(self) -> ServiceCommand:
        with open(self.path, encoding="utf-8") as file:
            stored = json.load(file)
        return ServiceCommand(stored["command"], stored["environment"])

    def uninstall(self) -> None:
        os.unlink(self.path)

    def start(self) -> None:
        make_folder(folder := os.path.dirname(self._tmux.socket))
        if os.lstat(folder).st_uid != os.getuid():
            raise Refused(f"{folder} belongs to another user; remove it")
        if not self.is_active():
            supervisor = [*python_module("observer.service.supervisor"), self.path]
            try:
                self._tmux.run("-f", os.devnull, "new-session", "-d", "-s", SESSION, "-c", "/", *supervisor)
            except TmuxError as error:
                raise Refused(f"the service's tmux session did not start: {error}") from None

    def stop(self) -> None:
        with suppress(TmuxError, ProcessLookupError, ValueError):
            pid = self._tmux.run("display", "-p", "-t", f"={SESSION}:", "#{pane_pid}")
            os.kill(int(pid), signal.SIGTERM)
        give_up = time.monotonic() + STOP_TIMEOUT
        while self.is_active() and time.monotonic() < give_up:
            time.sleep(0.1)

    def is_active(self) -> bool:
        try:
            self._tmux.run("has-session", "-t", f"={SESSION}")
        except TmuxError:
            return False
        return True
