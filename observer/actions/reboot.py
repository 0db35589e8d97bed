"""`say`, `reanchor`, `reboot`, the fallback and the way back.

They may wait, so they run in the command or beside the daemon's loop; the writer only records them.
"""

from __future__ import annotations

import os
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

from observer.actions import panes
from observer.actions.evidence import check_installed, conversation_of, evidence_of, live_job, login_variables
from observer.actions.keyboard import (
    HALF_TYPED,
    STEADY,
    Declined,
    Keyboard,
    greyed_texts,
    half_typed,
    lead_after_restart,
    lead_after_return,
    obstacle_to_fallback,
    pointer,
)
from observer.actions.launch import Launch, Started
from observer.actions.panes import StarterPane
from observer.actions.plan import Conversation, Plan, launch_plan
from observer.base.client import DAEMON_DOWN, daemon_runs
from observer.base.errors import BadUsage, Refused
from observer.base.paths import agent_folder
from observer.base.tmux import Tmux, TmuxError
from observer.config.schema import Config, profile_named
from observer.delivery.settings.changes import connection
from observer.memory.lasting import LastingMemoryCache
from observer.programs.registry import connectors
from observer.sources.conditions import run_configured
from observer.sources.jobs import ShellJob
from observer.sources.processes import is_there
from observer.sources.tmux.panes import capture
from observer.state.records import Act, ActKind, AgentState, Delivery, Handover, Seat, seconds
from observer.state.rows import act_row, delivery_row
from observer.store.agents import load_agent
from observer.store.locks import Lock
from observer.writer.agent_store import AgentStore
from observer.writer.requests import Flush, Record, Request
from observer.writer.writer import submit
from triggers.view import Screen, read_view

T = TypeVar("T")
HOOK_TIMEOUT = 5.0
_PANE_STATE = "#{pid}-#{start_time},#{pane_dead},#{pane_in_mode}"


@dataclass(frozen=True)
class Order:
    """What a reboot is to do. The autopilot's kinds end a program only where that has stopped."""

    kind: ActKind = "reboot"
    program: str | None = None  # another, which takes the work over
    back: bool = False  # to the program that another took over from
    resume: bool = False
    carry_on: bool = False
    force: bool = False
    timeout: float = 60

    def changes_program(self, seat: Seat) -> bool:
        return self.back or self.program not in (None, seat.runs)


@dataclass(frozen=True)
class Rebooted:
    """How a rebooted agent got its context back. One that resumed its conversation may need no delivery."""

    delivery: Delivery | None
    resumed: bool = False
    why_fresh: str = ""  # where it was to resume


