"""Lists GitHub Copilot CLI's stored sessions."""

from collections.abc import Iterator
from pathlib import Path

from observer.programs.arguments import mapping, string
from observer.programs.copilot.transcript import EVENTS
from observer.sources.transcripts.stored import Stored, head_row, in_files, own_home


def stored(_project: str | None, since: float) -> Iterator[Stored]:
    return in_files(own_home("COPILOT_HOME", ".copilot").glob(f"session-state/*/{EVENTS}"), since, _session)


def _session(path: Path, changed_at: float) -> Iterator[Stored]:
    context = mapping(mapping(head_row(path, "data").get("data")).get("context"))
    yield Stored(path.parent.name, path, string(context.get("cwd")), changed_at)
