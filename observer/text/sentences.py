"""Cuts a line of prose into sentences and clauses. Every pattern here takes time in proportion to its text."""

from __future__ import annotations

import re
from itertools import pairwise

_GREEK_MARK = "\N{GREEK QUESTION MARK}"
_MARKS = f"?？؟፧᥅⳺⳻꘏꛷𑅃﹖︖⁇⁈⁉‽❓❔{_GREEK_MARK}"
# Armenian puts its mark on a word inside the sentence.
_ASKS = rf"(?:[{_MARKS}]|՞[^.։:՞\n]{{0,200}}[.։:]?)[*_)\"”»」』）!！\u200e\u200f\ufe0f]{{0,8}}"
_QUESTION = re.compile(rf"{_ASKS}(?:\s|$)|？")
_CLOSING_QUESTION = re.compile(rf"{_ASKS}\Z")
_SENTENCE_END = re.compile(
    rf"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\betc)(?<!^\d)(?:[.!։{_MARKS}][\"”')`]?(?= )|[。！？](?=.))"
)
_WORD = re.compile(r"[^\W\d_]{2,}")
_GREEK_WORD = re.compile(r"[Ά-ώἀ-ῼ]{2,}")
_CLAUSE_END = re.compile(r"[,;:] | [-–—]{1,2} |[，；：]")
_CODE_SPAN = re.compile(r"`[^`\n]{0,400}`")
_QUOTATION = re.compile(r"\"[^\"]{0,600}\"|“[^”]{0,600}”|`[^`]{0,600}`|「[^」]{0,600}」|'(?<!\S')\w.{0,200}?'(?!\w)")
SHORTEST_QUOTATION = 14  # a shorter one is a name or a value
LONGEST_PIECE = 200
BLANK = "\0"


def _blanked(match: re.Match[str]) -> str:
    return BLANK * len(match[0])


def unquoted(text: str) -> str:
    """The text with its quotations blanked out, since a cue inside one is somebody else's."""
    return _QUOTATION.sub(lambda match: match[0] if len(match[0]) < SHORTEST_QUOTATION else _blanked(match), text)


def _with_greek_marks(text: str) -> str:
    """Greek is typed with a semicolon for its question mark. A line is Greek if a third of its words outside code are."""
    if text.isascii() or ";" not in text:
        return text
    lines = text.split("\n")
    for place, line in enumerate(lines):
        prose = _CODE_SPAN.sub(_blanked, line)
        if 3 * len(_GREEK_WORD.findall(prose)) >= max(1, len(_WORD.findall(prose))):
            lines[place] = "".join(_GREEK_MARK if seen == ";" else own for own, seen in zip(line, prose, strict=True))
    return "\n".join(lines)


def sentences(line: str) -> list[str]:
    """The sentences of a line. None ends inside code or a quotation."""
    line = " ".join(line.split())
    guarded = _CODE_SPAN.sub(_blanked, line)
    guarded = _QUOTATION.sub(lambda match: BLANK * (len(match[0]) - 2) + match[0][-2:], guarded)
    ends = [0, *(match.end() for match in _SENTENCE_END.finditer(_with_greek_marks(guarded))), len(line)]
    return [part for start, end in pairwise(ends) if (part := line[start:end].strip())]


def clause_starts(sentence: str) -> list[int]:
    return [0, *(match.end() for match in _CLAUSE_END.finditer(unquoted(sentence)))]


def pieces(sentence: str) -> list[str]:
    """A long sentence in parts of at most `LONGEST_PIECE` characters, cut between clauses where it has them."""
    found, start = [], 0
    starts = clause_starts(sentence) if len(sentence) > LONGEST_PIECE else []
    while len(sentence) - start > LONGEST_PIECE:
        earliest, latest = start + LONGEST_PIECE // 4, start + LONGEST_PIECE
        cut = max((at for at in starts if earliest <= at <= latest), default=0)
        cut = cut or sentence.rfind(" ", earliest, latest) + 1
        if not cut and sentence[latest].isascii():
            cut = sentence.find(" ", latest) + 1 or len(sentence)  # a path or an address stays whole
        cut = cut or latest
        found.append(sentence[start:cut].strip())
        start = cut
    return [part for part in (*found, sentence[start:].strip()) if part]


def is_question(sentence: str) -> bool:
    """Whether it ends with a question mark, of any script."""
    return bool(_CLOSING_QUESTION.search(_with_greek_marks(sentence).rstrip(' !)"”*_')))


def has_question(text: str) -> bool:
    return bool(_QUESTION.search(_with_greek_marks(text)))
