"""The record that a program's folder, or a plug-in's package, exports as `PROGRAM`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from observer.delivery.settings.connector import Connector
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.reader import Reader
from observer.sources.transcripts.stored import Stored


@dataclass(frozen=True, kw_only=True)
class Program:
    """What is known of an agent program besides its profile. Every field has a default, so a new one breaks no plug-in."""

    reader: Reader | None = None
    connector: Connector | None = None
    # Its sessions that have changed since a time. The project, if one is given, is only a hint of where to look.
    stored: Callable[[str | None, float], Iterable[Stored]] | None = None
    # The arguments that open a session with `{text}` as its first prompt, or else with the `{file}` that holds it.
    first_prompt: tuple[str, ...] = ()
    first_prompt_flags: tuple[str, ...] = ()  # given before those, if this version's `--help` names them
    environment: tuple[str, ...] = ()  # variables that say where it keeps its files; the service gets them too
    sniff_order: int = 50  # the lowest is asked first whether a transcript is its own
    # Where it works, from its process and its screen's rows, if not in its process's folder. None: it cannot be told.
    working_folder: Callable[[AgentProcess, Sequence[str]], str | None] | None = None
    # What a running process is doing by the program's own record: busy, idle or waiting. None: it cannot be told.
    activity: Callable[[AgentProcess], str | None] | None = None
    counts_clients: bool = False  # each client of its shared server holds one connection to that server's Unix socket
    # What it is sure to ask before its first prompt, if started in this folder with these variables.
    dialog_at_start: Callable[[str, Mapping[str, str]], str | None] | None = None
