"""The daemon's private socket. It only carries requests to the thread that owns the state."""

from __future__ import annotations

import os
import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from observer.base.client import PLAIN
from observer.base.errors import Refused
from observer.base.files import make_folder, storable_data
from observer.base.paths import socket_path
from observer.daemon.faults import log
from observer.writer import requests

LONGEST_REQUEST = 8 << 20
CLIENT_TIMEOUT = 2.0
ACCEPT_RETRY = 0.1


class Reply:
    """The way back to one client."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self.answer: dict[str, Any] | str = ""
        self.given = threading.Event()

    @property
    def awaited(self) -> bool:
        """Whether the client is still there."""
        if (descriptor := self._connection.fileno()) < 0:
            return False
        poller = select.poll()
        poller.register(descriptor, select.POLLHUP)
        return not poller.poll(0)

    def __call__(self, answer: dict[str, Any] | str) -> bool:
        """Gives the answer, and says whether the client was still there."""
        awaited = self.awaited
        if not self.given.is_set():
            self.answer = answer
            self.given.set()
        return awaited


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
        self._closed = False
        self._inode = os.stat(self._path).st_ino
        threading.Thread(target=self._accept, name="requests", daemon=True).start()

    @property
    def intact(self) -> bool:
        return os.path.exists(self._path) and os.stat(self._path).st_ino == self._inode

    def close(self) -> None:
        self._closed = True
        with suppress(OSError):
            if self.intact:
                os.unlink(self._path)
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        """Accepts connections. It outlasts a shortage of descriptors or threads, and a client that hangs up early."""
        logged = set()
        while not self._closed:
            try:
                connection, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()
            except Exception as error:
                if not self._closed and str(error) not in logged:
                    logged.add(str(error))
                    log.warning(f"a connection could not be accepted ({error}); trying again")
                time.sleep(ACCEPT_RETRY)

    def _serve(self, connection: socket.socket) -> None:
        """Serves one request, in a thread of its own, so that a stalled client holds up nobody."""
        reply = Reply(connection)
        with connection, suppress(OSError):
            connection.settimeout(CLIENT_TIMEOUT)
            with connection.makefile("rb") as file:
                line = file.readline(LONGEST_REQUEST)
            try:
                self._deliver(requests.decode(line), reply)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                reply({"error": f"the daemon does not know this request ({error}); restart it after an upgrade"})
            if reply.given.wait(120):
                connection.sendall(_encoded(reply.answer) + b"\n")


def _encoded(answer: dict[str, Any] | str) -> bytes:
    if isinstance(answer, str):
        return PLAIN + answer.encode(errors="replace")
    try:
        return msgspec.json.encode(answer)
    except UnicodeEncodeError:
        return msgspec.json.encode(storable_data(answer))
