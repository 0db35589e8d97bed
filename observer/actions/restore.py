"""`restore`: brings back the agents that went down with their tmux server or the machine."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from observer.actions.evidence import check_installed, conversation_of, evidence_of, login_variables
from observer.actions.launch import Launch, Started
from observer.actions.leads import lead_after_restart
from observer.actions.panes import StarterPane
from observer.actions.plan import Conversation, Plan, is_one_off, launch_plan
from observer.actions.reboot import Rebooter
from observer.actions.restore_panes import is_in_place, pane_for, panes_of
from observer.base.client import daemon_runs
from observer.base.errors import Refused
from observer.base.paths import agent_folder
from observer.base.tmux import Tmux, TmuxError
from observer.config.profiles import all_profiles, profile_named
from observer.config.schema import Config
from observer.delivery.settings.changes import connection
from observer.programs.registry import connectors
from observer.sources.processes import ProcessTable, is_alive
from observer.state.records import AgentState, Seat
from observer.store.agents import agent_names, load_agent
from observer.store.locks import Lock
from observer.writer.requests import Flush
from observer.writer.writer import submit

AT_ONCE = 3  # programs that start at the same time


class Outcome(Struct):
    """What became of one agent, or would in a dry run."""

    agent: str
    result: Literal["resumed", "fresh", "running", "failed"]
    reason: str = ""  # why it started fresh, or failed
    folder: str = ""
    tmux_session: str = ""
    pane: str = ""
    missing_variables: list[str] = []
    warnings: list[str] = []


@dataclass(frozen=True)
class _Plan:
    """How one agent is to be started."""

    name: str
    seat: Seat
    launch: Plan

    def outcome(self, why_fresh: str) -> Outcome:
        result: Literal["fresh", "resumed"] = "fresh" if why_fresh else "resumed"
        folder = self.seat.folder or self.seat.project
        return Outcome(self.name, result, why_fresh, folder, self.seat.tmux_session, "", self.launch.missing)


@dataclass(frozen=True)
class Restorer:
    """The steps of one run of `restore`."""

    home: str
    config: Config
    fresh: bool = False
    carry_on: bool = False
    timeout: float = 60

    def restore(self, names: Sequence[str], dry_run: bool = False) -> list[Outcome]:
        """An agent that is named comes back however it ended."""
        lock = Lock(self.home, "restore.lock")
        lock.take(wait=True)  # a second run then finds the agents running
        try:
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

    def _survey(self, names: Sequence[str]) -> tuple[list[_Plan], list[Outcome]]:
        plans = []
        outcomes = []
        for name in dict.fromkeys(names or agent_names(self.home)):
            try:
                state = load_agent(self.home, name).state
                if not (names or self._went_down(state)):
                    continue
                if plan := self._plan(name, state):
                    plans.append(plan)
                else:
                    outcomes.append(Outcome(name, "running"))
            except (Refused, TmuxError, OSError) as error:
                outcomes.append(Outcome(name, "failed", str(error)))
        return plans, outcomes

    def _went_down(self, state: AgentState) -> bool:
        seat = state.seat
        if not (seat and seat.pane and (seat.pid or seat.remote)) or state.dismissed:
            return False
        if "exit" in state.episodes and not state.went_down:
            return False
        return all(pane.server != seat.server for pane in panes_of(self._tmux(seat)))

    def _plan(self, name: str, state: AgentState) -> _Plan | None:
        """None if the agent is running."""
        seat = state.seat
        if not (seat and seat.pane):
            raise Refused("it has never been seen in a pane")
        if not seat.pid:
            raise Refused(f"its process is remote or unknown; start it yourself, or set `agents.{name}.reboot`")
        if is_alive(seat.pid, seat.started) or self._runs_unrecorded(name, state, seat):
            return None
        evidence = evidence_of(self.home, state, seat, None, login_variables(self._tmux(seat)))
        if is_one_off(evidence.origin, profile_named(self.config, seat.runs)):
            raise Refused("it was a one-off run")
        conversation = conversation_of(state.transcripts.get(seat.project), state.cleared_at)
        plan = launch_plan(
            evidence, self.config, None, Conversation(why_not="--fresh was given") if self.fresh else conversation
        )
        check_installed(plan)
        return _Plan(name, seat, plan)

    def _runs_unrecorded(self, name: str, state: AgentState, seat: Seat) -> bool:
        """Whether it was started again, by us or by hand, and no daemon has recorded that."""
        table = ProcessTable()
        profiles = all_profiles(self.config).values()
        cursor = state.transcripts.get(seat.project)
        for pane in panes_of(self._tmux(seat)):
            agent = table.occupant(pane.pid, profiles).agent
            if not agent:
                continue
            if agent.name == name or (cursor and cursor.session and cursor.session in agent.command):
                return True
            alike = (agent.program, agent.folder) == (seat.program, seat.folder)
            if alike and not agent.name and pane.server != seat.server and is_in_place(pane, seat):
                return True
        return False

    def _carry_out(self, plans: list[_Plan]) -> list[Outcome]:
        outcomes = []
        placed: list[_Plan] = []
        panes: list[StarterPane] = []
        for plan in sorted(plans, key=_position):
            try:
                panes.append(pane_for(self._tmux(plan.seat), plan.seat))
                placed.append(plan)
            except (Refused, TmuxError, OSError) as error:
                outcomes.append(Outcome(plan.name, "failed", str(error)))
        with ThreadPoolExecutor(AT_ONCE) as pool:
            return [*outcomes, *pool.map(self._bring_back, placed, panes)]

    def _bring_back(self, plan: _Plan, pane: StarterPane) -> Outcome:
        lock = Lock(agent_folder(self.home, plan.name), "reboot.lock")
        if not lock.take():
            return Outcome(plan.name, "failed", f"process {lock.holder()} is rebooting it")
        try:
            with pane:
                started = Launch(plan.name, plan.launch, pane, plan.seat, self.config, self.timeout).start()
        except (Refused, TmuxError, OSError) as error:
            return Outcome(plan.name, "failed", str(error), pane=pane.id, missing_variables=plan.launch.missing)
        finally:
            lock.release()
        outcome = plan.outcome(started.why_fresh)
        outcome.pane = pane.id
        if warning := self._brief(plan.name, started):
            outcome.warnings.append(warning)
        return outcome

    def _brief(self, name: str, started: Started) -> str | None:
        """Types a pointer where no hook delivers, or the agent is to carry on. Returns what went wrong."""
        if started.obstacle:
            return f"it is not at its prompt: {started.obstacle}; look at pane {started.seat.pane}"
        connector = connectors().get(started.seat.program)
        connected = connector and connection(connector) == "connected"
        if self.carry_on or (started.why_fresh and not connected):
            try:
                Rebooter(self.home, name, self.config).point(started.seat, lead_after_restart(self.carry_on))
            except Refused as reason:
                return f"the pointer to its handshake was not sent: {reason}; try `tmbridge reanchor`"
        return None

    def _tmux(self, seat: Seat) -> Tmux:
        return Tmux(seat.socket, self.config.tmux)


def _position(plan: _Plan) -> tuple[str, int, int]:
    return plan.seat.tmux_session, int(plan.seat.window or 0), int(plan.seat.pane_index or 0)
