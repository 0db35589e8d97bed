"""The command `tmbridge uninstall`."""

import os
from collections.abc import Callable
from functools import partial
from typing import Annotated

import typer

from observer.base.errors import Refused
from observer.base.paths import models_folder, state_home, with_tilde
from observer.cli import service
from observer.cli.common import Yes, config_file, confirm, say


def uninstall(
    yes: Yes = False,
    purge: Annotated[bool, typer.Option("--purge", help="Also delete the memory, with the vault.")] = False,
) -> None:
    """Undo `setup`: remove the service and disconnect every program. The memory stays."""
    from observer.programs.registry import connectors

    home = state_home()
    say("This removes the service and disconnects every agent program. Your agents go on running.")
    if purge:
        say(f"It also deletes every handshake, ledger and the vault in {with_tilde(home)}. That cannot be undone.")
    confirm("Go ahead?", yes)
    steps: list[Callable[[], None]] = [
        service.uninstall,
        *(partial(_disconnect, home, program) for program in connectors()),
    ]
    succeeded = [_attempt(step) for step in steps]
    if purge and all(succeeded):  # a second run needs the ledgers, which say where the standing files are
        succeeded.append(_attempt(partial(_purge, home)))
    say("\nWhat stays:")
    for line in _what_stays(home, purged=purge and all(succeeded)):
        say(f"  {line}")
    if not all(succeeded):
        raise Refused("some of it was not done, as said above; fix that, and run this again")


def _attempt(step: Callable[[], None]) -> bool:
    try:
        step()
    except (Refused, OSError) as error:
        say(f"not done: {error}", "red")
        return False
    return True


def _disconnect(home: str, program: str) -> None:
    from observer.operations.uninstall import disconnect_program
    from observer.programs.registry import connector_for

    if changes := disconnect_program(home, connector_for(program)):
        say(f"disconnected {program}: {', '.join(with_tilde(change.path) for change in changes)}")


def _purge(home: str) -> None:
    from observer.operations.uninstall import purge

    left = purge(home)
    say("deleted the memory")
    for path in left:
        say(f"left, since it is not provably ours: {with_tilde(os.path.join(home, path))}")


def _what_stays(home: str, purged: bool) -> list[str]:
    from observer.config.load import config_path
    from observer.operations.status import current_report
    from observer.service import systemd

    kept = {
        home: "files that are not ours" if purged else "the memory; `tmbridge uninstall --purge` deletes it",
        models_folder(): "the model for `recall`",
        str(config_path(config_file(None))): "your config",
    }
    lines = [f"{with_tilde(path)}: {what}" for path, what in kept.items() if os.path.exists(path)]
    if not purged and (daemon := current_report(home).daemon).running:
        lines.append(f"a daemon that runs outside the service (pid {daemon.pid})")
    if systemd.lingers():
        lines.append("lingering, which other services may need; `loginctl disable-linger` ends it")
    return [
        *lines,
        "any lines for us in your tmux.conf, and blocks that your config had us write into your own files",
        "this program; with pipx, `pipx uninstall tmux-memory-bridge` removes it",
    ]
