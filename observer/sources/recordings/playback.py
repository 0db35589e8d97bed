"""Shows a recording in a private tmux pane in virtual time, and writes a pane's redacted screens as a new one."""

from __future__ import annotations

import json
import os
import re
import select
import tty
from collections.abc import Iterable, Iterator

from observer.base.tmux import TIMEOUT, Tmux, TmuxError
from observer.config.schema import Config
from observer.sources.recordings.cast import LARGEST_SIDE, Cast
from observer.sources.tmux.poller import Poller
from observer.sources.tmux.servers import open_pane, private_server
from triggers.view import Screen

HOLD = 6.0  # seconds for which the last screen is still polled
_UNFINISHED = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*|[\]P_^X][^\x07\x1b]*\x1b?|[ -/]*)\Z")
_ASK = b"\x1b[5n"
_ANSWER = b"\x1b[0n"
_MAIN, _ALTERNATE, _CLEAR = "\x1b[?1049l", "\x1b[?1049h", "\x1b[H\x1b[K\x1b[B\x1b[J\x1b[H"


def screens(cast: Cast, interval: float, program: str) -> Iterator[tuple[float, Screen | None]]:
    """The time and the screen of each poll. None means that nothing was drawn since the one before."""
    with private_server(program) as tmux:
        # It waits for our end rather than reading its terminal, which is ours to read.
        waits = f"while kill -0 {os.getpid()}; do sleep 5; done 2>/dev/null"
        pane = open_pane(tmux, "replay", cast.size, ["sh", "-c", waits])
        poller = Poller(tmux, Config(targets=(pane,)), {})
        terminal = os.open(tmux.run("display", "-p", "-t", pane, "#{pane_tty}").strip(), os.O_RDWR | os.O_NOCTTY)
        try:
            tty.setraw(terminal)
            os.set_blocking(terminal, False)
            yield from _play(cast, interval, tmux, pane, poller, terminal)
        finally:
            os.close(terminal)


def _play(
    cast: Cast, interval: float, tmux: Tmux, pane: str, poller: Poller, terminal: int
) -> Iterator[tuple[float, Screen | None]]:
    waiting = bytearray()
    polls = 0
    drawn = False
    end = 0.0

    def polls_before(moment: float) -> Iterator[tuple[float, Screen | None]]:
        nonlocal polls, drawn
        quiet = 0
        while polls * interval < moment:
            screen = None
            if drawn:
                _draw(terminal, waiting)
                screen = next((sample.screen for sample in poller.poll(everything=True).samples), None)
                drawn = False
            yield polls * interval, screen
            quiet += 1
            polls = max(polls + 1, int(moment / interval) if quiet > 1000 else 0)

    for event in cast.events():
        end = event.at
        yield from polls_before(end)
        if event.code == "o":
            waiting += event.data.encode(errors="replace")
            drawn = True
        elif event.code == "r" and (size := re.fullmatch(r"(\d+)x(\d+)", event.data)):
            _draw(terminal, waiting)
            columns, rows = (str(min(max(int(side), 2), LARGEST_SIDE)) for side in size.groups())
            tmux.run("resize-window", "-t", pane, "-x", columns, "-y", rows)
            drawn = True
    yield from polls_before(end + max(HOLD, interval) + 1e-6)


def _draw(terminal: int, waiting: bytearray) -> None:
    """Writes what waits, and returns once it is drawn: tmux answers a status query only after what came before it."""
    unfinished = _UNFINISHED.search(waiting, max(0, len(waiting) - 4096))
    cut = unfinished.start() if unfinished else len(waiting)
    data = memoryview(bytes(waiting[:cut]).replace(_ASK, b"") + b"\x18" + _ASK)  # CAN ends a sequence left open
    del waiting[:cut]
    heard = b""
    while _ANSWER not in heard:
        readable, writable, _ = select.select([terminal], [terminal] if data else [], [], TIMEOUT * 2)
        if not readable and not writable:
            raise TmuxError("the private tmux server stopped drawing the recording")
        if readable:
            heard = heard[-8:] + os.read(terminal, 4096)
        if writable:
            data = data[os.write(terminal, data[:65536]) :]


def cast_lines(screens: Iterable[tuple[float, Screen]], started: float) -> Iterator[str]:
    """A version 2 header, then one event for each screen that differs from the one before."""
    before: Screen | None = None
    for at, screen in screens:
        width, height = screen.width, max(len(screen.rows), 2)
        if before is None:
            yield _line({"version": 2, "width": width, "height": height, "timestamp": int(started)})
        elif (width, len(screen.rows)) != (before.width, len(before.rows)):
            yield _line([at, "r", f"{width}x{height}"])
        if screen != before:
            buffer = _ALTERNATE if screen.alternate else _MAIN
            scrolled = screen.scrolled if before else []
            yield _line([at, "o", buffer + _CLEAR + "\r\n".join([*scrolled, *screen.rows])])
        before = screen


def _line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) + "\n"
