"""The commands on lasting memory: `vault ...`, `recall` and `mcp`."""

from __future__ import annotations

import os
import time
from enum import StrEnum
from typing import Annotated

import typer

from observer.base.errors import BadUsage, Refused
from observer.base.paths import state_home
from observer.cli.common import (
    AgentOption,
    Json,
    needs_extra,
    say,
    say_json,
    say_result,
    say_table,
    show_progress,
    vault_for,
)
from observer.redaction.masking import printable

app = typer.Typer(help="List, read, add and check lasting memory.", no_args_is_help=True)
Namespace = Annotated[
    str | None, typer.Option(help="global, project, agent, project:PATH, agent:NAME or an alias.", show_default=False)
]
_TYPE_HELP = "user, feedback, project or reference."


def _known_type(given: str) -> str:
    from observer.memory.vault.memory import TYPES

    if given.lower() not in TYPES:
        raise BadUsage(f"--type: `{given}` is not one of: {', '.join(TYPES)}")
    return given.lower()


@app.command("list")
def list_(
    sort: Annotated[str | None, typer.Option("--type", help=_TYPE_HELP, show_default=False)] = None,
    namespace: Namespace = None,
    everything: Annotated[bool, typer.Option("--all", help="Also superseded and retired ones.")] = False,
    agent: AgentOption = None,
    as_json: Json = False,
) -> None:
    """List the memories, oldest first, with their age and whether they need a check."""
    from observer.memory.namespaces import resolved
    from observer.memory.vault.memory import namespace_at
    from observer.memory.vault.view import remarks_on
    from observer.state.records import day

    view = vault_for(agent)
    now = time.time()
    sort = sort and _known_type(sort)
    vault = view.read()
    only = view.namespace(namespace) if namespace else None
    listed = sorted(vault.memories.values(), key=lambda each: each.at) if everything else vault.current()
    memories = [each for each in listed if view.scope.allows(each.namespace) and sort in (None, each.type)]
    if only:
        memories = [each for each in memories if resolved(view.home, view.config, each.namespace) == only]
    if as_json:
        say_json([
            {"path": each.path, "name": each.name, "type": each.type, "namespace": each.namespace,
             "description": vault.summary(each), "date": day(each.at), "age": each.age(now),
             "needs_check": each.doubts(now), "standing": vault.lapsed.get(each.path)}
            for each in memories
        ])  # fmt: skip
    elif memories:
        rows = [
            (each.name, each.type, each.namespace, "; ".join(remarks_on(vault, each, now)), vault.summary(each))
            for each in memories
        ]
        say_table(("NAME", "TYPE", "NAMESPACE", "AGE", "MEMORY"), rows)
    else:
        say("no memories yet; `tmbridge bank` and `tmbridge vault add` write them")
    for path, cause in vault.unreadable.items():
        if view.scope.allows(namespace_at(path)):
            typer.echo(f"tmbridge: {printable(path)} is left out: {cause}", err=True)


@app.command()
def show(
    name: Annotated[str, typer.Argument(help="A memory's name, or its path in the vault.", show_default=False)],
    agent: AgentOption = None,
    as_json: Json = False,
) -> None:
    """Print one memory in full."""
    from observer.memory.vault.view import remarks_on, render_memory

    view = vault_for(agent)
    now = time.time()
    vault = view.read()
    memory = view.find(vault, name)
    remarks = remarks_on(vault, memory, now)
    result = {"path": memory.path, "fields": memory.fields, "body": memory.body, "remarks": remarks}
    say_result(as_json, result, render_memory(vault, memory, now))


@app.command()
def add(
    text: Annotated[str, typer.Argument(help="The fact, in quotes.", show_default=False)],
    sort: Annotated[str, typer.Option("--type", help=_TYPE_HELP)] = "project",
    name: Annotated[
        str, typer.Option(help="A newer memory of the same name supersedes the older.", show_default=False)
    ] = "",
    why: Annotated[str, typer.Option(help="The reason.", show_default=False)] = "",
    how: Annotated[str, typer.Option(help="How to apply it.", show_default=False)] = "",
    supersedes: Annotated[str, typer.Option(help="The memory that this one replaces.", show_default=False)] = "",
    review: Annotated[str, typer.Option(metavar="DATE", help="When it needs a check.", show_default=False)] = "",
    namespace: Namespace = None,
    agent: AgentOption = None,
    as_json: Json = False,
) -> None:
    """Add a memory. An agent's, of a type that another owns, becomes a proposal."""
    from observer.base.notes import fault_in
    from observer.base.project import repository_of
    from observer.memory.vault.memory import compose, moment

    if fault := fault_in("reference", text, why, how + name):
        raise BadUsage(fault)
    if review and moment(review) is None:
        raise BadUsage(f"--review: `{review}` is not a date such as 2027-04-21")
    view = vault_for(agent)
    now = time.time()
    old = view.find(view.read(), supersedes) if supersedes else None
    sort = _known_type(sort)
    if namespace:
        where = view.namespace(namespace)
    else:
        where = old.namespace if old else view.default_namespace(sort)
    if old and not view.may_write(old):
        sort = old.type
        where = old.namespace  # so that it is a proposal to that memory's owner
    given = {"name": name, "type": sort, "namespace": where, "why": why, "how": how, "review": review}
    given |= {"supersedes": old.path if old else "", "author": view.author}
    memory = compose(text, now, view.config.vault.review_at(now), given, repository_of(os.getcwd()) or "")
    written, proposed = view.write([memory])
    path, is_new = written[0] if written else (None, False)
    if as_json:
        say_json({"path": path, "added": is_new, "proposed": bool(proposed)})
    elif proposed:
        say("this is not yours to write, so it is a proposal, which waits for a person at `tmbridge bank`")
    else:
        say(f"{'added' if is_new else 'already there:'} {path}")


@app.command()
def check(
    fix: Annotated[bool, typer.Option("--fix", help="Rebuild the index, and commit your edits.")] = False,
    as_json: Json = False,
) -> None:
    """Find broken links, orphans, missing fields, secrets and stale memories. Exits 1 if there are any."""
    from observer.memory.vault.checking import findings
    from observer.memory.vault.memory import namespace_at
    from observer.memory.vault.reading import vault_folder
    from observer.memory.vault.writing import writing

    view = vault_for(None)
    if fix:
        with writing(view.home):
            pass  # every writer begins by taking in edits
    vault = view.read()
    found = []
    for finding in findings(vault_folder(view.home), vault, time.time()):
        memory = vault.memories.get(finding.path)
        if view.scope.allows(memory.namespace if memory else namespace_at(finding.path)):
            found.append(finding)
    listed = "\n".join(f"{each.path}: {each.problem}: {each.detail}" for each in found)
    count = len(vault.memories)
    say_result(as_json, {"ok": not found, "memories": count, "findings": found}, listed or f"ok: {count} checked")
    if found:
        raise Refused(f"{len(found)} finding(s) in {vault_folder(view.home)}")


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
