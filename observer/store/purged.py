"""`purged.json`: the tombstones of purged texts. They hold for the vault, and for agents that come later."""

from __future__ import annotations

import os

import msgspec

from observer.base.files import read_if_there, write_atomic
from observer.state.records import Tombstone

FILE = "purged.json"


class _Purged(msgspec.Struct):
    """The file's content."""

    v: int
    tombstones: list[Tombstone]


def purged_texts(home: str) -> list[Tombstone]:
    try:
        return msgspec.json.decode(read_if_there(os.path.join(home, FILE)) or b"", type=_Purged).tombstones
    except (msgspec.DecodeError, UnicodeDecodeError):
        return []


def with_purged(home: str, stones: list[Tombstone]) -> list[Tombstone]:
    """`stones`, and those of the file that they lack."""
    known = {(stone.length, stone.checksum) for stone in stones if stone.purged}
    return stones + [stone for stone in purged_texts(home) if (stone.length, stone.checksum) not in known]


def add_purged(home: str, stone: Tombstone) -> None:
    write_atomic(os.path.join(home, FILE), msgspec.json.encode(_Purged(1, with_purged(home, [stone]))))
