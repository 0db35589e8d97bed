"""Reads an agent's Markdown as a flat list of sentences, each with its form."""

from __future__ import annotations

import re
from typing import Literal

from msgspec import Struct

from observer.text.sentences import sentences
from observer.text.words import one_line

Form = Literal["prose", "item", "heading", "table", "code"]

LONGEST_REPLY = 16_000
LONGEST_HEADING = 60
_LINK = re.compile(r"\[([^\[\]\n]{1,200})\]\(([^()\s]{1,500})\)")
_DECORATION = re.compile(r"(`[^`]{0,400}`)|(?<![\w/*])\*\*(?=[^\s*/])|(?<=[^\s*/])\*\*(?![\w/*])|[🎉✨🚀]\ufe0f? ?")
_ITEM = re.compile(r"(?:[-*•] (?:\[[ x]\] )?|\d{1,2}[.)] |\d{1,2} (?=[A-Z]))")
_HEADING = re.compile(r"#{1,6} |\*\*[^*]+\*\*:?$")
_RULER = re.compile(r"::\w|[-=*_─━│┌┐└┘├┤┬┴┼|:+ `★]*$")
_TAGGED_DATA = re.compile(r"(?ms)^<([\w-]{0,30}citation[\w-]{0,30})>.*?(?:</\1>|\Z)")
_TAG = re.compile(r"</?[\w-]+>$")


class Sentence(Struct, frozen=True):
    """One sentence of a reply. A heading, a table's row and a line of code each count as one."""

    text: str
    form: Form
    line: int
    starts_line: bool = True
    lead: str = ""  # the heading or lead-in that an item stands under
    bullet: str = ""


def read_markdown(text: str) -> list[Sentence]:
    if len(text) > LONGEST_REPLY:
        text = text[: LONGEST_REPLY // 2] + "\n\n" + text[-LONGEST_REPLY // 2 :]
    found: list[Sentence] = []
    lead = ""
    fenced = False
    for number, raw in enumerate(map(one_line, _TAGGED_DATA.sub("", text).splitlines())):
        if raw.startswith("```"):
            fenced = not fenced
            continue
        line = raw if fenced else _plain(raw)
        if _RULER.match(line) or _TAG.match(line):
            continue
        if fenced or line.startswith(">"):
            found.append(Sentence(line, "code", number))
        elif line.startswith(("|", "│")):
            found.append(Sentence(line.replace("│", "|").strip("| "), "table", number))
        elif marker := _ITEM.match(line):
            parts = enumerate(sentences(line[marker.end() :]))
            found += [Sentence(part, "item", number, not place, lead, marker[0]) for place, part in parts]
        elif _HEADING.match(raw) and len(line) < LONGEST_HEADING:
            lead = line.lstrip("# ")
            found.append(Sentence(lead, "heading", number))
        else:
            parts = enumerate(sentences(line.lstrip("# ")))
            found += [Sentence(part, "prose", number, not place) for place, part in parts]
            lead = found[-1].text if line.endswith((":", "：")) else ""
    return found


def _plain(line: str) -> str:
    """The line without emphasis, and with each link as its label. Code spans stay as they are."""
    line = _LINK.sub(_link_text, line)
    if "**" in line or not line.isascii():
        line = _DECORATION.sub(r"\1", line)
    return line.strip()


def _link_text(link: re.Match[str]) -> str:
    label, address = link.groups()
    names_a_thread = address.startswith("http") and address.rpartition("/")[2].isdigit()
    if names_a_thread and label != address:
        return f"{label} ({address})"
    return label
