"""The command `tmbridge restore`."""

import shlex
from typing import Annotated

import typer

from observer.base.durations import age
from observer.base.errors import Refused
from observer.base.paths import state_home
from observer.cli.common import ConfigFile, Json, agent_named, configured, known_agents, say, say_json

_DONE = {
    "resumed": "resumed its conversation in {folder}",
    "fresh": "started fresh in {folder}, from its handshake: {reason}",
    "running": "is running already",
    "skipped": "is left out: {reason}; name it to bring it back",
    "failed": "was not restored: {reason}",
}
_PLANNED = _DONE | {
    "resumed": "would resume its conversation in {folder}",
    "fresh": "would start fresh in {folder}, from its handshake: {reason}",
    "failed": "cannot be restored: {reason}",
}


def restore(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            help="The agents. Default: all that went down.", show_default=False, autocompletion=known_agents
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be started.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start from the handshake, not the conversation.")] = False,
    carry_on: Annotated[bool, typer.Option("--carry-on", help="Tell each to go on with its task.")] = False,
    timeout: Annotated[float, typer.Option(min=1, help="Seconds to wait for each to reach its prompt.")] = 60,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Bring back the agents that went down with tmux or the machine."""
    from observer.actions.restore import Restorer
    from observer.base.client import DAEMON_DOWN, daemon_runs

    home = state_home()
    chosen = [agent_named(name) for name in names or ()]
    outcomes = Restorer(home, configured(config), fresh, carry_on, timeout).restore(chosen, dry_run, _start_service)
    if as_json:
        say_json({"dry_run": dry_run, "agents": outcomes})
    elif not outcomes:
        say("Nothing to restore: no agent is down because its tmux server or the machine went down.")
    else:
        sentences = _PLANNED if dry_run else _DONE
        for each in outcomes:
            down = "" if each.down_for is None else f" (down {age(each.down_for)})"
            say(f"{each.agent}{down} {sentences[each.result].format(folder=each.folder, reason=each.reason)}")
            if dry_run and each.command:
                say(f"  {shlex.join(each.command)}")
            if each.missing_variables:
                say(f"  not brought back, since they may hold secrets: {', '.join(each.missing_variables)}", "yellow")
            for warning in each.warnings:
                say(f"  {warning}", "yellow")
        for command in dict.fromkeys(each.attach for each in outcomes if each.attach):
            say(f"To attach: {command}")
        if not daemon_runs(home):
            say(f"Nothing watches them: {DAEMON_DOWN}", "yellow")
    if failed := [each.agent for each in outcomes if each.result == "failed"]:
        raise Refused(f"not restored: {', '.join(failed)}")


def _start_service() -> None:
    """Starts it if one is installed, in place of another release's. Agents come back without it, so a failure is only told."""
    from observer.base.client import daemon_runs
    from observer.cli.service import renew, start_and_wait
    from observer.service import choice

    if manager := choice.installed(state_home()):
        try:
            if manager.is_active() and daemon_runs(state_home()):
                renew(manager)
            start_and_wait(manager)
            typer.echo(f"Started the service under {manager.kind}.", err=True)
        except (Refused, OSError) as error:
            typer.echo(f"The service did not start: {error}", err=True)
