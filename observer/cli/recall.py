"""The commands `tmbridge recall` and `tmbridge mcp`."""

import os
from enum import StrEnum
from typing import Annotated

import typer

from observer.base.paths import state_home
from observer.cli.common import AgentOption, Json, needs_extra, say, say_json, show_progress, vault_for


class By(StrEnum):
    """How `recall` searches."""

    words = "words"
    meaning = "meaning"
    both = "both"


def recall(
    query: Annotated[list[str], typer.Argument(help="Any text. Nothing in it is syntax.", show_default=False)],
    agent: AgentOption = None,
    limit: Annotated[int, typer.Option("--limit", min=1, max=1000, help="The most hits.")] = 10,
    by: Annotated[By | None, typer.Option(help="Default: both with the `fastembed` extra, else words.")] = None,
    as_json: Json = False,
) -> None:
    """Search the vault, the ledger and earlier handshakes."""
    from observer.memory.namespaces import SHARED, Scope
    from observer.memory.recall import search
    from observer.operations.agent_memory import apply_waiting_notes

    view = vault_for(agent)
    nobody = view.agent is None and not view.caller.is_person
    scope = Scope(view.home, view.config, SHARED) if nobody else view.scope
    apply_waiting_notes(scope)
    found = search.recall(scope, " ".join(query), limit, by.value if by else None, show_progress)
    if nobody:
        found.warnings.append("only shared memory was searched; give --agent NAME for an agent's own")
    if as_json:
        say_json(found)
        return
    say(search.render_hits(found) or "no hits")
    for warning in found.warnings:
        typer.echo(f"tmbridge: {warning}", err=True)


def mcp(
    agent: AgentOption = None,
    home: Annotated[str | None, typer.Option(help="The state folder.", show_default=False)] = None,
) -> None:
    """Serve one agent's memory over MCP, on standard input and output."""
    os.environ["TMBRIDGE_HOME"] = home or state_home()
    with needs_extra("mcp"):
        from observer.cli.mcp_server import serve
    serve(agent)
