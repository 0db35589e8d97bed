"""Tells the service manager that the daemon is ready, and that it still polls."""

from __future__ import annotations

import math
import os
import socket
import time
from contextlib import suppress


class SdNotifier:
    """The sender of systemd's readiness and watchdog messages, which our own supervisor reads too."""

    def __init__(self) -> None:
        # Taken out of the environment, or a command that we run would speak for us.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        inherited = os.environ.pop("TMBRIDGE_NOTIFY_FD", "")
        self._every = int(os.environ.pop("WATCHDOG_USEC", 0)) / 3e6 or math.inf
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._socket = None
        if address or inherited:
            self._socket = socket.socket(
                socket.AF_UNIX, socket.SOCK_DGRAM, fileno=int(inherited) if inherited else None
            )
            self._socket.setblocking(False)
        self.due = time.monotonic() + self._every

    @property
    def is_heard(self) -> bool:
        return self._socket is not None

    def say(self, message: str) -> None:
        if not self._socket:
            return
        with suppress(OSError):
            if self._address:
                self._socket.sendto(message.encode(), self._address)
            else:
                self._socket.send(message.encode())

    def feed(self, healthy: bool) -> None:
        if time.monotonic() >= self.due:
            self.due = time.monotonic() + self._every
            if healthy:
                self.say("WATCHDOG=1")
