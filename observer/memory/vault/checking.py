"""What `vault check` finds."""

from __future__ import annotations

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import unquote

import msgspec

from observer.memory.vault.index import INDEX, is_reworded, read_line
from observer.memory.vault.memory import CONFLICT, REQUIRED, TYPES, Memory, holds_secret, moment
from observer.memory.vault.reading import Contents
from observer.memory.vault.repository import obstacle
from observer.sources.git import GitError

_FIX = "`tmbridge vault check --fix` mends the index"
_SECRET = "take it out, and change the secret if it was committed"


class VaultProblem(msgspec.Struct):
    """One problem in the vault."""

    path: str
    problem: str
    detail: str


def findings(folder: str, contents: Contents, now: float) -> list[VaultProblem]:
    found = [
        VaultProblem(path, "conflict" if cause == CONFLICT else "unreadable", cause)
        for path, cause in contents.unreadable.items()
    ]
    found += _in_repository(folder)
    found += _in_indexes(folder, contents)
    names = {name for memory in contents.memories.values() for name in (memory.name, memory.file_name)}
    for path, memory in contents.memories.items():
        found += _in_file(folder, memory, names)
        if not (line := contents.lines.get(path)):
            found.append(VaultProblem(path, "orphan", f"it has no line in the index; {_FIX}"))
        elif line.text not in ("", memory.description) and not is_reworded(line, memory):
            found.append(VaultProblem(path, "outdated line", f"its description has changed; {_FIX}"))
        if path not in contents.lapsed and (doubts := memory.doubts(now)):
            found.append(VaultProblem(path, "stale", f"needs a check: {'; '.join(doubts)}"))
    return sorted(found, key=lambda finding: finding.path)


def _in_repository(folder: str) -> Iterator[VaultProblem]:
    try:
        if os.path.exists(f"{folder}/.git") and (cause := obstacle(folder)):
            yield VaultProblem(".git", "git state", cause)
    except GitError as error:
        yield VaultProblem(".git", "git state", str(error))


def _in_indexes(folder: str, contents: Contents) -> Iterator[VaultProblem]:
    for inside, text in contents.indexes.items():
        listed = Counter(line.path for each in text.split("\n") if (line := read_line(each, inside)))
        for path, count in listed.items():
            if not os.path.exists(f"{folder}/{path}"):
                yield VaultProblem(inside + INDEX, "broken link", f"{path} is not there; {_FIX}")
            elif count > 1:
                yield VaultProblem(inside + INDEX, "doubled line", f"{path} is listed {count} times; {_FIX}")
        if holds_secret(text):
            yield VaultProblem(inside + INDEX, "secret", _SECRET)


def _in_file(folder: str, memory: Memory, names: set[str]) -> Iterator[VaultProblem]:
    path = memory.path
    if missing := [key for key in REQUIRED if not memory.get(key)]:
        yield VaultProblem(path, "missing fields", f"its front matter needs: {', '.join(missing)}")
    if memory.get("type") and memory.get("type").lower() not in TYPES:
        yield VaultProblem(path, "bad field", f"`type` must be one of: {', '.join(TYPES)}")
    for key in ("created", "review"):
        if memory.get(key) and moment(memory.get(key)) is None:
            yield VaultProblem(path, "bad field", f"`{key}` must be a date such as 2026-04-21")
    if memory.has_secret:
        yield VaultProblem(path, "secret", _SECRET)
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", memory.body)
    relative = re.findall(r"\]\((?![/~]|\w+:)([^)#]+\.md)", prose)
    links = [posixpath.join(posixpath.dirname(path), unquote(link)) for link in relative]
    for link in filter(None, [*links, memory.get("supersedes")]):
        if not os.path.exists(f"{folder}/{link}"):
            yield VaultProblem(path, "broken link", f"{posixpath.normpath(link)} is not there")
    for name in re.findall(r"\[\[([^]|#\n]+)[^]\n]*\]\]", prose):
        if name.removesuffix(".md") not in names:
            yield VaultProblem(path, "broken link", f"no memory is named {name}")
