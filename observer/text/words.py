"""Small operations on words: flattening, clipping, counting, stemming, and matching two wordings."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

_SUFFIX = re.compile(r"(?<=...)(?:ing|ied|ies|ed|es|s|e|y)$")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_]+")
_SMALL_WORDS = """a an and are as at be been by can did do does for from has have how i in is it its must of on or our s should
    that the their this to us was we were what when where which who why will with you your"""
SMALL_WORDS = frozenset(_SMALL_WORDS.split())
_PROGRESS = frozenset({"done", "finish", "finished", "completed", "now", "still", "todo"})
_IGNORED = SMALL_WORDS | _PROGRESS
_PRESENT = {"wrote": "write", "written": "write", "built": "build", "made": "make", "sent": "send", "ran": "run"}


def one_line(text: str) -> str:
    return " ".join(text.split())


def clip(text: str, limit: int) -> str:
    """The text in at most `limit` characters, cut between words where it can be."""
    if len(text) <= limit:
        return text
    cut = text.rfind(" ", limit * 2 // 3, limit)
    return text[: cut if cut > 0 else limit - 1].rstrip(" ,;:") + "…"


def utf8_size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def clip_bytes(text: str, limit: int) -> str:
    if utf8_size(text) <= limit:
        return text
    fitting = text.encode(errors="replace")[: max(limit - 2, 1)].decode(errors="ignore")
    return clip(text, max(len(fitting), 1))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def stem(word: str) -> str:
    """A rough root, which the forms of one English word share."""
    if not word.isalpha():
        return word
    root = _SUFFIX.sub("", word)
    if len(root) > 3 and root[-1] == root[-2]:
        root = root[:-1]
    return root[:5]


def age(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    for size, unit in ((86400, "d"), (3600, "h"), (60, "m")):
        if seconds >= size:
            return f"{int(seconds // size)}{unit}"
    return f"{int(max(seconds, 0))}s"


@lru_cache(maxsize=8192)
def stems(text: str) -> frozenset[str]:
    """The roots of the words that tell one item from another. The "A" of "plan A" is one."""
    words = (word if word == "A" and place else word.lower() for place, word in enumerate(_WORD.findall(text)))
    return frozenset(stem(_PRESENT.get(word, word)) for word in words if word not in _IGNORED)


def same_item(text: str, items: Sequence[str]) -> list[int]:
    """The places of the item that `text` names: one has all the other's words, and no other item fits as well."""
    spelled = [_WORD.findall(each.lower()) or each for each in (text, *items)]
    if exact := [place for place, words in enumerate(spelled[1:]) if words == spelled[0]]:
        return exact
    said = stems(text)
    fits = {}
    for place, item in enumerate(map(stems, items)):
        shared, larger = len(said & item), max(len(said), len(item))
        if shared and shared == min(len(said), len(item)) and (shared > 1 or larger <= 3):
            fits[place] = shared
    best = [place for place, shared in fits.items() if shared == max(fits.values())]
    return best if len({stems(items[place]) for place in best}) == 1 else []


def quota_used(percent: int, minutes: int) -> str:
    """A quota's use in words, such as "91% of the 5-hour quota"."""
    size, unit = next(each for each in ((1440, "day"), (60, "hour"), (1, "minute")) if minutes % each[0] == 0)
    return f"{percent}% of the {minutes // size}-{unit} quota"
