"""Carries a launch plan out in a pane, and watches that pane itself, so that it needs no daemon."""

from __future__ import annotations

import dataclasses
import time
from dataclasses import dataclass

from msgspec.structs import replace

from observer.actions.keyboard import SYNCHRONIZED, Keyboard
from observer.actions.panes import StarterPane
from observer.actions.plan import Plan
from observer.base.errors import Refused
from observer.config.schema import Config, all_profiles, profile_named
from observer.redaction.masking import redact
from observer.sources.jobs import confinement
from observer.sources.processes import SUCCEEDS, AgentProcess, ProcessTable, is_alive
from observer.state.records import Seat
from observer.text.words import clip

STEADY = 2.5  # seconds at a prompt or a menu; a program may draw its input box before it finds its conversation missing


@dataclass(frozen=True)
class Started:
    """An agent that runs again. `obstacle` is what keeps it from an idle prompt, if anything does."""

    seat: Seat
    why_fresh: str = ""
    obstacle: str = ""


@dataclass(frozen=True)
class Launch:
    """One start of one agent. One `on_trial` ends unless its pane is kept."""

    name: str
    plan: Plan
    pane: StarterPane
    seat: Seat  # where it ran before
    config: Config
    timeout: float
    succeeds: int = 0  # the process that must be seen to end before this one counts as the agent
    on_trial: bool = False

    def start(self, settle: bool = True) -> Started:
        """Starts it fresh if it cannot resume. Without `settle`, a fresh start is not followed to its prompt."""
        why_fresh = self.plan.why_fresh
        if self.plan.resuming:
            if started := self._attempt(self.plan.resuming, "", True):
                return started
            why_fresh = "its program could not resume the conversation"
            self.pane.again()
        if started := self._attempt(self.plan.command, why_fresh, settle):
            return started
        raise Refused(f'{self.plan.program} ended at once, with "{clip(redact(self.pane.last_words()), 200)}"')

    def _attempt(self, command: tuple[str, ...], why_fresh: str, settle: bool) -> Started | None:
        """Runs one command until an agent shows among its processes. None if the command has ended."""
        variables = self.plan.variables | ({SUCCEEDS: str(self.succeeds)} if self.succeeds else {})
        self.pane.run(dataclasses.replace(self.plan, command=command, variables=variables), self.on_trial)
        give_up = time.monotonic() + self.timeout
        seat = replace(self.seat, server=self.pane.server, pane=self.pane.id, pid=0)
        while self.pane.is_running():
            occupant = ProcessTable().occupant(self.pane.pid, all_profiles(self.config).values())
            if occupant.agent:
                seat = self._seated(seat, occupant.agent)
                obstacle = self._obstacle_once_steady(seat, give_up) if settle else ""
                return None if obstacle is None else Started(seat, why_fresh, obstacle)
            if occupant.remote or time.monotonic() > give_up:
                return Started(seat, why_fresh, "no agent program shows among its processes")
            time.sleep(0.1)
        return None

    def _seated(self, seat: Seat, agent: AgentProcess) -> Seat:
        """Ends a program that has come back freer than it was."""
        held = confinement(agent.pid, self.pane.pid, int(self.pane.server.partition("-")[0]))
        if lost := [way for way in self.plan.confined if way not in held]:
            self.pane.again()
            self.pane.run(dataclasses.replace(self.plan, command=("true",)))
            fix = f"set `agents.{self.name}.command` or `commands.{self.plan.program}` in config"
            raise Refused(f"it came back without its confinement ({', '.join(lost)}), and was ended; {fix}")
        profile = self.config.agent(self.name).profile or self.config.profile or agent.program
        return replace(seat, program=profile, pid=agent.pid, started=agent.started)

    def _obstacle_once_steady(self, seat: Seat, give_up: float) -> str | None:
        """What keeps it from an idle prompt, once its screen is steady. Empty at one, and None if it has ended."""
        keyboard = Keyboard(self.pane.tmux, seat, profile_named(self.config, seat.program))
        unsettled, before = time.monotonic(), None
        while is_alive(seat.pid, seat.started):
            obstacle, now = keyboard.obstacle() or "", time.monotonic()
            if obstacle and (dialog := keyboard.dialog()):
                obstacle = f'it asks "{clip(dialog, 160)}"'
            elif obstacle not in ("", SYNCHRONIZED):
                unsettled = now
            if bool(obstacle) != before:
                unsettled, before = now, bool(obstacle)
            if now - unsettled >= STEADY or now >= give_up:
                return obstacle
            time.sleep(0.2)
        return None
