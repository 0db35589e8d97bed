"""One memory and its file: what it holds, how it is made from a note, and git's conflict markers in it."""

from __future__ import annotations

import os
import posixpath
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import get_args
from urllib.parse import unquote

from observer.base.paths import digest, escaped, with_tilde
from observer.config.schema import MemoryType
from observer.memory.vault import front_matter
from observer.redaction.masking import printable, redact
from observer.state.records import day, stamp_in_seconds
from observer.text.words import clip, counted, one_line

TYPES: tuple[MemoryType, ...] = get_args(MemoryType)
REQUIRED = ("name", "description", "type")
GLOBAL = "global"
SHORT = 300  # characters up to which a text is its own description
_PATH = re.compile(r"(?<![\w:/.@*<{$~-])(?:~?/|\./)?(?:[\w.-]+/)*[\w.-]*\w\.[A-Za-z]\w{0,7}(?![\w/*(@-]|\.\w)")
_HOST = re.compile(r"[\w-]+(?:\.[\w-]+)+/")
_HOW = {
    "decision": "Keep to it, and do not reopen it without a new reason.",
    "rule": "Follow it in this project.",
    "lesson": "Bear it in mind in similar work.",
    "backlog": "Take it up when asked, or when it is its turn.",
    "": "Check that it still holds before you rely on it.",
}
_NO_REASON = "Not recorded."
STOCK_PHRASES = (f"**Why:** {_NO_REASON}", *(f"**How to apply:** {how}" for how in _HOW.values()))
CONFLICT = "it holds git's conflict markers; keep the right side, and take the markers out"
_MARKER = re.compile(r"^(?:<{7}|>{7})(?= |$)", re.MULTILINE)
_FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Memory:
    """One memory: its front matter and its body."""

    path: str  # from the vault's root; empty until it is filed
    fields: dict[str, str]
    body: str
    modified: float = 0
    has_secret: bool = field(default=False, compare=False)

    def get(self, key: str) -> str:
        return self.fields.get(key, "")

    @property
    def name(self) -> str:
        return one_line(self.get("name")) or self.file_name

    @property
    def file_name(self) -> str:
        """Its file's name, without `.md`."""
        return posixpath.basename(self.path)[:-3]

    @cached_property
    def description(self) -> str:
        lines = [line for line in self.body.split("\n") if line.strip()]
        first = next((line for line in lines if not line.startswith("#")), "".join(lines[:1]).lstrip("# "))
        return one_line(self.get("description")) or clip(one_line(first), SHORT)

    @property
    def type(self) -> MemoryType:
        hints = [self.get("type").lower(), *self.path.lower().split("/")[-2:-1], re.split("[_-]", self.name)[0]]
        return next((each for hint in hints for each in TYPES if each == hint), "reference")

    @property
    def namespace(self) -> str:
        """The namespace that its file names. Under `agents/`, the folder decides."""
        named = self.get("namespace")
        folder = index_folder(self.path)
        if folder and folder != folder_of(named):
            return f"agent:{unquote(folder.split('/')[1])}"
        return named or GLOBAL

    @property
    def project(self) -> str:
        return os.path.expanduser(self.get("project") or self.namespace.partition("project:")[2])

    @cached_property
    def at(self) -> float:
        return next(filter(None, (moment(self.get(key)) for key in ("created", "date", "updated"))), self.modified)

    def age(self, now: float) -> str:
        days = int(max(now - self.at, 0) // 86400)
        return f"{counted(days, 'day')} old" if days else "today"

    def doubts(self, now: float) -> list[str]:
        """The reasons why it needs a check. A memory is a claim about the past."""
        due = moment(self.get("review"))
        found = [f"its review was due on {day(due)}"] if due and due + 86400 <= now else []
        existed = self.get("files").split()
        for path in paths_in(f"{self.description}\n{self.body}"):
            # A bare `Node.js` or a file that is yet to be made proves nothing by its absence.
            surely = path in existed or ("/" in path and self.get("kind") != "backlog" and not self.get("checked"))
            placed = path.startswith(("/", "~")) or os.path.isdir(self.project)
            if surely and placed and not _is_there(path, self.project):
                found.append(f"{path} is gone")
        return found


def index_folder(path: str) -> str:
    """The folder whose index lists this file: an agent's, or else the vault's root."""
    parts = path.split("/")
    return f"agents/{parts[1]}/" if len(parts) > 2 and parts[0] == "agents" else ""


def namespace_at(path: str) -> str:
    """The namespace that a path alone implies, for an index or a file that cannot be read."""
    return Memory(path, {}, "").namespace


def moment(text: str) -> float | None:
    """The time that an ISO 8601 text gives, in UTC unless it says otherwise. None for any other text."""
    try:
        found = datetime.fromisoformat(text)
        return found.replace(tzinfo=found.tzinfo or UTC).astimezone(UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def paths_in(text: str) -> list[str]:
    prose = re.sub(r"\w+://\S+|\]\([^)]*\)|(?m:^\*\*Rejected:.*)", " ", text)
    return [path for path in dict.fromkeys(_PATH.findall(prose)) if not _HOST.match(path)]


def _is_there(path: str, project: str) -> bool:
    return os.path.lexists(os.path.join(project, os.path.expanduser(path)))


def existing_paths(text: str, project: str) -> str:
    """The files that a text names and that exist, as a memory's `files` lists them."""
    return " ".join(path for path in paths_in(text) if _is_there(path, project)) if project else ""


def holds_secret(text: str) -> bool:
    return redact(text) != printable(text)


def parse(path: str, text: str, modified: float) -> Memory:
    clean = redact(text)
    fields, body = front_matter.split(clean)
    if not (body or fields.get("description")):
        raise ValueError("it is empty")
    if fields.get("v", "").isdecimal() and int(fields["v"]) > 1:
        raise ValueError("it was written by a newer release; upgrade tmbridge")
    return Memory(path, fields, body, modified, clean != printable(text))


def wording(text: str) -> str:
    """A checksum by which we know words that we wrote from words that a person has changed."""
    return digest(one_line(text))[:8]


def folder_of(namespace: str) -> str:
    return f"agents/{escaped(namespace.removeprefix('agent:'))}/" if namespace.startswith("agent:") else ""


def slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower().replace("'", ""))[:6])[:48].rstrip("-") or "memory"


