"""`reanchor` and `reboot`. They may wait, so they run in the command or in the background; the writer only records them."""

from __future__ import annotations

import os
import shlex
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from observer.base.errors import BadUsage, Refused
from observer.base.paths import agent_folder
from observer.base.tmux import Tmux, TmuxError
from observer.config.profiles import all_profiles, profile_named
from observer.config.schema import Config
from observer.delivery.settings.changes import connection
from observer.delivery.typing import relaunch
from observer.delivery.typing.keyboard import STEADY, Declined, Keyboard, pointer
from observer.delivery.typing.launch_command import fresh_command
from observer.delivery.typing.obstacles import obstacle_to_fallback
from observer.memory.lasting import LastingMemoryCache
from observer.operations.restore_launch import Command, Launcher, resume_of, shell_line, working_folder
from observer.operations.status import DAEMON_DOWN, current_report
from observer.programs.registry import connectors
from observer.sources.commands import run_configured
from observer.sources.processes import command_of
from observer.state.records import Act, AgentState, Delivery, Seat
from observer.state.rows import act_row, delivery_row
from observer.store.agents import load_agent
from observer.store.locks import Lock
from observer.writer.agent_store import AgentStore
from observer.writer.requests import Flush, Record, Request
from observer.writer.writer import submit

T = TypeVar("T")
HOOK_TIMEOUT = 5.0
FALLBACK_TIMEOUT = 60.0


def lead_after_restart(carry_on: bool) -> str:
    return "You were restarted." + (" Carry on with the current task." if carry_on else " Wait for the user.")


@dataclass(frozen=True)
class Rebooted:
    """How a rebooted agent got its context back. One that resumed its conversation may need no delivery."""

    delivery: Delivery | None
    resumed: bool = False
    why_fresh: str = ""  # where it was to resume


