"""The daemon's private socket. It only carries requests to the thread that owns the state."""

from __future__ import annotations

import os
import select
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from observer.base.client import PLAIN
from observer.base.errors import Refused
from observer.base.files import make_folder
from observer.base.paths import socket_path
from observer.writer import requests

LONGEST_REQUEST = 8 << 20
CLIENT_TIMEOUT = 2.0
Reply = Callable[[dict[str, Any] | str], bool]  # says whether the client was still there


class Server:
    """The listening socket, with a thread that accepts its connections."""

    def __init__(self, home: str, deliver: Callable[[Any, Reply], None]) -> None:
        self._path, self._deliver = socket_path(home), deliver
        folder = os.path.dirname(self._path)
        make_folder(folder)
        if os.lstat(folder).st_uid != os.getuid():
            raise Refused(f"{folder} belongs to another user; remove it, or choose a shorter TMBRIDGE_HOME")
        with suppress(FileNotFoundError):
            os.unlink(self._path)
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(self._path)
        os.chmod(self._path, 0o600)
        self._listener.listen(128)
        self._inode = os.stat(self._path).st_ino
        threading.Thread(target=self._accept, name="requests", daemon=True).start()

    @property
    def intact(self) -> bool:
        return os.path.exists(self._path) and os.stat(self._path).st_ino == self._inode

    def close(self) -> None:
        with suppress(OSError):
            if self.intact:
                os.unlink(self._path)
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                return
            threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        """One short-lived thread a request, so that a stalled client holds up nobody."""
        answers: list[dict[str, Any] | str] = []
        answered = threading.Event()

        def reply(answer: dict[str, Any] | str) -> bool:
            waiting = connection.fileno() >= 0 and not _has_left(connection)
            answers.append(answer)
            answered.set()
            return waiting

        with connection, suppress(OSError):
            connection.settimeout(CLIENT_TIMEOUT)
            with connection.makefile("rb") as file:
                line = file.readline(LONGEST_REQUEST)
            try:
                self._deliver(requests.decode(line), reply)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                reply({"error": f"the daemon does not know this request ({error}); restart it after an upgrade"})
            if answered.wait(120):
                answer = answers[0]
                data = (
                    PLAIN + answer.encode(errors="replace") if isinstance(answer, str) else msgspec.json.encode(answer)
                )
                connection.sendall(data + b"\n")


def _has_left(connection: socket.socket) -> bool:
    poller = select.poll()
    poller.register(connection, select.POLLHUP)
    return bool(poller.poll(0))
