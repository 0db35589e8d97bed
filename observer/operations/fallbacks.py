"""Foresees where an agent's fallback would stop, so that the operator can see to it before a limit does."""

from __future__ import annotations

from contextlib import suppress

from observer.actions.reboot import Order, Rebooter
from observer.base.errors import Refused
from observer.base.paths import with_tilde
from observer.base.problems import Problem
from observer.config.schema import Config
from observer.operations.status import AgentReport
from observer.programs.registry import programs


def fallback_warning(home: str, agent: AgentReport, config: Config) -> Problem | None:
    """Where it cannot be told, there is none."""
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
                return Problem(
                    f"{stops}: {dialog}", f"start `{fallback}` in {with_tilde(plan.folder)} once, and answer it"
                )
    return None
