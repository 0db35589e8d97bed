"""What the daemon remembers between hook calls: the part that a second hook will fetch, and who has called."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Hashable

KEPT_FOR = 10  # seconds; a program ends a hook that takes longer
REMEMBERED = 256


class Handouts:
    """Lets the two hooks of one event serve one rendering, whichever asks first."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[Hashable, bool], tuple[float, str]] = {}
        self.subagents: deque[str] = deque(maxlen=REMEMBERED)
        self.handovers: deque[Hashable] = deque(maxlen=REMEMBERED)  # those that were taken up
        self.prompted_at: dict[str, float] = {}  # by agent

    def leave(self, event: Hashable, second: bool, text: str) -> None:
        """Keeps a part for the hook that has not asked yet."""
        self._expire()
        self._waiting[event, second] = time.monotonic(), text

    def take(self, event: Hashable, second: bool) -> str | None:
        """The part that was left for this hook, once."""
        self._expire()
        _, text = self._waiting.pop((event, second), (0, None))
        return text

    def subagent_compacted(self, subagent: str) -> None:
        """It has lost what it was given, and gets it again with its next call."""
        while subagent in self.subagents:
            self.subagents.remove(subagent)

    def _expire(self) -> None:
        now = time.monotonic()
        self._waiting = {key: left for key, left in self._waiting.items() if now - left[0] < KEPT_FOR}
