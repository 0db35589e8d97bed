"""Types one message into an agent's pane. The only key that it ever presses is Enter, on our own text."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil

from observer.actions.obstacles import greyed_texts, obstacle, obstacle_to_enter
from observer.base.errors import Refused
from observer.base.marker import MARKER
from observer.base.paths import WARM_START, agent_folder, project_folder
from observer.base.tmux import Tmux, TmuxError
from observer.redaction.masking import printable, redact
from observer.sources.processes import PROCESS_ERRORS, ProcessTable, is_alive
from observer.sources.tmux.panes import capture
from observer.state.records import Seat
from observer.store.locks import Lock
from observer.text.words import one_line
from triggers.profile import Profile
from triggers.view import Screen, View, read_view

STEADY = 0.4  # seconds between two looks; programs also take an Enter that comes sooner as part of the paste
SCREEN_TIMEOUT = 4.0  # seconds for the screen to show what was typed
ENTER_TRIES = 4  # a program that is still starting drops Enter, or takes it as part of the paste
SYNCHRONIZED = "the window's panes are synchronized, so Enter would reach the others too"
SHELL = "the agent is not running, and a bare shell or another program has the pane"


class Declined(Refused):
    """A refusal that came before anything was typed."""


def pointer(home: str, name: str, project: str, lead: str) -> str:
    path = os.path.join(project_folder(home, name, project), WARM_START)
    return f"{MARKER} {lead} Your handshake is in {path}; read it unless you have just been given it."


@dataclass(frozen=True)
class Keyboard:
    """The means of typing into one agent's pane, with the checks that come before each key."""

    tmux: Tmux
    seat: Seat
    profile: Profile

    def obstacle(self, find: Callable[[Profile, View, list[str]], str | None] = obstacle) -> str | None:
        try:
            view = self._view()
            styled = self.tmux.run("capture-pane", "-p", "-e", "-t", self.seat.pane) if view.input else ""
        except (Declined, TmuxError) as error:
            return str(error)
        return find(self.profile, view, greyed_texts(styled))

    def dialog(self) -> str:
        """The words of the dialog that is open, if any."""
        with suppress(Declined, TmuxError):
            view = self._view()
            rows = [region.readings[0] for region in view.live if region.zone == "dialog"] or ["?"] * bool(view.dialog)
            return redact(one_line(re.sub("[─-╿]", " ", printable(" ".join(rows)))))
        return ""

    def send(self, home: str, name: str, text: str) -> None:
        lock = Lock(agent_folder(home, name), "typing.lock")
        if not lock.take():
            raise Declined("another command is typing into this pane")
        try:
            # On one line, so that nothing is submitted even where the paste loses its brackets.
            self._send(one_line(printable(text)))
        except TmuxError as error:
            raise Refused(f"{error}; the text may still arrive, so look at the pane") from None
        finally:
            lock.release()

    def _send(self, text: str) -> None:
        for pause in (STEADY, 0):
            if reason := self.obstacle():
                raise Declined(reason)
            time.sleep(pause)
        buffer = f"tmbridge-{os.urandom(4).hex()}"
        pane = self.seat.pane
        before = self._view().input
        self.tmux.run(
            "load-buffer", "-b", buffer, "-", ";", "paste-buffer", "-p", "-d", "-b", buffer, "-t", pane, stdin=text
        )
        time.sleep(STEADY)
        if not self._comes_true(lambda view: view.input != before and _is_ours(view.input, text)):
            raise Refused("the text did not show alone in the input box, so Enter was not pressed; look at the pane")
        for _ in range(ENTER_TRIES):
            if reason := obstacle_to_enter(self.profile, self._view(unsent=True)):
                raise Refused(f"{reason}, so the text stands unsent in the input box")
            self.tmux.run("send-keys", "-t", pane, "Enter")
            if self._comes_true(lambda view: not _is_ours(view.input, text)):
                return
        raise Refused("the program did not take Enter, so the text stands unsent in the input box")

    def _comes_true(self, condition: Callable[[View], bool]) -> bool:
        give_up = time.monotonic() + SCREEN_TIMEOUT
        while not condition(self._view(unsent=True)):
            if time.monotonic() > give_up:
                return False
            time.sleep(0.1)
        return True

    def _view(self, unsent: bool = False) -> View:
        seat = self.seat
        refusal = Refused if unsent else Declined
        place = self.tmux.run("display", "-p", "-t", seat.pane, "#{pid}-#{start_time} #{pane_pid} #{synchronize-panes}")
        server, root, shared = [*place.split(), "", "", ""][:3]
        if server != seat.server or not (shown := capture(self.tmux, {seat.pane: 0}).get(seat.pane)):
            raise refusal("its pane is gone")
        if not (_is_running(seat) if seat.pid else not ProcessTable().occupant(int(root), ()).bare_shell):
            raise refusal(SHELL)
        if shown.in_mode:
            raise refusal("the pane is in copy mode")
        if shared == "1":
            raise refusal(SYNCHRONIZED)
        return read_view(self.profile, Screen(shown.rows, shown.width, shown.alternate))


def _is_running(seat: Seat) -> bool:
    """After Ctrl-Z the process lives, but the shell has the keyboard."""
    with suppress(*PROCESS_ERRORS):
        return is_alive(seat.pid, seat.started) and psutil.Process(seat.pid).status() != psutil.STATUS_STOPPED
    return False


def _is_ours(shown: str | None, text: str) -> bool:
    """A box may show only the end of a long text, wrap it behind a prompt mark, or fold it into `[Pasted …]`."""
    folded = bool(shown and shown.startswith("[") and shown.endswith("]") and shown.count("[") == 1)
    words = [word for word in (shown or "").split() if not word.endswith(">")]
    return folded or bool(words and "".join(words) in "".join(word for word in text.split() if not word.endswith(">")))
