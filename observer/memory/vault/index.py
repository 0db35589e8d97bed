"""`MEMORY.md`: one line for each memory. Any other line, and any that a person has reworded, stays as it is."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote

from observer.memory.vault.memory import Memory, wording

INDEX = "MEMORY.md"
TITLE = "# Memory"
_LINE = re.compile(
    r"(?P<lead>\s*(?:[-*+]|\d+\.)\s+\**\[.*?\]\(<?(?P<link>(?!\w+://)[^)>]+?\.(?i:md))(?:#[^)]*)?>?\)\**\s*[-–—:]*\s*)"
    r"(?P<text>.*?)(?: _\(.*\)_)?(?: <!-- (?P<wording>\w{8}) -->)?\s*"
)


class IndexLine(NamedTuple):
    """One memory's line in the index."""

    path: str  # from the vault's root
    lead: str
    text: str
    wording: str


def read_line(line: str, folder: str) -> IndexLine | None:
    if not (found := _LINE.fullmatch(line)):
        return None
    path = posixpath.normpath(folder + unquote(found["link"]))
    return IndexLine(path, found["lead"], found["text"], found["wording"] or "")


def loose_lines(text: str) -> list[str]:
    """The lines that a person wrote straight into an index, which link to no file."""
    prose = (line.strip() for line in text.split("\n") if not read_line(line, ""))
    return [
        re.sub(r"^[-*+]\s+", "", line)
        for line in prose
        if re.search(r"\w", line) and not line.startswith(("#", "<!--", "<<<<", ">>>>"))
    ]


def is_reworded(line: IndexLine, memory: Memory) -> bool:
    """Whether a person has changed the words of a memory's line."""
    return line.text not in ("", memory.description) and wording(line.text) not in (memory.get("wording"), line.wording)


def _line_for(memory: Memory, folder: str, lapsed: str, old: IndexLine | None = None) -> str:
    """A memory's line. It keeps the link of the `old` one, and its words if a person has changed them."""
    title = re.sub(r"[][]", "", memory.name)
    lead = old.lead if old and old.text else f"- [{title}]({quote(memory.path.removeprefix(folder))}) — "
    remarks = "; ".join(filter(None, (memory.namespace if memory.namespace.startswith("project:") else "", lapsed)))
    end = f" _({remarks})_" if remarks else ""
    if old and is_reworded(old, memory):
        return lead + old.text + end
    if wording(memory.description) != memory.get("wording"):
        end += f" <!-- {wording(memory.description)} -->"
    return lead + memory.description + end


def rebuilt(text: str, folder: str, memories: Mapping[str, Memory], lapsed: Mapping[str, str], unread: set[str]) -> str:
    """The index's text, brought up to date with the memories.

    `lapsed` says of a memory that it is superseded or retired. A file that is `unread` keeps its line.
    """
    lines = []
    listed = set()
    old_lines = text.rstrip("\n").split("\n") if text.strip() else [TITLE, ""]
    for line in old_lines:
        entry = read_line(line, folder)
        if not entry or entry.path in unread:
            lines.append(line)
        elif entry.path in memories and entry.path not in listed:
            listed.add(entry.path)
            memory = memories[entry.path]
            lapse = lapsed.get(entry.path, "")
            own = not lapse and " _(" not in line and (is_reworded(entry, memory) or entry.text == memory.description)
            lines.append(line if own else _line_for(memory, folder, lapse, entry))
    for path in sorted(memories.keys() - listed, key=lambda path: (memories[path].at, path)):
        lines.append(_line_for(memories[path], folder, lapsed.get(path, "")))
    return "\n".join(lines) + "\n"
