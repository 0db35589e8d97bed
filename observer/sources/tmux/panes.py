"""Lists panes, captures many in one call, and finds the lines that scrolled off a pane's top since the last poll."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from observer.base.tmux import Tmux

LONGEST_LINE = 20_000
ANCHOR = 12  # lines
FIRST_DEPTH = 400  # rows read at first sight
DEEPEST = 10_000  # rows read in one poll; a pane that floods faster leaves a gap
_SLACK = 12  # rows that may scroll between the listing and the capture


def _cleaned(variable: str) -> str:
    return f"#{{s/[\n\t]/ /:{variable}}}"


# Only what the server knows by heart. It reads a pane's command and folder from the system, which costs more.
_LISTING = (
    "#{pane_id}\t#{window_activity}\t#{pid}-#{start_time}\t#{pane_pid}\t#{pane_width}\t#{pane_height}\t#{history_size}"
    f"\t#{{pane_dead}}\t#{{window_index}}\t#{{pane_index}}\t#{{session_name}}\t{_cleaned('window_name')}"
    "\t#{automatic-rename}\t#{window_layout}"
)
_DETAILS = (
    "history_size",
    "history_limit",
    "alternate_on",
    "pane_in_mode",
    "pane_width",
    "pane_current_command",
    "pane_current_path",
)


class Pane(NamedTuple):
    """One row of tmux's listing of panes."""

    id: str
    activity: int
    server: str
    pid: int
    width: int
    height: int
    history: int
    dead: bool
    window_index: str
    pane_index: str
    session: str
    window_name: str
    named: bool = False  # the window's name is not one of tmux's automatic ones
    layout: str = ""


@dataclass(frozen=True)
class Capture:
    """A pane's details and text at one moment, not yet redacted."""

    history: int
    history_limit: int
    alternate: bool
    in_mode: bool
    width: int
    command: str
    folder: str
    above: list[str]  # the scrollback that was asked for, with tmux's own wraps joined
    rows: list[str]


def list_rows(tmux: Tmux) -> list[str]:
    """A row for each pane, unparsed so that a caller can skip the unchanged. Linked windows appear once a session."""
    return tmux.run("list-panes", "-a", "-F", _LISTING).split("\n")[:-1]


def parse_pane(row: str) -> Pane:
    pane, activity, server, pid, width, height, history, dead, *place, automatic, layout = row.split("\t")
    window, index, session, name = place
    identity = pane, int(activity or 0), server, int(pid or 0)
    sizes = int(width), int(height), int(history)
    return Pane(*identity, *sizes, dead == "1", window, index, session, name, automatic == "0", layout)


def capture(tmux: Tmux, depths: dict[str, int | None]) -> dict[str, Capture]:
    """Captures panes.

    `depths` gives each one's rows of scrollback, or None for details alone. A vanished one is left out.
    """
    if not depths:
        return {}
    return _capture_after(tmux, (), depths)[1]


def list_and_capture(tmux: Tmux, depths: dict[str, int | None]) -> tuple[list[str], dict[str, Capture]]:
    """`list_rows` and `capture` in one call, since starting tmux costs more than either."""
    if depths:
        listing, captures = _capture_after(tmux, ("list-panes", "-a", "-F", _LISTING, ";"), depths)
        if captures:  # otherwise the listing may have been cut short
            return listing.split("\n")[:-1], captures
    return list_rows(tmux), {}


def _capture_after(tmux: Tmux, first: tuple[str, ...], depths: dict[str, int | None]) -> tuple[str, dict[str, Capture]]:
    """What the command `first` printed, and the captures."""
    nonce = os.urandom(8).hex()  # a pane cannot forge what it cannot guess
    header = nonce.join(["", "#{pane_id}", *(f"#{{{name}}}" for name in _DETAILS), ""])
    script = []
    for pane, depth in depths.items():
        commands = [f"display -p -t {pane} '<{nonce}>{header}'"]
        if depth is not None:
            commands.append(f"capture-pane -p -J -t {pane}")
        if depth:
            commands += [f"display -p -t {pane} {nonce}", f"capture-pane -p -J -t {pane} -S -{depth}"]
        script.append(" ; ".join(commands))
    output = tmux.run(*first, "source-file", "-", stdin="\n".join(script) + "\n", tolerant=True)
    captures = {}
    printed, *parts = output.split(f"<{nonce}>{nonce}")
    for part in parts:
        pane, history, limit, alternate, mode, width, command, folder, visible, *deep = part.split(nonce)
        if pane in depths and (depths[pane] is None or len(visible) > 1):
            # Both are taken from the deep capture, in which a line that straddles the top edge is whole.
            lines = _lines(deep[0] if deep and alternate != "1" else visible)
            height = visible.count("\n") - 1
            above, rows = (lines[:-height], lines[-height:]) if height > 0 else ([], [])
            flags = alternate == "1", mode == "1"
            captures[pane] = Capture(int(history), int(limit), *flags, int(width), command, folder, above, rows)
    return printed, captures


def _lines(text: str) -> list[str]:
    return [line[:LONGEST_LINE].rstrip() for line in (text.expandtabs() if "\t" in text else text).split("\n")[1:-1]]


@dataclass
class Scrollback:
    """The position up to which a pane's history was read: its size then, and its last lines."""

    size: int | None = None
    anchor: list[str] = field(default_factory=list)

    def depth(self, history: int) -> int:
        if self.size is None:
            return min(history, FIRST_DEPTH) + _SLACK
        return min(max(history - self.size, 0) + ANCHOR + _SLACK, DEEPEST)

    def advance(self, capture: Capture, depth: int) -> tuple[list[str], bool] | None:
        """The new lines, and whether some were lost. None asks for the deepest capture."""
        if capture.alternate:
            return [], False
        whole = depth >= capture.history
        lines = capture.above if whole else capture.above[1:]  # the first may be the tail of a wrapped line
        start: int | None
        if self.size is None:
            start = 0
        elif self.anchor:
            start = self._end_of_anchor(lines, capture)
        else:
            start = 0 if whole else None
        if start is None and not whole and depth < DEEPEST:
            return None
        # Without the anchor the history was cleared, unless it is full: then the anchor was pushed out of it.
        lost = start is None and (not whole or capture.history >= capture.history_limit * 0.9)
        self.size = capture.history
        self.anchor = lines[-ANCHOR:]
        return lines[start or 0 :], lost

    def _end_of_anchor(self, lines: list[str], capture: Capture) -> int | None:
        anchor = self.anchor
        size = len(self.anchor)
        ends = [
            i + 1
            for i in range(size - 1, len(lines))
            if lines[i] == anchor[-1] and lines[i + 1 - size : i + 1] == anchor
        ]
        if ends:
            # Identical lines match in many places. The history's growth says which is meant.
            expected = len(lines) - max(capture.history - (self.size or 0), 0)
            return min(ends, key=lambda end: abs(end - expected))
        # A pane that grew has pulled the anchor's end back onto the screen.
        for kept in range(size - 1, -1, -1):
            if (
                any(anchor[kept:])
                and lines[len(lines) - kept :] == anchor[:kept]
                and capture.rows[: size - kept] == anchor[kept:]
            ):
                return len(lines)
        return None
