"""The headline and the table of agents that `status` and `top` both show."""

from __future__ import annotations

import os
import time
from datetime import datetime
from typing import TYPE_CHECKING

from observer.base.paths import state_home
from observer.cli.view import plain, view_of
from observer.text.words import age, clip

if TYPE_CHECKING:
    from observer.operations.status import AgentReport, Report

HEADER = ("AGENT", "PROGRAM", "STATE", "CONTEXT", "EPISODE", "HANDSHAKE", "NEEDS", "FOLDER", "BRANCH", "TASK")
_WIDEST = {"FOLDER": 24, "BRANCH": 20, "TASK": 60}
_LEAST_FOR_TASK = 20
_GIVEN_UP_FIRST = ("HANDSHAKE", "PROGRAM", "CONTEXT", "EPISODE")
_GAP = 2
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


def table(agents: list[AgentReport], width: int | None = None) -> tuple[list[str], list[list[str]]]:
    """The header and the rows. To fit a width, the task is cut and the least telling columns are left out."""
    rows = [dict(zip(HEADER, map(plain, _cells(agent)), strict=True)) for agent in agents]
    header = list(HEADER)
    widest = dict(_WIDEST)
    if width:
        widest["AGENT"] = 24
        taken = {name: _GAP + _width(name, rows, widest.get(name, width)) for name in HEADER if name != "TASK"}
        empty = [name for name in taken if name != "NEEDS" and all(row[name] == "-" for row in rows)]
        for name in dict.fromkeys([*empty, *_GIVEN_UP_FIRST]):
            stands_in = name == "PROGRAM" and any(agent.stands_in_for for agent in agents)
            if width - sum(taken.values()) < _LEAST_FOR_TASK and not stands_in:
                header.remove(name)
                del taken[name]
        widest["TASK"] = max(width - sum(taken.values()), len("TASK"))
    return header, [[clip(row[name], widest.get(name, len(row[name]))) for name in header] for row in rows]


def _width(column: str, rows: list[dict[str, str]], most: int) -> int:
    return min(max([len(column), *(len(row[column]) for row in rows)]), most)


def _short_folder(folder: str) -> str:
    home = os.path.expanduser("~")
    if folder == home or folder.startswith(home + "/"):
        folder = "~" + folder.removeprefix(home)
    return folder if len(folder) <= _WIDEST["FOLDER"] else f"…/{os.path.basename(folder)}"


def _short_clock(timestamp: str, now: float) -> str:
    moment = datetime.fromisoformat(timestamp).astimezone()
    return moment.strftime("%H:%M" if abs(moment.timestamp() - now) < 86400 else "%b %d")


def _cells(agent: AgentReport) -> tuple[str, ...]:
    now = time.time()
    episode: str = agent.episode.kind if agent.episode else "-"
    if agent.episode and agent.episode.resets_at:
        episode += f" to {_short_clock(agent.episode.resets_at, now)}"
    program = agent.program or "-"
    if agent.stands_in_for:
        until = f", until {_short_clock(agent.stands_in_until, now)}" if agent.stands_in_until else ""
        program += f" (for {agent.stands_in_for}{until})"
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
        view_of(agent, agent.episode, now).needs or "-",
        _short_folder(agent.folder or "-"),
        agent.branch or "-",
        agent.task or "-",
    )


def style_of(column: str, cell: str) -> str:
    style = STYLES.get(column, "")
    if cell == "-":
        return "dim"
    return style.get(cell, "") if isinstance(style, dict) else str(style)
