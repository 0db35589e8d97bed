"""How steps pass between the thread that owns the state and the others.

`queue.Queue` can deadlock in a signal handler, and Python 3.11's `SimpleQueue.get` waits for ever if its time-out passes
while the thread is held up.
"""

from __future__ import annotations

import os
import select
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Protocol, TypeVar

T = TypeVar("T")


class StepQueue:
    """A queue of steps that any thread or signal handler may add to."""

    def __init__(self) -> None:
        self._steps: deque[Callable[[], None]] = deque()
        self._woken, self._wake = os.pipe()
        os.set_blocking(self._wake, False)

    def empty(self) -> bool:
        return not self._steps

    def put(self, step: Callable[[], None]) -> None:
        self._steps.append(step)
        with suppress(BlockingIOError):  # a full pipe wakes the reader anyway
            os.write(self._wake, b".")

    def take(self, timeout: float) -> Callable[[], None] | None:
        """The next step, or None. It may give up before the time-out, and never after."""
        if not self._steps and select.select([self._woken], [], [], max(0.0, timeout))[0]:
            os.read(self._woken, 1 << 16)
        return self._steps.popleft() if self._steps else None


class RunInBackground(Protocol):
    """A function that runs slow work in another thread."""

    def __call__(self, work: Callable[[], T], then: Callable[[Future[T]], None]) -> None:
        """`work` runs in another thread, and `then` in the owner's."""