@dataclass(frozen=True)
class Rebooter:
    """The steps that reanchor or reboot one agent in its pane."""

    home: str
    name: str
    config: Config

    def reanchor(self, lead: str = "Check your work against your handshake.") -> Delivery:
        state, seat = self._saved()
        if "compaction" in state.episodes and current_report(self.home).daemon.running:
            raise Declined("a compaction is running")
        return self.point(seat, lead)

    def point(self, seat: Seat, lead: str) -> Delivery:
        text = pointer(self.home, self.name, seat.project, lead)
        if seat.remote:
            store = AgentStore(self.home, self.name, LastingMemoryCache(self.home, self.config))
            text = f"{store.warm_start(seat.project, time.time())}\n{lead}"
        typed = Delivery(time.time(), "typed" if seat.remote else "pointer", len(text), seat.pid)
        self._keyboard(seat).send(self.home, self.name, text)
        self._submit(Record(agent=self.name, row=delivery_row(typed)))
        return typed

    def fall_back(self, program: str) -> None:
        """Moves the work to another program, if two looks show that a limit has stopped this one."""
        for pause in (STEADY, 0):
            state, seat = self._saved()
            if "rate_limit" not in state.episodes:
                raise Declined("the limit is over")
            if reason := self._keyboard(seat).obstacle(obstacle_to_fallback):
                raise Declined(reason)
            time.sleep(pause)
        self.reboot(program, carry_on=True, force=False, timeout=FALLBACK_TIMEOUT)

    def reboot(
        self, program: str | None, carry_on: bool, force: bool, timeout: float, resume: bool = False
    ) -> Rebooted:
        if not current_report(self.home).daemon.running:
            raise Refused(f"its state cannot be saved, so it is left running: {DAEMON_DOWN}")
        lock = Lock(agent_folder(self.home, self.name), "reboot.lock")
        if not lock.take():
            raise Refused(f"process {lock.holder()} is rebooting {self.name} already")
        try:
            state, old = self._saved()
            if "compaction" in state.episodes and not force:
                raise Refused("a compaction is running; wait for it, or give --force if it is hung")
            began = time.time()
            program = None if program == old.program else program
            if resume and program:
                raise BadUsage("one program cannot resume another's conversation; give --resume or --as, not both")
            why_fresh = self._restart(state, old, program, resume, timeout)
            if resume and not why_fresh and not carry_on:
                return Rebooted(None, resumed=True)
            delivery = self._see_it_warm(old, began, carry_on or bool(program), timeout)
            return Rebooted(delivery, resume and not why_fresh, why_fresh)
        except TmuxError as error:
            raise Refused(str(error)) from None
        finally:
            lock.release()

    def _restart(self, state: AgentState, seat: Seat, program: str | None, resume: bool, timeout: float) -> str:
        """Returns why the conversation was not resumed, if it was to be."""
        script = self.config.agent(self.name).reboot
        noted = Record(agent=self.name, row=act_row(Act("reboot", time.time()), into=program))
        if script and not (program and seat.pid):
            self._submit(noted)
            relaunch.end(seat)
            # The command may start a tmux server, whose every pane would inherit these.
            values: dict[str, str | None] = {
                key: None for key in ("TMBRIDGE", *os.environ) if key.startswith("TMBRIDGE")
            }
            values |= {"TMBRIDGE_HOME": self.home, "TMBRIDGE_REBOOT_PROGRAM": program or seat.program}
            if fault := run_configured(script, timeout, folder=seat.project, values=values).fault:
                raise Refused(f"its `reboot` command failed: {fault}; the handshake is saved")
            return "it has a `reboot` command in config" if resume else ""
        if not seat.pid:
            raise Refused(f"its process is remote or unknown; set `agents.{self.name}.reboot` in config")
        environment = (relaunch.environment_of(seat) or dict(seat.variables)) | {"TMBRIDGE_AGENT": self.name}
        folder = working_folder(seat)
        command = self.command(seat, program, environment)
        pane = relaunch.AgentPane(Tmux(seat.socket, self.config.tmux), seat)
        self._submit(noted)
        with pane.held_open():
            relaunch.end(seat)
            if resume:
                launcher = Launcher(pane, seat, environment, self.config, timeout)
                return launcher.start(command, resume_of(state, seat, command, self.config)).why_fresh
            pane.start(shell_line(command), folder, environment, list(all_profiles(self.config).values()))
        return ""

    def command(self, seat: Seat, program: str | None, environment: dict[str, str]) -> Command:
        """Settled before anything is ended."""
        own = self.config.agent(self.name).command
        if configured := self.config.commands.get(program or "") or (None if program else own):
            return configured if isinstance(configured, str) else list(configured)
        if program:
            if program not in self.config.profile_names:
                raise BadUsage(f"there is no program `{program}`; choose one of: {', '.join(connectors())}")
            if not (found := shutil.which(program, path=environment.get("PATH"))):
                raise Refused(
                    f"`{program}` is not on the agent's PATH; install it, or set `commands.{program}` in config"
                )
            return [found]
        running = command_of(seat.pid, seat.started)
        words = fresh_command(running, profile_named(self.config, seat.program)) if running else list(seat.command)
        if not words:
            raise Refused(
                f"its command line may hold a secret, and was not kept; set `agents.{self.name}.command` in config"
            )
        return words

    def _see_it_warm(self, old: Seat, began: float, carry_on: bool, timeout: float) -> Delivery:
        def seated() -> Seat | None:
            state, seat = self._saved()
            fresh = seat.pid != old.pid and (seat.pid or seat.remote) if old.pid else seat.session != old.session
            return seat if fresh and "exit" not in state.episodes else None

        def given() -> Delivery | None:
            last = load_agent(self.home, self.name).state.delivered
            return last if last and last.at > began and last.pid == seat.pid and last.route == "hook" else None

        if not (found := _within(timeout, seated)):
            raise Refused(
                f"{self.name} did not come back within {timeout:g} s; look at its pane. The handshake is saved"
            )
        seat = found
        connector = connectors().get(found.program)
        hooked = connector and connector.at_start and not seat.remote and connection(connector) == "connected"
        keyboard = self._keyboard(seat)
        give_up = time.monotonic() + timeout
        _within(timeout, lambda: given() or not keyboard.obstacle())
        if (delivery := _within(HOOK_TIMEOUT if hooked else 0, given)) and not carry_on:
            return delivery
        typed = self._reanchor_when_idle(lead_after_restart(carry_on), give_up)
        return delivery or typed

    def _reanchor_when_idle(self, lead: str, give_up: float) -> Delivery:
        while True:
            try:
                return self.reanchor(lead)
            except Declined as reason:
                if time.monotonic() > give_up:
                    fix = f"run `tmbridge reanchor {shlex.quote(self.name)}` once it is idle"
                    raise Refused(
                        f"{self.name} is running again, but nothing could be typed: {reason}; {fix}"
                    ) from None
            time.sleep(0.3)

    def _keyboard(self, seat: Seat) -> Keyboard:
        return Keyboard(Tmux(seat.socket, self.config.tmux), seat, profile_named(self.config, seat.program))

    def _submit(self, request: Request) -> None:
        submit(self.home, lambda: self.config, request)

    def _saved(self) -> tuple[AgentState, Seat]:
        self._submit(Flush(agent=self.name))
        state = load_agent(self.home, self.name).state
        if not (state.seat and state.seat.pane):
            raise Refused(f"{self.name} has never been seen in a pane")
        return state, state.seat


def _within(timeout: float, condition: Callable[[], T]) -> T:
    give_up = time.monotonic() + timeout
    while not (result := condition()) and time.monotonic() < give_up:
        time.sleep(0.2)
    return result
