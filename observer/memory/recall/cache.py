"""The search index: a SQLite file that is brought up to date before each search, and may be deleted at any time."""

from __future__ import annotations

import os
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from observer.base.files import open_private
from observer.base.paths import cache_folder, digest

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
            self.database.execute(
                "INSERT INTO words (rowid, text) VALUES (?, ?)", [added.lastrowid, spaced(document.text)]
            )

    def mark(self, origin: str, mark: str) -> None:
        self.database.execute("REPLACE INTO origins VALUES (?, ?)", [origin, mark])


@contextmanager
def opened(home: str) -> Iterator[Cache]:
    os.close(open_private(cache_path(home), os.O_RDWR))
    with closing(sqlite3.connect(cache_path(home), timeout=600, isolation_level=None)) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {_SCHEMA}")
        yield Cache(database)
