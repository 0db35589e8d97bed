"""The manifest: what is ready to become lasting memory, and what is still open."""

from __future__ import annotations

import re

import msgspec

from observer.base.paths import with_tilde
from observer.memory.claims import shown
from observer.state.fold import has_manifest
from observer.state.notes import label_of, labelled_reasons
from observer.state.records import AgentState, Data, Row, stamp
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


def manifest_of(state: AgentState) -> Manifest:
    entries = [
        ManifestEntry(
            stamp(fact.at),
            label_of(fact).lower(),
            fact.text,
            fact.why,
            fact.rejected,
            "person" if fact.speaker == "user" else "agent",
            item.project,
        )
        for item in state.unbanked.values()
        for fact in [item.fact]
    ]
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
    parts = [f"# Manifest: {manifest.agent}", f"needs_operator: {'BANK' if manifest.needs_operator else 'null'}"]
    for title, lines in (
        ("MEMORY.md", memory or ["- none"]),
        ("STATUS.md", status_lines(manifest.open_items, manifest.locks)),
    ):
        fence = "`" * max([3, *(len(run) + 1 for line in lines for run in re.findall("`{3,}", line))])
        parts += ["", f"## For {title}", f"{fence}markdown", *lines, fence]
    return "\n".join(parts) + "\n"


def manifest_row(state: AgentState, now: float) -> Row:
    event = (
        f"The session ended, and its manifest waits to be banked ({len(state.unbanked)} item(s) for lasting memory)."
    )
    return Row(timestamp=stamp(now), event=event, needs_operator="COMMIT", data=Data(manifest=True))
