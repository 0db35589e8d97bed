"""Finds a busy agent in which nothing moves but the clock. Pure."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from observer.state.records import Fact
from observer.text.words import age, clip
from triggers.view import without_ticking

LOOK_EVERY = 30  # seconds between two looks at the signs of life
ASLEEP = 120  # seconds without a check, beyond the interval, that mean that the machine slept
_TOKENS = re.compile(r"[\d.,]+k? tokens")
_SPINS = re.compile(r"(?m)^[^\w\n]{1,6}|\b(?:\d+[hms]){2,3}\b")  # whatever marks a row, and a clock with no spaces
_SLEEP = re.compile(r"\bsleep (\d{1,6})([smh]?)\b")


class StallFinder:
    """Keeps the time at which an agent last gave a sign of life."""

    def __init__(self) -> None:
        self._moved_at = self._checked_at = self._looked_at = 0.0
        self._shown: int | None = None
        self.has_moved = False  # since a stall was last found

    def moved(self, now: float) -> None:
        self._moved_at, self.has_moved = now, True

    def still_for(
        self, now: float, shown: Callable[[], int], limit: float, interval: float, has_life: Callable[[], bool]
    ) -> float:
        """The seconds for which a busy agent has stood still. `has_life` is costly, so it is asked only if nothing else moves."""
        if not 0 <= now - self._checked_at <= interval + ASLEEP:
            self._moved_at = now
        self._checked_at = now
        every = min(LOOK_EVERY, limit / 8)
        if abs(now - self._looked_at) >= every:
            self._looked_at, before, self._shown = now, self._shown, shown()
            if before not in (None, self._shown) or (now - self._moved_at >= every and has_life()):
                self.moved(now)
        return now - self._moved_at


def signs_on(rows: Sequence[str], body: int) -> int:
    """A hash of a screen's token counts and its first `body` rows, without clocks. A spinner's words are no sign."""
    return hash((without_ticking(_SPINS.sub("", "\n".join(rows[:body]))), *_TOKENS.findall(" ".join(rows))))


def sleeps_for(calls: Sequence[Fact]) -> float:
    """The seconds for which these calls sleep on purpose."""
    units = {"": 1, "s": 1, "m": 60, "h": 3600}
    return sum(int(number) * units[unit] for call in calls for number, unit in _SLEEP.findall(call.text))


def stall_in_words(calls: Sequence[Fact], still_for: float) -> str:
    if not calls:
        return f"nothing has come from the model for {age(still_for)}"
    return f"{call_in_words(calls[-1])} has given no sign of life for {age(still_for)}"


def call_in_words(call: Fact) -> str:
    return f"`{clip(f'{call.key} {call.text}'.strip(), 120)}`"
