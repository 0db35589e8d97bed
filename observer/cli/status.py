"""`tmbridge status` and `tmbridge top`"""

from __future__ import annotations

import sys
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from observer.base.durations import age
from observer.base.errors import Refused
from observer.base.paths import state_home
from observer.cli import status_line
from observer.cli.common import Json, needs_extra, say, say_json, say_table

if TYPE_CHECKING:
    from observer.operations.status import AgentReport, Report

HEADER = ("AGENT", "PROGRAM", "STATE", "CONTEXT", "EPISODE", "HANDSHAKE", "NEEDS")
STYLES = {
    "STATE": {"busy": "green", "waiting": "bold yellow", "stopped": "dim"},
    "EPISODE": "yellow",
    "NEEDS": "bold red",
}


def status(
    line: Annotated[bool, typer.Option("--line", help="One line, for tmux's status bar.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Also agents that have been gone for a week.")] = False,
    as_json: Json = False,
) -> None:
    """Show the daemon's health, and which agents need you."""
    from observer.operations.status import current_report
    from observer.text.words import clip

    if line:
        status_line.main()
        return
    report = current_report(state_home(), everything=everything)
    if as_json:
        say_json(report)
        return
    say(headline(report))
    if rows := [cells(agent) for agent in by_urgency(report)]:
        say_table(HEADER, rows, style_of)
    for agent in report.agents:
        for action in agent.pending_operator_actions:
            say(f"{agent.name}: {action}", "yellow")
        if agent.locks:
            say(f"note: {agent.name} holds {clip(', '.join(agent.locks), 200)}")
        if agent.screen_only:
            say(f"note: {agent.name}: only the screen is read; transcript: {agent.screen_only}")
    for warning in [*report.warnings, *(f"{a.name}: {warning}" for a in report.agents for warning in a.warnings)]:
        say(f"warning: {warning}")


def top() -> None:
    """Watch the fleet live: episodes, and each agent's handshake and screen."""
    if not sys.stdout.isatty():
        raise Refused("`top` needs a terminal; use `tmbridge status`")
    with needs_extra("top"):
        from observer.cli.dashboard import Dashboard
    Dashboard(state_home()).run()


def headline(report: Report) -> str:
    parts = [f"daemon: running (pid {report.daemon.pid})" if report.daemon.running else "daemon: not running"]
    count, needy = len(report.agents), sum(bool(agent.needs_operator) for agent in report.agents)
    parts += [f"{count} agent{'s' * (count > 1)}" if count else f"no agents yet under {state_home()}"]
    parts += [f"{needy} need{'s' * (needy == 1)} you"] * bool(needy)
    return " · ".join(parts + [f"{report.dormant} more with --all"] * bool(report.dormant))


def by_urgency(report: Report) -> list[AgentReport]:
    return sorted(report.agents, key=lambda agent: (not agent.needs_operator, agent.state == "stopped"))


def cells(agent: AgentReport) -> tuple[str, ...]:
    episode: str = agent.episode.kind if agent.episode else "-"
    if agent.episode and agent.episode.resets_at:
        resets = datetime.fromisoformat(agent.episode.resets_at).astimezone()
        episode += resets.strftime(
            " to %H:%M" if abs(resets.timestamp() - datetime.now().timestamp()) < 86400 else " to %b %d"
        )
    program = (agent.program or "-") + " (remote)" * agent.remote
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
    return "dim" if cell == "-" else style.get(cell, "") if isinstance(style, dict) else str(style)
