"""The headline and the table of agents that `status` and `top` both show."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from observer.base.durations import age
from observer.base.paths import state_home

if TYPE_CHECKING:
    from observer.operations.status import AgentReport, Report

HEADER = ("AGENT", "PROGRAM", "STATE", "CONTEXT", "EPISODE", "HANDSHAKE", "NEEDS")
STYLES = {
    "STATE": {"busy": "green", "waiting": "bold yellow", "stopped": "dim"},
    "EPISODE": "yellow",
    "NEEDS": "bold red",
}


def headline(report: Report) -> str:
    parts = [f"daemon: running (pid {report.daemon.pid})" if report.daemon.running else "daemon: not running"]
    count = len(report.agents)
    needy = sum(bool(agent.needs_operator) for agent in report.agents)
    if count or report.dormant:
        parts.append("1 agent" if count == 1 else f"{count} agents")
    else:
        parts.append(f"no agents yet under {state_home()}")
    if needy:
        parts.append("1 needs you" if needy == 1 else f"{needy} need you")
    if report.dormant:
        parts.append(f"{report.dormant} more with --all")
    return " · ".join(parts)


def by_urgency(report: Report) -> list[AgentReport]:
    return sorted(report.agents, key=lambda agent: (not agent.needs_operator, agent.state == "stopped"))


def cells(agent: AgentReport) -> tuple[str, ...]:
    episode: str = agent.episode.kind if agent.episode else "-"
    if agent.episode and agent.episode.resets_at:
        resets = datetime.fromisoformat(agent.episode.resets_at).astimezone()
        episode += resets.strftime(
            " to %H:%M" if abs(resets.timestamp() - datetime.now().timestamp()) < 86400 else " to %b %d"
        )
    program = agent.program or "-"
    if agent.remote:
        program += " (remote)"
    used = "-" if agent.context_used is None else f"{agent.context_used}%"
    return (
        agent.name,
        program,
        agent.state,
        used,
        episode,
        age(agent.handshake_age),
        ", ".join(agent.needs_operator) or "-",
    )


def style_of(column: str, cell: str) -> str:
    style = STYLES.get(column, "")
    if cell == "-":
        return "dim"
    return style.get(cell, "") if isinstance(style, dict) else str(style)
