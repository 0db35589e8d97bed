"""Lists Qwen Code's stored sessions."""

import os
from collections.abc import Iterator
from pathlib import Path

from observer.programs.arguments import string
from observer.sources.transcripts.stored import Stored, head_row, in_files, own_home


def stored(_project: str | None, since: float) -> Iterator[Stored]:
    home = Path(os.environ.get("QWEN_RUNTIME_DIR") or own_home("QWEN_HOME", ".qwen"))
    return in_files(home.glob("projects/*/chats/*.jsonl"), since, _session)


def _session(path: Path, changed_at: float) -> Iterator[Stored]:
    if not (row := head_row(path, "cwd")).get("isSidechain"):
        yield Stored(path.stem, path, string(row.get("cwd")), changed_at)
