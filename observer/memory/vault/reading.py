"""Reads the vault. The files are the truth, so a person's edit counts from the moment it is saved."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

from observer.base.errors import Refused, cause_of
from observer.base.files import fingerprint, read_text, storable
from observer.memory.vault import index
from observer.memory.vault.index import INDEX
from observer.memory.vault.memory import CONFLICT, Memory, has_conflict, index_folder, parse, wording
from observer.redaction.masking import redact
from observer.state.forgetting import without_purged
from observer.state.records import Tombstone
from observer.store.purged import purged_texts

SIZE_LIMIT = 256 << 10
INDEX_LIMIT = 16 << 20


def vault_folder(home: str) -> str:
    return os.path.join(home, "vault")


@dataclass
class Contents:
    """All that one reading of the vault found."""

    memories: dict[str, Memory] = field(default_factory=dict)  # by path
    indexes: dict[str, str] = field(default_factory=dict)  # by folder
    unreadable: dict[str, str] = field(default_factory=dict)  # by path, the cause

    @cached_property
    def lapsed(self) -> dict[str, str]:
        """Why each retired or superseded memory no longer holds, by its path."""
        retired = {path: "retired" for path, memory in self.memories.items() if memory.get("retired")}
        return retired | {
            old: f"superseded by {path}"
            for path, memory in self.memories.items()
            if (old := memory.get("supersedes")) in self.memories and old != path
        }

    @cached_property
    def lines(self) -> dict[str, index.IndexLine]:
        read = (index.read_line(line, folder) for folder, text in self.indexes.items() for line in text.split("\n"))
        return {line.path: line for line in read if line}

    def current(self) -> list[Memory]:
        """The memories that still hold, oldest first."""
        holding = (memory for path, memory in self.memories.items() if path not in self.lapsed)
        return sorted(holding, key=lambda memory: memory.at)

    def summary(self, memory: Memory) -> str:
        """A memory's description, as its file and its index line give it.

        A person may have corrected the file, the index line, or both.
        """
        line = self.lines.get(memory.path)
        if not (line and index.is_reworded(line, memory)):
            return memory.description
        untouched = wording(memory.description) == memory.get("wording")
        return redact(line.text) if untouched else f"{memory.description} ({redact(line.text)})"


class VaultReader:
    """A caching reader of the vault. Reads again only the files that changed."""

    def __init__(self, folder: str, purged: Callable[[], list[Tombstone]] = list) -> None:
        self.folder = folder
        self._purged = purged
        self._stones: list[Tombstone] = []
        self._seen: dict[str, tuple[int, ...] | None] = {}
        self._contents = Contents()

    def files(self) -> dict[str, tuple[int, ...] | None]:
        return {path: fingerprint(f"{self.folder}/{path}") for path in _markdown_files(self.folder)}

    def read(self) -> Contents:
        if (stones := self._purged()) != self._stones:
            self._stones = stones
            self._seen = {}
            self._contents = Contents()
        if (files := self.files()) == self._seen:
            return self._contents
        contents = Contents()
        for path, mark in files.items():
            if without_purged(path, stones) != path:
                continue  # it cannot be shown without its name
            try:
                if storable(path) != path:
                    raise Refused("its name is not UTF-8; rename it")
                if path.upper() == (index_folder(path) + INDEX).upper():
                    contents.indexes[index_folder(path)] = self._text(path, INDEX_LIMIT)
                elif mark and mark == self._seen.get(path) and path in self._contents.memories:
                    contents.memories[path] = self._contents.memories[path]
                elif mark:
                    contents.memories[path] = parse(path, self._text(path, SIZE_LIMIT), mark[2] / 1e9)
            except (Refused, ValueError) as error:
                contents.unreadable[storable(path)] = str(error).removeprefix(f"{self.folder}/{path}: ")
            except Exception as error:  # one file must not keep the others from being read
                contents.unreadable[storable(path)] = cause_of(error)
        self._seen = files
        self._contents = contents
        return contents

    def _text(self, path: str, limit: int) -> str:
        text = read_text(f"{self.folder}/{path}", limit)
        if has_conflict(text):
            raise ValueError(CONFLICT)
        return without_purged(text, self._stones)


def shown_vault(home: str) -> VaultReader:
    """A reader that hides what was purged. Whatever writes to the vault reads it as it is."""
    return VaultReader(vault_folder(home), partial(purged_texts, home))


def _markdown_files(root: str, inside: str = "") -> Iterator[str]:
    """The paths of a vault's files. Links are not followed: one could lead into another agent's folder."""
    try:
        entries = sorted(os.scandir(f"{root}/{inside}"), key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in (each for each in entries if each.name[0] != "."):
        name = entry.name.lower()
        if entry.is_dir(follow_symlinks=False):
            yield from _markdown_files(root, f"{inside}{entry.name}/")
        elif entry.is_file(follow_symlinks=False) and name.endswith(".md") and name != "readme.md":
            yield inside + entry.name
