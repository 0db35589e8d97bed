"""Finds or makes the pane in which an agent is restored."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress

import libtmux
from libtmux.exc import LibTmuxException

from observer.base import lineage
from observer.base.errors import Refused
from observer.base.files import make_folder
from observer.base.tmux import NoServer, Tmux
from observer.sources.processes import ProcessTable
from observer.sources.tmux.panes import Pane, list_rows, parse_pane
from observer.state.records import Seat

COLUMNS, ROWS = 200, 50  # of a new session, until a client attaches


def panes_of(tmux: Tmux) -> list[Pane]:
    with suppress(NoServer):
        return [parse_pane(row) for row in list_rows(tmux)]
    return []


def is_in_place(pane: Pane, seat: Seat) -> bool:
    return (pane.session, pane.window_index, pane.pane_index) == (seat.tmux_session, seat.window, seat.pane_index)


def pane_for(tmux: Tmux, seat: Seat, taken: Sequence[Pane]) -> Pane:
    """The idle shell in the agent's old place, or else a new shell as near to that place as can be."""
    panes = panes_of(tmux)
    used = {(pane.server, pane.id) for pane in taken}
    for pane in panes:
        if is_in_place(pane, seat) and (pane.server, pane.id) not in used and _is_idle_shell(pane):
            return pane
    make_folder(os.path.dirname(tmux.socket))  # a reboot empties /tmp
    try:
        made = _make(libtmux.Server(socket_path=tmux.socket, tmux_bin=tmux.program), seat, panes)
    except LibTmuxException as error:
        raise Refused(f"tmux could not make its pane: {error}") from None
    for pane in panes_of(tmux):
        if pane.id == made:
            return pane
    raise Refused("its new pane closed at once; check tmux's `default-shell` and `default-command`")


def _is_idle_shell(pane: Pane) -> bool:
    shell = lineage.process(pane.pid)
    if pane.dead or not shell or not lineage.is_interactive_shell(shell.command):
        return False
    return shell.foreground == shell.group and not ProcessTable().children(pane.pid)


def _make(server: libtmux.Server, seat: Seat, panes: list[Pane]) -> str | None:
    """Returns the new pane's id."""
    folder = _literal(seat.folder or seat.project)
    title = _literal(seat.window_name) or None
    in_session = [pane for pane in panes if pane.session == seat.tmux_session]
    if not in_session:
        session = server.new_session(
            _literal(seat.tmux_session), start_directory=folder, window_name=title, x=COLUMNS, y=ROWS
        )
        window = session.active_window
        if seat.window and window.window_index != seat.window:
            window.move_window(seat.window)
        return window.panes[0].pane_id
    index = seat.window
    if in_window := [pane for pane in in_session if pane.window_index == index]:
        last = libtmux.Pane.from_pane_id(server, in_window[-1].id)
        with suppress(LibTmuxException):  # a window with no room gets a neighbour instead
            made = last.split(start_directory=folder)
            made.cmd("select-layout", "-E")
            return made.pane_id
        index = ""
    session = next(each for each in server.sessions if each.session_name == seat.tmux_session)
    return session.new_window(title, start_directory=folder, window_index=index).panes[0].pane_id


def _literal(text: str) -> str:
    """tmux expands formats in names and folders, and ends a command at a closing semicolon."""
    text = text.replace("#", "##")
    return text[:-1] + r"\;" if text.endswith(";") else text
