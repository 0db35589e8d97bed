"""Lists Codex's stored threads. A rewound one has several rollouts, and is listed by its last."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from observer.programs.arguments import mapping, string
from observer.sources.transcripts.stored import Stored, head_row, in_files, own_home


def stored(_project: str | None, since: float) -> Iterator[Stored]:
    paths = sorted(own_home("CODEX_HOME", ".codex").glob("sessions/*/*/*/rollout-*.jsonl"), key=lambda path: path.name)
    threads: dict[str, Stored] = {}
    for each in in_files(paths, 0, _rollout):  # a recent rollout may go on from an old one
        before = threads.get(each.id)
        threads[each.id] = replace(each, earlier=(*before.earlier, before.path)) if before else each
    return (each for each in threads.values() if each.changed_at >= since)


def _rollout(path: Path, changed_at: float) -> Iterator[Stored]:
    meta = mapping(head_row(path, "payload").get("payload"))
    if "subagent" not in mapping(meta.get("source")) and not meta.get("parent_thread_id"):
        headless = meta.get("originator") == "codex_exec" or meta.get("source") == "exec"
        yield Stored(string(meta.get("id")), path, string(meta.get("cwd")), changed_at, headless)
