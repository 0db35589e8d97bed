"""Lists OpenCode's stored sessions."""

import os
from collections.abc import Iterator

from observer.sources.transcripts.database import sessions_in
from observer.sources.transcripts.stored import Stored, own_home

_SESSIONS = (
    "select id, directory, time_updated / 1000.0 as changed from session where parent_id is null and changed >= ?"
)


def stored(_project: str | None, since: float) -> Iterator[Stored]:
    folder, named = own_home("XDG_DATA_HOME", ".local/share") / "opencode", os.environ.get("OPENCODE_DB")
    return sessions_in([folder / named] if named else folder.glob("opencode*.db"), _SESSIONS, since)
