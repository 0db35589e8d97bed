"""Separates what a person typed from what they pasted. Only the first can give an order."""

from __future__ import annotations

import re

from msgspec import Struct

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
      |Traceback\b|Uncaught\ |File\ "|at\ \S+\ ?\(|npm\ (?:ERR|WARN|error)
      |(?:\w+=)?\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d|[A-Z][a-z]{2}\ +\d+\ \d\d:
      |(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FATAL|FAIL(?:ED)?|NOTICE|E)\b[:\ \]]
      |(?:\w*(?:rror|arning)|fatal|panic)(?:\[\w+\])?:|[\w.]*(?:Error|Exception)(?::|$)
      |\S+\.\w+:\d+[:\ ]|\S+@\S+.*[$#%]\ |(?:From|Subject):\ )""",
    re.VERBOSE,
)
_QUOTATION = re.compile(r"\s*>(?: (?!\S+@\d)|>|$)")  # but not npm's `> app@1.0 build`
_PERHAPS_COMMAND = re.compile(r"\s*> [a-z./]")
_TAGGED = re.compile(r"\s*\[(?!(?i:err|warn|info|debug|fatal|trace|notice|crit))[^\W\d][\w :/-]{1,30}\](?! [$>] )")
_ENCLOSURE = "\0"  # a line that stands where an enclosed paste was
_OPENS_INLINE = re.compile(r": (?=\w*(?:arning|rror|Exception): |Uncaught |Traceback )")
_INDENTED_CODE = re.compile(r"(?: {4}|\t)\s*+(?![-*•]|\d[.)])\S")
_CODE_SIGN = re.compile(r"[=(){};]|^\s*[\w-]+: ")
_HEADING = re.compile(r"#{1,4} +(\S.*)")
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)])")
_ERROR = re.compile(r"(?i)error|exception|fail|fatal|panic")
_LOOKED_AT = 200  # characters at the start of a line that tell what it is


class SplitMessage(Struct, frozen=True):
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
    """A paste whose end is marked is taken out. Where any other ends cannot be known, so all after its start goes with it."""
    text = _PLACEHOLDER.sub("", ends(text, LONGEST_PROMPT)).replace("\\\n", "\n")
    is_long = len(text) > LONG_PROMPT
    pasted = [line for match in _ENCLOSED.finditer(text) for line in match[0].splitlines()]
    text = _ENCLOSED.sub(f"\n{_ENCLOSURE}\n", text)
    lines = _OPENS_INLINE.sub(":\n", text, count=1).strip().splitlines()
    if not is_long and not any(is_machine_line(line) or _introduces(line, cues) for line in lines):
        # A snippet ends where its indentation does.
        pasted += [line for line in lines[1:] if _INDENTED_CODE.match(line) and _CODE_SIGN.search(line)]
        lines = [line.strip() for line in lines if line not in pasted]
    bare = _split_lines([line for line in lines if line.strip()], is_long, cues)
    return SplitMessage(bare.own, pasted + bare.pasted)


def _split_lines(lines: list[str], is_long: bool, cues: Cues) -> SplitMessage:
    own: list[str] = []
    quoted: list[str] = []
    lead = ""  # the line above, which may announce a paste
    is_one_line = len(lines) - lines.count(_ENCLOSURE) == 1
    has_one_tag = not is_one_line and sum(line.lstrip().startswith("[") for line in lines) == 1  # a log has several
    for index, line in enumerate(lines):
        is_announced = _introduces(lead, cues) and not ("?" in lead and _LIST_ITEM.match(line))
        is_printed = is_machine_line(line) and (line[0].isdigit() or not is_one_line)
        is_document = bool(own) and _starts_document(line, lead, is_long)
        lead = ""
        if line == _ENCLOSURE:
            continue
        if _ends_with_its_line(line, is_announced, has_one_tag):
            quoted.append(line)
        elif is_announced or is_printed or is_document or sum(map(len, own)) > LONGEST_OWN:
            return SplitMessage(own, quoted + [rest for rest in lines[index:] if rest != _ENCLOSURE])
        else:
            own.append(line)
            lead = line.strip()
    return SplitMessage(own, quoted)


def _ends_with_its_line(line: str, is_announced: bool, has_one_tag: bool) -> bool:
    """Whether it is a quotation or has a tag. Under "the output:", `> make` is a command, and what follows is its output."""
    if _QUOTATION.match(line):
        return not (is_announced and _PERHAPS_COMMAND.match(line))
    return has_one_tag and not is_announced and bool(_TAGGED.match(line))


def _starts_document(line: str, lead: str, is_long: bool) -> bool:
    if _INDENTED_CODE.match(line):
        return lead.endswith(":") or bool(_CODE_SIGN.search(line))
    return bool(_HEADING.match(line)) and (is_long or lead.endswith(":"))


def is_machine_line(line: str) -> bool:
    """Whether a program seems to have written it."""
    return bool(_MACHINE_LINE.match(line[:_LOOKED_AT]))


def _introduces(line: str, cues: Cues) -> bool:
    return line.rstrip().endswith(":") and cues.within("paste_lead", line[-60:]) is not None
