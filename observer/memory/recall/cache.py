"""The search index: a SQLite file that may be deleted at any time, and is brought up to date before each search."""

from __future__ import annotations

import json
import os
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from observer.base.files import fingerprint, open_private
from observer.base.paths import agent_folder, cache_folder, digest
from observer.base.seats import read_seat
from observer.memory.namespaces import Scope, project_namespace
from observer.memory.vault.index import INDEX, loose_lines
from observer.memory.vault.memory import STOCK_PHRASES, Memory, namespace_at
from observer.memory.vault.reading import shown_vault
from observer.redaction.masking import redact
from observer.state.fact_kinds import FACT_KINDS
from observer.state.forgetting import FORGOTTEN, shown_handshake, shown_row
from observer.state.notes import label_of, spelled_out
from observer.state.records import Row, Tombstone, seconds
from observer.store.agents import agent_names, dated_copies, load_agent
from observer.store.ledger import Ledger, Place, Reading
from observer.text.words import one_line

FORMAT = 2
Progress = Callable[[str, int, int], None]  # what, how many are done, and of how many
_SCHEMA = """
CREATE TABLE IF NOT EXISTS origins (origin TEXT PRIMARY KEY, mark TEXT);
CREATE TABLE IF NOT EXISTS documents (
    id INTEGER PRIMARY KEY, origin TEXT, namespace TEXT, source TEXT, place TEXT, at REAL, text TEXT, lasting INT, digest TEXT);
CREATE INDEX IF NOT EXISTS by_origin ON documents (origin, digest);
CREATE INDEX IF NOT EXISTS by_namespace ON documents (namespace, lasting, at);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (text, content='', tokenize='porter unicode61 remove_diacritics 2');
CREATE TABLE IF NOT EXISTS vectors (digest TEXT PRIMARY KEY, vector BLOB);
"""
_UNSPACED = re.compile("([\u3040-\u9fff])")

_SPEAKERS = {"prompt": "User", "reply": "Agent"}


class Document(NamedTuple):
    """One searchable text in the index."""

    namespace: str
    source: str  # vault, ledger or handshake
    place: str
    at: float
    text: str
    lasting: bool = False


def spaced(text: str) -> str:
    """The text with spaces around each character of an unspaced script.

    Chinese and Japanese have no spaces, so each character is a word, and a query's word a phrase.
    """
    return text if text.isascii() else _UNSPACED.sub(r" \1 ", text)


def cache_path(home: str) -> Path:
    return Path(cache_folder(home), f"recall-{FORMAT}.db")


class Cache:
    """The search index's database."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    def marks(self) -> dict[str, str]:
        """For each origin of documents, such as the vault or a ledger, how it stood when it was indexed."""
        return dict(self.database.execute("SELECT origin, mark FROM origins"))

    def drop(self, origin: str) -> None:
        old = self.database.execute("SELECT id, text FROM documents WHERE origin = ?", [origin]).fetchall()
        removal = "INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)"
        self.database.executemany(removal, [(number, spaced(text)) for number, text in old])
        self.database.execute("DELETE FROM documents WHERE origin = ?", [origin])
        self.database.execute("DELETE FROM origins WHERE origin = ?", [origin])

    def add(self, origin: str, documents: Iterable[Document]) -> None:
        for document in documents:
            row = origin, *document, digest(document.text)
            added = self.database.execute("INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row)
            words = [added.lastrowid, spaced(document.text)]
            self.database.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", words)

    def mark(self, origin: str, mark: str) -> None:
        self.database.execute("REPLACE INTO origins VALUES (?, ?)", [origin, mark])


@contextmanager
def opened(home: str) -> Iterator[Cache]:
    os.close(open_private(cache_path(home), os.O_RDWR))
    with closing(sqlite3.connect(cache_path(home), timeout=600, isolation_level=None)) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {_SCHEMA}")
        yield Cache(database)


def update(cache: Cache, scope: Scope, progress: Progress) -> None:
    """Brings the index up to date with the vault, and with the ledgers that the reader may see."""
    cache.database.execute("BEGIN IMMEDIATE")
    marks = cache.marks()
    names = agent_names(scope.home)
    _index_vault(cache, scope.home, marks.get("vault"), progress)
    for name in names:
        if scope.allows(namespace := _namespace_of(scope.home, name)):
            _index_agent(cache, scope.home, name, namespace, marks.get(f"ledger {name}"), progress)
    for origin in marks:
        if origin.startswith("ledger ") and (name := origin.removeprefix("ledger ")) not in names:
            cache.drop(origin)
            cache.drop(f"handshakes {name}")
    cache.database.execute("COMMIT")


def _namespace_of(home: str, name: str) -> str:
    """The namespace of a ledger: its agent's, or for past sessions, which were no agent's, their project's."""
    folder = agent_folder(home, name)
    first = None if read_seat(folder) else next(Ledger(folder).rows(), None)
    if first and first.data.dismissed and first.project:
        return project_namespace(first.project)
    return f"agent:{name}"


