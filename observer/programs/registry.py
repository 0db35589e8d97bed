"""The registry of agent programs: each folder here and each plug-in package, by the record that it exports as `PROGRAM`."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

from observer.base.catalogue import plugin_packages
from observer.base.errors import BadUsage
from observer.config.installed import plugin_profiles, warn_of_plugin
from observer.delivery.settings.connector import Connector
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.reader import Item, Reader, Unreadable, skipped
from observer.sources.transcripts.stored import Stored
from observer.state.records import Cursor

SNIFFED = 1 << 20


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


@cache
def programs() -> dict[str, Program]:
    """Every installed program, by its name."""
    folders = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.ispkg]
    found = {name: _load(name, f"observer.programs.{name}") for name in folders}
    for name in plugin_profiles():
        try:
            found[name] = _load(name, plugin_packages()[name])
        except (Exception, SystemExit) as error:  # another package's fault must not stop the daemon
            warn_of_plugin(name, "did not load, so only its screen is read", error)
    return found


def _load(name: str, package: str) -> Program:
    program = import_module(package).PROGRAM
    if not isinstance(program, Program):
        raise TypeError("its `PROGRAM` is not a `Program`")
    for part in (program.reader, program.connector):
        if part and part.program != name:
            raise ValueError(f"its {type(part).__name__} is named `{part.program}`, not `{name}`")
    return program


@cache
def readers() -> dict[str, Reader]:
    """The transcript readers, in the order in which they are asked to recognise a file."""
    ordered = sorted(programs().items(), key=lambda pair: pair[1].sniff_order)
    return {name: program.reader for name, program in ordered if program.reader}


@cache
def connectors() -> dict[str, Connector]:
    return {name: program.connector for name, program in programs().items() if program.connector}


def connector_for(program: str) -> Connector:
    if program not in connectors():
        raise BadUsage(f"there is no connector for `{program}`; choose one of: {', '.join(connectors())}")
    return connectors()[program]


def environment_variables() -> list[str]:
    """The variables that say where the programs keep their files."""
    return [variable for program in programs().values() for variable in program.environment]


def reader_for(path: Path, profile: str | None) -> Reader:
    """The named profile's reader, or else the first that recognises the file."""
    try:
        with path.open("rb") as file:
            head = file.read(SNIFFED)
    except OSError as error:
        raise BadUsage(f"{path}: {error.strerror}") from None
    if profile in readers():
        return readers()[profile]
    for reader in readers().values():
        if reader.recognises(head):
            return reader
    raise BadUsage(f"{path}: not a transcript of a known program; name it with --profile ({', '.join(readers())})")


def read_whole(
    reader: Reader, path: Path, odd_rows: dict[Path, int] | None = None, session: str = ""
) -> Iterator[Item]:
    """A transcript's items. If it had to skip rows, their number is put in `odd_rows`."""
    cursor = Cursor(str(path), session)
    more = empty = True
    while more:
        try:
            batch = reader.read(cursor, True)
        except Unreadable as error:
            raise BadUsage(f"{path}: not readable as a {reader.program} transcript: {error}") from None
        cursor, more = batch.cursor, batch.more
        empty &= not batch.items
        yield from batch.items
    if odd_rows is not None and skipped(cursor):
        odd_rows[path] = skipped(cursor)
    if empty and cursor.offset > 2000:
        raise BadUsage(f"{path}: no row in it is known as {reader.program}'s; is --profile right?")
