"""Makes the panes in which agents are restored, in their old windows and layouts. It types into none, and ends none."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from observer.actions.panes import StarterPane, literal
from observer.base.files import make_folder, on_disk
from observer.base.tmux import NoServer, Tmux, TmuxError
from observer.sources.processes import ProcessTable
from observer.sources.tmux.panes import Pane, list_rows, parse_pane
from observer.state.records import Seat

COLUMNS, ROWS = "200", "50"  # of a new session, until it has its layout or a client
_PANE_IN_LAYOUT = re.compile(r"\d+x\d+,\d+,\d+,(\d+)")
_ESCAPE = re.compile(r"\\([\\$tn]|[0-3][0-7]{2})")


def panes_of(tmux: Tmux) -> list[Pane]:
    with suppress(NoServer):
        return [parse_pane(row) for row in list_rows(tmux)]
    return []


def is_in_place(pane: Pane, seat: Seat) -> bool:
    return (pane.session, pane.window_index, pane.pane_index) == (seat.tmux_session, seat.window, seat.pane_index)


class Window:
    """One window as it was, and the agents that are to come back into it."""

    def __init__(self, tmux: Tmux, seats: Sequence[Seat], last_index: int) -> None:
        """No window is wanted back at an index above `last_index`."""
        self._tmux, self._seats, self._last_index = tmux, seats, last_index
        self._model = max(seats, key=lambda seat: sum(other.pane in _places(seat) for other in seats))

    def panes(self) -> Iterator[tuple[Seat, StarterPane]]:
        """A waiting pane for each agent. Those that it gave before an error are sound."""
        make_folder(os.path.dirname(self._tmux.socket))  # a reboot empties /tmp
        there, waiting = self._there(), list(self._seats)
        # Shells that do not fit the layout step aside together.
        if not there or (len(there) != len(_places(self._model)) and all(map(self._may_move, there))):
            for seat, pane in self._build(there):
                waiting.remove(seat)
                yield seat, pane
        for seat in waiting:
            yield seat, self._join(seat)

    def _in_session(self) -> list[Pane]:
        return [pane for pane in panes_of(self._tmux) if pane.session == self._model.tmux_session]

    def _there(self) -> list[Pane]:
        return [pane for pane in self._in_session() if pane.window_index == self._model.window]

    def _may_move(self, pane: Pane) -> bool:
        """Whether it is an idle shell, in which no attached user is typing."""
        in_use = pane.id in self._tmux.run("list-clients", "-F", "#{pane_id}").split()
        return not in_use and ProcessTable().occupant(pane.pid, ()).bare_shell

    def _build(self, in_the_way: list[Pane]) -> Iterator[tuple[Seat, StarterPane]]:
        """The whole window, with a plain shell in each place that held no agent."""
        seats = {seat.pane: seat for seat in self._seats}
        model = self._model
        last = ""
        for place in _places(model) or [self._seats[0].pane]:
            seat = seats.get(place)
            making = ["split-window", "-d", "-t", last] if last else self._new_window(named=True)
            making += ["-c", _folder(seat or model)]
            if seat:
                pane = StarterPane(self._tmux, *making)
                made = pane.id
                yield seat, pane
            else:
                made = self._tmux.run(*making, "-P", "-F", "#{pane_id}").strip()
            if not last:
                self._take_index(made, in_the_way)
            last = made
            self._tmux.run("select-layout", "-t", last, "tiled")  # leaves room for the next split
        with suppress(TmuxError):  # a layout that this tmux cannot read is no reason to leave an agent down
            self._tmux.run("select-layout", "-t", last, model.layout or "tiled")
        self._name(last)

    def _new_window(self, named: bool = False) -> list[str]:
        """The command that makes one where it is in nobody's way, with the session if that is missing."""
        name = ["-n", literal(self._window_name)] if named and self._window_name else []
        if not (panes := self._in_session()):
            session = literal(_unescaped(self._model.tmux_session))
            return ["new-session", "-d", "-s", session, "-x", COLUMNS, "-y", ROWS, *name]
        spare = max(self._last_index, *(int(pane.window_index) for pane in panes)) + 1
        return ["new-window", "-d", "-t", f"{self._ask(panes[0].id, 'session_id')}:{spare}", *name]

    def _take_index(self, pane: str, in_the_way: list[Pane]) -> None:
        if in_the_way:
            self._tmux.run("swap-window", "-s", pane, "-t", in_the_way[0].id)
        elif self._model.window not in ("", self._ask(pane, "window_index")):
            self._tmux.run(
                "move-window", "-d", "-s", pane, "-t", f"{self._ask(pane, 'session_id')}:{self._model.window}"
            )

    def _join(self, seat: Seat) -> StarterPane:
        """A pane in a window that exists. An idle shell in the agent's place moves to a window of its own."""
        there = self._there()
        shell = next((pane for pane in there if is_in_place(pane, seat) and self._may_move(pane)), None)
        if there and not shell:
            with suppress(TmuxError):  # there is no room
                return StarterPane(self._tmux, "split-window", "-d", "-Z", "-t", there[-1].id, "-c", _folder(seat))
        pane = StarterPane(self._tmux, *self._new_window(), "-c", _folder(seat))
        if shell:
            with suppress(TmuxError):  # it then runs in the new window
                self._tmux.run("swap-pane", "-d", "-Z", "-s", pane.id, "-t", shell.id)
                if not shell.named:
                    self._name(pane.id)
        return pane

    @property
    def _window_name(self) -> str:
        """The name that the user gave. A seat with no layout may hold one of tmux's automatic names."""
        return self._model.window_name if self._model.layout else ""

    def _name(self, pane: str) -> None:
        if self._window_name not in ("", self._ask(pane, "window_name")):
            self._tmux.run("rename-window", "-t", pane, "--", literal(_unescaped(self._window_name)))

    def _ask(self, pane: str, variable: str) -> str:
        return self._tmux.run("display", "-p", "-t", pane, f"#{{{variable}}}").removesuffix("\n")


def _places(seat: Seat) -> list[str]:
    """The ids that its window's panes had, in their order."""
    return [f"%{number}" for number in _PANE_IN_LAYOUT.findall(seat.layout)]


def _folder(seat: Seat) -> str:
    return literal(on_disk(seat.folder or seat.project))


def _unescaped(name: str) -> str:
    r"""What tmux was given for a name that it shows: it keeps `a$b` as `a\$b`, and would escape that again."""

    def character(escape: re.Match[str]) -> str:
        if escape[1].isdigit():
            return os.fsdecode(bytes([int(escape[1], 8)]))
        return {"t": "\t", "n": "\n"}.get(escape[1], escape[1])

    return _ESCAPE.sub(character, name)
