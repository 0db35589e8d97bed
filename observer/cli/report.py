"""The command `tmbridge report`."""

import shutil
import sys
import time
from typing import Annotated

import typer

from observer.base.errors import BadUsage
from observer.base.paths import state_home
from observer.cli.common import Json, config_or_defaults, say, say_json
from observer.cli.moments import moment_of

WIDTH_WITHOUT_TERMINAL = 120


def report(
    since: Annotated[str, typer.Option(help="Such as 90m, 2d or 2026-04-21T22:00.")] = "8h",
    as_json: Json = False,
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
