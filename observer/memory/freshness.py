"""Checks a capsule against the work, not the clock: a fresh date can stand on last week's state."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import pairwise

from observer.base.errors import Refused
from observer.base.files import read_text
from observer.base.paths import with_tilde
from observer.base.project import repository_of
from observer.memory.markdown import BULLET, cells, heading, keyword
from observer.redaction.masking import printable
from observer.sources.git import MOST_COUNTED, GitError, commits_since
from observer.state.fact_kinds import WORDS
from observer.state.records import Capsule, Fact, day
from observer.state.rows import open_facts
from observer.text.words import clip, counted, same_item

SIZE_LIMIT = 1 << 20
_DONE = re.compile(
    r"\W*(?:done|completed?|closed|shipped|merged|finished|resolved|fixed)\b(?!\?)|\W*[✅✔✓☑]|\[?x\]?$", re.I
)
_STATUS_COLUMNS = ("status", "state", "done", "progress", "complete", "completed")
_ITEM_COLUMNS = ("task", "item", "title", "work", "todo", "name", "summary", "description", "what")
MOST_NAMED = 3


def board_items(text: str) -> Iterator[tuple[str, bool]]:
    """Each item of a board, and whether it is done."""
    columns: list[str] = []
    under_done = False
    for line, following in pairwise([*text.split("\n"), ""]):
        if bullet := BULLET.fullmatch(line):
            ticked = under_done if bullet["box"] is None else bullet["box"].lower() in ("x", "✓", "✔")
            yield bullet["text"], ticked or bullet["text"].startswith("~~")
        elif (title := heading(line)) is not None:
            columns = []
            under_done = bool(_DONE.match(title.replace("_", " ")))
        elif row := cells(line):
            names = list(map(keyword, row))
            if _is_header(names, columns, is_underlined="-" in following and cells(following) == []):
                columns = names
            else:
                yield _table_item(row, columns)
        elif row is None and line.strip():
            columns = []


def _is_header(names: list[str], columns: list[str], is_underlined: bool) -> bool:
    """Whether a row names its table's columns. A cell of any other row may say `todo` or `task` too."""
    known = {*_ITEM_COLUMNS, "status", "state"}.intersection(names)
    if is_underlined:
        return bool(known)
    return "status" in known or (not columns and bool(known - {"todo"}))


def _table_item(row: list[str], columns: list[str]) -> tuple[str, bool]:
    named = dict(zip(columns, row, strict=False))
    item = next((named[name] for name in _ITEM_COLUMNS if named.get(name)), max(row, key=len))
    marks = [named[name] for name in _STATUS_COLUMNS if name in named]
    marks = marks or [cell for cell in row if cell != item and len(cell.split()) <= 2]
    yes = keyword(named.get("done", "")) in ("yes", "y", "true")
    return item, yes or item.startswith("~~") or any(map(_DONE.match, marks))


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


def staleness(capsule: Capsule, boards: tuple[str, ...]) -> list[str]:
    """A warning for each way in which the repository or a board has moved past a capsule."""
    done, warnings = done_on_boards(capsule, boards)
    for board in dict.fromkeys(board for _, board in done):
        items = [f'"{clip(fact.text, 100)}"' for fact, shown_on in done if shown_on == board]
        more = f" and {len(items) - MOST_NAMED} more" if len(items) > MOST_NAMED else ""
        named = ", ".join(items[:MOST_NAMED])
        warnings.append(f"stale: the board {board} shows as done what is open here: {named}{more}")
    if repository_of(capsule.project) != capsule.project:
        return warnings
    try:
        return _commits(capsule) + warnings
    except GitError as error:
        return [f"freshness was not checked: {error}", *warnings]


def _commits(capsule: Capsule) -> list[str]:
    """The warnings of commits that the capsule does not know of."""
    said = [fact for fact in capsule.facts.values() if fact.source != "git" and fact.kind != "condition"]
    if not said:
        return []
    spoke = max((fact.at for fact in capsule.of(*WORDS)), default=0)
    since = commits_since(capsule.project, capsule.known_head, max(fact.at for fact in said))
    recorded = [fact for fact in capsule.of("done") if fact.tag == "commit"]
    # Git is looked at a moment after the reply, so the head that was seen then may hold the agent's own commit.
    seen = {fact.detail for fact in capsule.of("branch")}
    first_seen = next((place for place, (_, sha, _) in enumerate(since) if sha in seen), len(since))
    unknown = [
        subject
        for place, (at, sha, subject) in enumerate(since)
        if not (place >= first_seen and at < spoke)
        and not any(fact.text == subject or (fact.detail and sha.startswith(fact.detail)) for fact in recorded)
    ]
    warnings = []
    if unknown:
        newest = clip(unknown[0], 70)
        warnings.append(
            f'stale: {_count(len(unknown))} happened that this record does not know of (newest: "{newest}")'
        )
    return warnings + _since_last_note(capsule, len(since))


def _since_last_note(capsule: Capsule, since_known_head: int) -> list[str]:
    if not capsule.noted_at:
        return []
    commits = since_known_head
    if capsule.noted_head != capsule.known_head or not capsule.noted_head:
        commits = len(commits_since(capsule.project, capsule.noted_head, capsule.noted_at))
    return [f"{_count(commits)} since the last note ({day(capsule.noted_at)})"] if commits else []


def _count(commits: int) -> str:
    return f"{'over ' if commits >= MOST_COUNTED else ''}{counted(commits, 'commit')}"