@dataclass(frozen=True)
class Rebooter:
    """The steps that reanchor or reboot one agent."""

    home: str
    name: str
    config: Config

    def reanchor(self, lead: str = "") -> Delivery:
        state, seat = self._ready_for_text()
        return self.point(seat, lead or state.owed or "Check your work against your handshake.")

    def say(self, text: str) -> None:
        """Types a person's own words. They bear no marker, so they are read back as the user's."""
        _, seat = self._ready_for_text()
        self._keyboard(seat).send(self.home, self.name, text)

    def _ready_for_text(self) -> tuple[AgentState, Seat]:
        state, seat = self._saved()
        if "compaction" in state.episodes and daemon_runs(self.home):
            raise Declined("a compaction is running")
        return state, seat

    def point(self, seat: Seat, lead: str) -> Delivery:
        self._submit(Flush(agent=self.name))  # which writes the file that the pointer names
        store = AgentStore(self.home, self.name, LastingMemoryCache(self.home, self.config))
        text, typed = pointer(store, seat, lead, time.time())
        self._keyboard(seat).send(self.home, self.name, text)
        self._submit(Record(agent=self.name, row=delivery_row(typed)))
        return typed

    def dry_run(self, order: Order) -> Plan:
        state, seat = self._saved()
        if self._uses_script(seat, order):
            raise Refused(f"it would be started by `agents.{self.name}.reboot` in config")
        with _tmux_errors():
            return self._plan(state, seat, live_job(self._tmux(seat), seat, self.config), order)

    def reboot(self, order: Order) -> Rebooted:
        if not daemon_runs(self.home):
            raise Refused(f"its state cannot be saved, so it is left running: {DAEMON_DOWN}")
        lock = Lock(agent_folder(self.home, self.name), "reboot.lock")
        if not lock.take():
            raise Declined(f"process {lock.holder()} is rebooting {self.name} already")
        try:
            with _tmux_errors():
                return self._reboot(order)
        finally:
            lock.release()

    def _reboot(self, order: Order) -> Rebooted:
        state, old = self._saved()
        if "compaction" in state.episodes and not order.force:
            raise Refused("a compaction is running; wait for it, or give --force if it is hung")
        self._check_stopped(order)
        began = time.time()
        carries_on = order.carry_on or order.changes_program(old)
        lead = lead_after_return(state) if order.back else lead_after_restart(carries_on)
        owed = lead if carries_on else ""
        if self._uses_script(old, order):
            why_fresh = self._run_script(state, old, order, owed)
        else:
            why_fresh = self._relaunch(state, old, order, owed).why_fresh
        resumed = (order.resume or order.back) and not why_fresh
        if resumed and not owed:
            return Rebooted(None, resumed=True)
        return Rebooted(self._await_delivery(old, began, lead, carries_on, order), resumed, why_fresh)

    def _check_stopped(self, order: Order) -> None:
        """Nothing may be half typed. For the autopilot, two looks must also show that the program is not at work."""
        if not order.force and not _within(2 * STEADY, lambda: not self._is_half_typed(self._saved()[1])):
            raise Declined(f"{HALF_TYPED}; send or clear it, or give --force")
        for pause in (STEADY, 0) if order.kind != "reboot" else ():
            state, seat = self._saved()
            if order.kind == "fallback" and "rate_limit" not in state.episodes:
                raise Declined("the limit is over")
            if reason := self._keyboard(seat).obstacle(obstacle_to_fallback):
                raise Declined(reason)
            time.sleep(pause)

    def _is_half_typed(self, seat: Seat) -> bool:
        """Whether its input box holds text. Unlike `Keyboard`, this also looks where no key may be sent."""
        tmux, profile = self._tmux(seat), profile_named(self.config, seat.program)
        with suppress(TmuxError):
            if is_there(seat) and (shown := capture(tmux, {seat.pane: 0}).get(seat.pane)):
                view = read_view(profile, Screen(shown.rows, shown.width, shown.alternate))
                greyed = greyed_texts(tmux.run("capture-pane", "-p", "-e", "-t", seat.pane))
                return bool(half_typed(view, greyed))
        return False

    def _plan(self, state: AgentState, seat: Seat, job: ShellJob | None, order: Order) -> Plan:
        if not seat.pid:
            raise Refused(f"its process is remote or unknown; set `agents.{self.name}.reboot` in config")
        program = None if order.program == seat.runs else order.program
        if order.resume and program:
            raise BadUsage("one program cannot resume another's conversation; give --resume or --as, not both")
        variables = (job and job.environment) or login_variables(self._tmux(seat))
        conversation: Conversation | None = None
        if order.back and not state.handover:
            raise Refused("no other program has taken over from it, so there is none to go back to")
        if state.handover and (order.back or program == state.handover.seat.runs):
            # The stand-in was given the earlier program's variables, so its own are those.
            earlier = replace(state.handover.seat, folder=seat.folder)
            evidence = evidence_of(self.home, state, earlier, None, variables)
            program = None
            if order.back:
                conversation = conversation_of(state.handover.conversation)
        else:
            evidence = evidence_of(self.home, state, seat, job, variables)
            if order.resume:
                conversation = conversation_of(state.transcripts.get(seat.project), state.cleared_at)
        plan = launch_plan(evidence, self.config, program, conversation)
        if job and not job.environment and not self.config.agent(self.name).command:
            raise Refused(f"its variables cannot be read; set `agents.{self.name}.command` in config")
        if job and job.has_company and job.scripted:
            fix = f"end it yourself, or set `agents.{self.name}.reboot` in config"
            raise Refused(f"its pane's command has other jobs, and would go on to its next step; {fix}")
        check_installed(plan)
        return plan

    def _relaunch(self, state: AgentState, seat: Seat, order: Order, owed: str) -> Started:
        tmux = self._tmux(seat)
        job = live_job(tmux, seat, self.config)
        plan = self._plan(state, seat, job, order)
        server, dead, in_mode = tmux.run("display", "-p", "-t", seat.pane, _PANE_STATE).rstrip("\n").split(",")
        if server != seat.server or not dead:
            raise Refused("its pane is gone; run `tmbridge restore` with its name")
        if job and in_mode == "1":
            raise Declined("the pane is in copy mode; leave that, and run this again")
        if job and plan.program != seat.runs:
            return self._hand_over(seat, plan, order, owed)
        self._record(state, seat, order, owed)
        running = panes.processes_in(job) if job else []
        if job:
            panes.drop_what_is_queued(job)
        if dead == "1" or (job and not job.has_company):
            pane = StarterPane(
                tmux, "respawn-pane", "-k", "-t", seat.pane, "-c", panes.literal(plan.folder), pane=seat.pane
            )
        else:
            pane = panes.pane_beside(tmux, seat.pane, plan.folder)  # the shell there is the user's
        with pane:
            panes.end(running)
            return Launch(self.name, plan, pane, seat, self.config, order.timeout, seat.pid).start(settle=False)

    def _hand_over(self, seat: Seat, plan: Plan, order: Order, owed: str) -> Started:
        """Tries the other program in a window of its own, and ends the first only once that is at its prompt."""
        tmux = self._tmux(seat)
        with panes.pane_apart(tmux, seat.pane, plan.folder) as pane:
            try:
                started = Launch(self.name, plan, pane, seat, self.config, order.timeout, seat.pid, True).start()
                if started.obstacle:
                    fix = f"start {plan.program} in {plan.folder} once yourself"
                    raise Refused(f"{plan.program} did not reach its prompt: {started.obstacle}; {fix}")
                self._check_stopped(order)
                if not (job := live_job(tmux, seat, self.config)):  # asked anew: the user has had the pane meanwhile
                    raise Refused("it has ended meanwhile")
                self._record(self._saved()[0], seat, order, owed)
            except Refused as reason:
                pane.kill()
                raise type(reason)(f"{seat.runs} is left as it was, since {reason}") from None
            running = panes.processes_in(job)
            if job.has_company:
                with suppress(TmuxError):  # with no room, it stays in its own window
                    tmux.run("join-pane", "-d", "-b", "-s", pane.id, "-t", seat.pane)
            else:
                tmux.run("swap-pane", "-d", "-Z", "-s", pane.id, "-t", seat.pane)
            pane.keep()
        panes.drop_what_is_queued(job)
        if not job.has_company:
            tmux.run("kill-pane", "-t", seat.pane)
        panes.end(running)
        return started

    def _uses_script(self, seat: Seat, order: Order) -> bool:
        """Whether the agent's own `reboot` command does the job. A local agent changes program without it."""
        return bool(self.config.agent(self.name).reboot) and not (order.changes_program(seat) and seat.pid)

    def _run_script(self, state: AgentState, seat: Seat, order: Order, owed: str) -> str:
        """Ends the agent and runs its `reboot` command. Returns why it was not resumed, if it was to be."""
        job = live_job(self._tmux(seat), seat, self.config)
        program = state.handover.seat.runs if order.back and state.handover else order.program or seat.runs
        self._record(state, seat, order, owed)
        if job:
            panes.drop_what_is_queued(job)
            panes.end(panes.processes_in(job))
        # The command may start a tmux server, whose every pane would inherit these.
        values: dict[str, str | None] = {key: None for key in ("TMBRIDGE", *os.environ) if key.startswith("TMBRIDGE")}
        values |= {"TMBRIDGE_HOME": self.home, "TMBRIDGE_REBOOT_PROGRAM": program}
        script = self.config.agent(self.name).reboot or ""
        if fault := run_configured(script, order.timeout, folder=seat.project, values=values).fault:
            raise Refused(f"its `reboot` command failed: {fault}; the handshake is saved")
        return "it has a `reboot` command in config" if order.resume or order.back else ""

    def _record(self, state: AgentState, seat: Seat, order: Order, owed: str) -> None:
        now, into = time.time(), None if order.program == seat.runs else order.program
        row = act_row(Act(order.kind, now), state.handover.seat.runs if order.back and state.handover else into)
        row.data.owed = owed
        if into:
            limit, cursor = state.episodes.get("rate_limit"), state.transcripts.get(seat.project)
            conversation = cursor if not conversation_of(cursor, state.cleared_at).why_not else None
            until = seconds(limit.resets_at) if limit and limit.resets_at else 0
            row.data.handover = Handover(
                seat, now, conversation and replace(conversation, memory={}), until, order.kind == "fallback"
            )
        self._submit(Record(agent=self.name, row=row))

    def _await_delivery(self, old: Seat, began: float, lead: str, carry_on: bool, order: Order) -> Delivery:
        """Waits for the new run and for its hook, and types a pointer where that is not enough."""
        kind, timeout = order.kind, order.timeout

        def seated() -> Seat | None:
            state, seat = self._saved()
            fresh = seat.pid != old.pid and (seat.pid or seat.remote) if old.pid else seat.session != old.session
            return seat if fresh and not state.end else None

        def given() -> Delivery | None:
            last = load_agent(self.home, self.name).state.delivered
            return last if last and last.at > began and last.pid == seat.pid and last.route == "hook" else None

        if not (found := _within(timeout, seated)):
            raise Refused(
                f"{self.name} did not come back within {timeout:g} s; look at its pane. The handshake is saved"
            )
        seat = found
        keyboard = self._keyboard(found)
        give_up = time.monotonic() + timeout
        connector = connectors().get(seat.program)
        hooked = connector and connector.at_start and not seat.remote and connection(connector) == "connected"
        _within(timeout, lambda: given() or not keyboard.obstacle())
        if (delivery := _within(HOOK_TIMEOUT if hooked and not carry_on else 0, given)) and not carry_on:
            return delivery
        while True:
            try:
                return self.reanchor(lead)
            except Declined as reason:
                if time.monotonic() > give_up:
                    if kind == "reboot":  # the autopilot records its own failures
                        self._submit(Record(agent=self.name, row=act_row(Act(kind, time.time(), str(reason)))))
                    fix = f"run `tmbridge reanchor {shlex.quote(self.name)}` once it is idle"
                    raise Refused(
                        f"{self.name} is running again, but nothing could be typed: {reason}; {fix}"
                    ) from None
            time.sleep(0.3)

    def _tmux(self, seat: Seat) -> Tmux:
        return Tmux(seat.socket, self.config.tmux)

    def _keyboard(self, seat: Seat) -> Keyboard:
        return Keyboard(self._tmux(seat), seat, profile_named(self.config, seat.program))

    def _submit(self, request: Request) -> None:
        submit(self.home, lambda: self.config, request)

    def _saved(self) -> tuple[AgentState, Seat]:
        """The agent's state after a fresh poll, and its seat, which has a pane."""
        self._submit(Flush(agent=self.name))
        state = load_agent(self.home, self.name).state
        if not state.seat:
            raise Refused(f"{self.name} has never been seen in a pane")
        if not state.seat.pane:
            fix = f"once it has ended, `tmbridge restore {shlex.quote(self.name)}` brings it back in tmux"
            raise Refused(f"{self.name} has no tmux pane to type into or to restart it in; {fix}")
        return state, state.seat


@contextmanager
def _tmux_errors() -> Iterator[None]:
    try:
        yield
    except TmuxError as error:
        raise Refused(str(error)) from None


def _within(timeout: float, condition: Callable[[], T]) -> T:
    give_up = time.monotonic() + timeout
    while not (result := condition()) and time.monotonic() < give_up:
        time.sleep(0.2)
    return result
