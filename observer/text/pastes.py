"""Separates what a person typed from what they pasted. Only the first can give an order."""

from __future__ import annotations

import re
from dataclasses import dataclass

from observer.config.cues import Cues
from observer.text.abridging import ends

LONGEST_PROMPT = 40_000
LONG_PROMPT = 1000  # nearly everything longer is a pasted log or review
LONGEST_OWN = 4000
_ENCLOSED = re.compile(
    r"```.*?(?:```|\Z)|<(pasted[\w-]*|log|output|file)\b[^>]{0,200}>.*?(?:</\1[^>]{0,200}>|\Z)", re.DOTALL
)
_PLACEHOLDER = re.compile(r"\[(?:Pasted|Image)\b[^\]\n]{0,300}\]")
_MACHINE_LINE = re.compile(
    r"""\s*+(?:[>$%❯]\ |\+\+\+|---|===|@@|diff\ --git|[{}\[<|│┃⎿●✕■⏺]|//|/\*
      |Traceback\b|File\ "|at\ \S+\ ?\(|npm\ (?:ERR|WARN|error)
      |(?:\w+=)?\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d|[A-Z][a-z]{2}\ +\d+\ \d\d:
      |(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FATAL|FAIL(?:ED)?|NOTICE|E)\b[:\ \]]
      |(?:error|[Ww]arning|fatal|panic)(?:\[\w+\])?:|[\w.]*(?:Error|Exception)(?::|$)
      |\S+\.\w+:\d+[:\ ]|\S+@\S+.*[$#%]\ |(?:From|Subject):\ )""",
    re.VERBOSE,
)
_OPENS_INLINE = re.compile(r": (?=\w*(?:arning|rror|Exception): |Uncaught |Traceback )")
_INDENTED_CODE = re.compile(r"(?: {4}|\t)\s*+(?![-*•]|\d[.)])\S")
_CODE_SIGN = re.compile(r"[=(){};]|^\s*[\w-]+: ")
_HEADING = re.compile(r"#{1,4} +(\S.*)")
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)])")
_ERROR = re.compile(r"(?i)error|exception|fail|fatal|panic")
_LOOKED_AT = 200  # characters at the start of a line that tell what it is


@dataclass(frozen=True)
class SplitMessage:
    """A user's message, as the lines that they typed and those that they pasted."""

    own: list[str]
    pasted: list[str]

    @property
    def gist(self) -> list[str]:
        """A document's title and opening, a log's last error, or else the first line."""
        lines = [line.strip() for line in self.pasted if line.strip() and not line.startswith(("```", "<"))]
        if lines and (title := _HEADING.match(lines[0])):
            return [title[1], *[line for line in lines if not _HEADING.match(line)][:1]]
        errors = [line for line in lines[1:] if len(line) < 300 and _ERROR.search(line)]
        return lines[:1] + errors[-1:]


def split_message(text: str, cues: Cues) -> SplitMessage:
    text = _PLACEHOLDER.sub("", ends(text, LONGEST_PROMPT)).replace("\\\n", "\n")
    pasted = [line for match in _ENCLOSED.finditer(text) for line in match[0].splitlines()]
    lines = _OPENS_INLINE.sub(":\n> ", _ENCLOSED.sub("\n", text), count=1).strip().splitlines()
    if len(text) <= LONG_PROMPT and not any(is_machine_line(line) or _introduces(line, cues) for line in lines):
        # A snippet ends where its indentation does.
        pasted += [line for line in lines[1:] if _INDENTED_CODE.match(line) and _CODE_SIGN.search(line)]
        lines = [line.strip() for line in lines if line not in pasted]
    start = _paste_start(lines, len(text) > LONG_PROMPT, bool(pasted), cues)
    # Where a bare paste ends cannot be known, so nothing after its start is trusted.
    return SplitMessage([line for line in lines[:start] if line.strip()], pasted + lines[start:])


def _paste_start(lines: list[str], long: bool, enclosed: bool, cues: Cues) -> int:
    lead, length = "", 0
    for index, line in enumerate(lines):
        if not line.strip():
            continue
        if length > LONGEST_OWN or (is_machine_line(line) and (len(lines) > 1 or re.match(r"> |\d", line))):
            return index
        if index and _starts_document(line, lead, long):
            return index
        if not enclosed and _introduces(lead, cues) and not (_LIST_ITEM.match(line) and "?" in lead):
            return index
        lead, length = line.strip(), length + len(line)
    return len(lines)


def _starts_document(line: str, lead: str, long: bool) -> bool:
    if _INDENTED_CODE.match(line):
        return lead.endswith(":") or bool(_CODE_SIGN.search(line))
    return bool(_HEADING.match(line)) and (long or lead.endswith(":"))


def is_machine_line(line: str) -> bool:
    """Whether a program seems to have written it."""
    return bool(_MACHINE_LINE.match(line[:_LOOKED_AT]))


def _introduces(line: str, cues: Cues) -> bool:
    return line.rstrip().endswith(":") and cues.within("paste_lead", line[-60:]) is not None
