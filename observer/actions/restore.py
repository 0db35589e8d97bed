"""`restore`: brings back the agents that went down with their tmux server or the machine."""

from __future__ import annotations

import math
import os
import re
import shlex
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from observer.actions.evidence import check_installed, conversation_of, evidence_of, login_variables
from observer.actions.keyboard import lead_after_restart
from observer.actions.launch import Launch, Started
from observer.actions.panes import StarterPane
from observer.actions.plan import Conversation, Plan, launch_plan
from observer.actions.reboot import Rebooter
from observer.actions.restore_panes import Window, panes_of
from observer.actions.variables import masked
from observer.agents.identity import NAMESAKE, Sighting, identify
from observer.agents.lifecycle import Phase, phase_of, runs
from observer.base.client import daemon_runs, other_release_runs
from observer.base.errors import Refused
from observer.base.files import storable
from observer.base.paths import agent_folder
from observer.base.project import project_of
from observer.base.seats import read_seats
from observer.base.tmux import Tmux, TmuxError
from observer.config.schema import Config, all_profiles, profile_named
from observer.delivery.settings.changes import connection
from observer.programs.registry import connectors
from observer.redaction.masking import redact
from observer.sources.command_lines import is_one_off
from observer.sources.processes import ProcessTable, is_alive
from observer.sources.tmux.servers import default_socket, socket_named
from observer.state.fold import down_since
from observer.state.records import AgentState, Data, Row, Seat, stamp
from observer.store.agents import agent_names, load_agent, true_name
from observer.store.locks import Lock
from observer.writer.requests import Flush, Record
from observer.writer.writer import submit
from triggers.detector import QUIT_RULE

NO_POSITION = "an earlier release stored neither its variables nor its window, so those do not come back"
TOO_OLD = 7 * 86400
SEEN_WITHIN = 15  # seconds that the daemon may take to find a new process
STAGGER, ALL_STARTED = 0.7, 30  # seconds between two starts, and within which all begin: a waiting pane gives up
# These describe the caller's own run. Every later pane of a new server would have them.
_OF_ONE_RUN = re.compile(r"TMBRIDGE(?!_HOME$).*|TMUX|TMUX_PANE")


class Restoration(Struct):
    """What became of one agent, or would in a dry run."""

    agent: str
    result: Literal["resumed", "fresh", "running", "skipped", "failed"]
    reason: str = ""  # why it started fresh, was skipped, or failed
    folder: str = ""
    tmux_session: str = ""
    pane: str = ""
    missing_variables: list[str] = []
    warnings: list[str] = []
    down_for: int | None = None  # seconds
    command: list[str] = []  # with what may be secret masked
    attach: str = ""  # the shell command that shows it


@dataclass(frozen=True)
class _Plan:
    """How one agent is to be started."""

    name: str
    seat: Seat
    launch: Plan
    down_for: int

    def outcome(self, why_fresh: str) -> Restoration:
        return Restoration(
            self.name,
            "fresh" if why_fresh else "resumed",
            why_fresh,
            self.seat.folder or self.seat.project,
            self.seat.tmux_session,
            missing_variables=self.launch.missing,
            warnings=[NO_POSITION] if self.seat.pane and not self.seat.window else [],
            down_for=self.down_for,
            command=list(masked(self.launch.command if why_fresh else self.launch.resuming)),
        )

    def failure(self, error: Exception, pane: str = "") -> Restoration:
        missing = self.launch.missing
        return Restoration(
            self.name, "failed", _cause(error), pane=pane, missing_variables=missing, down_for=self.down_for
        )


