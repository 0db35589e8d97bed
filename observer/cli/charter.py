"""The command `tmbridge charter`."""

import os
from typing import Annotated

import typer

from observer.base.errors import BadUsage, Refused
from observer.base.paths import state_home, with_tilde
from observer.cli.common import AgentOption, Json, edited, read_given, say, say_json, warn_if_unknown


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
    from observer.memory import charter as charters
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
        text = text if words is None else charters.with_section(text, charters.SECTIONS[key], words)
    if edit and not caller.is_person:
        raise Refused("--edit needs a person at a terminal; propose a change with --why or --gate")
    if edit:
        text = edited(text or charters.TEMPLATE)
    proposed = text != before and not caller.is_person
    if text != before and not text.strip():
        raise BadUsage(f"the charter would be empty; to have none, delete {path}")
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
    if as_json:
        say_json({"project": project, "path": path, "charter": current, "proposed": proposed})
    else:
        say(told)
