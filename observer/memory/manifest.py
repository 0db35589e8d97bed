"""The manifest: what is ready to become lasting memory, and what is still open."""

from __future__ import annotations

import re

import msgspec

from observer.base.paths import with_tilde
from observer.memory.claims import shown
from observer.state.fold import has_manifest
from observer.state.notes import label_of, labelled_reasons
from observer.state.records import AgentState, Data, Row, Unbanked, stamp
from observer.state.rows import open_facts
from observer.text.words import one_line


class ManifestEntry(msgspec.Struct):
    """One item of a manifest."""

    timestamp: str
    kind: str
    text: str
    why: str
    rejected: str
    author: str
    project: str


class Manifest(msgspec.Struct):
    """What an agent has ready to bank, and what is still open."""

    agent: str
    needs_operator: str | None
    memory: list[ManifestEntry]
    open_items: list[str]
    locks: list[str]


def _entry(item: Unbanked) -> ManifestEntry:
    fact = item.fact
    author = "person" if fact.speaker == "user" else "agent"
    return ManifestEntry(
        stamp(fact.at), label_of(fact).lower(), fact.text, fact.why, fact.rejected, author, item.project
    )


def manifest_of(state: AgentState) -> Manifest:
    entries = list(map(_entry, state.unbanked.values()))
    latest = state.latest()
    items = [
        fact.text + ("" if capsule is latest else f" (in {with_tilde(capsule.project)})")
        for capsule in state.capsules.values()
        for fact in open_facts(capsule)
        if capsule is latest or fact.kind == "note"
    ]
    locks = [shown(claim.path, claim.project) for claim in state.claims.values()]
    return Manifest(state.name, "COMMIT" if has_manifest(state) else None, entries, list(dict.fromkeys(items)), locks)


def status_lines(open_items: list[str], locks: list[str]) -> list[str]:
    return [
        "### Open items",
        *([f"- [ ] {one_line(item)}" for item in open_items] or ["- none"]),
        "### Locks",
        *([f"- {one_line(lock)}" for lock in locks] or ["- none"]),
    ]


def render_manifest(manifest: Manifest) -> str:
    """The manifest as Markdown. `import` reads this form back."""
    if not (manifest.memory or manifest.open_items or manifest.locks):
        return f"The manifest of {manifest.agent} is empty.\n"
    memory = []
    for entry in manifest.memory:
        reasons = labelled_reasons(entry.why, entry.rejected)
        whole = "\n".join([f"- {entry.timestamp[:10]} {entry.kind.capitalize()}: {entry.text}", *reasons])
        memory.append(whole.replace("\n", "\n  "))
    # Its JSON says `COMMIT`, which a model would take for an order to use git.
    head = f"# Manifest: {manifest.agent}\nneeds_operator: {'BANK' if manifest.needs_operator else 'null'}\n"
    status = status_lines(manifest.open_items, manifest.locks)
    return head + _part_for("MEMORY.md", memory or ["- none"]) + _part_for("STATUS.md", status)


def _part_for(file: str, lines: list[str]) -> str:
    text = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"\n## For {file}\n{fence}markdown\n{text}\n{fence}\n"


def manifest_row(state: AgentState, now: float) -> Row:
    items = f"{len(state.unbanked)} item(s) for lasting memory"
    event = f"The session ended, and its manifest waits to be banked ({items})."
    return Row(timestamp=stamp(now), event=event, needs_operator="COMMIT", data=Data(manifest=True))
