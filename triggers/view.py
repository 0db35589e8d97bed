"""Reads one screen by its profile: the conversation, the live rows, the input box or the dialog."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile
from typing import Literal

from msgspec import Struct

from triggers.blocks import Block, cells, split_blocks
from triggers.pattern import Pattern
from triggers.profile import Layout, Profile, Zone
from triggers.roles import blocks_of, paragraphs_in, without_sidebar

WORK = frozenset({"agent", "tool", "activity", "prose"})
DIALOG_ROWS = 8  # how far a dialog reaches above its choices when its frame is off the screen
TAIL_ROWS = 3
_TICKING = re.compile(r"(?m)^ *[·*•◦●⏺✢-✽] |[⠀-⣿■⬝]|\b\d+(?:\.\d)?(?:[hms]|k? tokens)\b| +")

_NUMBERED = re.compile(r"(?:[❯›●>↑↓] +)?((\d{1,2})\. +\S.*)")
_RADIO = re.compile(r"[●○] +(\S.*)")
_BUTTONS = re.compile(r"Allow once {2,}.*Reject")
_GAP = re.compile(r" {2,}")


@dataclass(frozen=True)
class Screen:
    """The text of a pane at one moment."""

    rows: list[str]
    width: int
    alternate: bool = False
    scrolled: list[str] = field(default_factory=list)  # lines that left the top since the last look


class Region(Struct, frozen=True):
    """A stretch of the screen in which the program speaks for itself."""

    zone: Zone
    row: int
    readings: tuple[str, ...]


@dataclass(slots=True)
class View:
    """A screen as its profile reads it: the conversation's blocks, the live regions and the input box."""

    recognised: bool = False
    blocks: list[Block] = field(default_factory=list)
    live: list[Region] = field(default_factory=list)
    body: list[str] = field(default_factory=list)  # the visible rows above the live ones
    todo: Block | None = None
    input: str | None = None  # None: no input box is showing
    dialog: bool = False
    busy: bool = False
    turn_failed: bool = False
    starting: bool = False
    viewer: bool = False
    ended: Literal["quit", "killed"] | None = None


def read_view(profile: Profile, screen: Screen, above: list[str] | None = None) -> View:
    """Cuts a screen into its parts by the program's profile.

    `above` holds rows that have scrolled off. Row numbers count from the first visible row.
    """
    layout = profile.layout
    view = View()
    rows, width = _main_column(layout, screen, view)
    if not profile.knows_layout:
        rows, width, sidebar = without_sidebar(rows, width)
        if sidebar:
            view.live.append(_one_line("footer", 0, sidebar))
    text = "\n".join(rows).rstrip("\n") + "\n"
    cut = _read_bottom(layout, text, view)
    view.body = rows[: text.count("\n", 0, cut)]
    blocks = _blocks_in(profile, view.body, _trimmed(layout, above or []), width, screen.alternate)
    _sort_blocks(blocks, view)
    spoken = [" ".join(region.readings) for region in view.live if region.zone in ("status", "footer")]
    view.busy = _found(layout.busy, "\n".join(spoken))
    if view.input is None and not view.dialog:
        view.busy = view.busy or layout.input_hides == "when_busy"
        view.recognised = layout.input_hides != "never" and bool(blocks)
    view.starting = _found(layout.starting, text)
    view.viewer = _found(layout.viewer, text)
    return view


def _blocks_in(profile: Profile, body: list[str], above: list[str], width: int, alternate: bool) -> list[Block]:
    if profile.wording and not profile.knows_layout:
        return blocks_of(paragraphs_in(above + body, width, -len(above)), profile.wording, width)
    pinned = profile.layout.pinned
    if alternate and body and pinned and pinned.match(body[0]):
        return split_blocks(body[:1], profile.blocks, width) + split_blocks(body[1:], profile.blocks, width, 1)
    return split_blocks(above + body, profile.blocks, width, -len(above))


def without_ticking(text: str) -> str:
    """The text without spinners, blinking marks, clocks, token counts and spaces."""
    return _TICKING.sub("", text)


def only_ticked(before: Screen, after: Screen, body: int) -> bool:
    """Whether two screens differ in nothing but spinners, clocks and token counts, under the first `body` rows."""
    if after.scrolled or before.width != after.width or before.alternate != after.alternate:
        return False
    if len(before.rows) != len(after.rows):
        return False
    return before.rows[:body] == after.rows[:body] and all(
        old == new or without_ticking(old) == without_ticking(new)
        for old, new in zip(before.rows[body:], after.rows[body:], strict=True)
    )


def recognise(profiles: Iterable[Profile], screen: Screen) -> Profile | None:
    """The profile whose signature stands lowest: an earlier program's rows may still be above it."""
    text = "\n".join(screen.rows) + "\n"
    found = [(m.end(), p) for p in profiles if p.signature and (m := p.signature.last(text))]
    return max(found, key=lambda pair: pair[0])[1] if found else None


