"""Cuts the rows of any program into paragraphs, without knowing its glyphs or its columns."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from triggers.blocks import WRAP_MARGIN, cells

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


@dataclass
class Paragraph:
    """A row with the rows into which it was wrapped."""

    row: int
    indent: int  # the column of its marker, or of its text if it has none
    column: int  # the column of its text
    marker: str  # the symbols before its first word: a bullet, a spinner, a prompt sign
    text: str
    framed: bool  # a vertical bar stands to its left
    apart: bool = False  # a blank row or a horizontal rule stands above it


def paragraphs_in(rows: list[str], width: int, first_row: int = 0) -> list[Paragraph]:
    found: list[Paragraph] = []
    apart, above = True, ""
    for number, row in enumerate(rows, first_row):
        indent, column, marker, text, framed = _parts(row)
        if not text:
            # An empty row inside a frame does not end what the frame holds.
            apart, above = apart or bool(marker) or not framed, ""
            continue
        paragraph = Paragraph(number, indent, column, marker, text, framed, apart)
        if above and _is_wrapped(found[-1], above, paragraph, width):
            cut_in_a_word = cells(above) >= width and not indent and bool(found[-1].column)
            found[-1].text += text if cut_in_a_word else f" {text}"
        else:
            found.append(paragraph)
        apart, above = False, row.rstrip(_DRAWN + " ")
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
