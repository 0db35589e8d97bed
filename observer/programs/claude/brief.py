"""Reads a Claude Code subagent's brief, which is the first row of its own transcript."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from observer.sources.transcripts.reader import first_rows, text_of

_SUBAGENT_ID = re.compile(r"[\w-]{1,100}")


def subagent_brief(transcript: str, subagent: str) -> str:
    """The brief, or nothing if it cannot be read. `transcript` is the lead's."""
    if not (transcript.endswith(".jsonl") and _SUBAGENT_ID.fullmatch(subagent)):
        return ""
    path = Path(transcript.removesuffix(".jsonl"), "subagents", f"agent-{subagent}.jsonl")
    with suppress(OSError):
        for row in first_rows(path) if path.is_file() else ():
            if row.get("type") == "user" and isinstance(message := row.get("message"), dict):
                return text_of(message.get("content"))
    return ""
