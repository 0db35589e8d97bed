"""Makes a memory from a note's words."""

from __future__ import annotations

from observer.base.paths import digest, with_tilde
from observer.memory.vault.memory import SHORT, Memory, existing_paths, slug
from observer.redaction.masking import redact
from observer.state.records import day, stamp_in_seconds
from observer.text.words import clip, one_line

_HOW = {
    "decision": "Keep to it, and do not reopen it without a new reason.",
    "rule": "Follow it in this project.",
    "lesson": "Bear it in mind in similar work.",
    "backlog": "Take it up when asked, or when it is its turn.",
    "": "Check that it still holds before you rely on it.",
}
_NO_REASON = "Not recorded."
STOCK_PHRASES = (f"**Why:** {_NO_REASON}", *(f"**How to apply:** {how}" for how in _HOW.values()))


def compose(text: str, at: float, review_at: float, given: dict[str, str], project: str = "") -> Memory:
    """Builds a new memory from a text, redacted.

    `given` holds `why`, `rejected` and `how`, and any fields of the front matter.
    """
    text = redact(text).strip()
    given = {key: redact(value) for key, value in given.items() if value}
    why = given.pop("why", _NO_REASON)
    rejected = given.pop("rejected", "")
    how = given.pop("how", _HOW.get(given.get("kind", ""), _HOW[""]))
    parts = [text, f"**Why:** {why}", rejected and f"**Rejected:** {rejected}", f"**How to apply:** {how}"]
    fields = {"name": slug(text), "description": clip(one_line(text), SHORT), "type": "project"} | given
    fields |= {"created": stamp_in_seconds(at), "review": given.get("review") or day(review_at)}
    fields |= {"project": project and with_tilde(project), "files": existing_paths(text, project)}
    return Memory("", fields, "\n\n".join(filter(None, parts)))


def identity(memory: Memory) -> str:
    return digest(f"{memory.namespace} {one_line(memory.description).lower()} {one_line(memory.body).lower()}")
