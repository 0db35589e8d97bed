"""Gives the paragraphs of an unknown program their roles, by their wording and by what they stand under."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from triggers.blocks import WRAP_MARGIN, Block, cells
from triggers.pattern import Pattern
from triggers.profile import BlockRule, Role, Wording

WRAPPED_ROW = 60  # a row of this length that stops in mid-sentence was wrapped, even in a wider pane
SIDEBAR_ROWS = 6
_BARS = "│┃║▌▎▏▐▕█"
_ROW = re.compile(
    rf"(?P<frame>[\s{_BARS}]*)"
    r"(?P<marker>(?:[a-z-]*>(?= |$)|\[[ x✓•~>]\]|\d{1,2}[.)](?= )|[-*+$!#](?= )|[ℹ]|[^\w\s!-~“‘¿¡])"
    r"(?:\s*[^\w\s!-~“‘¿¡])*)?\s*"
    r"(?P<text>.*)"
)
_DRAWN = "".join(map(chr, range(0x2500, 0x25A0)))  # Unicode's box drawing and block elements
_COLUMN_START = re.compile(rf"(?<=[ {_BARS}] )\S")
NESTED = 2  # columns by which a program indents what belongs to the paragraph above
RIGHT_ALIGNED = 24


@dataclass(slots=True)
class Paragraph:
    """A row with the rows into which it was wrapped."""

    row: int
    indent: int  # the column of its marker, or of its text if it has none
    column: int  # the column of its text
    marker: str  # the symbols before its first word: a bullet, a spinner, a prompt sign
    text: str
    framed: bool  # a vertical bar stands to its left
    apart: bool = False  # a blank row or a horizontal rule stands above it

    @property
    def marked(self) -> str:
        return f"{self.marker} {self.text}".lstrip()


def paragraphs_in(rows: list[str], width: int, first_row: int = 0) -> list[Paragraph]:
    found: list[Paragraph] = []
    apart = True
    above = ""  # the row that this one may continue
    for number, row in enumerate(rows, first_row):
        indent, column, marker, text, framed = _parts(row)
        if not text:
            # An empty row inside a frame does not end what the frame holds.
            apart = apart or bool(marker) or not framed
            above = ""
            continue
        paragraph = Paragraph(number, indent, column, marker, text, framed, apart)
        if above and _is_wrapped(found[-1], above, paragraph, width):
            cut_in_a_word = cells(above) >= width and not indent and bool(found[-1].column)
            found[-1].text += text if cut_in_a_word else f" {text}"
        else:
            found.append(paragraph)
        apart = False
        above = row.rstrip(_DRAWN + " ")
    return found


def without_sidebar(rows: list[str], width: int) -> tuple[list[str], int, str]:
    """The main column, its width, and the sidebar's text. A sidebar starts at a column that hardly any word crosses."""
    starts = Counter(match.start() for row in rows for match in _COLUMN_START.finditer(row, int(width * 0.6)))
    for column in sorted(column for column, count in starts.items() if count >= SIDEBAR_ROWS):
        crossing = sum(any(map(str.isalnum, row[column - 2 : column])) for row in rows)
        worded = sum(any(map(str.isalpha, row[column : column + 4])) for row in rows)
        if crossing <= 1 and worded >= SIDEBAR_ROWS:
            return [row[:column].rstrip() for row in rows], column - 2, " ".join(row[column:] for row in rows)
    return rows, width, ""


@lru_cache(maxsize=2048)
def _parts(row: str) -> tuple[int, int, str, str, bool]:
    match = _ROW.match(row)
    assert match is not None
    marker, text = match["marker"] or "", match["text"].rstrip(_DRAWN + " ")
    return match.end("frame"), match.start("text"), marker, text, bool(match["frame"].strip())


def _is_wrapped(paragraph: Paragraph, above: str, below: Paragraph, width: int) -> bool:
    used = cells(above)
    full = used + 1 + cells(below.text.split()[0]) > width - WRAP_MARGIN
    if below.marker:
        return used >= width and below.marker == paragraph.marker and below.marker.endswith(">")
    if below.indent > paragraph.column + 2 or "    " in paragraph.text:
        return False
    unfinished = used >= WRAPPED_ROW and not above.endswith((".", "!", "?", ":", "…"))
    return full or (unfinished and below.text[0].islower())


