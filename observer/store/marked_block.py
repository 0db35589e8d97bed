"""Keeps our block at the top of a file that the user also writes in. Every other byte stays as it is."""

from __future__ import annotations

import codecs
import os
import re
import stat
from dataclasses import dataclass

from observer.base.files import read_if_there, write_atomic

BEGIN = b"<!-- tmbridge:begin v1 (rewritten by tmbridge; write below the end marker) -->"
END = b"<!-- tmbridge:end -->"
SIZE_LIMIT = 16 << 20
_BEGIN = re.compile(rb"<!-- tmbridge:begin\b.*-->")
_END = re.compile(re.escape(END))


@dataclass(frozen=True)
class Merged:
    """A user's file with our block put in."""

    content: bytes
    disturbed: bool  # somebody edited the block or its markers


def merge(existing: bytes, text: str, written: list[str]) -> Merged:
    """`written` holds what we may last have put there. It tells our lines from the user's when a marker is missing."""
    bom = codecs.BOM_UTF8 if existing.startswith(codecs.BOM_UTF8) else b""
    lines = existing[len(bom) :].splitlines(keepends=True)
    ours = {line.encode() for version in written for line in version.splitlines()}
    theirs, blocks, stray = _separate(lines, ours)
    expected = [[version.encode().splitlines()] for version in (*written, text)]
    disturbed = stray or (blocks not in expected and bool(written or len(blocks) > 1))
    newline = b"\r\n" if lines and (theirs or lines)[0].endswith(b"\r\n") else b"\n"
    block = newline.join([BEGIN, *text.encode().splitlines(), END, b""])
    return Merged(bom + block + b"".join(theirs), disturbed and bool(existing))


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
            blocks.append([row.rstrip(b"\r\n") for row in lines[index + 1 : end]])
            index = end + 1
        elif opens or _END.fullmatch(line) or (line in ours and line.startswith(b"# Handshake: ")):
            stray = True
            index = index + 1
            while not _END.fullmatch(line) and index < len(lines) and lines[index].rstrip(b"\r\n") in ours:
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


def keep_block(path: str, text: str, written: list[str], aside: str, seen: tuple[int, ...] | None = None) -> Merged:
    """A disturbed file is first saved as `aside`. It is replaced only while its fingerprint is still `seen`."""
    path = os.path.realpath(path)
    found = os.stat(path) if os.path.exists(path) else None
    if found and (found.st_size > SIZE_LIMIT or not stat.S_ISREG(found.st_mode)):
        raise OSError(0, "it must be a plain file of at most 16 MB", path)
    existing = read_if_there(path) or b""
    if existing.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise OSError(0, "it is UTF-16; save it as UTF-8", path)
    merged = merge(existing, text, written)
    if merged.disturbed:
        write_atomic(aside, existing)
    if merged.content != existing:
        write_atomic(path, merged.content, mode=stat.S_IMODE(found.st_mode) if found else 0o600, replaces=seen)
    return merged
