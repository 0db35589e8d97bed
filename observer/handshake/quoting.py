"""Puts somebody's words on the handshake's lines, so that no text can forge a heading, an item or a speaker."""

from __future__ import annotations

import json
import re

from observer.base.paths import with_tilde
from observer.redaction.masking import printable
from observer.state.records import Fact, Speaker
from observer.text.abridging import GAP, ends, restored, within
from observer.text.words import clip, one_line

MARKS: dict[Speaker, str] = {"user": "User", "agent": "Agent", "screen": "Screen", "observer": "Agent"}
PROMPTERS = {
    "schedule": "a scheduled prompt",
    "agent": "another agent's message",
    "hook": "a hook's message",
    "script": "a scripted prompt",
}
MESSAGES = ("prompt", "paste", "reply", "screen", "report")  # the kinds of fact that are stored as passages
WRAPPED = "  … "  # starts a line that continues the one above
QUOTED_LINE = "   > "  # starts a further line of a message that keeps its lines
SHORTEST_CALL = 90
SHORTEST_OUTPUT = 70  # with less room, a call is shown without what it printed
# All but a path's last two parts.
_FAR_FOLDERS = re.compile(r"(?<![^\s\"'=])~?/(?:[\w.@+-]+/){3,}(?=[\w.@+-]+/[\w.@+-])")
_PLAIN_NAME = re.compile(r"[\w./~@+$()\[\] -]+")


def safe(text: str) -> str:
    """The text on one line, unable to open or close the comments that mark our block in a user's file."""
    if not text.isprintable():
        text = printable(text)
    return one_line(text).replace("<!--", "<!‑‑").replace("-->", "‑‑>")


def quotation(fact: Fact, remark: str = "") -> str:
    words = f'{MARKS[fact.speaker]}: "{safe(fact.text)}"'
    remarks = "; ".join(filter(None, (remark, fact.detail)))
    return f"{words} ({clip(safe(remarks), 200)})" if remarks else words


def told(fact: Fact, room: int, keep_lines: bool = False) -> list[str]:
    """The lines for a message or a step, with about `room` characters of it."""
    if fact.kind in ("file", "read"):
        return [f"{'Edited' if fact.kind == 'file' else 'Read'}: {safe(file_name(with_tilde(fact.text)))}"]
    if fact.kind == "call":
        return [f"{safe(fact.key) or 'Ran'}: {call_and_end(fact, room)}".removesuffix(": ")]
    if fact.kind in ("decision", "pending"):
        return [quotation(fact)]
    text = fact.text
    if keep_lines or len(text) > room:
        text = within(restored(text, fact.weights), room, keep_lines)
    first, *rest = map(safe, text.split("\n") if keep_lines else [text])
    lines = [f'{who_said(fact)}: "{first}', *(QUOTED_LINE + line for line in rest)]
    lines[-1] += '"'
    return lines


def call_and_end(call: Fact, room: int) -> str:
    """A call and how it ended, as in: `make test` failed: "2 errors"."""
    about = call.text
    longest = max(room - len(call.detail), room // 2, SHORTEST_CALL)
    if len(about) > longest:
        about = clip(_FAR_FOLDERS.sub(f"{GAP}/", about), longest)
    end: str = call.tag
    if call.detail and room - len(about) >= min(SHORTEST_OUTPUT, len(call.detail)):
        end = f'{call.tag or "printed"}: "{safe(ends(call.detail, room - len(about)))}"'
    times = f"({call.count} times)" if call.kind == "call" and call.count > 1 else ""
    return " ".join(filter(None, (about and f"`{safe(about)}`", times, end)))


def who_said(fact: Fact) -> str:
    if fact.kind == "paste":
        return "Pasted by the user, or typed under a paste"
    if fact.kind == "report":
        name = " ".join(filter(None, ("Subagent", safe(fact.key), fact.detail and f'("{safe(fact.detail)}")')))
        return f"{name} {'failed' if fact.tag == 'failed' else 'reported'}"
    if fact.tag == "plan":
        return f"{MARKS[fact.speaker]}, {'approving this' if fact.kind == 'prompt' else 'proposing this'} plan"
    if fact.tag in PROMPTERS:
        return f"Agent, after {PROMPTERS[fact.tag]}"
    return MARKS[fact.speaker]


def file_name(path: str) -> str:
    """A file's name, in quotes if it has marks by which it could pass for a speaker, a heading or several names."""
    return path if _PLAIN_NAME.fullmatch(path) else json.dumps(path, ensure_ascii=False)


def wrapped(line: str, width: int) -> list[str]:
    lines = []
    while len(line) > width:
        cut = line.rfind(". ", width // 2, width) + 1 or line.rfind(" ", width // 4, width) + 1 or width
        lines.append(line[:cut].rstrip())
        line = WRAPPED + line[cut:].lstrip()
    return [*lines, line]
