"""Gathers what a warm start needs from outside the ledger: the vault, the project's charter and its own files."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from observer.base.errors import Refused
from observer.base.files import read_if_there, read_text, write_atomic
from observer.base.paths import project_key
from observer.base.project import main_worktree
from observer.config.schema import Config
from observer.memory.lost import loss_warnings
from observer.memory.namespaces import Scope
from observer.memory.rules import is_rule, rule_fact
from observer.memory.vault.index import INDEX, loose_lines
from observer.memory.vault.memory import Memory, namespace_at
from observer.memory.vault.reading import Contents, shown_vault
from observer.redaction.masking import redact
from observer.state.records import Fact

SIZE_LIMIT = 64 << 10
_VERSION = "<!-- tmbridge charter 1 -->"
SECTIONS = {"why": "Why it exists", "gate": "The gate"}
TEMPLATE = f"{_VERSION}\n" + "".join(f"## {title}\n\n\n" for title in SECTIONS.values())

PROJECT_FILES = ("status.md", "backlog.md", "lessons.md")
_PLACES = ("", "docs/", "tasks/")


def charter_path(home: str, project: str) -> str:
    return os.path.join(home, "charters", f"{project_key(main_worktree(project))}.md")


def read_charter(home: str, project: str) -> str:
    """A project's charter: why it exists, and the gate that decides what work counts. It is the person's file."""
    path = charter_path(home, project)
    text = read_text(path, SIZE_LIMIT) if os.path.exists(path) else TEMPLATE
    return "" if text.split() == TEMPLATE.split() else redact(text.replace(_VERSION, "")).strip()


def write_charter(home: str, project: str, text: str) -> None:
    path = charter_path(home, project)
    content = f"{_VERSION}\n{redact(text.replace(_VERSION, '')).strip()}\n"
    if (before := read_if_there(path)) and before != content.encode():
        write_atomic(f"{path}.previous", before)
    write_atomic(path, content)


def with_section(text: str, title: str, words: str) -> str:
    """A charter's text with one section replaced, or added."""
    section = f"## {title}\n\n{words.strip()}\n\n"
    edited, found = re.subn(rf"(?ims)^## {title}\s*$.*?(?=^## |\Z)", lambda _: section, text, count=1)
    return (edited if found else f"{text}\n\n{section}").strip()


@dataclass(frozen=True)
class LastingMemory:
    """What a warm start shows from outside the ledger."""

    vault: Contents = field(default_factory=Contents)
    memories: list[Memory] = field(default_factory=list)  # those that hold and may be read, oldest first
    own: list[Memory] = field(default_factory=list)
    loose: list[str] = field(default_factory=list)  # lines that a person wrote straight into an index
    charter: str = ""
    project_files: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def rules(self) -> list[Fact]:
        return [rule_fact(self.vault, memory) for memory in self.memories if is_rule(memory)]

    @property
    def backlog(self) -> dict[str, str]:
        return {each.path: self.vault.summary(each) for each in self.own if each.get("kind") == "backlog"}


class LastingMemoryCache:
    """A cache of lasting memory for each agent and project."""

    def __init__(self, home: str, config: Config) -> None:
        self.home = home
        self.config = config
        self._reader = shown_vault(home)
        self._kept: dict[tuple[str, str], tuple[float, LastingMemory]] = {}

    def forget(self) -> None:
        self._kept = {}

    def lasting(self, agent: str, project: str, max_age: float = 0) -> LastingMemory:
        """The lasting memory for an agent in a project. An answer that is under `max_age` seconds old will do."""
        now = time.monotonic()
        if (kept := self._kept.get((agent, project))) is None or now - kept[0] >= max_age:
            kept = self._kept[agent, project] = now, self._gather(agent, project)
        return kept[1]

    def _gather(self, agent: str, project: str) -> LastingMemory:
        vault = Contents()
        charter = ""
        warnings: list[str] = []
        try:
            warnings += map(str, loss_warnings(self.home))
            vault = self._reader.read()
            charter = read_charter(self.home, project)
        except (Refused, OSError) as error:
            warnings.append(f"some lasting memory is left out: {error}")
        scope = Scope.of(self.home, self.config, agent, project)
        if unread := sum(scope.allows(namespace_at(path)) for path in vault.unreadable):
            warnings.append(f"{unread} file(s) in the vault cannot be read; see `tmbridge vault check`")
        memories = [memory for memory in vault.current() if scope.allows(memory.namespace)]
        indexes = (text for folder, text in vault.indexes.items() if scope.allows(namespace_at(folder + INDEX)))
        loose = [redact(line) for text in indexes for line in loose_lines(text)]
        own = list(filter(scope.owns, memories))
        return LastingMemory(vault, memories, own, loose, charter, _project_files(project), warnings)


def _project_files(project: str) -> list[str]:
    found = []
    for place in _PLACES:
        with suppress(OSError):
            names = sorted(os.listdir(f"{project}/{place}"))
            found += [place + name for name in names if name.lower() in PROJECT_FILES]
    return found
