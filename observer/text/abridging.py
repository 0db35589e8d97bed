"""A message as weighted passages, so that it can be shortened to any size without being read again."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from observer.text.words import clip

GAP = "…"
DEFAULT_WEIGHT = 5
PLAIN_WEIGHT = 4  # of a user's request or statement. A go-ahead or a repeat weighs less
LIMITING_WEIGHT = 7  # of one that may set a limit
RULE_WEIGHT = 9  # of a user's rule, which has a heading of its own
SHORTEST_ALONE, LONGEST_PASSAGE = 25, 400
# In its stored form a message has a line break, or else two spaces, between its passages.
_BETWEEN = re.compile(r"(\n|  )")
_SENTENCE_ENDS = tuple('.!?。！？"”)`')
_PRONOUN = re.compile(r"(?i)(?:it|they|that|those)\b")
_FIRST_UNSPACED = "\u2e80"  # from here on, scripts put no space between words


class Passage(NamedTuple):
    """A sentence, a part of a long one, a list item or a line of code. Its weight runs from 0 to 9."""

    text: str
    weight: int
    starts_line: bool = False


def stored(passages: Sequence[Passage], room: int) -> tuple[str, tuple[int, ...]]:
    """The text and the weights of as much of a message as fits in `room`."""
    passages = [Passage(ends(text, LONGEST_PASSAGE), weight, starts_line) for text, weight, starts_line in passages]
    kept = _heaviest(passages, room)
    parts: list[str] = []
    for place in sorted(kept):
        text, _, starts_line = passages[place]
        if place and place - 1 not in kept:
            text = f"{GAP} {text}"
        parts += ["\n" if starts_line else "  ", text]
    if kept and len(passages) - 1 not in kept:
        parts.append(f" {GAP}")
    return "".join(parts[1:]), tuple(passages[place].weight for place in sorted(kept))


def restored(text: str, weights: Sequence[int]) -> list[Passage]:
    """The passages of a message that `stored` gave."""
    parts = ["\n", *_BETWEEN.split(text)]
    return [
        Passage(words, weights[place] if place < len(weights) else DEFAULT_WEIGHT, before == "\n")
        for place, (before, words) in enumerate(zip(parts[::2], parts[1::2], strict=True))
    ]


def _heaviest(passages: Sequence[Passage], room: int) -> set[int]:
    """The places of the passages to keep. The heaviest one stays whatever its size."""
    if sum(len(passage.text) + 2 for passage in passages) <= room:
        return set(range(len(passages)))
    kept: set[int] = set()
    for places in by_weight(passages, kept):
        size = sum(len(passages[each].text) + 2 for each in places)
        if size <= room or not kept:
            kept.update(places)
            room -= size
    return kept


def by_weight(passages: Sequence[Passage], kept: Collection[int]) -> Iterator[list[int]]:
    """The places to keep next, heaviest first. The caller adds those that it takes to `kept`."""
    scraps = []
    for place in sorted(range(len(passages)), key=lambda place: -passages[place].weight):
        if kept and _is_stray(passages, place, kept):
            scraps.append(place)
        elif places := [each for each in _with_context(passages, place) if each not in kept]:
            yield places
    for place in sorted(scraps):
        if place - 1 in kept and place not in kept:
            yield [place]


def _with_context(passages: Sequence[Passage], place: int) -> range:
    """A passage and those that it cannot be read without: its subject, or what it leads into."""
    first = last = place
    if first and (_continues(passages[first], passages[first - 1]) or _PRONOUN.match(passages[first].text)):
        first -= 1
    if last + 1 < len(passages) and passages[last].text.endswith((":", "：")):
        last += 1
    return range(first, last + 1)


def _is_stray(passages: Sequence[Passage], place: int, kept: Collection[int]) -> bool:
    """Whether it is a scrap, such as a closing brace, that would stand without what comes before it."""
    return place > 0 and len(passages[place].text) < SHORTEST_ALONE and place - 1 not in kept


def _continues(passage: Passage, before: Passage) -> bool:
    return not passage.starts_line and not before.text.endswith(_SENTENCE_ENDS)


def joined(passages: Sequence[Passage], kept: Collection[int], keep_lines: bool) -> str:
    """The kept passages in their order, with a mark wherever something of weight is left out."""
    text, gap = "", False
    for place, passage in enumerate(passages):
        if place not in kept:
            gap = gap or passage.weight > 0
            continue
        if gap and not text.endswith(GAP) and not passage.text.startswith(GAP):
            text = f"{text} {GAP}".lstrip()
        text += _separator(text, passage, keep_lines) + passage.text
        gap = False
    if gap and not text.endswith(GAP):
        text += f" {GAP}"
    return text


def within(passages: Sequence[Passage], room: int, keep_lines: bool = False) -> str:
    """The message in about `room` characters."""
    kept = {place for place in _heaviest(passages, room) if passages[place].weight} or {0}
    return ends(joined(passages, kept, keep_lines), room + room // 8 + 20)


def without_rules(passages: Sequence[Passage]) -> Sequence[Passage]:
    """What a message asks. Its rules stand apart, so that one that is lifted does not live on in the task."""
    return [each for each in passages if each.weight < RULE_WEIGHT] or passages


def ends(text: str, room: int) -> str:
    """The text if it fits, else its start and its end."""
    if len(text) <= room:
        return text
    head = clip(text, max(room // 2, 1)).removesuffix(GAP)
    tail = text[len(text) - max(room - len(head) - 3, 0) :]
    before, space, after = tail.partition(" ")
    if space and len(before) < len(tail) // 3:
        tail = after
    return f"{head} {GAP} {tail}".rstrip()


def _separator(before: str, passage: Passage, keep_lines: bool) -> str:
    if not before:
        return ""
    if passage.starts_line and keep_lines and before != GAP:
        return "\n"
    if not passage.starts_line and before[-1] >= _FIRST_UNSPACED and passage.text[:1] >= _FIRST_UNSPACED:
        return ""
    return " "
