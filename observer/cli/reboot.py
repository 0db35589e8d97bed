"""The commands that type to an agent or restart it: `say`, `reanchor`, `reboot` and `restore`."""

import os
import shlex
import signal
from typing import TYPE_CHECKING, Annotated

import typer

from observer.base.errors import BadUsage, Refused
from observer.base.paths import state_home
from observer.cli.common import AgentName, Json, agent_named, configured, known_agents, say, say_json, say_result
from observer.text.words import age

if TYPE_CHECKING:
    from observer.actions.restore import Restoration

_ROUTES = {
    "hook": "its hook gave it the handshake",
    "pointer": "a pointer to the handshake was typed",
    "typed": "the handshake was typed",
}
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


def reanchor(name: AgentName = None, as_json: Json = False) -> None:
    """Type a pointer to the handshake into an idle agent's pane."""
    from observer.actions.keyboard import Declined
    from observer.actions.reboot import Rebooter

    name = agent_named(name)
    try:
        delivery = Rebooter(state_home(), name, configured()).reanchor()
    except Declined as reason:
        raise Refused(f"nothing was typed: {reason}. Try again at an idle, empty prompt") from None
    say_result(
        as_json, {"agent": name, "route": delivery.route, "size": delivery.size}, f"{name}: {_ROUTES[delivery.route]}"
    )


def say_(
    name: Annotated[str, typer.Argument(help="The agent.", autocompletion=known_agents)],
    text: Annotated[list[str], typer.Argument(help="Your words. They are typed on one line.")],
    as_json: Json = False,
) -> None:
    """Type your answer into an idle agent's input box, and press Enter."""
    from observer.operations.saying import say_as_person

    name = say_as_person(state_home(), configured(), name, " ".join(text))
    say_result(as_json, {"agent": name, "said": True}, f"{name}: typed and sent")


def reboot(
    name: AgentName = None,
    program: Annotated[str | None, typer.Option("--as", help="Carry the work on in this program.")] = None,
    back: Annotated[bool, typer.Option("--back", help="Return to the program that another took over from.")] = False,
    carry_on: Annotated[bool, typer.Option("--carry-on", help="Tell it to go on with its task.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Bring its conversation back too.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be started.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Even during a compaction, or over half-typed text.")] = False,
    timeout: Annotated[float, typer.Option(min=1, help="Seconds to wait for it to come back.")] = 60,
    as_json: Json = False,
) -> None:
    """Save an agent's state, end it, and start it again warm."""
    from observer.actions.reboot import Order, Rebooter
    from observer.actions.variables import masked
    from observer.base.lineage import ancestors
    from observer.store.agents import load_agent

    home = state_home()
    name = agent_named(name)
    if back and program:
        raise BadUsage("give --back or --as, not both")
    rebooter = Rebooter(home, name, configured())
    order = Order("reboot", program, back, resume, carry_on, force, timeout)
    if dry_run:
        plan = rebooter.dry_run(order)
        command = masked(plan.resuming or plan.command)
        result = {"agent": name, "dry_run": True, "command": command, "folder": plan.folder, "reason": plan.why_fresh}
        say_result(as_json, result, f"{name} would be started in {plan.folder} as: {shlex.join(command)}")
        return
    seat = load_agent(home, name).state.seat
    signal.signal(signal.SIGHUP, lambda *_: None)  # the reboot may take this very terminal away
    if seat and any(each.pid == seat.pid for each in ancestors(os.getpid())):
        say(f"{name} is about to be restarted")
        if os.fork():
            return
        _leave_the_agent()
    done = rebooter.reboot(order)
    route, size = (done.delivery.route, done.delivery.size) if done.delivery else ("resume", 0)
    if as_json:
        say_json({"agent": name, "route": route, "size": size, "resumed": done.resumed, "reason": done.why_fresh})
    elif done.resumed:
        say(f"{name} is running again, with its conversation")
    else:
        say(f"{name} is running again, and {_ROUTES[route]}")
        if done.why_fresh:
            say(f"It started fresh: {done.why_fresh}")


def _leave_the_agent() -> None:
    """Detaches this process. An agent that reboots itself would otherwise end this command with its own."""
    os.setsid()
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)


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
    as_json: Json = False,
) -> None:
    """Bring back the agents that went down with tmux or the machine."""
    from observer.actions.restore import Restorer
    from observer.base.client import DAEMON_DOWN, daemon_runs

    home = state_home()
    chosen = [agent_named(name) for name in names or ()]
    outcomes = Restorer(home, configured(), fresh, carry_on, timeout).restore(chosen, dry_run, _start_service)
    if as_json:
        say_json({"dry_run": dry_run, "agents": outcomes})
    elif not outcomes:
        say("Nothing to restore: no agent is down because its tmux server or the machine went down.")
    else:
        for each in outcomes:
            _tell_outcome(each, dry_run)
        for command in dict.fromkeys(each.attach for each in outcomes if each.attach):
            say(f"To attach: {command}")
        if not daemon_runs(home):
            say(f"Nothing watches them: {DAEMON_DOWN}", "yellow")
    if failed := [each.agent for each in outcomes if each.result == "failed"]:
        raise Refused(f"not restored: {', '.join(failed)}")


def _tell_outcome(outcome: "Restoration", dry_run: bool) -> None:
    sentence = (_PLANNED if dry_run else _DONE)[outcome.result].format(folder=outcome.folder, reason=outcome.reason)
    down = "" if outcome.down_for is None else f" (down {age(outcome.down_for)})"
    say(f"{outcome.agent}{down} {sentence}")
    if dry_run and outcome.command:
        say(f"  {shlex.join(outcome.command)}")
    if missing := ", ".join(outcome.missing_variables):
        say(f"  not brought back, since a new shell lacks them or has other values: {missing}", "yellow")
    for warning in outcome.warnings:
        say(f"  {warning}", "yellow")


def _start_service() -> None:
    """Starts the service if one is installed, in place of another release's.

    Agents come back without it, so a failure is only told.
    """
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
