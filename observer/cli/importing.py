"""The commands `tmbridge protocol` and `tmbridge import`."""

import os
import sys
import time
from typing import Annotated

import typer

from observer.base.errors import BadUsage, Refused
from observer.cli.common import AgentOption, Json, memory_of, read_given, say_result, vault_for
from observer.cli.vault import Namespace

OFFERED = 1000  # entries in one request. The writer takes as many as it has time for


def protocol(as_json: Json = False) -> None:
    """Print the standing instructions for an agent in a chat workspace, where no daemon can run."""
    from importlib.resources import files

    text = files("observer.memory.chat").joinpath("protocol.md").read_text(encoding="utf-8")
    say_result(as_json, {"protocol": text}, text)


def import_(
    source: Annotated[
        str, typer.Argument(metavar="[FILE | FOLDER]", help="A pasted chat, `-`, or another vault.")
    ] = "-",
    agent: AgentOption = None,
    namespace: Namespace = None,
    as_json: Json = False,
) -> None:
    """Take in a chat agent's ledger or manifest, or another vault. Importing twice adds nothing."""
    if os.path.isdir(source):
        _import_vault(source, agent, namespace, as_json)
        return
    from observer.memory.chat.reading import SIZE_LIMIT, read_chat
    from observer.writer.requests import Import

    if namespace:
        raise BadUsage("--namespace is for a folder; a chat's items get theirs at the bank")
    agent_memory = memory_of(agent, reading=False)
    if source == "-" and sys.stdin.isatty():
        typer.echo("Paste the chat, then press Ctrl-D.", err=True)
    entries = read_chat(read_given(source, SIZE_LIMIT), "standard input" if source == "-" else source)
    project = agent_memory.project(writing=True)
    answer = {"imported": 0, "known": 0}
    while batch := entries[sum(answer.values()) :][:OFFERED]:
        counts = agent_memory.submit(Import(agent=agent_memory.name, project=project, entries=batch))
        answer = {key: count + counts[key] for key, count in answer.items()}
    say_result(
        as_json, answer, f"imported {answer['imported']} row(s) for {agent_memory.name}; {answer['known']} were known"
    )


def _import_vault(folder: str, agent: str | None, namespace: str | None, as_json: bool) -> None:
    from observer.memory.vault.importing import read_foreign
    from observer.memory.vault.reading import vault_folder

    view = vault_for(agent)
    review_at = view.config.vault.review_at(time.time())
    chosen = view.namespace(namespace) if namespace else None
    memories, refused = read_foreign(
        folder, vault_folder(view.home), chosen, view.default_namespace("project"), review_at
    )
    written, proposed = view.write(memories, f"Import {len(memories)} memories")
    added = [path for path, is_new in written if is_new]
    known = len(written) - len(added)
    result = {"imported": len(added), "known": known, "proposed": proposed, "refused": refused}
    waiting = f"; {proposed} wait as proposals" if proposed else ""
    say_result(as_json, result, f"imported {len(added)} memories; {known} were known{waiting}")
    if refused:
        raise Refused(f"not imported: {'; '.join(refused)}")
