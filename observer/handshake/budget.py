"""The handshake's budget, which is a cap and not a quota, and how the lines under its headings are fitted into it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby

from msgspec import Struct

from observer.config.schema import HANDSHAKE_SIZE
from observer.text.words import utf8_size

CONVERSATION, RULES = "Conversation", "Standing rules"
NEVER = float("inf")  # the rank of a line that is only counted
FINISHED_SIZE = 7500  # after a turn that has ended, which needs no steps. Only the user's own words go past it
SMALL_SIZE = 4000  # up to this size, lines are fewer and shorter too


class Budget(Struct, frozen=True):
    """How much may be written. `width` is the longest line, and `size` is in bytes of UTF-8."""

    lines: int
    characters: int
    size: int
    width: int

    @classmethod
    def of(cls, characters: int = HANDSHAKE_SIZE, size: int | None = None) -> Budget:
        lines, width = (40, 240) if characters <= SMALL_SIZE else (300, 3000)
        return cls(lines, characters, characters * 4 if size is None else size, width)

    @property
    def is_overdrawn(self) -> bool:
        return min(self.lines, self.characters, self.size) < 0

    def after(self, lines: Sequence[str]) -> Budget:
        """What is left once these lines are written."""
        text = "\n".join([*lines, ""])
        return Budget(self.lines - len(lines), self.characters - len(text), self.size - utf8_size(text), self.width)

    def part(self, share: float) -> Budget:
        return Budget(int(self.lines * share), int(self.characters * share), int(self.size * share), self.width)


class Item(Struct, frozen=True):
    """One list item under a heading."""

    heading: str
    lines: tuple[str, ...]
    rank: float  # the lowest ranks are kept longest
    count: int = 1  # how many things it names
    quotes: str = ""  # the id of a fact that it shows in full, so that the conversation need not


def choose(items: Sequence[Item], budget: Budget, for_rules: Budget) -> list[Item]:
    """The items that fit, in their own order."""
    kept: set[int] = set()
    headings: set[str] = set()
    for place in sorted(range(len(items)), key=lambda place: items[place].rank):
        item = items[place]
        added = item.lines if item.heading in headings else (f"## {item.heading}", *item.lines)
        left = budget.after(added)
        left_for_rules = for_rules.after(added) if item.heading == RULES else for_rules
        if item.rank == NEVER or left.is_overdrawn or left_for_rules.is_overdrawn:
            continue
        budget, for_rules = left, left_for_rules
        kept.add(place)
        headings.add(item.heading)
    return [item for place, item in enumerate(items) if place in kept]


def under_headings(items: Iterable[Item]) -> list[str]:
    lines: list[str] = []
    for heading, group in groupby(items, lambda item: item.heading):
        lines += [f"## {heading}", *(line for item in group for line in item.lines)]
    return lines
