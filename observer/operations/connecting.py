"""What `connect`, `setup` and `doctor` share: which programs were declined, and what would block a delivery or a fallback."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from observer.actions.reboot import Order, Rebooter
from observer.base.errors import Problem, Refused
from observer.base.files import read_if_there, write_atomic
from observer.base.paths import with_tilde
from observer.config.schema import Config
from observer.delivery.settings.connector import Connector
from observer.operations.status import AgentReport
from observer.programs.registry import programs
from observer.sources.processes import AgentProcess

DECLINED = "declined-programs"  # in the state folder, a name on each line


def declined(home: str) -> set[str]:
    """The programs that the user left out in `setup`, or disconnected."""
    return set((read_if_there(Path(home, DECLINED)) or b"").decode(errors="replace").split())


def record_choice(home: str, program: str, wanted: bool) -> None:
    before = declined(home)
    after = before - {program} if wanted else before | {program}
    if after != before:
        write_atomic(Path(home, DECLINED), "".join(f"{name}\n" for name in sorted(after)))


def obstacle_here(connector: Connector) -> Problem | None:
    """What would keep the handshake from the program, if it were started in this folder and environment."""
    if not connector.foreseeable:
        return None
    program = connector.program
    return connector.obstacle_for(AgentProcess(0, 0, program, os.getcwd(), (program,), None, tuple(os.environ.items())))


def fallback_warning(home: str, agent: AgentReport, config: Config) -> Problem | None:
    """Why an agent's fallback would stop, if that can be foreseen."""
    fallback = config.agent(agent.name).fallback
    if not fallback or fallback == agent.program or agent.remote or not agent.project:
        return None
    stops = f"its fallback to {fallback} would stop in {with_tilde(agent.project)}"
    try:
        plan = Rebooter(home, agent.name, config).dry_run(Order(program=fallback))
    except Refused as reason:
        return Problem.of(reason).about(stops) if agent.pid else None  # one that is down may come back differently
    program = programs().get(fallback)
    # A wrapper or a flag may settle the question, or bring settings of its own.
    if program and program.dialog_at_start and plan.command == (fallback,):
        with suppress(OSError, ValueError, TypeError, AttributeError):  # settings that we cannot read
            if dialog := program.dialog_at_start(plan.folder, plan.variables):
                fix = f"start `{fallback}` in {with_tilde(plan.folder)} once, and answer it"
                return Problem(f"{stops}: {dialog}", fix)
    return None
