"""Puts somebody's words on the handshake's lines, so that no text can forge a heading, an item or a speaker."""

from __future__ import annotations

import json
import re
from functools import lru_cache

from observer.base.redact import printable
from observer.state.records import Fact, Speaker
from observer.text.words import clip, one_line

MARKS: dict[Speaker, str] = {"user": "User", "agent": "Agent", "screen": "Screen", "observer": "Agent"}
WRAPPED = "  … "  # starts a line that continues the one above
_PLAIN_NAME = re.compile(r"[\w./~@+$()\[\] -]+")


@lru_cache(maxsize=1024)
def safe(text: str) -> str:
    """On one line, and unable to open or close the comments that mark our block in a user's file."""
    return one_line(printable(text)).replace("<!--", "<!‑‑").replace("-->", "‑‑>")


def quotation(fact: Fact, remark: str = "") -> str:
    words = f'{MARKS[fact.speaker]}: "{safe(fact.text)}"'
    remarks = "; ".join(filter(None, (remark, fact.detail)))
    return f"{words} ({clip(safe(remarks), 200)})" if remarks else words


def file_name(path: str) -> str:
    """In quotes if it has marks by which it could pass for a speaker, a heading or several names."""
    return path if _PLAIN_NAME.fullmatch(path) else json.dumps(path, ensure_ascii=False)


def wrapped(line: str, width: int) -> list[str]:
    lines = []
    while len(line) > width:
        cut = line.rfind(". ", width // 2, width) + 1 or line.rfind(" ", width // 4, width) + 1 or width
        lines.append(line[:cut].rstrip())
        line = WRAPPED + line[cut:].lstrip()
    return [*lines, line]
