"""Changes the vault. A memory's file and its index line are one commit, and nothing is erased."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from observer.base.errors import Refused
from observer.base.files import read_text, write_atomic
from observer.memory.vault import front_matter, index
from observer.memory.vault.index import INDEX
from observer.memory.vault.memory import (
    CONFLICT,
    GLOBAL,
    Memory,
    folder_of,
    identity,
    slug,
    with_markers_indented,
    wording,
)
from observer.memory.vault.reading import SIZE_LIMIT, VaultReader, index_folder
from observer.memory.vault.repository import Repository, opened
from observer.text.words import clip


class VaultWriter:
    """The writer of memories and their index lines."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._reader = VaultReader(str(repository.folder))
        self.read = self._reader.read

    def take_in_edits(self) -> None:
        """Commits a person's edits on their own. A file with a secret in it stays out of the history."""
        for path, cause in self.read().unreadable.items():
            if cause == CONFLICT:
                raise Refused(f"{self._repository.folder / path}: {cause}")
        self._rebuild_indexes()
        contents = self.read()
        held_back = {*contents.unreadable, *(path for path, memory in contents.memories.items() if memory.has_secret)}
        if changed := [path for path in self._repository.changed() if path not in held_back]:
            self._repository.commit(changed, "Take in edits to the vault")

    def add(self, memories: Sequence[Memory], message: str = "") -> list[tuple[str, bool]]:
        """For each, its path and whether it is new. One that is there already, even if edited since, is left alone."""
        contents = self.read()
        results = []
        current = contents.current()
        known = {key: each.path for each in current for key in (each.get("id"), identity(each))}
        known |= {each.get("source"): path for path, each in contents.memories.items() if each.get("source")}
        for memory in memories:
            if path := known.get(identity(memory)) or (memory.get("source") and known.get(memory.get("source"))):
                results.append((path, False))
            else:
                known[identity(memory)] = path = self._write(_superseding(memory, current))
                results.append((path, True))
        if new := [path for path, is_new in results if is_new]:
            self._repository.commit(
                [*new, *self._rebuild_indexes()], message or f"Remember: {clip(memories[0].description, 60)}"
            )
        return results

    def amend(self, path: str, fields: dict[str, str], message: str) -> None:
        text = read_text(self._repository.folder / path, SIZE_LIMIT)
        for key, value in fields.items():
            text = front_matter.with_field(text, key, value)
        write_atomic(self._repository.folder / path, text)
        self._repository.commit([path, *self._rebuild_indexes()], message)

    def _write(self, memory: Memory) -> str:
        folder = f"{folder_of(memory.namespace)}{memory.type}"
        path = f"{folder}/{posixpath.basename(memory.path)}"
        while not memory.path or os.path.lexists(self._repository.folder / path):
            # By chance, not by content, so that two clones never add the same path.
            path = f"{folder}/{slug(memory.name)}-{os.urandom(3).hex()}.md"
            memory = replace(memory, path=path)
        ours = {"id": identity(memory), "wording": wording(memory.description), "v": "1"}
        fields = memory.fields | ours | {"namespace": "" if memory.namespace == GLOBAL else memory.namespace}
        write_atomic(self._repository.folder / path, with_markers_indented(front_matter.join(fields, memory.body)))
        return path

    def _rebuild_indexes(self) -> list[str]:
        contents = self.read()
        written = []
        linked = (line.path for line in contents.lines.values() if line.path not in contents.memories)
        unread = {each for each in linked if (self._repository.folder / each).exists()}
        for folder in sorted({"", *contents.indexes, *map(index_folder, contents.memories)}):
            path = folder + INDEX
            before = contents.indexes.get(folder, "")
            if cause := contents.unreadable.get(path):
                raise Refused(f"{self._repository.folder / path}: {cause}")
            own = {key: memory for key, memory in contents.memories.items() if index_folder(key) == folder}
            if (after := index.rebuilt(before, folder, own, contents.lapsed, unread)) != before:
                write_atomic(self._repository.folder / path, after)
                written.append(path)
        return written


def _superseding(memory: Memory, current: Sequence[Memory]) -> Memory:
    """A name that somebody chose stands for one fact, so its newer wording replaces the older."""
    if memory.get("supersedes") or memory.name == slug(memory.description):
        return memory
    older = [each for each in current if (each.name, each.namespace) == (memory.name, memory.namespace)]
    return replace(memory, fields=memory.fields | {"supersedes": older[-1].path}) if older else memory


@contextmanager
def writing(home: str) -> Iterator[VaultWriter]:
    with opened(home) as repository:
        writer = VaultWriter(repository)
        writer.take_in_edits()
        yield writer
