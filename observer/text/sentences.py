"""Cuts a line of prose into sentences and clauses. Every pattern here takes time in proportion to its text."""

from __future__ import annotations

import re
from itertools import pairwise

_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\betc)(?<!^\d)(?:[.!?][\"”')`]?(?= )|[。！？](?=.))")
_CLAUSE_END = re.compile(r"[,;:] | [-–—]{1,2} |[，；：]")
_CODE_SPAN = re.compile(r"`[^`\n]{0,400}`")
_QUOTATION = re.compile(r"\"[^\"]{0,600}\"|“[^”]{0,600}”|`[^`]{0,600}`|「[^」]{0,600}」")
SHORTEST_QUOTATION = 14  # a shorter one is a name or a value
BLANK = "\0"


def _blanked(match: re.Match[str]) -> str:
    if len(match[0]) < SHORTEST_QUOTATION:
        return match[0]
    return BLANK * len(match[0])


def unquoted(text: str) -> str:
    """The text with its quotations blanked out, since a cue inside one is somebody else's."""
    return _QUOTATION.sub(_blanked, text)


def sentences(line: str) -> list[str]:
    line = " ".join(line.split())
    guarded = _CODE_SPAN.sub(lambda match: BLANK * len(match[0]), line)
    guarded = _QUOTATION.sub(lambda match: BLANK * (len(match[0]) - 2) + match[0][-2:], guarded)
    ends = [0, *(match.end() for match in _SENTENCE_END.finditer(guarded)), len(line)]
    return [part for start, end in pairwise(ends) if (part := line[start:end].strip())]


def clause_starts(sentence: str) -> list[int]:
    return [0, *(match.end() for match in _CLAUSE_END.finditer(unquoted(sentence)))]


def pieces(sentence: str, longest: int) -> list[str]:
    """A long sentence in parts of at most `longest` characters, cut between clauses where it has them."""
    found, start = [], 0
    starts = clause_starts(sentence) if len(sentence) > longest else []
    while len(sentence) - start > longest:
        earliest, latest = start + longest // 4, start + longest
        cut = max((at for at in starts if earliest <= at <= latest), default=0)
        cut = cut or sentence.rfind(" ", earliest, latest) + 1
        if not cut and sentence[latest].isascii():
            cut = sentence.find(" ", latest) + 1 or len(sentence)  # a path or an address stays whole
        cut = cut or latest
        found.append(sentence[start:cut].strip())
        start = cut
    return [part for part in (*found, sentence[start:].strip()) if part]


def is_question(sentence: str) -> bool:
    return sentence.rstrip(' !)"”').endswith(("?", "？"))
