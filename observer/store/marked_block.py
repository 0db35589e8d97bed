"""Keeps our block at the top of a file that the user also writes in. Every other byte stays as it is."""

from __future__ import annotations

import codecs
import os
import re
import stat
from dataclasses import dataclass

from observer.base.files import ChangedMeanwhile, read_if_there, write_atomic
from observer.store.in_place import rewrite_start

BEGIN = b"<!-- tmbridge:begin v1 (rewritten by tmbridge; write below the end marker) -->"
END = b"<!-- tmbridge:end -->"
SIZE_LIMIT = 16 << 20
SPARE = 4096  # blanks that a block gets when it must grow, so that the user's text is seldom moved
_BEGIN = re.compile(rb"<!-- tmbridge:begin\b.*-->")
_END = re.compile(re.escape(END))


@dataclass(frozen=True)
class Merged:
    """A user's file with our block put in."""

    content: bytes
    disturbed: bool  # somebody edited the block or its markers
    block_end: int


def merge(existing: bytes, text: str, written: list[str]) -> Merged:
    """The file with the block at its top, padded so that the file gets no shorter.

    `written` holds what we may last have put there. It tells our lines from the user's when a marker is missing.
    """
    bom = codecs.BOM_UTF8 if existing.startswith(codecs.BOM_UTF8) else b""
    lines = existing[len(bom) :].splitlines(keepends=True)
    ours = {line.encode().rstrip() for version in written for line in version.splitlines()}
    theirs, blocks, stray = _separate(lines, ours)
    expected = [[[row.rstrip() for row in version.encode().splitlines()]] for version in (*written, text)]
    disturbed = stray or (blocks not in expected and bool(written or len(blocks) > 1))
    newline = b"\r\n" if lines and (theirs or lines)[0].endswith(b"\r\n") else b"\n"
    head, foot, rest = (
        bom + newline.join([BEGIN, *text.encode().splitlines()]),
        newline + END + newline,
        b"".join(theirs),
    )
    free = len(existing) - len(head + foot) - len(rest)
    block = head + b" " * (free if free >= 0 else SPARE) + foot
    return Merged(block + rest, disturbed and bool(existing), len(block))


def _separate(lines: list[bytes], ours: set[bytes]) -> tuple[list[bytes], list[list[bytes]], bool]:
    """The user's lines, the lines of each whole block, and whether a part of a block stood outside its markers."""
    theirs: list[bytes] = []
    blocks: list[list[bytes]] = []
    stray = False
    index = 0
    while index < len(lines):
        line = lines[index].strip()
        opens = _BEGIN.fullmatch(line)
        end = _end_after(lines, index) if opens else None
        if end is not None:
            blocks.append([row.rstrip() for row in lines[index + 1 : end]])
            index = end + 1
        elif opens or _END.fullmatch(line) or (line in ours and line.startswith(b"# Handshake: ")):
            stray = True
            index = index + 1
            while not _END.fullmatch(line) and index < len(lines) and lines[index].rstrip() in ours:
                index += 1
        else:
            theirs.append(lines[index])
            index += 1
    return theirs, blocks, stray


def _end_after(lines: list[bytes], begin: int) -> int | None:
    for index in range(begin + 1, len(lines)):
        if _END.fullmatch(lines[index].strip()):
            return index
        if _BEGIN.fullmatch(lines[index].strip()):
            break
    return None


def keep_block(path: str, text: str, written: list[str], aside: str) -> Merged:
    """Puts the text into our marked block in a user's file.

    A disturbed file is first saved as `aside`. So is one whose own text must move, until that is done.
    """
    path = os.path.realpath(path)
    found = os.stat(path) if os.path.exists(path) else None
    if found and (found.st_size > SIZE_LIMIT or not stat.S_ISREG(found.st_mode)):
        raise OSError(0, "it must be a plain file of at most 16 MB", path)
    existing = read_if_there(path) or b""
    if existing.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise OSError(0, "it is UTF-16; save it as UTF-8", path)
    merged = merge(existing, text, written)
    end = merged.block_end
    if merged.disturbed:
        write_atomic(aside, existing)
    if merged.content == existing:
        return merged
    if len(merged.content) == len(existing) and merged.content[end:] == existing[end:]:
        rewrite_start(path, existing[:end], merged.content[:end])
    elif merged.disturbed or not existing:
        rewrite_start(path, existing, merged.content)
    else:
        _move_text(path, existing, merged.content, aside)
    return merged


def _move_text(path: str, before: bytes, after: bytes, copy: str) -> None:
    """The copy stays only if the file may be left half moved."""
    write_atomic(copy, before)
    try:
        rewrite_start(path, before, after)
    except OSError as error:
        if isinstance(error, ChangedMeanwhile) or (read_if_there(path) or b"").startswith((before, after)):
            os.unlink(copy)
        raise
    os.unlink(copy)
