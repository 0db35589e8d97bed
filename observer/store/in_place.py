"""Rewrites the start of a file without replacing the file, so that nothing which others append to it is lost."""

from __future__ import annotations

import os

from observer.base.files import ChangedMeanwhile, open_private, write_all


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
