"""Finds the lines that scrolled off a pane's top since the last poll, by matching those already read."""

from __future__ import annotations

from dataclasses import dataclass, field

from observer.sources.tmux.panes import Capture

ANCHOR = 12  # lines
FIRST_DEPTH = 400  # rows read at first sight
DEEPEST = 10_000  # rows read in one poll; a pane that floods faster leaves a gap
_SLACK = 12  # rows that may scroll between the listing and the capture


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
