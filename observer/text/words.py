"""Small operations on a run of words: flattening, clipping, measuring and stemming."""

from __future__ import annotations

import re

_SUFFIX = re.compile(r"(?<=...)(?:ing|ied|ies|ed|es|s|e|y)$")


def one_line(text: str) -> str:
    return " ".join(text.split())


def clip(text: str, limit: int) -> str:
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
    if not word.isalpha():
        return word
    root = _SUFFIX.sub("", word)
    if len(root) > 3 and root[-1] == root[-2]:
        root = root[:-1]
    return root[:5]
