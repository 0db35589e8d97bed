"""The commands for an agent's own memory: `kindle`, `note`, `fold`, `claim`, `release` and `charter`."""

import os
from typing import Annotated

import typer

from observer.base.errors import BadUsage, Refused
from observer.base.paths import state_home, with_tilde
from observer.cli.common import (
    AgentName,
    AgentOption,
    Json,
    config_or_defaults,
    configured,
    edited,
    memory_of,
    read_given,
    request,
    say,
    say_json,
    say_result,
    warn_if_unknown,
)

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
    say_result(as_json, {"kind": kind.lower(), "message": told}, told)


def bank_own(name: str, kind: str) -> str:
    """Banks a person's note, which needs no approval. Returns the clause that says what became of it."""
    from observer.operations.access import open_memory
    from observer.operations.agent_memory import bank_persons_notes
    from observer.state.notes import LASTING

    if kind not in LASTING:
        return ""
    try:
        bank_persons_notes(open_memory(state_home(), configured(), name, reading=False))
    except (Refused, OSError) as error:
        return f"; it waits for `tmbridge bank`, since the vault was not written: {error}"
    return ", and kept in the vault"


def fold(
    name: Annotated[str | None, typer.Argument(help="The agent. Default: all.", show_default=False)] = None,
    agent: Annotated[str | None, typer.Option(hidden=True)] = None,
    as_json: Json = False,
) -> None:
    """Take waiting notes into the ledger now. The daemon does it as they arrive."""
    from observer.writer.requests import ApplyNotes

    warn_if_unknown(name or agent)
    answer = request(ApplyNotes(agent=name or agent, folder=os.getcwd()), deadline=120)
    say_result(as_json, answer, "\n".join([f"folded {answer['folded']} note(s)", *answer["set_aside"]]))


def claim(
    files: Annotated[list[str], typer.Argument(help="Files or folders. They need not exist yet.", show_default=False)],
    agent: AgentOption = None,
    as_json: Json = False,
) -> None:
    """Take files for one agent. Exits 1, and takes none, if another holds one."""
    answer = memory_of(agent, reading=False).claim(files)
    say_result(as_json, answer, f"claimed {', '.join(answer['claimed'])}")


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


def kindle(name: AgentName = None, as_json: Json = False) -> None:
    """Print the warm start: what a new session should read first."""
    config, warnings = config_or_defaults()
    start = memory_of(name, config, known=True).kindle(warnings)
    say_result(as_json, start, start.text)


def charter(
    why: Annotated[str | None, typer.Option(help="Why the project exists.", show_default=False)] = None,
    gate: Annotated[str | None, typer.Option(help="What decides whether work counts.", show_default=False)] = None,
    file: Annotated[
        str | None, typer.Option("--file", metavar="FILE", help="Take all of it from a file, or `-`.")
    ] = None,
    edit: Annotated[bool, typer.Option("--edit", help="Open it in your editor.")] = False,
    agent: AgentOption = None,
    as_json: Json = False,
) -> None:
    """Print or change this project's charter. An agent's change is a proposal."""
    from observer.agents.caller import refuse_an_agent, who_calls
    from observer.base.notes import drop_note, named
    from observer.base.project import project_of
    from observer.memory import lasting as charters
    from observer.operations.ownership import require_own

    home = state_home()
    project = project_of(os.getcwd())
    caller = who_calls(home)
    path = charters.charter_path(home, project)
    text = before = charters.read_charter(home, project)
    if file is not None:
        refuse_an_agent(caller, "give --file", "propose a change with --why or --gate")
        text = read_given(file, charters.SIZE_LIMIT)
    for key, words in (("why", why), ("gate", gate)):
        if words is not None:
            text = charters.with_section(text, charters.SECTIONS[key], words)
    if edit and not caller.is_person:
        raise Refused("--edit needs a person at a terminal; propose a change with --why or --gate")
    if edit:
        text = edited(text or charters.TEMPLATE)
    if text != before and not text.strip():
        raise BadUsage(f"the charter would be empty; to have none, delete {path}")
    proposed = text != before and not caller.is_person
    if proposed:
        require_own(home, caller, named(agent, caller))
        warn_if_unknown(agent)
        told = drop_note(home, named(agent, caller), caller, "charter", text, filing={})
    elif text != before:
        charters.write_charter(home, project, text)
        told = f"wrote {with_tilde(path)}"
    else:
        told = text or f"{with_tilde(project)} has no charter. Give --why and --gate, or write {with_tilde(path)}"
    current = charters.read_charter(home, project) or None
    say_result(as_json, {"project": project, "path": path, "charter": current, "proposed": proposed}, told)
