"""Gives a believable time to transcript items that are dated in the future, which would outrank all that follows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from observer.sources.transcripts.reader import Item

SKEW = 2  # seconds by which a program's clock may be ahead of ours
STEP = 1e-4


def is_ahead(at: float, now: float) -> bool:
    return at > now + SKEW


def redated(items: Iterable[Item], now: float, end: float | None = None) -> Iterator[Item]:
    """Each comes just before the next believable item, else just before `end`. With neither it stays as it is."""
    held: list[Item] = []
    for item in items:
        if is_ahead(item.at, now):
            held.append(item)
        else:
            yield from _just_before(held, item.at)
            yield item
            held = []
    if end is not None:
        held = _just_before(held, end)
    yield from held


def _just_before(items: list[Item], moment: float) -> list[Item]:
    return [replace(item, at=moment - STEP * (len(items) - place)) for place, item in enumerate(items)]
