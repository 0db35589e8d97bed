"""Tells the operator of an episode, by a tmux message or a command of theirs."""

from __future__ import annotations

import os

from observer.base.paths import HANDSHAKE, project_folder
from observer.base.redact import redact
from observer.base.tmux import Tmux, TmuxError
from observer.config.schema import Receiver
from observer.sources.commands import run_configured
from observer.state.records import Row, Seat
from observer.text.words import one_line

SHOWN_FOR = 8000  # milliseconds


def values_for(home: str, name: str, seat: Seat, row: Row) -> dict[str, str]:
    return {
        "TMBRIDGE_HOME": home,
        "TMBRIDGE_AGENT": name,
        "TMBRIDGE_EPISODE": str(row.episode),
        "TMBRIDGE_MESSAGE": one_line(redact(f"{name}: {row.event}")),
        "TMBRIDGE_RESETS_AT": (row.data.episode.resets_at if row.data.episode else None) or "",
        "TMBRIDGE_PROGRAM": seat.program,
        "TMBRIDGE_PROJECT": seat.project,
        "TMBRIDGE_PANE": seat.pane,
        "TMBRIDGE_HANDSHAKE": os.path.join(project_folder(home, name, seat.project), HANDSHAKE),
    }


def notify(receiver: Receiver, tmux: Tmux, values: dict[str, str]) -> str | None:
    """Returns the fault, if any."""
    fault = None
    if receiver.tmux:
        # tmux would expand `#(…)`, `%H` and `#[…]`, and eat a closing `;`.
        text = values["TMBRIDGE_MESSAGE"].replace("#[", "# [").replace("#", "##").replace("%", "%%")
        try:
            for client in tmux.run("list-clients", "-F", "#{client_name}").splitlines():
                tmux.run("display-message", "-d", str(SHOWN_FOR), "-c", client, f"tmbridge: {text} ")
        except TmuxError as error:
            fault = None if values["TMBRIDGE_EPISODE"] == "exit" else str(error)  # its server may have gone with it
    if receiver.command:
        fault = run_configured(receiver.command, receiver.timeout, values=values).fault or fault
    return fault
