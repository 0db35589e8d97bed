"""Blanks a text in all that we store. Only this module rewrites a ledger."""

from __future__ import annotations

import gzip
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from observer.base.errors import Problem
from observer.base.files import write_atomic
from observer.base.names import aliases
from observer.base.ours import MARKER
from observer.base.paths import ASIDE, CARD, PENDING, digest
from observer.delivery.standing_file import NOBODYS
from observer.handshake.quoting import safe
from observer.handshake.render import NAME_IN_TITLE, TITLE
from observer.state.forgetting import PURGED, Blank, blanked, emptied, purge_pattern, stored_pattern
from observer.state.records import Row
from observer.store.agents import CHECKPOINT
from observer.store.ledger import DAMAGE, SEGMENT, Ledger, decoded_row, unpacked
from observer.store.user_file import keep_block
from observer.text.words import clip
from observer.writer import outside
from observer.writer.agent_store import AgentStore

_BLOCK = re.compile(r"(?s)<!-- tmbridge:begin\b[^\n]*\n(.*?)<!-- tmbridge:end -->")

_FREELY_NAMED = (ASIDE, PENDING, "merged")  # folders whose entries are named after something of the user's


def purge(store: AgentStore, text: str) -> None:
    """Blanks the text in each of an agent's files, and with no text all words."""
    folder = Path(store.folder)
    try:
        (folder / CHECKPOINT).unlink(missing_ok=True)  # its offsets are about to be wrong
        outside.remember_configured(store.folder, store.name, store.lasting_cache.config)
        if text:
            _purge_text(store, folder, text)
        else:
            _purge_everything(store, folder)
    finally:
        store.reload()  # even after a failure, or the next append would cut the ledger at its old length


def purge_shared(home: str, text: str) -> None:
    """Blanks the text in the files that belong to no agent."""
    blank = _file_blank(text)
    for path in _files_in(Path(home, "charters")):
        blank_file(path, blank)
    for path in outside.service_logs():
        if (after := blank(before := read(path))) != before:
            path.write_bytes(_encoded(after))  # in place, since the daemon has it open


def read(path: Path) -> str:
    """Any file as text, unpacked if it is gzipped."""
    content = path.read_bytes()
    return (unpacked(content) if path.suffix == ".gz" else content).decode(errors="surrogateescape")


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _file_blank(text: str) -> Blank:
    return partial(stored_pattern(outside.spellings(text)).sub, PURGED)


def _purge_text(store: AgentStore, folder: Path, text: str) -> None:
    blank = _file_blank(text)
    in_field = partial(purge_pattern(text).sub, PURGED)
    store.saved = blanked(store.saved, in_field)  # they are yet to be announced
    store.warnings = {
        cause: Problem(in_field(each.text), each.fix and in_field(each.fix), each.cause)
        for cause, each in store.warnings.items()
    }
    blank_ledger(store.folder, blank, lambda row: blanked(row, lambda words: blank(in_field(words))))
    for path in _other_files(folder):
        blank_file(path, blank)
    for path in sorted((path for name in _FREELY_NAMED for path in (folder / name).rglob("*")), reverse=True):
        if (name := blank(path.name)) != path.name:
            path.rename(path.with_name(f"{digest(path.name)[:8]}-{name[-200:]}"))
    _blank_outside(folder, blank, blank)


def _purge_everything(store: AgentStore, folder: Path) -> None:
    facts = (fact for row in Ledger(store.folder).rows() for fact in row.data.add if fact.kind == "prompt")
    prompts = {"".join(words.split()) for fact in facts for words in (fact.text, fact.whole)} - {""}
    store.saved = emptied(store.saved, prompts)
    blank_ledger(store.folder, lambda _: PURGED, lambda row: emptied(row, prompts))
    # Another agent may have taken a file over since. This one may have written it under an earlier name.
    names = [store.name, *(alias for alias, name in aliases(store.home).items() if name == store.name)]
    title = re.compile("|".join(re.escape(f"{TITLE}{clip(safe(name), NAME_IN_TITLE)} · ") for name in names))
    blocks = {part.strip() for record in folder.glob("block-*.md") for part in read(record).split("\f")}
    _blank_outside(
        folder,
        lambda block: PURGED if block.strip() in blocks or title.search(block) else block,
        lambda content: NOBODYS if title.search(content) else content,
    )
    for path in _other_files(folder):
        if path.match("block-*.md"):
            write_atomic(path, PURGED)
        else:
            path.unlink()


def blank_ledger(folder: str, blank_line: Blank, blank_row: Callable[[Row], Row]) -> None:
    """Rewrites a ledger with `blank_row` applied to each row, and `blank_line` to each line that is damaged."""
    ledger = Ledger(folder)
    for segment in ledger.segments():
        with ledger.open(segment) as file:
            lines = file.readlines()
        if (after := [_blanked_line(line, blank_line, blank_row) for line in lines]) != lines:
            ledger.rewrite(segment, b"".join(after))


def _blanked_line(line: bytes, blank_line: Blank, blank_row: Callable[[Row], Row]) -> bytes:
    text = line.decode(errors="surrogateescape").removesuffix("\n")
    try:
        row = decoded_row(line)
    except DAMAGE:
        return _encoded(blank_line(text)) + b"\n"
    # Written anew, a row also loses the keys that no record has.
    if (after := blank_row(row)) != row or blank_line(text) != text:
        return msgspec.json.encode(after) + b"\n"
    return line


def _files_in(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def _other_files(folder: Path) -> list[Path]:
    """All of an agent's files but its ledger's segments, its card and the paths of its blocks."""
    return [
        path
        for path in _files_in(folder)
        if not (path.parent == folder / "ledger" and SEGMENT.fullmatch(path.name))
        and not (path == folder / CARD or path.match(outside.BLOCK_PATHS))
    ]


def blank_file(path: Path, blank: Blank) -> None:
    """Rewrites a file, gzipped or not, if `blank` changes its text."""
    if (after := blank(before := read(path))) != before:
        write_atomic(path, gzip.compress(_encoded(after)) if path.suffix == ".gz" else _encoded(after))


def _blank_outside(folder: Path, blank_block: Blank, blank_standing: Blank) -> None:
    """Blanks our standing files, and our blocks in the user's files.

    A file that cannot be changed stops nothing: the search that follows names it.
    """
    for path in outside.standing_files(str(folder)):
        with suppress(OSError):
            if read(path).startswith(MARKER):
                blank_file(path, blank_standing)
    for path in outside.block_files(str(folder)):
        with suppress(OSError, UnicodeError):
            found = _BLOCK.search(read(path).replace("\r\n", "\n"))
            if found and (after := blank_block(found[1])) != found[1]:
                keep_block(str(path), after.rstrip(), [found[1]], os.path.join(folder, ASIDE, "edited-block.md"))