def _index_vault(cache: Cache, home: str, mark: str | None, progress: Progress) -> None:
    reader = shown_vault(home)
    if (now := digest(repr(files := reader.files()))) == mark:
        return
    progress("indexing the vault", 0, len(files))
    contents = reader.read()
    cache.drop("vault")
    for path, memory in contents.memories.items():
        body = _without_stock_phrases(memory)
        summary = contents.summary(memory)
        text = body if summary.rstrip("…") in " ".join(body.split()) else f"{summary}\n{body}"
        cache.add("vault", [Document(memory.namespace, "vault", path, memory.at, text.strip(), True)])
    for folder, text in contents.indexes.items():
        path = folder + INDEX
        namespace = namespace_at(path)
        at = os.path.getmtime(f"{reader.folder}/{path}")
        cache.add("vault", (Document(namespace, "vault", path, at, redact(line), True) for line in loose_lines(text)))
    cache.mark("vault", now)
    progress("indexing the vault", len(files), len(files))


def _without_stock_phrases(memory: Memory) -> str:
    """A memory's body without what stands in every memory, which would match any query with one of its words."""
    body = memory.body
    for phrase in STOCK_PHRASES:
        body = body.replace(phrase, "")
    return " ".join(body.replace("**", "").split())


def _index_agent(cache: Cache, home: str, name: str, namespace: str, mark: str | None, progress: Progress) -> None:
    folder = agent_folder(home, name)
    ledger = Ledger(folder)
    origin = f"ledger {name}"
    if not (segments := ledger.segments()):
        cache.drop(origin)
        return
    with ledger.open(segments[0]) as file:
        first = digest(file.readline().decode(errors="replace"))
    seen = repr((first, namespace, fingerprint(ledger.path(segments[-1])), fingerprint(f"{folder}/history")))
    known = json.loads(mark or "{}")
    if known.get("seen") == seen:
        return
    stones = load_agent(home, name).state.tombstones
    reading = Reading()
    basis = f"{first} {namespace} {len(stones)}"  # another first row is another ledger, and `forget` reaches back
    if known.get("basis") == basis:
        start = Place(*known["end"])
    else:
        start = Place()
        cache.drop(origin)
    rows = _counted(ledger.rows(start, reading), reading, segments[-1], f"indexing the ledger of {name}", progress)
    cache.add(origin, (each for row in rows for each in _row_documents(name, namespace, shown_row(row, stones))))
    cache.drop(f"handshakes {name}")
    cache.add(f"handshakes {name}", _handshake_documents(name, Path(folder), stones))
    cache.mark(origin, json.dumps({"seen": seen, "basis": basis, "end": [reading.end.segment, reading.end.offset]}))


def _counted(rows: Iterator[Row], reading: Reading, segments: int, what: str, progress: Progress) -> Iterator[Row]:
    count = 0
    for count, row in enumerate(rows, 1):
        if count % 5000 == 1:
            progress(f"{what}, segment", reading.end.segment - 1, segments)
        yield row
    if count:
        progress(f"{what}, segment", segments, segments)


def _row_documents(name: str, namespace: str, row: Row) -> Iterator[Document]:
    data = row.data
    facts = [fact for fact in data.add if FACT_KINDS[fact.kind].searched]
    # A prompt is found once: as the task that it set, if that holds all of it.
    tasks = {fact.text for fact in facts if fact.kind == "task"}
    facts = [fact for fact in facts if not (fact.kind == "prompt" and one_line(fact.whole or fact.text) in tasks)]
    texts = [
        f"{_SPEAKERS.get(fact.kind) or label_of(fact)}: {one_line(fact.whole or spelled_out(fact))}" for fact in facts
    ]
    # A row's own sentence is our bookkeeping, unless a chat agent wrote it.
    if data.imported and not data.add and row.event_code in ("ERROR", "COMMIT") and row.event != FORGOTTEN:
        texts = [row.event]
    for text in texts:
        yield Document(namespace, "ledger", f"{name}, row {row.seq}", seconds(row.timestamp), text, bool(data.note))


def _handshake_documents(name: str, folder: Path, stones: Sequence[Tombstone]) -> Iterator[Document]:
    """Each line of the dated handshakes once, from the latest copy that has it."""
    lines: dict[str, Document] = {}
    for copy in dated_copies(folder):
        text = shown_handshake(copy.path.read_text(encoding="utf-8", errors="replace"), copy.at, stones)
        for line in text.replace("\n  … ", " ").split("\n"):
            if line.startswith("- "):
                lines[line] = Document(f"agent:{name}", "handshake", str(copy.path), copy.at, line[2:])
    yield from lines.values()