def blocks_of(paragraphs: list[Paragraph], wording: Wording, width: int) -> list[Block]:
    """A block for each paragraph. One inside a reply or a tool's output is never the program's own message."""
    blocks: list[Block] = []
    head: Paragraph | None = None
    head_role: Role = "top"
    previous: Paragraph | None = None
    quoting = False
    for paragraph, role in _with_roles(paragraphs, wording):
        quoting = quoting and role not in ("prompt", "command") and not (role == "prose" and paragraph.apart)
        if head and _belongs_to(head, head_role, paragraph, role, first=previous is head):
            if head_role in ("notice", "status"):
                blocks[-1].parts.append((paragraph.text, paragraph.text))
                previous = paragraph
                continue
            role = _inside(head_role, paragraph, role, wording)
        elif quoting and role in ("notice", "status") and not paragraph.indent < (previous or paragraph).column:
            role = "output"
        else:
            head, head_role = paragraph, role
        quoting = quoting or (role == "prose" and paragraph.text.endswith(":"))
        previous = paragraph
        blocks.append(Block(_RULES[role], paragraph.row, width, [(paragraph.text, paragraph.text)]))
    return [block for block in blocks if block.role != "chrome"]


_ROLES: tuple[Role, ...] = ("chrome", "command", "prompt", "status", "notice", "activity", "prose", "output")
_RULES = {role: BlockRule(role=role, start=Pattern(""), wraps="never") for role in _ROLES}


def _with_roles(paragraphs: list[Paragraph], wording: Wording) -> Iterator[tuple[Paragraph, Role]]:
    """Each paragraph with its role by its wording. Bare words after the replies' marker are a reply, however they sound."""
    worded = [(paragraph, _by_wording(paragraph, wording)) for paragraph in paragraphs]
    reply_markers = {paragraph.marker for paragraph, role in worded if role == "prose"} - {""}
    for paragraph, role in worded:
        if role == "notice" and paragraph.marker in reply_markers and paragraph.text.replace(" ", "").isalpha():
            role = "prose"
        yield paragraph, role


def _by_wording(paragraph: Paragraph, wording: Wording) -> Role:
    marked = paragraph.marked
    if wording.command.match(marked):
        return "command"
    if wording.prompt.match(marked):
        return "prompt"
    if paragraph.indent >= RIGHT_ALIGNED or wording.status.match(marked):
        return "status"
    if wording.hint.match(paragraph.text):
        return "chrome"
    announces = wording.error.match(paragraph.text) or wording.notice.match(marked)
    if announces and not wording.talk.search(paragraph.text):
        return "notice"
    if wording.tool.match(marked):
        return "activity"
    return "prose" if _is_prose(paragraph.text) or wording.item.match(marked) else "output"


def _is_prose(text: str) -> bool:
    words = text.split()
    plain = sum(word.strip(".,;:?!()'’\"`*").replace("'", "").replace("-", "").isalpha() for word in words)
    is_sentence = text.rstrip("\"')`*").endswith((".", "?", "!", ":", "。")) or plain >= 6
    return is_sentence and plain >= 0.55 * len(words) and "   " not in text


def _belongs_to(head: Paragraph, head_role: Role, paragraph: Paragraph, role: Role, first: bool) -> bool:
    """Whether a paragraph is a part of the one at `head`. `first` says that nothing stands between the two."""
    nested = _is_nested(head, paragraph)
    adjoining = _adjoins(head, paragraph)
    if role in ("prompt", "command") and not nested:
        return False
    if head_role == "prose":
        return nested and bool(head.marker) and paragraph.framed == head.framed
    if head_role == "status":
        return adjoining and nested
    if head_role == "notice":
        return (adjoining or not (paragraph.apart or paragraph.marker)) and role != "activity"
    if head_role == "output":
        return role != "prose" and (adjoining or (nested and bool(head.marker)))
    return head_role in ("activity", "command") and (adjoining or _is_output_further_down(head, paragraph, role, first))


def _is_output_further_down(call: Paragraph, paragraph: Paragraph, role: Role, first: bool) -> bool:
    """Whether it is nested under the call, stands in its frame, or is the first thing under it and has no marker."""
    if role != "prose" and call.marker and _is_nested(call, paragraph):
        return True
    if paragraph.framed != call.framed:
        return False
    return (call.framed and not paragraph.apart) or (first and not paragraph.marker and role != "prose")


def _adjoins(head: Paragraph, paragraph: Paragraph) -> bool:
    subordinate = _is_nested(head, paragraph) or not paragraph.marker
    return not paragraph.apart and paragraph.indent >= head.indent and subordinate


def _is_nested(head: Paragraph, paragraph: Paragraph) -> bool:
    return head.indent + NESTED <= paragraph.indent < RIGHT_ALIGNED


def _inside(head_role: Role, paragraph: Paragraph, role: Role, wording: Wording) -> Role:
    """The role of a paragraph that is a part of another."""
    if wording.checklist.match(paragraph.marked):
        return "prose"
    if role == "activity" or (role == "prose" and head_role == "prose"):
        return role
    return "output"