def _found(pattern: Pattern | None, text: str) -> bool:
    return bool(pattern and pattern.search(text))


def _one_line(zone: Zone, row: int, text: str) -> Region:
    return Region(zone, row, (" ".join(text.replace("│", " ").replace("┃", " ").split()),))


def _trimmed(layout: Layout, rows: list[str]) -> list[str]:
    if not (trim := layout.trim):
        return rows
    return [row and _without_trim(trim, row) for row in rows]


@lru_cache(maxsize=2048)
def _without_trim(trim: Pattern, row: str) -> str:
    return row[: match.start()] if (match := trim.search(row)) else row


def _main_column(layout: Layout, screen: Screen, view: View) -> tuple[list[str], int]:
    """The rows without a sidebar or a toast, and their width. A toast becomes one of the view's live regions."""
    rows = [row.rstrip() for row in screen.rows]
    width = screen.width
    if layout.overlay:
        toast = {number: match for number, row in enumerate(rows) if (match := layout.overlay.search(row))}
        for number, match in toast.items():
            rows[number] = rows[number][: match.start()].rstrip()
        if toast:
            view.live.append(_one_line("status", min(toast), " ".join(match["text"] for match in toast.values())))
    if layout.sidebar and layout.sidebar.when.search("\n".join(rows)):
        width -= layout.sidebar.columns
        rows = [_left_of(row, width).rstrip() for row in rows]
    return _trimmed(layout, rows), width


def _left_of(row: str, width: int) -> str:
    row = row[:width]
    while (extra := cells(row) - width) > 0:
        row = row[: -max(1, extra // 2)]
    return row


def _read_bottom(layout: Layout, text: str, view: View) -> int:
    """Finds the input box or the dialog, whichever is lower, and returns the offset at which the conversation ends."""
    box = layout.input.last(text) if layout.input else None
    dialog = layout.dialog.last(text) if layout.dialog else None
    cut = len(text)
    if dialog and not (box and box.end() >= dialog.end()):
        cut = _dialog_top(layout, text, dialog.start())
        view.recognised = view.dialog = True
        view.live.append(_one_line("dialog", text.count("\n", 0, cut), text[cut:]))
        return cut
    if box:
        cut = box.start()
        typed = " ".join((box.groupdict().get("text") or "").replace("┃", " ").replace("│", " ").split())
        view.recognised = True
        view.turn_failed = _found(layout.turn_failed, typed)
        view.input = "" if layout.placeholder and layout.placeholder.match(typed) else typed
    bottom = text[cut:] if box else text
    if _found(layout.farewell, bottom):
        view.ended = "quit"
    elif _found(layout.killed, bottom):
        view.ended = "killed"
    if box and not view.ended:
        view.live.append(_one_line("footer", text.count("\n", 0, box.end()), text[box.end() :]))
    else:
        tail = text.splitlines()[-TAIL_ROWS:]
        view.live.append(Region("tail", text.count("\n") - len(tail), ("\n".join(tail),)))
    return cut


def _dialog_top(layout: Layout, text: str, choices: int) -> int:
    if layout.dialog_top is None or layout.dialog_top.match(text, choices):
        return choices
    if top := layout.dialog_top.last(text[:choices]):
        return top.start()
    return sum(map(len, text[:choices].splitlines(keepends=True)[:-DIALOG_ROWS]))


def _sort_blocks(blocks: list[Block], view: View) -> None:
    """Files each block in the view. A status row is live only while no work stands under it."""
    last_work = max((i for i, block in enumerate(blocks) if block.role in WORK or block.role == "turn_end"), default=-1)
    for index, block in enumerate(blocks):
        if block.role == "todo":
            view.todo = block
        elif block.role != "status":
            view.blocks.append(block)
        elif index > last_work and block.row >= 0:
            view.live.append(Region("status", block.row, block.readings))
    widgets = list(takewhile(lambda block: block.role in ("status", "todo") and block.row >= 0, reversed(blocks)))
    if widgets:
        view.body = view.body[: widgets[-1].row]


def options_in(rows: Sequence[str]) -> list[str]:
    """A dialog's options, without their descriptions. Of several lists the last counts: a plan may stand above."""
    rows = [row.strip(" │┃") for row in rows]
    numbered: list[str] = []
    last = 0
    for found in filter(None, map(_NUMBERED.fullmatch, rows)):
        if int(found[2]) != last + 1:
            numbered.clear()
        last = int(found[2])
        numbered.append(f"{last}. {_GAP.split(found[1].partition('.')[2].strip())[0]}")
    radios = [_GAP.split(found[1])[0] for found in map(_RADIO.fullmatch, rows) if found]
    buttons = [button for found in map(_BUTTONS.match, rows) if found for button in _GAP.split(found[0])]
    return buttons or numbered or radios
