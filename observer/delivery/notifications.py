"""Tells the operator of an episode or the end of a turn, by a tmux message or a command of theirs."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass

from observer.base.paths import HANDSHAKE, project_folder
from observer.base.tmux import Tmux, TmuxError
from observer.config.schema import Receiver
from observer.redaction.masking import printable, redact
from observer.sources.conditions import run_configured
from observer.state.records import Quota, Seat, seconds, stamp
from observer.text.words import clip, one_line, quota_used
from triggers.detector import QUIT_RULE
from triggers.episodes import Episode
from triggers.kinds import EPISODE_KINDS

SHOWN_FOR = 8000  # milliseconds
LONGEST_MESSAGE = 400
_TURN_HEADLINES = {"asked": "Asks", "finished": "Finished"}


@dataclass(frozen=True)
class Alert:
    """One thing to tell the operator."""

    kind: str
    message: str
    resets_at: str | None = None
    only_if_unseen: bool = False  # not for a pane that somebody is looking at


def episode_alert(episode: Episode, now: float) -> Alert:
    headline = EPISODE_KINDS[episode.kind].headline
    if episode.login:
        headline = "Needs you to log in"
    elif episode.rule == QUIT_RULE:
        headline = "The agent was quit"
    if episode.resets_at:
        headline += f" until {local_time(seconds(episode.resets_at), now)}"
    return Alert(episode.kind, f"{headline}: {episode.text}" if episode.text else f"{headline}.", episode.resets_at)


def quota_alert(quota: Quota, now: float) -> Alert:
    message = f"Has used {quota_used(quota.used, quota.minutes)}, which resets at {local_time(quota.resets_at, now)}."
    return Alert("quota", message, stamp(quota.resets_at))


def turn_alert(kind: str, words: str) -> Alert:
    return Alert(kind, f"{_TURN_HEADLINES[kind]}: {words}", only_if_unseen=True)


def local_time(at: float, now: float) -> str:
    """A time on the local clock, with its date unless that is today's."""
    moment = time.localtime(at)
    return time.strftime("%H:%M" if moment[:3] == time.localtime(now)[:3] else "%a %d %b %H:%M", moment)


def values_for(home: str, name: str, seat: Seat, alert: Alert) -> dict[str, str]:
    """The variables that a receiver's command gets."""
    return {
        "TMBRIDGE_HOME": home,
        "TMBRIDGE_AGENT": name,
        "TMBRIDGE_EPISODE": alert.kind,
        "TMBRIDGE_MESSAGE": clip(one_line(printable(redact(f"{name}: {alert.message}"))), LONGEST_MESSAGE),
        "TMBRIDGE_RESETS_AT": alert.resets_at or "",
        "TMBRIDGE_PROGRAM": seat.program,
        "TMBRIDGE_PROJECT": seat.project,
        "TMBRIDGE_PANE": seat.pane,
        "TMBRIDGE_HANDSHAKE": os.path.join(project_folder(home, name, seat.project), HANDSHAKE),
    }


def _display(tmux: Tmux, message: str) -> None:
    """Shows a message to each client. tmux 3.2 refuses a value for `-c`, so there only the last used one gets it."""
    command = ("display-message", "-d", str(SHOWN_FOR))
    for client in tmux.run("list-clients", "-F", "#{client_name}").splitlines():
        try:
            tmux.run(*command, "-c", client, message)
        except TmuxError as error:
            if "usage:" not in str(error):
                raise
            tmux.run(*command, message)
            return


def notify(receiver: Receiver, tmux: Tmux, values: dict[str, str]) -> str | None:
    """Tells one receiver, and returns the fault, if any."""
    fault = None
    if receiver.tmux:
        # tmux would expand `#(…)`, `%H` and `#[…]`, and eat a closing `;`.
        text = values["TMBRIDGE_MESSAGE"].replace("#[", "# [").replace("#", "##").replace("%", "%%")
        try:
            _display(tmux, f"tmbridge: {text} ")
        except TmuxError as error:
            fault = None if values["TMBRIDGE_EPISODE"] == "exit" else str(error)  # its server may have gone with it
    if receiver.command:
        fault = run_configured(receiver.command, receiver.timeout, values=values).fault or fault
    return fault
