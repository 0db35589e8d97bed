"""Answers a query. A query is text, never syntax."""

from __future__ import annotations

import json
import re
import sqlite3
import time
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Literal

import msgspec

from observer.base.errors import BadUsage, Refused
from observer.base.files import remove_files_in
from observer.base.paths import SEARCH_INDEX, cache_folder
from observer.memory.namespaces import Scope
from observer.memory.recall import cache
from observer.memory.recall.cache import Cache, Progress, update
from observer.memory.vault.reading import shown_vault
from observer.memory.vault.view import remarks_on
from observer.state.records import day
from observer.text.words import SMALL_WORDS, clip, one_line, stems

Mode = Literal["words", "meaning", "both"]
LONGEST_QUERY = 2000
MOST_WORDS = 32
CANDIDATES = 200
UNRELATED = 0.25  # a cosine under which meaning alone makes no hit
WORDS_WEIGHT = 0.2  # what a whole match by words adds to its cosine
_SOURCE_WEIGHTS = {"vault": 1.0, "ledger": 0.9, "handshake": 0.85}


class Hit(msgspec.Struct):
    """One search result."""

    source: str
    place: str
    date: str
    namespace: str
    text: str
    remarks: list[str]


class Recalled(msgspec.Struct):
    """The answer to a query: its hits and warnings."""

    mode: Mode
    hits: list[Hit]
    warnings: list[str]


def recall(
    scope: Scope, query: str, limit: int = 10, mode: Mode | None = None, progress: Progress = lambda *_: None
) -> Recalled:
    """Searches all that a reader may see. A damaged index is built anew."""
    if len(query) > LONGEST_QUERY:
        raise BadUsage(f"a query may be at most {LONGEST_QUERY} characters")
    if mode in ("meaning", "both") and not find_spec("fastembed"):
        raise Refused("this needs `fastembed`; in a clone, run `pipx install --force '.[fastembed]'`")
    query = query.encode(errors="replace").decode()
    try:
        return _search(scope, query, limit, mode, progress)
    except sqlite3.DatabaseError:
        remove_files_in(cache_folder(scope.home), SEARCH_INDEX)
    try:
        return _search(scope, query, limit, mode, progress)
    except sqlite3.DatabaseError as error:
        raise Refused(f"the index at {cache.cache_path(scope.home)} cannot be built: {error}") from None


def _search(scope: Scope, query: str, limit: int, asked: Mode | None, progress: Progress) -> Recalled:
    settings = scope.config.recall
    found = Recalled(asked or ("both" if settings.meaning and find_spec("fastembed") else "words"), [], [])
    if not re.search(r"[^\W_]", query):
        return found
    with cache.opened(scope.home) as index:
        update(index, scope, progress)
        known = [namespace for (namespace,) in index.database.execute(_NAMESPACES) if namespace is not None]
        namespaces = list(filter(scope.allows, known))
        cosines = {}
        if found.mode != "words":
            from observer.memory.recall.meaning import similarities

            try:
                cosines = similarities(index, query, namespaces, settings.model_folder, progress, bool(asked))
            except Refused as error:
                if asked:
                    raise
                found.mode = "words"
                found.warnings = [f"only words were searched: {error}"]
        words = _word_scores(index, query, namespaces, max(CANDIDATES, 4 * limit)) if found.mode != "meaning" else {}
        found.hits = _hits(index, scope.home, fused(words, cosines), limit)
    return found


# Skips from one to the next in the index, where DISTINCT would read every row.
_NAMESPACES = """
WITH RECURSIVE found (name) AS (
    SELECT min(namespace) FROM documents
    UNION ALL SELECT (SELECT min(namespace) FROM documents WHERE namespace > name) FROM found WHERE name IS NOT NULL
) SELECT name FROM found"""


def _word_scores(index: Cache, query: str, namespaces: list[str], most: int) -> dict[int, float]:
    """The best documents by words: by id, a score from 0 to 1.

    Each word is quoted, so one with punctuation in it is a phrase of its parts.
    """
    words = list(dict.fromkeys(word for word in query.lower().split() if re.search(r"[^\W_]", word)))
    words = [word for word in words if word.strip("?.,!") not in SMALL_WORDS] or words
    phrases = [" ".join(re.findall(r"[^\W_]+", cache.spaced(word.removesuffix("'s")))) for word in words[:MOST_WORDS]]
    parts = [part for phrase in phrases if " " in phrase for part in phrase.split() if part.isalpha() and len(part) > 3]
    matching = """SELECT id, -bm25(words) AS score, documents.text FROM words CROSS JOIN documents ON id = words.rowid
        WHERE words MATCH ? AND namespace IN (SELECT value FROM json_each(?)) ORDER BY score DESC, at DESC LIMIT ?"""
    expression = " OR ".join(f'"{phrase}"' for phrase in dict.fromkeys([*phrases, *parts]))
    rows = index.database.execute(matching, [expression, json.dumps(namespaces), most]).fetchall()
    asked = stems(query)
    # The best match is still a poor one if it has one word of many.
    return {
        number: score / (rows[0][1] or 1) * max(len(asked & stems(text)), 1) / max(len(asked), 1)
        for number, score, text in rows
    }


def fused(words: Mapping[int, float], cosines: Mapping[int, float]) -> dict[int, float]:
    """One score for each document, from its scores by words and by meaning.

    A document that was not embedded is taken to be as near as a hit by meaning must be.
    """
    near = {number: cosine for number, cosine in cosines.items() if cosine >= UNRELATED}
    base = UNRELATED if cosines else 0
    return near | {number: cosines.get(number, base) + WORDS_WEIGHT * score for number, score in words.items()}


def _hits(index: Cache, home: str, scores: Mapping[int, float], limit: int) -> list[Hit]:
    """The best documents as hits. The same words in a memory, its ledger row and handshakes are given once."""
    best = sorted(scores, key=scores.__getitem__, reverse=True)[: max(CANDIDATES, 4 * limit)]
    listing = (
        "SELECT id, source, place, at, namespace, text FROM documents WHERE id IN (SELECT value FROM json_each(?))"
    )
    rows = index.database.execute(listing, [json.dumps(best)]).fetchall()
    rows.sort(key=lambda row: (scores[row[0]] * _SOURCE_WEIGHTS[row[1]], row[3]), reverse=True)
    hits: dict[object, Hit] = {}
    for _, source, place, at, namespace, text in rows:
        hit = Hit(source, place, day(at), namespace, clip(one_line(text), 600), [])
        said = stems(text if source == "vault" else text.partition(": ")[2] or text)
        if said not in hits:
            if len(hits) < limit:
                hits[said] = hit
        elif source == "vault" and hits[said].source != "vault":
            hits[said] = hit
        elif source == "vault" and len(hits) < limit:
            hits[said, place] = hit  # another memory with the same words
    return _with_remarks(home, list(hits.values()))


def _with_remarks(home: str, hits: list[Hit]) -> list[Hit]:
    if any(hit.source == "vault" for hit in hits):
        vault = shown_vault(home).read()
        now = time.time()
        for hit in hits:
            if hit.source == "vault" and (memory := vault.memories.get(hit.place)):
                hit.remarks = remarks_on(vault, memory, now)
    return hits


def render_hits(found: Recalled) -> str:
    lines = []
    for hit in found.hits:
        remarks = f" ({'; '.join(hit.remarks)})" if hit.remarks else ""
        lines += [f"{hit.date}  {hit.source}: {hit.place}{remarks}", f"    {hit.text}"]
    return "\n".join(lines)
