"""Searches for a purged text, and says how to remove it from each place that still holds it."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from observer.base.names import agent_folders
from observer.memory.vault.index import INDEX
from observer.memory.vault.reading import vault_folder
from observer.sources.git import GitError, git
from observer.state.forgetting import MADE_BY_US, PURGED, blanked, stored_pattern
from observer.store.agents import CHECKPOINT, Checkpoint
from observer.store.ledger import DAMAGE, SEGMENT, decoded_row
from observer.store.purged import FILE as TOMBSTONES
from observer.writer import outside
from observer.writer.purging import read


class Remnant(NamedTuple):
    """A place that holds the text, or may."""

    place: str
    why: str
    command: str


def remains(home: str, text: str) -> list[Remnant]:
    """The places where a purged text can still be found."""
    pattern = stored_pattern(outside.spellings(text))
    vault = Path(vault_folder(home))
    agents = [Path(folder) for folder in agent_folders(home)]
    found = [remnant for folder in agents for remnant in _in_agent(folder, pattern)]
    for path in _files(Path(home), skipped={vault, Path(home, TOMBSTONES), *agents}):
        found += _in_file(path, pattern, "it is in the state folder", Path(home), whole=True)
    for path in _files(vault, skipped={vault / ".git"}):
        is_memory = path.suffix == ".md" and path.name != INDEX
        found += _in_file(path, pattern, "the vault is yours to edit", vault, whole=is_memory)
    found += _in_history(vault, pattern)
    written = {path for each in map(str, agents) for path in outside.block_files(each) + outside.standing_files(each)}
    for path in sorted({*written, *outside.service_logs()}):
        found += _in_file(path, pattern, "it is outside what we may change", path, whole=False)
    return found


def _files(folder: Path, skipped: set[Path]) -> Iterator[Path]:
    """All files below a folder, with links and with folders that cannot be listed."""
    try:
        entries = sorted(set(folder.iterdir()) - skipped)
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError:
        yield folder
        return
    for path in entries:
        if path.is_symlink() or path.is_file():
            yield path
        elif path.is_dir():
            yield from _files(path, skipped)


def _content(path: Path) -> str:
    """A file's text without our own placeholder, which a purged text may be part of."""
    try:
        return os.readlink(path) if path.is_symlink() and not path.is_file() else read(path).replace(PURGED, "\0")
    except FileNotFoundError:
        return ""  # the daemon's temporary file


def _in_file(path: Path, pattern: re.Pattern[str], why: str, root: Path, whole: bool) -> list[Remnant]:
    """Searches a file's content, and its name from `root` on. The command removes the `whole` file, or else the lines."""
    removal = shlex.join(["rm", "-f", "--", str(path)])
    if pattern.search(str(path.relative_to(root))):
        return [Remnant(str(path), f"{why}; its name holds the text", removal)]
    try:
        content = _content(path)
    except OSError as error:
        return [Remnant(str(path), f"it cannot be searched ({error.strerror})", removal)]
    if not pattern.search(content):
        return []
    if whole or path.suffix == ".gz":
        return [Remnant(str(path), f"{why}; the command deletes the file", removal)]
    spans = [[content.count("\n", 0, at) + 1 for at in match.span()] for match in pattern.finditer(content)]
    lines = " or ".join(dict.fromkeys(f"$. >= {first} && $. <= {last}" for first, last in spans))
    command = shlex.join(["perl", "-ni", "-e", f"print unless {lines}", os.path.realpath(path)])
    return [Remnant(str(path), f"{why}; the command deletes the lines", command)]


def _in_agent(folder: Path, pattern: re.Pattern[str]) -> list[Remnant]:
    found = []
    for path in _files(folder, set()):
        is_record = path == folder / CHECKPOINT or SEGMENT.fullmatch(path.name)
        remnants = _in_file(path, pattern, "it is the agent's file", folder.parent, whole=True)
        if remnants and is_record and os.access(path, os.R_OK):
            if _record_holds(path, pattern):
                why = "the agent's name, or a path that it is found by, holds the text; stop the agent and the daemon first"
                removal = shlex.join(["rm", "-rf", "--", str(folder)])
                return [Remnant(str(folder), f"{why}, since the command deletes all its memory", removal)]
        else:
            found += remnants
    return found


def _record_holds(path: Path, pattern: re.Pattern[str]) -> bool:
    """Whether a ledger or a checkpoint holds the text.

    Keys, numbers, ids and our fixed words are not the user's text, however they are spelled.
    """
    decode = partial(msgspec.json.decode, type=Checkpoint) if path.name == CHECKPOINT else decoded_row
    for line in filter(pattern.search, _content(path).replace("\0", "~").split("\n")):
        try:
            record = decode(line.encode(errors="surrogateescape"))
        except DAMAGE:
            return True
        if blanked(record, partial(pattern.sub, ""), MADE_BY_US) != record:
            return True
    return False


def _in_history(vault: Path, pattern: re.Pattern[str]) -> list[Remnant]:
    """Searches the vault's git objects, also those that no branch reaches, and git's own logs."""
    if not (own := vault / ".git").exists():
        return []
    why = "the vault's git history holds it"
    try:
        objects = git(str(vault), "cat-file", "--batch-all-objects", "--batch", "--unordered")
        others = (_content(path) for path in _files(own, {own / "objects", own / "hooks"}))
        if not (pattern.search(objects.replace(PURGED, "\0")) or any(map(pattern.search, others))):
            return []
    except (GitError, OSError) as error:
        why = f"the vault's git history cannot be searched ({error})"
    effect = "the command drops the history and the remotes, and keeps the files. A clone keeps its own copy"
    return [Remnant(str(own), f"{why}; {effect}", shlex.join(["rm", "-rf", "--", str(own)]))]
