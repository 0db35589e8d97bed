"""Finds one memory by its name or path, among those that a reader may see."""

from __future__ import annotations

import posixpath
from collections.abc import Callable

from observer.base.errors import Refused
from observer.memory.vault import front_matter
from observer.memory.vault.memory import Memory, namespace_at
from observer.memory.vault.reading import Contents


def find(vault: Contents, wanted: str, allows: Callable[[str], bool]) -> Memory:
    """The memory with this path or name. One that may not be read is answered like one that is not there."""
    readable = [memory for memory in vault.memories.values() if allows(memory.namespace)]
    bare = wanted.removesuffix(".md")
    named = [each for each in readable if each.path[:-3] == bare] or [
        each for each in readable if bare.lower() in (each.name.lower(), posixpath.basename(each.path)[:-3].lower())
    ]
    named = [each for each in named if each.path not in vault.lapsed] or named[-1:]
    if len(named) > 1:
        raise Refused(f"several memories are named `{wanted}`; give one of: {', '.join(each.path for each in named)}")
    if not named:
        cause = next((f"{path}: {cause}" for path, cause in vault.unreadable.items() if path[:-3] == bare), None)
        raise Refused(
            cause
            if cause and allows(namespace_at(f"{bare}.md"))
            else f"there is no memory `{wanted}`; `tmbridge vault list` shows them"
        )
    return named[0]


def remarks_on(vault: Contents, memory: Memory, now: float) -> list[str]:
    lapsed = vault.lapsed.get(memory.path)
    return [memory.age(now), *([lapsed] if lapsed else [f"needs a check: {doubt}" for doubt in memory.doubts(now)])]


def render_memory(vault: Contents, memory: Memory, now: float) -> str:
    shown = {key: value for key, value in memory.fields.items() if key not in ("id", "wording", "source", "v")}
    return f"{memory.path} ({'; '.join(remarks_on(vault, memory, now))})\n{front_matter.join(shown, memory.body)}"
