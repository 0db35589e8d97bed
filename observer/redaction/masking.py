"""Finds and masks secrets, in plain text and on screens where a program has wrapped them."""

import itertools
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from observer.redaction.known import forget_found, known_spans, known_spans_across, learn_found
from observer.redaction.search import Search, Span, cues_in, secret_spans, spans_of_patterns, spans_under_headings

MASK = "[redacted]"
REDACTED_CELL = "\ue000"  # stands for one character of a secret, so that a screen keeps its columns
_REMEMBERED = 64  # secrets for each pane
_FRAGMENT = 6  # characters from which a part of one is masked by itself
_MOST_ROWS = 40  # that one secret may be wrapped into
_LONGEST_CACHED = 300

_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,30}-----(?P<value>(?:(?!-----END)[\s\S]){0,8000})"
)
_GUTTER = re.compile(r"[\s│┃⎿└|>]*(?:[a-z-]+> )?(?:\d+ +[+-]?|[+-])?\s*")
_CELL_END = re.compile(r"\S(?= {2,}| ?[│┃█]|$)")
_REDACTED_RUN = re.compile(f"{REDACTED_CELL}+(?:[ \n]{REDACTED_CELL}+)*")
_CONTROLS = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?)|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]"
)

_added: tuple[Search, ...] = ()


def use_patterns(searches: Iterable[Search]) -> None:
    """From now on this process also masks what these find. They replace those of an earlier call."""
    global _added
    if _added:  # a pattern that matched too much may just have been mended
        forget_found()
    _added = tuple(searches)
    _row_spans.cache_clear()
    _spans_across.cache_clear()


def _spans(text: str) -> Iterator[Span]:
    yield from secret_spans(text)
    yield from spans_of_patterns(_added, text)


def _redacted(text: str, spans: list[Span]) -> str:
    if not spans:
        return text
    characters = list(text)
    for start, end in spans:
        characters[start:end] = REDACTED_CELL * (end - start)
    return "".join(characters)


def _without_key_blocks(text: str) -> str:
    if "PRIVATE KEY" not in text:
        return text
    body = re.compile(r"[A-Za-z0-9+/=]{16,}|[A-Za-z0-9+/]+=+")
    blocks = (match.span("value") for match in _KEY_BLOCK.finditer(text))
    return _redacted(text, [match.span() for block in blocks for match in body.finditer(text, *block)])


def show_masks(text: str) -> str:
    """The text with one mask for each run of redacted cells."""
    return _REDACTED_RUN.sub(MASK, text) if REDACTED_CELL in text else text


def printable(text: str) -> str:
    """The text without escape sequences and control characters, which would act on its reader's terminal."""
    return _CONTROLS.sub("", text)


def redact(text: str) -> str:
    """The text with its secrets masked. They are learned too, and masked wherever they come again."""
    text = _without_key_blocks(printable(text))
    spans = list(_row_spans(text) if len(text) < _LONGEST_CACHED else _spans(text))
    if "\n" in text:
        rows = text.split("\n")
        starts = [0, *itertools.accumulate(len(row) + 1 for row in rows)]
        spans += [(starts[row] + start, starts[row] + end) for row, (start, end) in spans_under_headings(rows)]
    for start, end in spans:
        learn_found(text[start:end])
    return show_masks(_redacted(text, [*spans, *known_spans(text)]))


@lru_cache(maxsize=4096)
def _row_spans(row: str) -> tuple[Span, ...]:
    return tuple(_spans(row))


def _cell(row: str) -> Span:
    """A row's first stretch of text, without the gutter on its left and the border or sidebar on its right."""
    gutter = _GUTTER.match(row)
    start = gutter.end() if gutter else 0
    end = _CELL_END.search(row, start)
    return start, end.end() if end else start


def _possible_joints(head: str, rest: str, width: int) -> list[str]:
    """What the break after `head` may stand for, if that could make a secret: nothing, or a space."""
    joints = []
    if len(head) >= width // 2:
        joints = ["", " "]
    elif head.endswith(("=", ":")):
        joints = [" "]
    return [joint for joint in joints if _added or cues_in(head + joint + rest)]


