"""Lists Claude Code's stored sessions. A subagent's lies a folder deeper, or in older versions is named `agent-*`."""

from collections.abc import Iterator
from pathlib import Path

from observer.programs.arguments import string
from observer.sources.transcripts.stored import Stored, head_row, in_files, own_home


def stored(_project: str | None, since: float) -> Iterator[Stored]:
    return in_files(own_home("CLAUDE_CONFIG_DIR", ".claude").glob("projects/*/*.jsonl"), since, _session)


def _session(path: Path, changed_at: float) -> Iterator[Stored]:
    if not path.name.startswith("agent-") and not (row := head_row(path, "cwd")).get("isSidechain"):
        headless = string(row.get("entrypoint")).startswith("sdk")
        yield Stored(path.stem, path, string(row.get("cwd")), changed_at, headless)
