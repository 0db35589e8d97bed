"""Reads the notes that wait in an agent's `pending/`, oldest first."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from observer.base.errors import Refused
from observer.base.files import read_text, storable, storable_data, write_atomic
from observer.base.notes import FORMAT, KINDS, PROPOSALS, fault_in
from observer.base.paths import ASIDE, PENDING, digest
from observer.redaction.masking import redact
from observer.state.notes import Note

SIZE_LIMIT = 256 << 10
_OURS = re.compile(r"(\d{19})-[0-9a-f]{12}\.json")


@dataclass(frozen=True, order=True)
class Dropped:
    """A note's file that waits in `pending/`."""

    written_ns: int
    path: Path

    @property
    def identity(self) -> str:
        """A checksum of the file's name and the time of its writing. A name that somebody uses again is another note."""
        return digest(f"{self.path.name} {self.written_ns}")

    def read(self) -> Note:
        """The note in the file. Raises `Refused` with the reason if it is malformed."""
        text = read_text(self.path, SIZE_LIMIT)
        try:
            given = json.loads(text)
            if not isinstance(given, dict):
                raise ValueError('it is not one object, such as {"kind": "open", "text": "..."}')
            fields = {key.strip().lower(): value for key, value in given.items() if value is not None}
            if isinstance(rejected := fields.get("rejected"), list):
                fields["rejected"] = "; ".join(map(str, rejected))
            note = msgspec.convert(storable_data(fields), Note)
        except json.JSONDecodeError as error:
            raise Refused(f"it is not valid JSON (line {error.lineno}: {error.msg})") from None
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise Refused(str(error)) from None
        note.kind = note.kind.strip().lower()
        if note.v > FORMAT:
            raise Refused("it was written by a newer release; upgrade tmbridge, and drop it again")
        if fault := fault_in(note.kind, note.text, note.why, note.rejected, KINDS + PROPOSALS):
            raise Refused(fault)
        return note

    def set_aside(self, reason: str) -> Path:
        """Keeps a malformed note in `aside/` with the reason beside it, and says where."""
        kept = self.path.parent.parent / ASIDE / f"note-{self.identity[:8]}-{storable(self.path.name)[-120:]}"
        write_atomic(f"{kept}.reason", redact(reason) + "\n")
        try:
            write_atomic(kept, redact(read_text(self.path, SIZE_LIMIT)))
        except Refused:
            os.replace(self.path, kept)  # not text, so it cannot be redacted
            kept.chmod(0o600)
        return kept


def _entries(agent_folder: str) -> list[os.DirEntry[str]]:
    """The files in `pending/`, without those that a writer or an editor has not finished."""
    try:
        with os.scandir(f"{agent_folder}/{PENDING}") as entries:
            return [
                e for e in entries if e.name[0] != "." and not e.name.endswith((".tmp", "~", ".swp")) and e.is_file()
            ]
    except (FileNotFoundError, NotADirectoryError):
        return []


def has_pending(agent_folder: str) -> bool:
    return bool(_entries(agent_folder))


def pending(agent_folder: str) -> list[Dropped]:
    found = []
    for entry in _entries(agent_folder):
        with suppress(FileNotFoundError):
            ours = _OURS.fullmatch(entry.name)
            found.append(Dropped(int(ours[1]) if ours else entry.stat().st_mtime_ns, Path(entry.path)))
    return sorted(found)