def _continuations(rows: tuple[str, ...], width: int) -> list[tuple[int, int, int]]:
    """The stretches of the later rows into which the first may have been wrapped, as (row, start, end)."""
    pieces = []
    for index, row in enumerate(rows[1:], 1):
        start, end = _cell(row)
        if start == end:
            break
        # What looks like a diff's sign may be part of the secret.
        signed = start > 0 and row[start - 1] in "-+" and not row[: start - 1].strip(" │┃")
        pieces.append((index, start - 1 if signed else start, end))
        if " " in row[start:end] or end < width // 2:
            break
    return pieces


@lru_cache(maxsize=4096)
def _spans_across(rows: tuple[str, ...], width: int) -> tuple[tuple[int, Span], ...]:
    """Secrets that start in the first row and go on in the next ones, as (row, span)."""
    if not (pieces := _continuations(rows, width)):
        return ()
    found = []
    rest = "".join(rows[index][start:end] for index, start, end in pieces)
    for cell_end in list(_CELL_END.finditer(rows[0]))[-3:]:
        head = rows[0][: cell_end.end()]
        for glue in _possible_joints(head, rest, width):
            for first, last in _spans(head + glue + rest):
                if last <= len(head) or first - len(head + glue) in (start for start, _ in _row_spans(rest)):
                    continue
                offset = 0
                for index, start, end in [(0, 0, len(head)), *pieces]:
                    low, high = max(first - offset, 0), min(last - offset, end - start)
                    if low < high:
                        found.append((index, (start + low, start + high)))
                    offset += end - start + (len(glue) if index == 0 else 0)
    return tuple(found)


def _spans_in_rows(rows: list[str], width: int) -> Iterator[tuple[int, Span]]:
    """The secrets that the rules find on a screen, as (row, span)."""
    for number, row in enumerate(rows):
        if not row:
            continue
        for span in _row_spans(row):
            yield number, span
        may_go_on = len(row) >= width // 2 or "=" in row or ":" in row
        if may_go_on and number + 1 < len(rows) and rows[number + 1]:
            reach = 2
            while reach < _MOST_ROWS and number + reach < len(rows) and _is_one_token(rows[number + reach - 1]):
                reach += 1
            for index, span in _spans_across(tuple(rows[number : number + reach]), width):
                yield number + index, span
    yield from spans_under_headings(rows)


class ScreenRedactor:
    """The redactor of one pane's rows. It remembers secrets, since half of one can scroll off without the other."""

    def __init__(self) -> None:
        self._known: dict[str, None] = {}

    def redact_rows(self, rows: list[str], width: int) -> list[str]:
        """The rows with a redacted cell for each character of a secret."""
        spans: dict[int, list[Span]] = {}
        for number, (start, end) in _spans_in_rows(rows, width):
            spans.setdefault(number, []).append((start, end))
            secret = rows[number][start:end]
            learn_found(secret)
            if len(secret) >= _FRAGMENT:
                self._known[secret] = None
        self._known = dict.fromkeys(list(self._known)[-_REMEMBERED:])
        if known := "\n".join(self._known):
            for number, row in enumerate(rows):
                if fragments := _fragments(row, known):
                    spans.setdefault(number, []).extend(fragments)
        redacted = [_redacted(row, spans[number]) if number in spans else row for number, row in enumerate(rows)]
        text = _redacted("\n".join(redacted), list(known_spans_across("\n".join(rows))))
        return _without_key_blocks(text).split("\n") if rows else rows


@lru_cache(maxsize=1024)
def _fragments(row: str, known: str) -> tuple[Span, ...]:
    tokens = (token for token in re.finditer(rf"[\w+/-]{{{_FRAGMENT},}}", row) if token[0] in known)
    return tuple(token.span() for token in tokens if not (token[0].islower() and token[0].isalpha()))


@lru_cache(maxsize=4096)
def _is_one_token(row: str) -> bool:
    start, end = _cell(row)
    return end - start >= 12 and " " not in row[start:end]
