"""The command `continue`."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from observer.base.errors import BadUsage, Refused
from observer.base.files import storable
from observer.base.paths import state_home, with_tilde
from observer.base.project import project_of
from observer.cli.common import Json, configured, say, say_json, say_table, set_progress_line
from observer.text.words import age

if TYPE_CHECKING:
    from observer.config.schema import Config
    from observer.operations.sessions import StoredSession
    from observer.sources.transcripts.reader import Item

SHOWN_ID = 13  # ids that begin with a time differ only this late
PROGRESS_EVERY = 1000


def continue_(
    session: Annotated[
        str | None, typer.Argument(help="A number from --list, or the start of an id. Default: the latest here.")
    ] = None,
    program: Annotated[
        str | None, typer.Option("--as", help="The program to start. Default: the session's own.")
    ] = None,
    as_list: Annotated[bool, typer.Option("--list", help="Show this project's sessions.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="How many --list shows.")] = 20,
    only_print: Annotated[bool, typer.Option("--print", help="Print the handshake, and start nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Start a program afresh with the handshake of this project's latest session. It needs no setup."""
    from observer.operations import continuing

    if as_list and (session or program or only_print):
        raise BadUsage("--list takes no SESSION, --as or --print")
    config = configured()
    project = project_of(os.getcwd())
    if as_list:
        _list(config, project, limit, as_json)
        return
    chosen = continuing.choose(project, session)
    command = [] if only_print or as_json else continuing.command_for(program or chosen.program)
    folder = next(filter(os.path.isdir, (chosen.folder, chosen.project)), "")
    if command and not folder:
        raise Refused(f"the session's folder, {with_tilde(chosen.folder)}, is gone; --print still gives its handshake")
    if command and not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Refused("there is no terminal to start a program in; give --print")
    try:
        text = continuing.handover(state_home(), config, chosen, _with_progress)
    finally:
        set_progress_line("")
    if as_json:
        say_json(_described(chosen) | {"handshake": text})
    elif only_print:
        say(text)
    else:
        named = f"{chosen.program} session {chosen.id[:SHOWN_ID]}"
        say(f"Continuing the {named} in {with_tilde(folder)}, last active {_age(chosen)} ago.")
        continuing.start(command, text, folder)


def _list(config: Config, project: str, limit: int, as_json: bool) -> None:
    from observer.operations.continuing import task_of
    from observer.operations.sessions import agents_in, stored_sessions, tombstones

    found = stored_sessions(project)
    stones = tombstones(state_home(), agents_in(state_home(), config, project))
    shown = [(number, each, task_of(each, stones)) for number, each in enumerate(found[:limit], 1)]
    if as_json:
        sessions = [_described(each) | {"number": number, "task": task} for number, each, task in shown]
        say_json({"total": len(found), "sessions": sessions})
        return
    if not found:
        say(f"No program has stored a session in {with_tilde(project)}.")
        return
    rows = [
        (str(number), _age(each), each.program + (" (one-off)" if each.one_off else ""), each.id[:SHOWN_ID], task)
        for number, each, task in shown
    ]
    say_table(("#", "AGE", "PROGRAM", "ID", "TASK"), rows)
    if len(found) > limit:
        say(f"{len(found) - limit} more: give --limit {len(found)}")


def _age(session: StoredSession) -> str:
    return age(time.time() - session.changed_at)


def _described(session: StoredSession) -> dict[str, object]:
    keys = ("program", "id", "folder", "project", "changed_at", "one_off")
    return {key: getattr(session, key) for key in keys} | {"path": storable(str(session.path))}


def _with_progress(items: Iterator[Item]) -> Iterator[Item]:
    for count, item in enumerate(items, 1):
        if count % PROGRESS_EVERY == 0:
            set_progress_line(f"Reading the transcript: {count:,} steps so far. Ctrl-C stops it.")
        yield item
