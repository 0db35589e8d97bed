"""The one way in which slow work leaves the thread that owns the state."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol, TypeVar

T = TypeVar("T")


class RunInBackground(Protocol):
    """A function that runs slow work in another thread."""

    def __call__(self, work: Callable[[], T], then: Callable[[Future[T]], None]) -> None:
        """`work` runs in another thread, and `then` in the owner's."""