def compose(text: str, at: float, review_at: float, given: dict[str, str], project: str = "") -> Memory:
    """Builds a new memory from a text, redacted.

    `given` holds `why`, `rejected` and `how`, and any fields of the front matter.
    """
    text = redact(text).strip()
    given = {key: redact(value) for key, value in given.items() if value}
    why = given.pop("why", _NO_REASON)
    rejected = given.pop("rejected", "")
    how = given.pop("how", _HOW.get(given.get("kind", ""), _HOW[""]))
    parts = [text, f"**Why:** {why}", rejected and f"**Rejected:** {rejected}", f"**How to apply:** {how}"]
    fields = {"name": slug(text), "description": clip(one_line(text), SHORT), "type": "project"} | given
    fields |= {"created": stamp_in_seconds(at), "review": given.get("review") or day(review_at)}
    fields |= {"project": project and with_tilde(project), "files": existing_paths(text, project)}
    return Memory("", fields, "\n\n".join(filter(None, parts)))


def identity(memory: Memory) -> str:
    """A checksum that two memories share if they say the same in one namespace."""
    return digest(f"{memory.namespace} {one_line(memory.description).lower()} {one_line(memory.body).lower()}")


def has_conflict(text: str) -> bool:
    """Whether a text holds git's conflict markers. Those in a code block are somebody's example."""
    return bool(_MARKER.search(text) and _MARKER.search(_FENCED.sub("", text)))


def with_markers_indented(text: str) -> str:
    """Indents git's conflict markers, so that a new memory which quotes a conflict is not taken for one."""
    return _MARKER.sub(r" \g<0>", text) if has_conflict(text) else text
