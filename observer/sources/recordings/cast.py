"""Reads asciicasts (versions 2 and 3, plain or gzipped). As a program, plays one into its terminal."""

from __future__ import annotations

import gzip
import json
import os
import sys
import time
import tty
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from observer.base.errors import BadUsage

LARGEST_SIDE = 1000
LONGEST_EVENT = 64 << 20
LONGEST_YEARS = 10
LONGEST_TIME = LONGEST_YEARS * 365 * 86400
LATEST_START = 7_258_118_400  # the year 2200


@dataclass(frozen=True)
class Event:
    """One event of a recording, timed in seconds from its start."""

    at: float
    code: str  # `o` for output, `r` for a resize
    data: str


class Cast:
    """An asciicast file. Its header is read at once, and its events on demand."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            header = json.loads(next(self._lines(), (0, ""))[1])
            self._relative = {2: False, 3: True}[header["version"]]
            terminal = header.get("term") or {}
            self.size = int(header.get("width") or terminal["cols"]), int(header.get("height") or terminal["rows"])
            self.timestamp: float | None = float(header["timestamp"]) if header.get("timestamp") else None
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
            fix = "give a version 2 or 3 recording, and pass a transcript with --transcript"
            raise BadUsage(f"{path}: not an asciicast; {fix}") from None
        if not all(1 < side <= LARGEST_SIDE for side in self.size):
            raise BadUsage(f"{path}: a terminal of {self.size[0]}x{self.size[1]} is not within 2 to {LARGEST_SIDE}")
        if self.timestamp is not None and not 0 <= self.timestamp < LATEST_START:
            raise BadUsage(f"{path}: its timestamp, {self.timestamp:g}, is not seconds between the years 1970 and 2200")

    def events(self) -> Iterator[Event]:
        clock = 0.0
        for number, line in self._lines():
            if number == 1 or not line.strip() or line.startswith("#"):
                continue
            try:
                at, code, data = json.loads(line)
                at = float(at)
            except (ValueError, TypeError, OverflowError, RecursionError):
                if not line.endswith("\n") and len(line) < LONGEST_EVENT:
                    return  # the recorder was stopped in the middle of its last event
                raise BadUsage(f"{self.path}:{number}: not an asciicast event, [time, code, data]") from None
            clock = clock + at if self._relative else max(clock, at)
            if not (abs(at) <= LONGEST_TIME and abs(clock) <= LONGEST_TIME):  # NaN fails it too
                raise BadUsage(
                    f"{self.path}:{number}: the time {at:g} is not within {LONGEST_YEARS} years of the start"
                )
            yield Event(clock, str(code), str(data))

    def _lines(self) -> Iterator[tuple[int, str]]:
        try:
            with self.path.open("rb") as raw:
                opener = gzip.open if raw.read(2) == b"\x1f\x8b" else open
            with opener(self.path, "rt", encoding="utf-8-sig", errors="replace") as file:
                yield from enumerate(iter(lambda: file.readline(LONGEST_EVENT), ""), 1)
        except (OSError, EOFError, zlib.error) as error:
            raise BadUsage(f"{self.path}: cannot be read ({getattr(error, 'strerror', None) or error})") from None


def play(cast: Cast, speed: float) -> None:
    if os.isatty(0):
        tty.setraw(0)  # the terminal answers the recorded queries, and the answers must not be echoed
    started = time.monotonic()
    for event in cast.events():
        if event.code == "o":
            time.sleep(max(0.0, started + event.at / speed - time.monotonic()))
            sys.stdout.buffer.write(event.data.encode(errors="replace"))
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    play(Cast(Path(sys.argv[1])), float(sys.argv[2]))
    while sys.stdin.buffer.read(1):  # holds the last screen until the pane is closed
        pass
