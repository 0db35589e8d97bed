"""The marked block in a user's own file: how it is found, when it is rewritten, and how the rest stays whole."""

from __future__ import annotations

import codecs
import os
import re
import stat
import time
from dataclasses import dataclass

from observer.base.files import (
    ChangedMeanwhile,
    fingerprint,
    make_folder,
    open_private,
    read_if_there,
    write_all,
    write_atomic,
)
from observer.base.paths import ASIDE, digest

BEGIN = b"<!-- tmbridge:begin v1 (rewritten by tmbridge; write below the end marker) -->"
END = b"<!-- tmbridge:end -->"
SIZE_LIMIT = 16 << 20
SPARE = 4096  # blanks that a block gets when it must grow, so that the user's text is seldom moved
_BEGIN = re.compile(rb"<!-- tmbridge:begin\b.*-->")
SAVE_TAKES = 1.0  # seconds for which an editor may leave its file empty, half written or moved away


def rewrite_start(path: str, before: bytes, after: bytes) -> None:
    """Puts `after`, which is no shorter, where the file starts with `before`. What follows that is kept."""
    descriptor = open_private(path, os.O_RDWR)
    try:
        if os.pread(descriptor, len(before), 0) != before:
            raise ChangedMeanwhile(0, "it changed meanwhile", path)
        if len(after) > len(before):
            room_at = _make_room(path, descriptor, len(after) - len(before))
            after += os.pread(descriptor, room_at - len(before), len(before))
        write_all(descriptor, after)
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _make_room(path: str, descriptor: int, size: int) -> int:
    """Appends blanks, and says where. The system puts each append of others wholly before or after them."""
    appending = os.open(path, os.O_WRONLY | os.O_APPEND)
    try:
        if not os.path.sameopenfile(appending, descriptor):
            raise ChangedMeanwhile(0, "it was replaced meanwhile", path)
        taken = os.write(appending, b" " * size)
        end = os.lseek(appending, 0, os.SEEK_CUR)
        if taken < size:
            if os.fstat(appending).st_size == end:
                os.ftruncate(appending, end - taken)
            raise OSError(0, "there is no room for it to grow", path)
        return end - size
    finally:
        os.close(appending)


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
    head = bom + newline.join([BEGIN, *text.encode().splitlines()])
    foot = newline + END + newline
    rest = b"".join(theirs)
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
        elif opens or line == END or (line in ours and line.startswith(b"# Handshake: ")):
            stray = True
            index += 1
            while line != END and index < len(lines) and lines[index].rstrip() in ours:
                index += 1
        else:
            theirs.append(lines[index])
            index += 1
    return theirs, blocks, stray


def _end_after(lines: list[bytes], begin: int) -> int | None:
    for index in range(begin + 1, len(lines)):
        if lines[index].strip() == END:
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
    """Rewrites a whole file, with a copy for safety. The copy stays only if the file may be left half moved."""
    write_atomic(copy, before)
    try:
        rewrite_start(path, before, after)
    except OSError as error:
        if isinstance(error, ChangedMeanwhile) or (read_if_there(path) or b"").startswith((before, after)):
            os.unlink(copy)
        raise
    os.unlink(copy)


class UserFile:
    """A file of the user's in which we keep a block."""

    def __init__(self, path: str, agent_folder: str) -> None:
        self.path = path
        self._folder = agent_folder
        self._record = os.path.join(agent_folder, f"block-{digest(path)}.md")
        self._text: str | None = None
        self._as_we_left_it: tuple[int, ...] | None = None
        self._missing_since: float | None = None
        self._growing: tuple[float, int, int] | None = None  # since when, and its inode and size when last seen

    def keep(self, text: str, now: float) -> str | None:
        """Keeps the text in the file's block. Call it again at each poll.

        If the block had to be restored, it returns where the edited file was kept.
        """
        found = fingerprint(self.path)
        if self._may_be_mid_save(found, now) or (found and (text, found) == (self._text, self._as_we_left_it)):
            return None
        # Both the old and the new text are noted first, so a kill between the two writes is not taken for an edit.
        written = [part for part in (read_if_there(self._record) or b"").decode(errors="replace").split("\f") if part]
        if written and text not in written:
            write_atomic(self._record, "\f".join([*written[-2:], text]))
        name = f"edited-block-{time.strftime('%Y%m%dT%H%M%S', time.gmtime(now))}-{os.urandom(2).hex()}.md"
        aside = os.path.join(self._folder, ASIDE, name)
        make_folder(self._folder)
        try:
            merged = keep_block(self.path, text, written, aside)
        except ChangedMeanwhile:
            return None
        if written != [text]:
            write_atomic(self._record, text)
        self._growing = None
        found = fingerprint(self.path)  # before the reading, so that no edit can pass for ours
        if (read_if_there(self.path) or b"").startswith(merged.content):
            self._text = text
            self._as_we_left_it = found
        return aside if merged.disturbed else None

    def _may_be_mid_save(self, found: tuple[int, ...] | None, now: float) -> bool:
        """Whether an editor may be saving the file just now."""
        if found:
            self._missing_since = None
            if found == self._as_we_left_it or abs(now - found[-1] / 1e9) >= SAVE_TAKES:
                self._growing = None
                return False
            return not self._is_appended_to(found[0], found[1], now)
        if self._missing_since is None:
            self._missing_since = now
        return self._as_we_left_it is not None and abs(now - self._missing_since) < SAVE_TAKES

    def _is_appended_to(self, inode: int, size: int, now: float) -> bool:
        """Whether it has only grown, for longer than a save takes. Such a file may never come to rest."""
        since, last_inode, last_size = self._growing or (now, inode, size)
        if inode != last_inode or size < last_size:
            since = now
        self._growing = since, inode, size
        return abs(now - since) >= SAVE_TAKES
