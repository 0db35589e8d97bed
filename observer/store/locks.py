"""The two locks of a state folder: one marks the daemon, the other is held by whoever writes."""

from __future__ import annotations

import fcntl
import os
from contextlib import suppress

from observer.base.files import open_private, read_if_there

DAEMON = "daemon.lock"
WRITER = "writer.lock"


class Lock:
    """An exclusive lock on a file. The file is never deleted or replaced, since either would admit a second holder."""

    def __init__(self, folder: str, name: str) -> None:
        self.path = os.path.join(folder, name)
        self._descriptor: int | None = None

    def take(self, wait: bool = False) -> bool:
        descriptor = open_private(self.path, os.O_RDWR)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            os.close(descriptor)
            return False
        self.release()
        self._descriptor = descriptor
        with suppress(OSError):  # a full disk only costs the holder's name
            os.pwrite(descriptor, f"{os.getpid():<10}\n".encode(), 0)
        return True

    def release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    @property
    def intact(self) -> bool:
        """Whether the lock is held on the file that is there now. It is not, once the state folder was deleted."""
        return (
            self._descriptor is not None
            and os.path.exists(self.path)
            and os.path.samestat(os.fstat(self._descriptor), os.stat(self.path))
        )

    @property
    def descriptors(self) -> list[int]:
        return [] if self._descriptor is None else [self._descriptor]

    def holder(self) -> str:
        return (read_if_there(self.path) or b"").decode(errors="replace").strip() or "unknown"
