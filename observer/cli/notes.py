"""The commands `tmbridge note`, `fold`, `claim` and `release`."""

import os
from typing import Annotated

import typer

from observer.cli.common import AgentOption, Json, memory_of, request, say, say_json, warn_if_unknown

KIND_HELP = "decision, state, open, done, next, rule, lesson, backlog, reference or task."


def note(
    kind: Annotated[str, typer.Argument(help=KIND_HELP, show_default=False)],
    text: Annotated[str, typer.Argument(help="In quotes. It is kept word for word.", show_default=False)],
    why: Annotated[str, typer.Option(help="The reason.", show_default=False)] = "",
    rejected: Annotated[list[str] | None, typer.Option(help="What was not chosen.", show_default=False)] = None,
    agent: AgentOption = None,
    as_json: Json = False,
) -> None:
    """Say something on purpose. It needs no daemon, and returns at once."""
    from observer.cli import quick_note

    told = quick_note.note(kind, text, why, "; ".join(rejected or ()), agent)
    if as_json:
        say_json({"kind": kind.lower(), "message": told})
    else:
        say(told)


def fold(
    name: Annotated[str | None, typer.Argument(help="The agent. Default: all.", show_default=False)] = None,
    agent: Annotated[str | None, typer.Option(hidden=True)] = None,
    as_json: Json = False,
) -> None:
    """Take waiting notes into the ledger now. The daemon does it as they arrive."""
    from observer.writer.requests import ApplyNotes

    warn_if_unknown(name or agent)
    answer = request(ApplyNotes(agent=name or agent, folder=os.getcwd()), deadline=120)
    if as_json:
        say_json(answer)
    else:
        say("\n".join([f"folded {answer['folded']} note(s)", *answer["set_aside"]]))


def claim(
    files: Annotated[list[str], typer.Argument(help="Files or folders. They need not exist yet.", show_default=False)],
    agent: AgentOption = None,
    as_json: Json = False,
) -> None:
    """Take files for one agent. Exits 1, and takes none, if another holds one."""
    answer = memory_of(agent, reading=False).claim(files)
    if as_json:
        say_json(answer)
    else:
        say(f"claimed {', '.join(answer['claimed'])}")


def release(
    force: Annotated[bool, typer.Option("--force", help="Free them whatever has changed. This is recorded.")] = False,
    agent: AgentOption = None,
    as_json: Json = False,
) -> None:
    """Give up an agent's claims. Exits 1, and keeps them, if a protected file changed without one."""
    agent_memory = memory_of(agent, reading=False)
    answer = agent_memory.release(force)
    if as_json:
        say_json(answer)
        return
    say(f"released {', '.join(answer['released'])}" if answer["released"] else f"{agent_memory.name} holds no claims")
    if answer["unclaimed"]:
        say(f"changed without a claim: {', '.join(answer['unclaimed'])}")
