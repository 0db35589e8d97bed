"""The little Markdown that boards and pasted ledgers need, as people and chat windows write it."""

from __future__ import annotations

import re

BULLET = re.compile(r"(?P<indent>\s*)(?:[-*+•]|\d{1,3}[.)])\s+(?:\[(?P<box>[^]]?)\]\s*)?(?P<text>.*)")
_RULER = re.compile(r"[\s|:\-–—=+]*")


def cells(line: str) -> list[str] | None:
    """The cells of a table's row, or None for any other line. An empty row or a ruler has no cells."""
    if "|" not in line and "\t" not in line.strip():
        return None
    if _RULER.fullmatch(line):
        return []
    if "|" not in line or line.count("\t") > line.count("|") + 1:  # it was copied from a rendered page
        parts = line.split("\t")
    else:
        parts = re.split(r"(?<!\\)\|", re.sub(r"^\s*\||(?<!\\)\|\s*$", "", line))
    return [part.replace("\\|", "|").strip() for part in parts]


def keyword(text: str) -> str:
    """A heading, a column's name or a code, whatever its case, emphasis and spacing."""
    return "_".join(re.findall(r"[^\W_]+", text.lower()))


def heading(line: str) -> str | None:
    """The keyword of a line that is a heading, is bold, or is a short label with a colon."""
    found = re.fullmatch(r"\s*(?:#{1,6}\s+(.+?)|\*\*([^*]+)\*\*:?|([\w .`]{1,40}):)\s*", line)
    return keyword(next(filter(None, found.groups()))) if found else None
