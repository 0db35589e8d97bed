"""Lists Pi's stored sessions."""

import os
from collections.abc import Iterator
from pathlib import Path

from observer.programs.arguments import string
from observer.sources.transcripts.stored import Stored, head_row, in_files, own_home


def stored(_project: str | None, since: float) -> Iterator[Stored]:
    if chosen := os.environ.get("PI_CODING_AGENT_SESSION_DIR"):
        return in_files(Path(chosen).expanduser().glob("*.jsonl"), since, _session)
    return in_files(own_home("PI_CODING_AGENT_DIR", ".pi/agent").glob("sessions/*/*.jsonl"), since, _session)


def _session(path: Path, changed_at: float) -> Iterator[Stored]:
    header = head_row(path, "cwd")
    yield Stored(string(header.get("id")), path, string(header.get("cwd")), changed_at)
