"""The typed requests by which anything but the daemon changes state."""

from __future__ import annotations

import os

import msgspec

from observer.memory.chat.reading import ChatEntry
from observer.state.records import Claim, Fingerprints, Row


class BaseRequest(msgspec.Struct, tag_field="op", kw_only=True):
    """A request. Its id lets it be sent again without being applied twice."""

    id: str = msgspec.field(default_factory=lambda: os.urandom(8).hex())


class Flush(BaseRequest, tag="flush"):
    """Brings an agent's files up to date, or every agent's. The daemon polls first."""

    agent: str | None = None


class Forget(BaseRequest, tag="forget"):
    """Retires the facts that hold a text."""

    agent: str
    text: str  # empty: everything
    purge: bool = False


class RulesChanged(BaseRequest, tag="rules_changed"):
    """Has every agent's files written again with the vault's rules, and retires the rules that were dropped."""

    agent: str | None = None
    dropped: dict[str, list[tuple[str, str]]] = {}  # by agent: the project and the id of each fact


class Rename(BaseRequest, tag="rename"):
    """Gives an agent another name."""

    agent: str
    new: str
    merge: bool = False  # `new` is another agent, and the two become one


class Dismiss(BaseRequest, tag="dismiss"):
    """Takes a stopped agent out of `status` and `restore`."""

    agent: str


class Record(BaseRequest, tag="record"):
    """Adds a row for something that a command has done to an agent."""

    agent: str
    row: Row
    before: list[Row] = []  # rows that belong to the same change


class ApplyNotes(BaseRequest, tag="fold"):
    """Folds the notes that wait in `pending/`."""

    agent: str | None = None
    folder: str = ""
    may_be_unfinished: bool = False  # a malformed file may still be being written


class TakeClaims(BaseRequest, tag="claim"):
    """Claims files for an agent."""

    agent: str
    claims: list[Claim]
    fingerprints: Fingerprints


class Release(BaseRequest, tag="release"):
    """Gives up an agent's claims."""

    agent: str
    fingerprints: dict[str, Fingerprints]
    forced_by: str = ""


class Import(BaseRequest, tag="import"):
    """Adds a chat agent's entries to a ledger."""

    agent: str
    project: str
    entries: list[ChatEntry]


class AddPast(BaseRequest, tag="add_past"):
    """Adds rows of a past session to the dismissed agent that keeps a project's."""

    agent: str
    project: str
    rows: list[Row]  # each is known by the first of its `imported`


class Hook(BaseRequest, tag="hook"):
    """An agent program's call for its warm start."""

    pid: int
    payload: bytes
    folder: bytes
    as_json: bool = False
    only_rules: bool = False
    second: bool = False  # it asks for the second part


class Status(BaseRequest, tag="status"):
    """Asks the daemon for its report."""

    agent: str | None = None
    everything: bool = False  # dormant agents too
    line: bool = False


Request = (
    Flush | Forget | RulesChanged | Rename | Dismiss | Record | ApplyNotes | TakeClaims | Release | Import | AddPast
)


def needs_its_sender(request: Request) -> bool:
    """Whether a request is dropped once its sender has gone, who then takes it that nothing was done."""
    if isinstance(request, RulesChanged):
        return bool(request.dropped)
    return isinstance(request, Forget | Rename | Dismiss | TakeClaims | Release)


decode = msgspec.json.Decoder(Request | Hook | Status).decode
