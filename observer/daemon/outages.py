"""Tells an agent that went down with its tmux server from one that ended alone. `agents/lifecycle.py` says why."""

from __future__ import annotations

from observer.agents.lifecycle import Event, row_for
from observer.state.records import AgentState
from observer.store.agents import true_name
from observer.writer.writer import Writer
from triggers.detector import QUIT_RULE

# Seconds by which the server must outlive an agent whose process ended, and one whose pane was closed.
AFTER_KILL, AFTER_CLOSE = 10, 2


class Outages:
    """The agents whose end may yet prove to be their own."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._doubtful: dict[str, tuple[str, float]] = {}  # by name: the socket, and when to look at its server

    def remember(self, state: AgentState) -> None:
        end = state.end
        if state.went_down and state.seat and end:
            grace = AFTER_CLOSE if end.rule == "pane-gone" else AFTER_KILL
            self._doubtful[state.name] = state.seat.socket, end.at + grace

    def ended(self, name: str, now: float) -> None:
        journal = self._writer.store(name).journal
        end = journal.state.end
        if end and end.rule != QUIT_RULE and (row := row_for(Event.GOES_DOWN, journal.state, now)):
            journal.record(row)
            self.remember(journal.state)

    def settle(self, socket: str, server: str | None, now: float) -> None:
        for name, (its_socket, due) in list(self._doubtful.items()):
            if its_socket != socket or now < due:
                continue
            del self._doubtful[name]
            if server is None:
                continue
            journal = self._writer.store(true_name(self._writer.home, name)).journal
            state = journal.state
            if state.seat and state.seat.server == server and (row := row_for(Event.IS_OUTLIVED, state, now)):
                journal.record(row)
