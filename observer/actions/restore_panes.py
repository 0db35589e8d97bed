"""Finds or makes the pane in which an agent is restored."""

from __future__ import annotations

import os
from contextlib import suppress

from observer.actions.panes import StarterPane, literal, pane_beside
from observer.base.encoding import on_disk
from observer.base.files import make_folder
from observer.base.tmux import NoServer, Tmux
from observer.sources.tmux.panes import Pane, list_rows, parse_pane
from observer.state.records import Seat

COLUMNS, ROWS = 200, 50  # of a new session, until a client attaches


def panes_of(tmux: Tmux) -> list[Pane]:
    with suppress(NoServer):
        return [parse_pane(row) for row in list_rows(tmux)]
    return []


def is_in_place(pane: Pane, seat: Seat) -> bool:
    return (pane.session, pane.window_index, pane.pane_index) == (seat.tmux_session, seat.window, seat.pane_index)


def pane_for(tmux: Tmux, seat: Seat) -> StarterPane:
    """A new pane, as near to the agent's old place as can be."""
    make_folder(os.path.dirname(tmux.socket))  # a reboot empties /tmp
    in_session = [pane for pane in panes_of(tmux) if pane.session == seat.tmux_session]
    folder = on_disk(seat.folder or seat.project)
    place = ["-c", literal(folder), *(["-n", literal(seat.window_name)] if seat.window_name else [])]
    if not in_session:
        size = ["-x", str(COLUMNS), "-y", str(ROWS)]
        return StarterPane(tmux, "new-session", "-d", "-s", literal(seat.tmux_session), *size, *place)
    if in_window := [pane for pane in in_session if pane.window_index == seat.window]:
        return pane_beside(tmux, in_window[-1].id, folder)
    session = tmux.run("display", "-p", "-t", in_session[0].id, "#{session_id}").strip()
    return StarterPane(tmux, "new-window", "-d", "-t", f"{session}:{seat.window}", *place)
