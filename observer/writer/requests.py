"""The typed requests by which anything but the daemon changes state."""

from __future__ import annotations

import os

import msgspec

from observer.memory.chat.reading import ChatEntry
from observer.state.records import Claim, Fingerprints, Row


class Message(msgspec.Struct, tag_field="op", kw_only=True):
    id: str = msgspec.field(default_factory=lambda: os.urandom(8).hex())


class Flush(Message, tag="flush"):
    """The daemon polls first."""

    agent: str | None = None


class Forget(Message, tag="forget"):
    agent: str
    text: str  # empty: everything
    purge: bool = False


class Rename(Message, tag="rename"):
    agent: str
    new: str


class Record(Message, tag="record"):
    """Something that a command has done to an agent."""

    agent: str
    row: Row
    before: list[Row] = []  # rows that belong to the same change


class ApplyNotes(Message, tag="fold"):
    agent: str | None = None
    folder: str = ""
    may_be_unfinished: bool = msgspec.field(
        default=False, name="patient"
    )  # a malformed file may still be being written


class TakeClaims(Message, tag="claim"):
    agent: str
    claims: list[Claim]
    fingerprints: Fingerprints


class Release(Message, tag="release"):
    agent: str
    fingerprints: dict[str, Fingerprints]
    forced_by: str = ""


class Import(Message, tag="import"):
    agent: str
    project: str
    entries: list[ChatEntry]


class Hook(Message, tag="hook"):
    pid: int
    payload: bytes
    folder: bytes
    as_json: bool = False


class Status(Message, tag="status"):
    agent: str | None = None
    everything: bool = False  # dormant agents too
    line: bool = False


Request = Flush | Forget | Rename | Record | ApplyNotes | TakeClaims | Release | Import
decode = msgspec.json.Decoder(Request | Hook | Status).decode
