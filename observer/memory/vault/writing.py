"""Changes the vault. A memory's file and its index line are one commit, and nothing is erased."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from observer.base.errors import Refused
from observer.base.files import read_if_there, read_text, write_atomic
from observer.memory.vault import front_matter, index
from observer.memory.vault.index import INDEX
from observer.memory.vault.memory import (
    CONFLICT,
    GLOBAL,
    Memory,
    folder_of,
    holds_secret,
    identity,
    index_folder,
    slug,
    with_markers_indented,
    wording,
)
from observer.memory.vault.reading import SIZE_LIMIT, VaultReader
from observer.memory.vault.repository import Repository, opened
from observer.text.words import clip


class VaultWriter:
    """The writer of memories and their index lines."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self.read = VaultReader(str(repository.folder)).read

    def take_in_edits(self) -> None:
        """Commits a person's edits on their own."""
        for path, cause in self.read().unreadable.items():
            if cause == CONFLICT:
                raise Refused(f"{self._repository.folder / path}: {cause}")
        self._rebuild_indexes()
        if changed := self._fit_for_history(self._repository.changed()):
            self._repository.commit(changed, "Take in edits to the vault")

    def add(self, memories: Sequence[Memory], message: str = "") -> list[tuple[str, bool]]:
        """Adds memories in one commit, and gives each one's path and whether it is new.

        One that is there already, even if edited since, is left alone.
        """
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
            indexes = self._fit_for_history(self._rebuild_indexes())
            self._repository.commit(new + indexes, message or f"Remember: {clip(memories[0].description, 60)}")
        return results

    def amend(self, path: str, fields: dict[str, str], message: str) -> None:
        """Sets fields in a memory's front matter."""
        text = read_text(self._repository.folder / path, SIZE_LIMIT)
        for key, value in fields.items():
            text = front_matter.with_field(text, key, value)
        write_atomic(self._repository.folder / path, text)
        if changed := self._fit_for_history([path, *self._rebuild_indexes()]):
            self._repository.commit(changed, message)

    def _fit_for_history(self, paths: list[str]) -> list[str]:
        """The paths without the files that hold a secret or cannot be read. A commit may be pushed, and lasts."""
        unreadable = self.read().unreadable
        texts = {path: read_if_there(self._repository.folder / path) or b"" for path in paths if path not in unreadable}
        return [
            path
            for path, text in texts.items()
            if not holds_secret(text.decode("utf-8-sig", "replace").replace("\r", ""))
        ]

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
        """Brings each index up to date, and returns the paths of those that changed."""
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
    """A memory that supersedes the current one of its name, if somebody chose that name. It stands for one fact."""
    if memory.get("supersedes") or memory.name == slug(memory.description):
        return memory
    older = [each for each in current if (each.name, each.namespace) == (memory.name, memory.namespace)]
    return replace(memory, fields=memory.fields | {"supersedes": older[-1].path}) if older else memory


@contextmanager
def writing(home: str) -> Iterator[VaultWriter]:
    """Opens the vault for a change, after committing what a person has edited."""
    with opened(home) as repository:
        writer = VaultWriter(repository)
        writer.take_in_edits()
        yield writer
