"""The vault as one caller sees it: the operator sees all of it, and an agent its own scope."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from observer.base.errors import Refused
from observer.base.notes import LONGEST_TEXT, Caller, drop_note, named
from observer.base.project import project_of, repository_of
from observer.config.schema import Config
from observer.memory.namespaces import Scope, chosen_namespace, may_write
from observer.memory.vault import front_matter
from observer.memory.vault.memory import GLOBAL, Memory, namespace_at
from observer.memory.vault.reading import Contents, shown_vault
from observer.memory.vault.writing import writing
from observer.text.words import clip

_FILED = ("name", "description", "type", "namespace", "supersedes", "review")


def find(vault: Contents, wanted: str, allows: Callable[[str], bool]) -> Memory:
    """The memory with this path or name. One that may not be read is answered like one that is not there."""
    readable = [memory for memory in vault.memories.values() if allows(memory.namespace)]
    bare = wanted.removesuffix(".md")
    found = [each for each in readable if each.path[:-3] == bare]
    found = found or [each for each in readable if bare.lower() in (each.name.lower(), each.file_name.lower())]
    found = [each for each in found if each.path not in vault.lapsed] or found[-1:]
    if len(found) > 1:
        raise Refused(f"several memories are named `{wanted}`; give one of: {', '.join(each.path for each in found)}")
    if found:
        return found[0]
    for path, cause in vault.unreadable.items():
        if path[:-3] == bare and allows(namespace_at(path)):
            raise Refused(f"{path}: {cause}")
    raise Refused(f"there is no memory `{wanted}`; `tmbridge vault list` shows them")


def remarks_on(vault: Contents, memory: Memory, now: float) -> list[str]:
    lapsed = vault.lapsed.get(memory.path)
    return [memory.age(now), *([lapsed] if lapsed else [f"needs a check: {doubt}" for doubt in memory.doubts(now)])]


def render_memory(vault: Contents, memory: Memory, now: float) -> str:
    shown = {key: value for key, value in memory.fields.items() if key not in ("id", "wording", "source", "v")}
    return f"{memory.path} ({'; '.join(remarks_on(vault, memory, now))})\n{front_matter.join(shown, memory.body)}"


@dataclass(frozen=True)
class VaultView:
    """The vault, limited to what one caller may read and write."""

    home: str
    config: Config
    caller: Caller
    agent: str | None
    scope: Scope

    def read(self) -> Contents:
        return shown_vault(self.home).read()

    def find(self, vault: Contents, wanted: str) -> Memory:
        return find(vault, wanted, self.scope.allows)

    def namespace(self, given: str) -> str:
        return chosen_namespace(self.home, self.config, given, self.agent, project_of(os.getcwd()))

    def default_namespace(self, sort: str) -> str:
        return self.namespace("project") if sort == "project" and repository_of(os.getcwd()) else GLOBAL

    @property
    def author(self) -> str:
        if self.caller.is_person:
            return "person"
        return f"agent:{self.agent}" if self.agent else "script"

    def write(self, memories: Sequence[Memory], message: str = "") -> tuple[list[tuple[str, bool]], int]:
        """Adds memories. One that is another's to write becomes a proposal.

        Returns what `VaultWriter.add` does, and the number of proposals.
        """
        own = [each for each in memories if self.may_write(each)]
        others = [each for each in memories if not self.may_write(each)]
        for memory in others:
            filing = {key: memory.get(key) for key in _FILED if memory.get(key)} | {"body": memory.body}
            text = clip(memory.body.partition("\n\n**Why:**")[0] or memory.description, LONGEST_TEXT)
            drop_note(self.home, named(self.agent, self.caller), self.caller, "memory", text, filing=filing)
        if not own:
            return [], len(others)
        with writing(self.home) as vault:
            signed = [replace(each, fields={"approved_by": self.author} | each.fields) for each in own]
            return vault.add(signed, message), len(others)

    def may_write(self, memory: Memory) -> bool:
        if self.caller.is_person:
            return True
        by_script = not (self.agent or self.caller.pid)
        if by_script and memory.namespace.startswith("agent:"):
            return True
        return may_write(self.home, self.config, self.agent, memory)
