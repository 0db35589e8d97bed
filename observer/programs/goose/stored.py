"""Lists goose's stored sessions."""

import os
from collections.abc import Iterator
from pathlib import Path

from observer.sources.transcripts.database import sessions_in
from observer.sources.transcripts.stored import Stored, own_home

_SESSIONS = """select id, working_dir, cast(strftime('%s', updated_at) as integer) as changed from sessions
    where session_type = 'user' and changed >= ?"""


def stored(_project: str | None, since: float) -> Iterator[Stored]:
    root = os.environ.get("GOOSE_PATH_ROOT")
    data = Path(root, "data") if root else own_home("XDG_DATA_HOME", ".local/share") / "goose"
    return sessions_in([data / "sessions/sessions.db"], _SESSIONS, since)
