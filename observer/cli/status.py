"""The commands `tmbridge status` and `tmbridge top`."""

from __future__ import annotations

import shutil
import sys
import time
from typing import Annotated

import typer

from observer.base.errors import Refused
from observer.base.paths import state_home
from observer.cli import status_line
from observer.cli.common import Json, config_or_defaults, needs_extra, say, say_json, say_table
from observer.cli.status_table import by_urgency, headline, style_of, table
from observer.cli.view import view_of


def status(
    line: Annotated[bool, typer.Option("--line", help="One line, for tmux's status bar.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Also agents that are dismissed, or gone for a week.")
    ] = False,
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
    if report.agents:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
        say_table(*table(by_urgency(report), width), style_of)
    for agent in report.agents:
        if words := view_of(agent, agent.episode, time.time()).alert:
            say(f"{agent.name}: {words}", "yellow")
        for action in agent.pending_operator_actions:
            say(f"{agent.name}: {action}", "yellow")
        if agent.locks:
            say(f"note: {agent.name} holds {clip(', '.join(agent.locks), 200)}")
        if agent.screen_only:
            say(f"note: {agent.name}: only the screen is read; transcript: {agent.screen_only}")
    for warning in [*report.warnings, *(warning.about(a.name) for a in report.agents for warning in a.warnings)]:
        say(f"warning: {warning}")


def top() -> None:
    """Watch the fleet live: episodes, and each agent's handshake and screen. Enter jumps to its pane."""
    if not sys.stdout.isatty():
        raise Refused("`top` needs a terminal; use `tmbridge status`")
    with needs_extra("top"):
        from observer.cli.dashboard import Dashboard
    config, _ = config_or_defaults()
    Dashboard(state_home(), config.tmux).run()
