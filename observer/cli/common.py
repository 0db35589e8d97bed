"""Options and output that the commands share."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from observer.base.errors import BadUsage, Problem, Refused
from observer.base.paths import state_home
from observer.redaction.masking import printable

if TYPE_CHECKING:
    from observer.config.schema import Config
    from observer.memory.vault.view import VaultView
    from observer.operations.agent_memory import AgentMemory
    from observer.writer.requests import Request

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def known_agents(incomplete: str) -> list[str]:
    from observer.store.agents import agent_names

    return [name for name in agent_names(state_home()) if name.startswith(incomplete)]


Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
AgentName = Annotated[
    str | None,
    typer.Argument(
        help="The agent. Default: the one that runs this command.", show_default=False, autocompletion=known_agents
    ),
]
AgentOption = Annotated[
    str | None,
    typer.Option(
        "--agent",
        help="The agent. Default: the one that runs this command.",
        show_default=False,
        autocompletion=known_agents,
    ),
]
ProfileName = Annotated[str | None, typer.Option("--profile", help="The program's profile.", show_default=False)]
Sockets = Annotated[list[str] | None, typer.Option("-S", "--socket", help="A tmux socket's path.", show_default=False)]
SocketNames = Annotated[
    list[str] | None, typer.Option("-L", "--socket-name", help="A tmux socket's name.", show_default=False)
]

chosen_config: list[Path] = []  # holds the value of `--config`, if that was given


def config_file() -> Path:
    """Where this command's config is looked for."""
    from observer.config.load import config_path

    return config_path(next(iter(chosen_config), None))


def configured(**flags: Any) -> Config:
    """Loads the config, with the flags that were given in place of their keys."""
    from observer.agents.settings import with_aliases
    from observer.base.names import aliases
    from observer.config.load import load_config

    given = {key: value for key, value in flags.items() if value is not None and value != []}
    if given.keys() & {"sockets", "socket_names"}:
        given = {"sockets": [], "socket_names": []} | given
    return with_aliases(load_config(next(iter(chosen_config), None), given), aliases(state_home()))


def agent_named(name: str | None) -> str:
    """The present name of a known agent: the one given, or else the caller's."""
    from observer.agents.caller import who_calls
    from observer.operations.access import require_name
    from observer.store.agents import require_agent

    return require_agent(state_home(), require_name(state_home(), name or who_calls(state_home()).name))


def agent_to_read(name: str | None) -> str:
    """As `agent_named`, but the caller must be allowed to read that agent's memory."""
    return memory_of(agent_named(name), config_or_defaults()[0]).name


def config_or_defaults() -> tuple[Config, tuple[Problem, ...]]:
    """The config, or if that is broken a warning and defaults that share no memory.

    A broken config must not keep an agent from its handshake.
    """
    from observer.config.schema import Config

    try:
        return configured(), ()
    except BadUsage as error:
        return Config(reads=()), (Problem.of(error).about("the config is not used, so shared memory is left out"),)


def memory_of(
    given: str | None, config: Config | None = None, reading: bool = True, known: bool = False
) -> AgentMemory:
    """Opens an agent's memory as `open_memory` does, and warns of a name that is new."""
    from observer.operations.access import open_memory

    memory = open_memory(state_home(), config or configured(), given, reading, known)
    if given not in (memory.caller.name, *memory.config.agents):
        warn_if_unknown(given)
    return memory


def warn_if_unknown(name: str | None) -> None:
    from observer.base.names import unknown_name_warning

    if name and (warning := unknown_name_warning(state_home(), name)):
        print(printable(warning), file=sys.stderr)


def vault_for(agent: str | None, lenient: bool = False) -> VaultView:
    """Opens the vault as an agent sees it, or else as the caller does. With `lenient`, a broken config is no error."""
    from observer.operations.access import open_vault

    config = config_or_defaults()[0] if lenient else configured()
    view = open_vault(state_home(), config, agent)
    if agent not in config.agents:
        warn_if_unknown(agent)
    return view


def request(message: Request, deadline: float = 15) -> dict[str, Any]:
    """Has the one writer apply a request, and returns its answer."""
    from observer.writer.writer import submit

    return submit(state_home(), configured, message, deadline)


def read_given(file: str, limit: int) -> str:
    """Reads a file that the user named, or standard input for `-`."""
    from observer.base.files import as_text, read_text

    if file == "-":
        return as_text(sys.stdin.buffer.read(limit + 1), "standard input", limit)
    return read_text(file, limit)


def edited(text: str) -> str:
    """Opens a text in the user's editor, and returns what was saved."""
    import subprocess
    import tempfile

    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "edit.md")).write_text(text, encoding="utf-8")
        if subprocess.run(["sh", "-c", f'{editor} "$1"', "-", path]).returncode:
            raise Refused(f"`{editor}` failed, so nothing was changed; set EDITOR")
        return read_given(str(path), 1 << 20)


def say(text: str, colour: str | None = None) -> None:
    """Prints a line without its control characters. Only a terminal gets the colour."""
    text = printable(text).rstrip("\n")
    if colour and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        text = typer.style(text, fg=colour)
    sys.stdout.write(text + "\n")
    sys.stdout.flush()


def show_progress(what: str, done: int, total: int) -> None:
    """Shows a count on the progress line, and clears that at the end."""
    if total:
        set_progress_line(f"{what}: {done}/{total}" if done < total else "")


def set_progress_line(text: str) -> None:
    """Rewrites one line on the terminal. A pipe or a file gets none of it."""
    if sys.stderr.isatty():
        print(f"\r\x1b[K{printable(text)}", end="", file=sys.stderr, flush=True)


def say_json(value: object) -> None:
    import msgspec

    say(msgspec.json.encode(value, enc_hook=Problem.__str__).decode())


def say_result(as_json: bool, value: object, text: str) -> None:
    """Prints a command's result: the value for `--json`, else the text."""
    if as_json:
        say_json(value)
    else:
        say(text)


def say_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], style: Callable[[str, str], str] = lambda *_: ""
) -> None:
    """Prints a table whose cells are text, never markup. Without a terminal nothing is wrapped, cut or coloured."""
    rows = [[" ".join(printable(cell).split()) for cell in row] for row in rows]
    if not sys.stdout.isatty():
        widths = [max(len(row[column]) for row in (header, *rows)) for column in range(len(header))]
        for row in (header, *rows):
            say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(
            *(Text(cell, style(column, cell), overflow="fold") for column, cell in zip(header, row, strict=True))
        )
    Console().print(table)


def confirm(question: str, yes: bool) -> None:
    """Asks a question, and raises `Refused` unless the answer is yes."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise Refused("nothing was changed: there is no terminal to ask at, so give --yes")
    if not typer.confirm(question):
        raise Refused("nothing was changed")


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turns a failed import into an error that names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise Refused(f"this needs `{error.name}`; in a clone, run `pipx install --force '.[{extra}]'`") from None


def moment_of(text: str, flag: str) -> float:
    """The time that a flag's value names. A span counts back from now. A time with no zone is local."""
    if span := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text):
        return time.time() - float(span[1]) * _UNITS[span[2]]
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        raise BadUsage(
            f"{flag}: `{text}` is neither a span such as 90m or 2d, nor a time such as 2026-04-21T09:00"
        ) from None
