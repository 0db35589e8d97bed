"""aider keeps one history in each project and no list of projects, so only a given project's is found."""

from collections.abc import Iterator
from pathlib import Path

from observer.sources.transcripts.reader import checksum
from observer.sources.transcripts.stored import Stored, in_files


def stored(project: str | None, since: float) -> Iterator[Stored]:
    def history(path: Path, changed_at: float) -> Iterator[Stored]:
        yield Stored(f"aider-{checksum(str(path))}", path, str(path.parent), changed_at)

    return in_files([Path(project, ".aider.chat.history.md")] if project else [], since, history)
