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
    """The memories in a folder, and the files that were refused.

    A `namespace` takes all that is shared. Without one, a flat folder's project memories go to `here`.
    """
    folder = os.path.realpath(folder)
    reader = VaultReader(folder)
    if is_inside(folder, os.path.realpath(ours)) or is_inside(os.path.realpath(ours), folder):
        raise Refused(f"{folder} overlaps the vault itself; give the folder of another")
    if len(reader.files()) > MOST_FILES:
        raise Refused(f"{folder} holds over {MOST_FILES} Markdown files; is this the right folder?")
    contents = reader.read()
    found = list(contents.memories.values())
    if not (contents.indexes or contents.unreadable or any(each.get("description") for each in found)):
        raise Refused(f"{folder} holds no {INDEX}, and no file with `description` in its front matter")
    for inside, text in contents.indexes.items():
        written = os.path.getmtime(f"{folder}/{inside}")
        given = {"namespace": namespace_at(f"{inside}{INDEX}"), "type": "reference"}
        found += [compose(line, written, review_at, given) for line in loose_lines(text)]
    memories = [_filed_under(memory, _namespace_for(memory, namespace, here)) for memory in found]
    return memories, [f"{folder}/{path}: {cause}" for path, cause in contents.unreadable.items()]


def _namespace_for(memory: Memory, chosen: str | None, here: str) -> str:
    if memory.namespace.startswith("agent:"):
        return memory.namespace
    is_local = "/" not in memory.path and memory.type == "project" and memory.namespace == GLOBAL
    return chosen or (here if is_local else memory.namespace)


def _filed_under(memory: Memory, namespace: str) -> Memory:
    """A foreign memory with the path and the fields that it gets in our vault."""
    fields = {"name": memory.name, "description": memory.description}
    fields |= {key: value for key, value in memory.fields.items() if value and key != "metadata"}
    fields |= {"type": memory.type, "namespace": namespace, "created": stamp_in_seconds(memory.at)}
    name = os.path.basename(memory.path)
    filed = replace(memory, path=name and f"{folder_of(namespace)}{memory.type}/{name}", fields=fields)
    source = memory.get("source")
    if not (source and memory.get("wording")):  # only our own tells memories apart; another's may be just `chat`
        source = f"{source} {identity(filed)}".strip()
    return replace(filed, fields=fields | {"source": source})
