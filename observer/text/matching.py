"""Tells whether two wordings name the same piece of work. In doubt they do not."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from observer.text.words import stem

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_]+")
SMALL_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be been by can did do does for from has have how i in is it its must of on or our s should "
        "that the their this to us was we were what when where which who why will with you your",
    )
)
_PROGRESS = frozenset({"done", "finish", "finished", "completed", "now", "still", "todo"})
_IGNORED = SMALL_WORDS | _PROGRESS
_PRESENT = {"wrote": "write", "written": "write", "built": "build", "made": "make", "sent": "send", "ran": "run"}


@lru_cache(maxsize=8192)
def stems(text: str) -> frozenset[str]:
    words = (word if word == "A" and place else word.lower() for place, word in enumerate(_WORD.findall(text)))
    return frozenset(stem(_PRESENT.get(word, word)) for word in words if word not in _IGNORED)


def same_item(text: str, items: Sequence[str]) -> list[int]:
    """The places of the item that `text` names: one has all the other's words, and no other item fits as well."""
    spelled = [_WORD.findall(each.lower()) or each for each in (text, *items)]
    if exact := [place for place, words in enumerate(spelled[1:]) if words == spelled[0]]:
        return exact
    said, fits = stems(text), {}
    for place, item in enumerate(map(stems, items)):
        shared, larger = len(said & item), max(len(said), len(item))
        if shared and shared == min(len(said), len(item)) and (shared > 1 or larger <= 3):
            fits[place] = shared
    best = [place for place, shared in fits.items() if shared == max(fits.values())]
    return best if len({stems(items[place]) for place in best}) == 1 else []
