"""The commands that show the agents: `status`, `top` and `report`."""

from __future__ import annotations

import shutil
import sys
import time
from typing import Annotated

import typer

from observer.base.errors import BadUsage, Refused
from observer.base.paths import state_home
from observer.cli import status_line
from observer.cli.common import Json, config_or_defaults, moment_of, needs_extra, say, say_json, say_table

WIDTH_WITHOUT_TERMINAL = 120


def status(
    line: Annotated[bool, typer.Option("--line", help="One line, for tmux's status bar.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Also agents that are dismissed, or gone for a week.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show the daemon's health, and which agents need you."""
    from observer.cli.status_page import headline, needs_lists, notes, wrapped
    from observer.cli.status_table import style_of, table
    from observer.operations.status import by_urgency, current_report

    if line:
        status_line.main()
        return
    report = current_report(state_home(), everything=everything, config=config_or_defaults()[0])
    if as_json:
        say_json(report)
        return
    say(headline(report))
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    if agents := by_urgency(report):
        say_table(*table(agents, width, needs=False), style_of)
    now = time.time()
    rows = needs_lists([(agent, agent.episode) for agent in agents], now, width)
    for row in rows + notes(agents, now, width, sources=True):
        say(row.text, row.colour)
    if agents and report.warnings:
        say("")
    for warning in dict.fromkeys(map(str, report.warnings)):
        say("\n".join(wrapped("warning: ", warning, width)))


def top() -> None:
    """Watch the fleet live: episodes, and each agent's handshake and screen. Enter jumps to its pane, r replies."""
    if not sys.stdout.isatty():
        raise Refused("`top` needs a terminal; use `tmbridge status`")
    with needs_extra("top"):
        from observer.cli.dashboard import Dashboard
    config, _ = config_or_defaults()
    Dashboard(state_home(), config).run()


def report(
    since: Annotated[str, typer.Option(help="Such as 90m, 2d or 2026-04-21T22:00.")] = "8h", as_json: Json = False
) -> None:
    """Sum up the night on one screen: who needs you, and what each agent did."""
    from observer.cli.report_page import fitted, page
    from observer.operations.report import fleet_report

    first, now = max(moment_of(since, "--since"), 0), time.time()
    if first > now:
        raise BadUsage(f"--since: `{since}` lies in the future")
    config, config_warnings = config_or_defaults()
    found = fleet_report(state_home(), config, first, now)
    found.warnings += config_warnings
    if as_json:
        say_json(found)
        return
    size = shutil.get_terminal_size((WIDTH_WITHOUT_TERMINAL, 24))
    lines = page(found, size.columns)
    if sys.stdout.isatty():
        lines = fitted(lines, size.lines - 1)  # one row is the shell's prompt
    for line in lines:
        say(line.text, line.colour)