@dataclass(frozen=True)
class Restorer:
    """The steps of one run of `restore`."""

    home: str
    config: Config
    fresh: bool = False
    carry_on: bool = False
    timeout: float = 60
    _logins: dict[str, dict[str, str]] = field(default_factory=dict)  # by socket

    def restore(
        self, names: Sequence[str], dry_run: bool = False, start_daemon: Callable[[], None] | None = None
    ) -> list[Restoration]:
        """Brings back the agents that went down. One that is named comes back however and whenever it ended."""
        lock = Lock(self.home, "restore.lock")
        lock.take(wait=True)  # a second run then finds the agents running
        try:
            if start_daemon and not dry_run and (not daemon_runs(self.home) or other_release_runs(self.home)):
                start_daemon()  # under the lock, so that its own `restore_on_start` comes second
            if daemon_runs(self.home):
                submit(self.home, lambda: self.config, Flush())
            plans, outcomes = self._survey(names)
            if dry_run:
                outcomes += [plan.outcome(plan.launch.why_fresh) for plan in plans]
            else:
                outcomes += self._carry_out(plans)
            return sorted(outcomes, key=lambda outcome: outcome.agent)
        finally:
            lock.release()

    def _survey(self, names: Sequence[str]) -> tuple[list[_Plan], list[Restoration]]:
        plans = []
        outcomes = []
        for name in dict.fromkeys(names or agent_names(self.home)):
            down_for = None
            try:
                state = load_agent(self.home, name).state
                if not (names or self._went_down(state)):
                    outcomes += self._if_end_unexplained(state)
                    continue
                if not (state.seat and state.seat.socket):
                    raise Refused("it has never been seen in a pane or a terminal")
                # One that had no pane comes back in a session of its own name.
                seat = state.seat if state.seat.pane else replace(state.seat, tmux_session=re.sub("[.:]", "_", name))
                if self._runs(name, seat) or (not (seat.pid or seat.pane) and runs(state)):
                    outcomes.append(Restoration(name, "running"))
                    continue
                down_for = max(0, int(time.time() - down_since(state)))
                if down_for > TOO_OLD and not names:
                    outcomes.append(Restoration(name, "skipped", "it went down over a week ago", down_for=down_for))
                else:
                    plans.append(_Plan(name, seat, self._plan(name, state, seat), down_for))
            except Exception as error:  # one agent's fault must not keep the others down
                outcomes.append(Restoration(name, "failed", _cause(error), down_for=down_for))
        return plans, outcomes

    def _went_down(self, state: AgentState) -> bool:
        return phase_of(state, math.inf) in (Phase.RUNNING, Phase.DOWN) and self._lost_its_server(state)

    def _if_end_unexplained(self, state: AgentState) -> list[Restoration]:
        """Lists an agent as skipped if its ledger does not say whether tmux went down. Its seat then has no position."""
        end = state.episodes.get("exit")
        if not (end and state.seat) or state.seat.window or end.rule == QUIT_RULE:
            return []
        down_for = max(0, int(time.time() - down_since(state)))
        if down_for > TOO_OLD or not self._lost_its_server(state):
            return []
        reason = "an earlier release recorded its end, but not whether tmux went down with it"
        return [Restoration(state.name, "skipped", reason, down_for=down_for)]

    def _lost_its_server(self, state: AgentState) -> bool:
        seat = state.seat
        if not (seat and seat.pane and (seat.pid or seat.remote)) or self._is_one_off(seat):
            return False
        return all(pane.server != seat.server for pane in panes_of(self._tmux(seat)))

    def _is_one_off(self, seat: Seat) -> bool:
        return seat.one_off or is_one_off(seat.origin.command, profile_named(self.config, seat.runs))

    def _plan(self, name: str, state: AgentState, seat: Seat) -> Plan:
        if seat.pane and not seat.pid:
            raise Refused(f"its process is remote or unknown; start it yourself, or set `agents.{name}.reboot`")
        if self._is_one_off(seat):
            raise Refused("it was a one-off run")
        if seat.socket not in self._logins:
            self._logins[seat.socket] = login_variables(self._tmux(seat))
        evidence = evidence_of(self.home, state, seat, None, self._logins[seat.socket])
        conversation = conversation_of(state.transcripts.get(seat.project), state.cleared_at)
        plan = launch_plan(
            evidence, self.config, None, Conversation(why_not="--fresh was given") if self.fresh else conversation
        )
        check_installed(plan)
        return plan

    def _runs(self, name: str, seat: Seat) -> bool:
        """Whether it runs. It may have been started again, by us or by hand, with no daemon to record that."""
        if seat.pid and is_alive(seat.pid, seat.started):
            return True
        table = ProcessTable()
        profiles = all_profiles(self.config).values()
        seats = read_seats(self.home)
        taken: set[str] = set()
        for pane in panes_of(self._tmux(seat)):
            process = table.occupant(pane.pid, profiles).agent
            if process and not process.one_off:
                place = seat.socket, pane.server, pane.id, pane.session, pane.window_index, pane.pane_index
                project, sessions = project_of(process.folder or "/"), set(process.command)
                seen = Sighting(
                    process.program, project, (process.pid,), process.started, sessions, process.name, *place, False
                )
                who = identify(seen, seats, taken, partial(true_name, self.home))
                taken.add(who.name)
                if who.name == name and who.ground != NAMESAKE:
                    return True
        return False

    def _carry_out(self, plans: list[_Plan]) -> list[Restoration]:
        placed, outcomes = self._place(plans)
        with ThreadPoolExecutor(len(placed) or 1) as pool:
            starts: list[Future[Restoration]] = []
            for plan, pane in placed:
                time.sleep(min(STAGGER, ALL_STARTED / len(placed)) if starts else 0)
                starts.append(pool.submit(self._bring_back, plan, pane))
            return [*outcomes, *(start.result() for start in starts)]

    def _place(self, plans: list[_Plan]) -> tuple[list[tuple[_Plan, StarterPane]], list[Restoration]]:
        """Gives each agent a waiting pane, window by window. Also returns the failures."""
        windows: dict[tuple[str, ...], dict[Seat, _Plan]] = defaultdict(dict)
        for plan in sorted(plans, key=lambda plan: (int(plan.seat.window or 0), int(plan.seat.pane_index or 0))):
            seat = plan.seat
            windows[seat.socket, seat.server, seat.tmux_session, seat.window][seat] = plan
        last_index = max((int(plan.seat.window or 0) for plan in plans), default=0)
        placed, failures = [], []
        for waiting in windows.values():
            seats = list(waiting)
            try:
                for seat, pane in Window(self._tmux(seats[0]), seats, last_index).panes():
                    placed.append((waiting.pop(seat), pane))
            except Exception as error:
                failures += [plan.failure(error) for plan in waiting.values()]
        return placed, failures

    def _bring_back(self, plan: _Plan, pane: StarterPane) -> Restoration:
        try:
            with pane:
                started = self._start(plan, pane)
        except Exception as error:
            return plan.failure(error, pane.id)
        outcome = plan.outcome(started.why_fresh)
        outcome.pane, outcome.attach = pane.id, attach_command(started.seat, self.config.tmux)
        try:
            self._brief(plan.name, started)
        except Exception as error:  # it runs all the same
            outcome.warnings.append(_cause(error))
        return outcome

    def _start(self, plan: _Plan, pane: StarterPane) -> Started:
        lock = Lock(agent_folder(self.home, plan.name), "reboot.lock")
        if not lock.take():
            pane.kill()
            raise Refused(f"process {lock.holder()} is rebooting it")
        try:
            return Launch(plan.name, plan.launch, pane, plan.seat, self.config, self.timeout).start()
        finally:
            lock.release()

    def _brief(self, name: str, started: Started) -> None:
        """Types a pointer where no hook delivers, or the agent is to carry on."""
        lead = lead_after_restart(self.carry_on)
        if self.carry_on:
            self._owe(name, lead, started.seat)
        if started.obstacle:
            raise Refused(f"it is not at its prompt: {started.obstacle}; look at pane {started.seat.pane}")
        connector = connectors().get(started.seat.program)
        connected = connector and connection(connector) == "connected"
        if connector and connector.standing_file and not daemon_runs(self.home):
            connected = False  # only the daemon fills that file
        if self.carry_on or (started.why_fresh and not connected):
            try:
                Rebooter(self.home, name, self.config).point(started.seat, lead)
            except (Refused, TmuxError) as reason:
                raise Refused(f"the pointer to its handshake was not sent: {reason}; try `tmbridge reanchor`") from None

    def _owe(self, name: str, lead: str, seat: Seat) -> None:
        """Records a carry-on, which is a need until it is typed."""
        give_up = time.monotonic() + SEEN_WITHIN
        # The daemon must see the new run first, since a start that follows no outage clears what is owed.
        while daemon_runs(self.home) and time.monotonic() < give_up:
            submit(self.home, lambda: self.config, Flush(agent=name))
            if (seen := load_agent(self.home, name).state.seat) and seen.pid == seat.pid:
                break
            time.sleep(0.5)
        row = Row(timestamp=stamp(time.time()), event="Restored, to carry on.", data=Data(owed=lead))
        submit(self.home, lambda: self.config, Record(agent=name, row=row))

    def _tmux(self, seat: Seat) -> Tmux:
        variables = {name: value for name, value in os.environ.items() if not _OF_ONE_RUN.fullmatch(name)}
        return Tmux(seat.socket, self.config.tmux, variables=variables)


def attach_command(seat: Seat, tmux: str) -> str:
    """The shell command that shows an agent. A session whose name tmux might misread goes by the pane."""
    label = os.path.basename(seat.socket)
    server = ["-L", label] if seat.socket == socket_named(label) else ["-S", seat.socket]
    here = seat.socket == default_socket()
    verb = "switch-client" if here and os.environ.get("TMUX") else "attach"
    target = seat.tmux_session if re.fullmatch(r"\w[\w -]*", seat.tmux_session) else seat.pane
    return shlex.join([tmux, *([] if here else server), verb, "-t", target])


def _cause(error: Exception) -> str:
    expected = isinstance(error, Refused | TmuxError | OSError)
    return storable(redact(str(error) if expected else f"{type(error).__name__}: {error}"))
