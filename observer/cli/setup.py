"""The commands `tmbridge setup` and `tmbridge doctor`."""

import shutil
import sys
from collections.abc import Callable
from functools import partial

import typer

from observer.base.errors import Refused
from observer.base.paths import state_home
from observer.cli import service
from observer.cli.common import ConfigFile, Json, Yes, configured, confirm, say, say_json
from observer.cli.connect import connect

_COLOURS = {"ok": None, "note": None, "warn": "yellow", "fail": "red"}


def setup(yes: Yes = False, kind: service.Kind = None, config: ConfigFile = None) -> None:
    """Connect your agent programs, install the service, and check it all."""
    from observer.programs.registry import connectors

    found = [program for program in connectors() if shutil.which(program)]
    say(
        f"Found: {', '.join(found)}."
        if found
        else f"None of {', '.join(connectors())} is on PATH; `tmbridge connect` one later."
    )
    if not sys.stdin.isatty():
        confirm("", yes)

    def install() -> None:
        confirm("Install the service?", yes)
        service.install(kind, config=config)

    steps: dict[str, Callable[[], None]] = {program: partial(connect, program, yes) for program in found}
    for title, step in (steps | {"service": install}).items():
        say(f"\n== {title}", "yellow")
        try:
            step()
        except Refused as error:
            say(f"skipped: {error}")
    say("\n== doctor", "yellow")
    doctor(config)


def doctor(config: ConfigFile = None, as_json: Json = False) -> None:
    """Check tmux, the daemon, the service, each connection and each agent. Exits 1 if one fails."""
    from observer.operations.doctor import examine

    checks = examine(state_home(), lambda: configured(config))
    healthy = all(check.result != "fail" for check in checks)
    if as_json:
        say_json({"ok": healthy, "checks": checks})
    if not as_json:
        for check in checks:
            say(f"{check.result:<4}  {check.subject}: {check.detail}", _COLOURS[check.result])
            if check.fix:
                say(f"      fix: {check.fix}")
    raise typer.Exit(not healthy)
