"""Starts an agent in a pane with its own conversation, or afresh where that fails. For `restore` and `reboot`."""

from __future__ import annotations

import os
import shlex
import time
from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from observer.base.encoding import on_disk
from observer.base.errors import Refused
from observer.base.tmux import Tmux
from observer.config.profiles import all_profiles, profile_named
from observer.config.schema import Config
from observer.delivery.typing.keyboard import Keyboard
from observer.delivery.typing.relaunch import AgentPane
from observer.sources.processes import is_alive
from observer.state.records import AgentState, Seat

APPEAR_TIMEOUT = 8.0  # seconds for the program's process to show up
STEADY = 2.5  # seconds at a prompt or a menu; a program may draw its input box before it finds its conversation missing
CLEAR_LAG = 5  # seconds by which the screen may show a clear after the transcript has
Command = str | list[str]  # a string is for the shell


@dataclass(frozen=True)
class Resume:
    """The arguments that resume a conversation, or the reason why there are none."""

    words: tuple[str, ...] = ()
    why_not: str = ""


@dataclass(frozen=True)
class Started:
    """An agent that runs again. `obstacle` is what keeps it from an idle prompt, if anything does."""

    seat: Seat
    why_fresh: str = ""
    obstacle: str = ""


def working_folder(seat: Seat) -> str:
    folder = on_disk(seat.folder or seat.project)
    if not os.path.isdir(folder):
        raise Refused(f"its folder {folder} is gone; make it again, or run `tmbridge dismiss`")
    return folder


def shell_line(command: Command) -> str:
    return command if isinstance(command, str) else f"exec {shlex.join(command)}"


def resume_of(state: AgentState, seat: Seat, command: Command, config: Config) -> Resume:
    template = profile_named(config, seat.program).launch.resume
    cursor = state.transcripts.get(seat.project)
    if not template:
        return Resume(why_not="its program has no resume")
    if isinstance(command, str):
        return Resume(why_not="its `command` in config is a shell line, not a list")
    if not cursor or ("{id}" in template and (not cursor.session or cursor.session.startswith("-"))):
        return Resume(why_not="no conversation of its own is known")
    if not os.path.exists(cursor.path):
        return Resume(why_not="its conversation is gone")
    if cursor.at < state.cleared_at - CLEAR_LAG:
        return Resume(why_not="its conversation was cleared")
    return Resume(tuple(word.replace("{id}", cursor.session) for word in template))


@dataclass(frozen=True)
class Launcher:
    """Starts one agent in one pane, and watches the pane itself, so that it needs no daemon."""

    pane: AgentPane
    seat: Seat
    environment: Mapping[str, str]
    config: Config
    timeout: float

    def start(self, command: Command, resume: Resume) -> Started:
        if resume.words and (started := self._attempt([*command, *resume.words], "")):
            return started
        if started := self._attempt(command, resume.why_not or "its program could not resume the conversation"):
            return started
        raise Refused(f"its program did not start, or ended at once; look at pane {self.seat.pane}")

    def _attempt(self, command: Command, why_fresh: str) -> Started | None:
        profiles = list(all_profiles(self.config).values())
        self.pane.start(shell_line(command), working_folder(self.seat), self.environment, profiles)
        agent = self.pane.wait_for_agent(profiles, APPEAR_TIMEOUT)
        if not agent:
            return None
        seat = replace(self.seat, pid=agent.pid, started=agent.started)
        keyboard = Keyboard(Tmux(seat.socket, self.config.tmux), seat, profile_named(self.config, seat.program))
        began = unsettled = time.monotonic()
        while is_alive(agent.pid, agent.started):
            obstacle = keyboard.obstacle() or ""
            now = time.monotonic()
            if obstacle and not keyboard.shows_dialog():
                unsettled = now
            if now - unsettled >= STEADY or now - began >= self.timeout:
                return Started(seat, why_fresh, obstacle)
            time.sleep(0.2)
        return None
