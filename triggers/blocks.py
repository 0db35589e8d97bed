"""Cuts the rows of a conversation into blocks, and rejoins the program's own wraps."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from triggers.profile import BlockRule, Role

WRAP_MARGIN = 7  # programs keep a few columns free at the right edge
_MAYBE_WIDE = re.compile("[\u1100-\u115f\u231a-\u23f3\u25fd-\U0010ffff]")
_LIST_ITEM = re.compile(r"\s*(?:[-*•]\s|\d{1,2}[.)]?\s+[A-Z`]|\d{1,2}[.)]\s)")


def cells(text: str) -> int:
    """How many columns of a terminal the text takes."""
    if text.isascii() or not _MAYBE_WIDE.search(text):
        return len(text)
    return len(text) + sum(unicodedata.east_asian_width(c) in "WF" for c in text if c >= "\u1100")


@dataclass
class Block:
    """Rows of a screen that belong together, such as one prompt, one reply or one tool call."""

    rule: BlockRule
    row: int
    width: int
    parts: list[tuple[str, str]] = field(default_factory=list)  # (the row, its text without the marker)
    output: str = ""
    role: Role = field(init=False)

    def __post_init__(self) -> None:
        self.role = self.rule.role

    @cached_property
    def text(self) -> str:
        return self._joined(self.rule.wraps) if len(self.parts) > 1 else self.parts[0][1].strip()

    @property
    def readings(self) -> tuple[str, ...]:
        """The text on one line. A full row may have ended between words or inside one, so both are offered."""
        spaced = " ".join(self._joined("words").split())
        glued = " ".join(self._joined("anywhere").split())
        return (spaced,) if spaced == glued else (spaced, glued)

    def _joined(self, wraps: str) -> str:
        pieces = [self.parts[0][1]]
        for (above, _), (_, text) in pairwise(self.parts):
            pieces.append(self._continuation(above, text, wraps))
        return "".join(pieces).strip()

    def _continuation(self, above: str, text: str, wraps: str) -> str:
        """A row's text, with what joins it to the row above: a line break, a space or nothing."""
        if wraps == "never" or not above or not text.strip():
            return "\n" + text
        used = cells(above)
        if wraps == "anywhere" and used >= self.width:
            return text
        next_word = text.split(None, 1)[0]
        if _LIST_ITEM.match(text) or used + 1 + cells(next_word) <= self.width - WRAP_MARGIN:
            return "\n" + text
        unspaced = (above[-1] == "-" and above[-2:-1].isalpha()) or cells(above[-1] + next_word[0]) == 4
        return ("" if unspaced else " ") + text.lstrip()


_OPENERS: dict[tuple[int, Role], tuple[object, list[BlockRule], re.Pattern[str] | None]] = {}


def split_blocks(rows: list[str], rules: tuple[BlockRule, ...], width: int, first_row: int = 0) -> list[Block]:
    """The blocks in these rows. Rows that no rule claims are left out, since their speaker is unknown."""
    text = "\n" + "\n".join(rows) + "\n"
    blocks: list[Block] = []
    current: Block | None = None
    above: Role = "top"
    gap = False
    end = 0
    for number, row in enumerate(rows, first_row):
        start = end + 1
        end = start + len(row)
        if not row:
            gap = True
            continue
        rest = None
        if current and current.rule.until:
            if current.rule.until.match(text, start):
                current = None
            else:
                rest = row
        elif current and not gap:
            rest = _after_marker(current.rule, row)
        if rest is None:
            opened = _opening(rules, above, text, start)
            if opened and not _joins(current, *opened, start):
                current = Block(opened[0], number, width, [(row, row[opened[1] - start :])])
                blocks.append(current)
                if current.role != "chrome" or above == "top":
                    above = current.role
                gap = False
                continue
            if current and current.rule.paragraphs:
                rest = row if opened else _after_marker(current.rule, row)
        if current and rest is not None:
            current.parts += [("", ""), (row, rest)] if gap else [(row, rest)]
        else:
            current = None
        gap = False
    return _with_output_attached(blocks)


def _joins(current: Block | None, rule: BlockRule, marker_end: int, start: int) -> bool:
    """Whether a row goes on with the current block. Paragraphs with no marker at all cannot be told apart."""
    unmarked = rule.paragraphs and rule.more is None and marker_end == start
    return bool(current and rule is current.rule and unmarked)


def _after_marker(rule: BlockRule, row: str) -> str | None:
    match = rule.more.match(row) if rule.more else None
    return row[match.end() :] if match else None


def _opening(rules: tuple[BlockRule, ...], above: Role, text: str, start: int) -> tuple[BlockRule, int] | None:
    """The rule by which a block starts at this offset, and where its marker ends."""
    candidates, joined = _joined_starts(rules, above)
    if joined:
        found = joined.match(text, start)
        return (candidates[found.lastindex - 1], found.end()) if found and found.lastindex else None
    return next(((rule, match.end()) for rule in candidates if (match := rule.start.match(text, start))), None)


def _joined_starts(rules: tuple[BlockRule, ...], above: Role) -> tuple[list[BlockRule], re.Pattern[str] | None]:
    """The rules that may follow `above`, and all their starts as one expression. Keyed by identity: hashing costs more."""
    if (known := _OPENERS.get((id(rules), above))) is None:
        candidates = [rule for rule in rules if not rule.after or above in rule.after]
        joinable = all(rule.start.joinable for rule in candidates)
        source = "|".join(f"({rule.start.source})" for rule in candidates)
        known = rules, candidates, re.compile(source, re.MULTILINE) if joinable else None
        _OPENERS[id(rules), above] = known
    return known[1], known[2]


def prepare(rules: tuple[BlockRule, ...]) -> None:
    """Compiles the rules ahead of their first use."""
    for above in {"top", *(rule.role for rule in rules)}:
        _joined_starts(rules, above)


def _with_output_attached(blocks: list[Block]) -> list[Block]:
    kept: list[Block] = []
    for block in blocks:
        if block.role == "output" and kept and kept[-1].rule.prints_notices:
            block.role = "notice"
            kept.append(block)
        elif block.role == "output":
            if kept:
                kept[-1].output += block.text + "\n"
        elif block.role != "chrome":
            kept.append(block)
    return kept
