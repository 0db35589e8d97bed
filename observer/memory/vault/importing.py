"""Reads another vault, or an agent program's own memory folder, as memories to add to ours."""

from __future__ import annotations

import os
from dataclasses import replace

from observer.base.errors import Refused
from observer.base.project import is_inside
from observer.memory.vault.index import INDEX, loose_lines
from observer.memory.vault.memory import GLOBAL, Memory, compose, folder_of, identity, namespace_at
from observer.memory.vault.reading import VaultReader
from observer.state.records import stamp_in_seconds

MOST_FILES = 20_000


def read_foreign(
    folder: str, ours: str, namespace: str | None, here: str, review_at: float
) -> tuple[list[Memory], list[str]]:
    """The memories, and the files that were refused. `here` is the namespace for a flat folder's project memories."""
    folder, reader = os.path.realpath(folder), VaultReader(os.path.realpath(folder))
    if is_inside(folder, os.path.realpath(ours)) or is_inside(os.path.realpath(ours), folder):
        raise Refused(f"{folder} overlaps the vault itself; give the folder of another")
    if len(reader.files()) > MOST_FILES:
        raise Refused(f"{folder} holds over {MOST_FILES} Markdown files; is this the right folder?")
    contents = reader.read()
    if not (
        contents.indexes or contents.unreadable or any(each.get("description") for each in contents.memories.values())
    ):
        raise Refused(f"{folder} holds no {INDEX}, and no file with `description` in its front matter")
    found = list(contents.memories.values())
    for inside, text in contents.indexes.items():
        written = os.path.getmtime(f"{folder}/{inside}")
        theirs = {"namespace": namespace_at(f"{inside}{INDEX}")}
        found += [compose(line, written, review_at, theirs | {"type": "reference"}) for line in loose_lines(text)]

    def placed(memory: Memory) -> Memory:
        is_local = "/" not in memory.path and memory.type == "project" and memory.namespace == GLOBAL
        private = memory.namespace.startswith("agent:")
        where = memory.namespace if private else namespace or (here if is_local else memory.namespace)
        fields = {"name": memory.name, "description": memory.description} | {
            k: v for k, v in memory.fields.items() if v
        }
        fields |= {"type": memory.type, "namespace": where, "created": stamp_in_seconds(memory.at)}
        fields.pop("metadata", None)
        name = os.path.basename(memory.path)
        memory = replace(memory, path=name and f"{folder_of(where)}{memory.type}/{name}", fields=fields)
        return replace(memory, fields=fields | {"source": memory.get("source") or identity(memory)})

    return list(map(placed, found)), [f"{folder}/{path}: {cause}" for path, cause in contents.unreadable.items()]
