"""Reads a board, a Markdown checklist or table, for the items that it shows as done."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from observer.base.errors import Refused
from observer.base.files import read_text
from observer.base.paths import with_tilde
from observer.memory.markdown import BULLET, cells, heading, keyword
from observer.redaction.masking import printable
from observer.state.records import Capsule, Fact
from observer.state.rows import open_facts
from observer.text.matching import same_item

SIZE_LIMIT = 1 << 20
_DONE = re.compile(
    r"\W*(?:done|completed?|closed|shipped|merged|finished|resolved|fixed)\b(?!\?)|\W*[✅✔✓☑]|\[?x\]?$", re.I
)
_STATUS_COLUMNS = ("status", "state", "done", "progress", "complete", "completed")
_ITEM_COLUMNS = ("task", "item", "title", "work", "todo", "name", "summary", "description", "what")


def board_items(text: str) -> Iterator[tuple[str, bool]]:
    """Each item, and whether it is done."""
    columns: list[str] = []
    under_done = False
    for line in text.split("\n"):
        if bullet := BULLET.fullmatch(line):
            ticked = under_done if bullet["box"] is None else bullet["box"].lower() in ("x", "✓", "✔")
            yield bullet["text"], ticked or bullet["text"].startswith("~~")
        elif (title := heading(line)) is not None:
            columns = []
            under_done = bool(_DONE.match(title.replace("_", " ")))
        elif row := cells(line):
            names = list(map(keyword, row))
            if set(names) & set(_ITEM_COLUMNS) or set(names) & {"status", "state"}:
                columns = names
            else:
                named = dict(zip(columns, row, strict=False))
                item = next((named[name] for name in _ITEM_COLUMNS if named.get(name)), max(row, key=len))
                marks = [named[name] for name in _STATUS_COLUMNS if name in named]
                marks = marks or [cell for cell in row if cell != item and len(cell.split()) <= 2]
                yes = keyword(named.get("done", "")) in ("yes", "y", "true")
                yield item, yes or item.startswith("~~") or any(map(_DONE.match, marks))


def done_on_boards(capsule: Capsule, boards: tuple[str, ...]) -> tuple[list[tuple[Fact, str]], list[str]]:
    """Open items with the board that shows each as done, and the boards that could not be read."""
    done = []
    faults = []
    if facts := open_facts(capsule):
        for board in boards:
            path = os.path.join(capsule.project, os.path.expanduser(board))
            try:
                # One config serves all projects, so most will lack some of its boards.
                items = list(board_items(printable(read_text(path, SIZE_LIMIT)))) if os.path.isfile(path) else []
            except Refused as error:
                faults.append(f"a board was not checked: {error}")
                continue
            texts = [text for text, _ in items]
            for fact in facts:
                if (places := same_item(fact.text, texts)) and all(items[place][1] for place in places):
                    done.append((fact, with_tilde(board)))
    return done, faults
