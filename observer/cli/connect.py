"""`tmbridge connect`, `disconnect` and `hook`"""

import os
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from observer.base.catalogue import process_patterns
from observer.base.errors import BadUsage, Refused
from observer.base.ours import AGENT_COMMANDS
from observer.base.paths import state_home, with_tilde
from observer.cli.common import Json, Yes, confirm, say, say_json, say_result

if TYPE_CHECKING:
    from observer.delivery.settings.changes import SettingsEdit
    from observer.delivery.settings.connector import Connector

PERMITTED = ", ".join(f"`{command}`" for command in AGENT_COMMANDS)
Program = Annotated[str, typer.Argument(help=f"One of: {', '.join(process_patterns())}.", show_default=False)]


def connect(
    program: Program,
    yes: Yes = False,
    permission: Annotated[bool, typer.Option(help=f"Let it run {PERMITTED} without asking.")] = True,
    mcp: Annotated[bool, typer.Option("--mcp", help="Also register the MCP server.")] = False,
    as_json: Json = False,
) -> None:
    """Have an agent program read its handshake whenever it loses its context."""
    from observer.delivery.settings import changes as connecting
    from observer.delivery.settings.connector import HARMLESS
    from observer.operations.connecting import obstacle_here
    from observer.programs.registry import connector_for

    connector = connector_for(program)
    if mcp:
        _require_mcp(program, bool(connector.mcp()))
    changes = connecting.to_connect(connector, permission, mcp)
    connecting.require_writable(changes)
    if changes and not (as_json and yes):
        for change in changes:
            say(change.shown())
        if changes != connecting.to_connect(connector, False, mcp):
            say(f"This also lets it run `tmbridge` with {PERMITTED} without asking.")
            say(f"`tmbridge connect {program} --no-permission` leaves that out.")
        confirm("Make this change?", yes)
    make_changes(connector, changes)
    caveat = connector.caveat
    obstacle = obstacle_here(connector)
    if obstacle and obstacle.cause == HARMLESS:
        caveat = f"{caveat} {obstacle}.".lstrip()
        obstacle = None
    if as_json:
        changed = [change.path for change in changes]
        say_json({"program": program, "changed": changed, "caveat": caveat or None, "obstacle": obstacle})
        return
    for change in changes:
        if change.backup == "make":
            say(f"the old file is kept as {with_tilde(change.path)}{connecting.BACKUP}")
    later = " This holds from its next start." if changes else " Nothing was changed."
    say(f"{program} is connected, by {connector.route}.{later} {caveat}".rstrip())
    if obstacle:
        say(f"But {obstacle}", "yellow")


def make_changes(connector: "Connector", changes: "list[SettingsEdit]") -> None:
    """Writes a program's settings, and its standing file in this repository if it needs one."""
    from observer.base.project import repository_of
    from observer.delivery import standing_file
    from observer.delivery.settings.changes import apply
    from observer.operations.connecting import record_choice

    apply(changes)
    record_choice(state_home(), connector.program, wanted=True)
    here = os.getcwd()
    if connector.standing_file and repository_of(here) and not os.path.exists(connector.standing_file):
        standing_file.keep(here, connector.standing_file, standing_file.NOBODYS)


def _require_mcp(program: str, supported: bool) -> None:
    if not supported:
        raise BadUsage(f"{program} cannot use an MCP server; leave out --mcp")
    if not find_spec("mcp"):
        raise Refused("--mcp needs the `mcp` extra; in a clone, run `pipx install --force '.[mcp]'`")


def disconnect(
    program: Program, yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False, as_json: Json = False
) -> None:
    """Remove what `connect` added, and nothing else."""
    from observer.operations.connecting import record_choice
    from observer.operations.uninstall import disconnect_program
    from observer.programs.registry import connector_for

    changes = disconnect_program(state_home(), connector_for(program))
    record_choice(state_home(), program, wanted=False)
    paths = [change.path for change in changes]
    told = f"is disconnected; ours is gone from {', '.join(map(with_tilde, paths))}" if paths else "was not connected"
    say_result(as_json, {"program": program, "changed": paths}, f"{program} {told}")


def hook(
    home: Annotated[str | None, typer.Option(help="The state folder.")] = None,
    as_json: Json = False,
    rules: Annotated[
        bool, typer.Option("--rules", help="Only what a running agent lacks, such as a new rule.")
    ] = False,
    second_part: Annotated[bool, typer.Option("--second-part", help="Only part 2 of a long warm start.")] = False,
    news: Annotated[bool, typer.Option("--news", help="Only tell of a dialog or of a session's end.")] = False,
    subagents: Annotated[bool, typer.Option("--subagents", help="Answer only a subagent.")] = False,
    flat: Annotated[bool, typer.Option("--flat", help="Answer with JSON that holds only `additionalContext`.")] = False,
) -> None:
    """Print the calling agent's warm start. Agent programs run this, with their payload on standard input."""
    from observer.cli.hook import main

    main(sys.argv[1:])  # it reads the options itself, since as a rule it runs without Typer
