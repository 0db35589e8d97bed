"""Decides which transcript belongs to a pane. It is never simply the newest file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

from observer.extraction.observations import UserSaid
from observer.redaction.masking import redact
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.reader import Candidate, Reader, Unreadable, mark_at
from observer.state.records import Cursor

MOST_CANDIDATES = 12
TAIL = 1 << 20  # bytes of a transcript in which the pane's prompts are looked for
PROMPT_KEY = 40
OWN_START = 2  # seconds by which a process's clock and its transcript's may differ


@dataclass(frozen=True)
class PaneEvidence:
    """What is known of a pane that can tell its transcript from the others."""

    process: AgentProcess
    prompts: Sequence[str] = ()  # the latest that this pane has shown, oldest first
    alone: bool = True  # no other pane runs this program in this project
    announced: Candidate | None = None  # by the program itself, through its hook
    current: Candidate | None = None
    cleared: bool = False  # the command line names only the process's first session


def prompt_key(text: str) -> str:
    """What a prompt is known by, however a screen has wrapped it."""
    return "".join(text.split())[:PROMPT_KEY]


def bind(reader: Reader, evidence: PaneEvidence) -> Candidate | str:
    """The transcript, or why there is none."""
    named = reader.exact(evidence.process)
    if named and not (evidence.cleared and named.session in evidence.process.command):
        return named
    candidates = list(reader.candidates(evidence.process))
    if evidence.announced:
        return _where_it_goes_on(evidence.announced, candidates)
    if reader.shared_file and not evidence.alone:
        return f"several {reader.program} processes write to one history file"
    if not candidates:
        return "none was found for this process"
    if reader.shared_file:
        return candidates[0]
    if found := _by_prompts(reader, evidence, candidates):
        return found
    own = [candidate for candidate in candidates if candidate.started >= evidence.process.started - OWN_START]
    if evidence.alone and not evidence.prompts and len(own) == 1 == len(candidates):
        return own[0]
    if evidence.current:
        return _where_it_goes_on(evidence.current, candidates)
    return f"{len(candidates)} in this folder could be this pane's"


def _where_it_goes_on(known: Candidate, candidates: list[Candidate]) -> Candidate:
    """The file that a known session is in now. After a move, as at a rewind, its reader lists only the new one."""
    same = [each for each in candidates if known.session and each.session == known.session]
    moved = len(same) == 1 and same[0].path != known.path and os.path.exists(known.path)
    return same[0] if moved else known


def _by_prompts(reader: Reader, evidence: PaneEvidence, candidates: list[Candidate]) -> Candidate | None:
    """The one that holds the pane's prompts best. In a tie the current one is kept."""
    if not evidence.prompts or len(candidates) > MOST_CANDIDATES:
        return None
    scores = {candidate: _agreement(reader, candidate, evidence.prompts) for candidate in candidates}
    best = [candidate for candidate, score in scores.items() if score == max(scores.values()) and score]
    current = evidence.current
    for each in best:
        if current and (each.path, each.session) == (current.path, current.session):
            return each
    telling = evidence.alone or any(len(key) >= 12 for key in evidence.prompts)
    return best[0] if len(best) == 1 and telling else None


def _agreement(reader: Reader, candidate: Candidate, prompts: Sequence[str]) -> int:
    """How well a transcript holds the pane's prompts. Each outweighs all before it, so a clear moves the binding."""
    cursor = Cursor(candidate.path, candidate.session)
    typed: set[str] = set()
    try:
        if reader.starts_anywhere(candidate.path) and (size := os.path.getsize(candidate.path)) > TAIL:
            with open(candidate.path, "rb") as file:
                cursor.offset = size - TAIL
                cursor.mark = mark_at(file, cursor.offset)
        while True:
            batch = reader.read(cursor, True)
            typed |= {prompt_key(redact(item.text[:2000])) for item in batch.items if isinstance(item, UserSaid)}
            if not batch.more:
                break
            cursor = batch.cursor
    except (Unreadable, OSError):
        return 0
    return sum(2**index for index, key in enumerate(prompts) if key in typed)
