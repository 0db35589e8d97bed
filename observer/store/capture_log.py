"""`screen_now.txt` and `capture.log`: the latest screen, and each new line once."""

from __future__ import annotations

import os
from collections import Counter, deque
from contextlib import closing, suppress
from difflib import SequenceMatcher
from typing import IO

from observer.base.files import append, read_if_there, write_atomic
from observer.redaction.masking import show_masks
from observer.state.records import stamp
from triggers.view import Screen

BYTES_A_LINE = 400  # how far back the last lines are looked for
LOG = "capture.log"
SCREEN = "screen_now.txt"
ROTATE_AT = 5 << 20
KEPT = 3
RECALLED_LINES = 200  # of the log's end, read at a restart
REDRAW_LAG = 10  # seconds by which the saved screen may trail one that redraws with no new line, as a spinner does
MARK = "== "  # starts a line of our own; a line of the pane's follows `| `


class FileTail:
    """A reader of the lines that are added to a file. It follows the file through a rotation."""

    def __init__(self, path: str, last: int | None) -> None:
        """It begins with the `last` lines, or with None at the file's start."""
        self._path = path
        self._last = last
        self._rest = b""
        self._file: IO[bytes] | None = None

    def new_lines(self) -> list[str]:
        last = self._last
        self._last = None
        data = self._rest
        if self._file and self._was_replaced(self._file):
            data += self._file.read()
            self.close()
        if not self._file:
            with suppress(FileNotFoundError):
                self._file = open(self._path, "rb")  # noqa: SIM115
                if last is not None:
                    _skip_to_last_lines(self._file, last)
        if self._file:
            data += self._file.read()
        *lines, self._rest = data.split(b"\n")
        if last is not None:
            lines = lines[max(0, len(lines) - last) :]
        return [line.decode(errors="replace") for line in lines]

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _was_replaced(self, file: IO[bytes]) -> bool:
        with suppress(FileNotFoundError):
            return not os.path.samestat(os.fstat(file.fileno()), os.stat(self._path))
        return False


def _skip_to_last_lines(file: IO[bytes], count: int) -> None:
    skipped = os.fstat(file.fileno()).st_size - (count + 10) * BYTES_A_LINE
    if skipped > 0:
        file.seek(skipped)
        file.readline()


def _printed(rows: list[str]) -> list[str]:
    return [show_masks(row) for row in rows if row]


class CaptureLog:
    """The writer of one agent's capture log and latest screen."""

    def __init__(self, folder: str) -> None:
        self._log = os.path.join(folder, LOG)
        self._screen = os.path.join(folder, SCREEN)
        self._shown = (read_if_there(self._screen) or b"").decode(errors="replace")
        self._logged: Counter[str] = Counter()
        self._size_seen = (0, 0)
        self._above: deque[str] = deque(maxlen=200)
        self._size = os.path.getsize(self._log) if os.path.exists(self._log) else 0
        self._earlier = self._last_logged()
        self._last_row = self._held_row = ""
        self._latest = self._shown
        self._saved_at = 0.0
        self._is_moving = False

    def record(self, screen: Screen, body: list[str] | None, now: float) -> bool:
        """Logs what is new on a screen.

        `body` is the visible conversation, or None while that is hidden. Says whether a row was held back.
        """
        text = show_masks("\n".join(screen.rows)).rstrip("\n") + "\n"
        scrolled = _printed(screen.scrolled)
        rows = _printed(body or [])
        if self._earlier:
            scrolled = self._resume(scrolled, rows or _printed(screen.rows))
        lines = scrolled + rows
        visible = len(rows)
        # The last row may be half drawn, so it waits for a row under it or for a second look.
        held = bool(visible) and lines[-1] != self._last_row and lines[-1] not in self._logged
        self._last_row = lines[-1] if visible else ""
        if body is not None or scrolled:  # a row that is merely hidden still waits
            self._held_row = lines[-1] if held else ""
        if held:
            lines = lines[:-1]
            visible -= 1
        fresh = self._fresh(lines, (screen.width, len(screen.rows)))
        self._above += lines[: len(lines) - visible]
        if fresh:
            self._write("".join(f"{stamp(now)} | {line}\n" for line in fresh))
        if body is not None and (visible or not screen.alternate):
            self._logged = Counter(lines[len(lines) - visible :])
        if text != self._latest and text.strip():
            self._latest = text
            self._is_moving = True
        if fresh or abs(now - self._saved_at) >= REDRAW_LAG:
            self._save_screen(now)
        return held

    @property
    def is_behind(self) -> bool:
        return self._is_moving or self._latest != self._shown

    def catch_up(self, now: float) -> None:
        """Saves a screen that has come to rest. Call it once a poll."""
        if not self._is_moving:
            self._save_screen(now)
        self._is_moving = False

    def _save_screen(self, now: float) -> None:
        if self._latest != self._shown:
            write_atomic(self._screen, self._latest, durable=False)
            self._shown = self._latest
            self._saved_at = now

    def release(self, now: float) -> None:
        """Writes the row that was held back and the latest screen, since no poll will follow."""
        if self._held_row:
            self._write(f"{stamp(now)} | {self._held_row}\n")
            self._held_row = ""
        self._save_screen(now)

    def _last_logged(self) -> list[str]:
        with closing(FileTail(self._log, RECALLED_LINES)) as follower:
            entries = [line.partition(" ")[2] for line in follower.new_lines()]
        return [entry[2:] for entry in entries if entry.startswith("| ")]

    def _resume(self, scrolled: list[str], rows: list[str]) -> list[str]:
        """The scrolled lines that the log lacks, when the scrollback is read again after a restart.

        Only the log can tell: the saved screen also shows rows that were held back.
        """
        lines = scrolled + rows
        earlier = self._earlier
        self._earlier = []
        # Backwards, so that of two equal runs the later one is taken.
        *runs, _ = SequenceMatcher(None, lines[::-1], earlier[::-1], autojunk=False).get_matching_blocks()
        if not runs:
            return scrolled
        self._logged = Counter(lines[-1 - start - step] for start, _, size in runs for step in range(size))
        self._above += earlier[: -runs[-1].b - runs[-1].size]
        return scrolled[len(lines) - runs[-1].a - runs[-1].size :]

    def _fresh(self, lines: list[str], size: tuple[int, int]) -> list[str]:
        """The lines that are not logged yet, allowing for a pane that has changed its `size`."""
        known = self._logged.copy()
        width, height = self._size_seen
        self._size_seen = size
        if 0 < height < size[1]:  # a pane that grows pulls rows back from its history
            known.update(list(self._above)[height - size[1] :])
        rewrapped = "".join("".join(known).split()) if width not in (0, size[0]) else ""
        fresh = []
        for line in lines:
            known[line] -= 1
            if known[line] < 0 and not (rewrapped and "".join(line.split()) in rewrapped):
                fresh.append(line)
        return fresh

    def mark(self, text: str, now: float) -> None:
        """Logs a line of our own."""
        self._write(f"{stamp(now)} {MARK}{text}\n")

    def _write(self, text: str) -> None:
        if self._size >= ROTATE_AT:
            for number in range(KEPT, 0, -1):
                with suppress(FileNotFoundError):
                    os.replace(f"{self._log}.{number - 1}" if number > 1 else self._log, f"{self._log}.{number}")
            self._size = 0
        data = text.encode(errors="replace")
        append(self._log, data)
        self._size += len(data)
