"""goose. Its hooks cannot add to the context, but it reads each file in `CONTEXT_FILE_NAMES` again for every prompt."""

from __future__ import annotations

import os
import re
from textwrap import indent
from typing import Any

import yaml

from observer.base.errors import Problem
from observer.base.paths import xdg
from observer.delivery.settings.connector import SERVER, Connector, Setting, command_words
from observer.delivery.settings.yaml_settings import entries, parse
from observer.sources.processes import AgentProcess

FILE = ".goose.tmbridge.md"
NAMES = "CONTEXT_FILE_NAMES"
DEFAULT_NAMES = [".goosehints", "AGENTS.md"]  # what it reads while the key is not set


def _with_value(text: str, key: str, value: Any) -> str:
    """Sets a top-level key, or for None removes it. The other keys keep their text and comments."""
    wanted = {name: held for name, held in parse(text).items() if name != key}
    entry = ""
    if value is not None:
        wanted[key] = value
        entry = yaml.safe_dump({key: value}, sort_keys=False, allow_unicode=True)
    lines = text.splitlines(keepends=True)
    start, end = _lines_of(text, key) or (len(lines), len(lines))
    before = "".join(lines[:start])
    if before and not before.endswith("\n"):
        before += "\n"
    edited = before + entry + "".join(lines[end:])
    if parse(edited) != wanted:
        raise ValueError(f"its `{key}:` is written in a way that cannot be edited safely")
    return edited


def _with_entry(text: str, key: str, name: str, value: Any) -> str:
    """Sets or removes one entry of the mapping under `key`. The other entries keep their text and comments."""
    present = parse(text).get(key) or {}
    if not isinstance(present, dict):
        raise ValueError(f"its `{key}:` is not a mapping")
    wanted = {other: held for other, held in present.items() if other != name}
    if value is not None:
        wanted[name] = value
    span = _lines_of(text, key)
    lines = text.splitlines(keepends=True)
    if not (span and present and wanted) or "{" in lines[span[0]]:
        return _with_value(text, key, wanted or None)
    start, end = span[0] + 1, span[1]
    first = next(line for line in lines[start:end] if _holds_data(line))
    margin = first[: len(first) - len(first.lstrip())]
    inner = _with_value("".join(line.removeprefix(margin) for line in lines[start:end]), name, value)
    edited = "".join(lines[:start]) + indent(inner, margin) + "".join(lines[end:])
    if parse(edited) != parse(text) | {key: wanted}:
        raise ValueError(f"its `{key}:` is written in a way that cannot be edited safely")
    return edited


def _lines_of(text: str, key: str) -> tuple[int, int] | None:
    """The lines of a key and its value, without the comments that follow them."""
    if key not in parse(text):
        return None
    lines = text.splitlines()
    starts = [(node.start_mark.line, node.value) for node, _ in entries(text)]
    start = max((line for line, name in starts if name == key), default=0)
    end = min((line for line, _ in starts if line > start), default=len(lines))
    while end > start + 1 and not _holds_data(lines[end - 1]):
        end -= 1
    return start, end


def _holds_data(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _config() -> str:
    if root := os.environ.get("GOOSE_PATH_ROOT"):
        return os.path.abspath(os.path.join(root, "config", "config.yaml"))
    return os.path.join(xdg("XDG_CONFIG_HOME", "~/.config"), "goose", "config.yaml")


def _names(text: str) -> list[str]:
    names = parse(text).get(NAMES, DEFAULT_NAMES)
    if not isinstance(names, list):
        raise ValueError(f"its `{NAMES}:` is not a list")
    return names


def _with_file(text: str) -> str:
    names = _names(text)
    return text if FILE in names else _with_value(text, NAMES, [*names, FILE])


def _without_file(text: str) -> str:
    if FILE not in text or FILE not in _names(text):
        return text
    others = [name for name in _names(text) if name != FILE]
    return _with_value(text, NAMES, None if others == DEFAULT_NAMES else others)


def _server(text: str) -> object:
    extensions = parse(text).get("extensions")
    return extensions.get(SERVER) if isinstance(extensions, dict) else None


def _is_ours(server: object) -> bool:
    return "'-m', 'observer', 'mcp'" in str(server)


def _with_server(text: str) -> str:
    program, *arguments = command_words("mcp")
    present = _server(text)
    if present and not _is_ours(present):
        raise ValueError(f"it has an extension `{SERVER}` of your own")
    if isinstance(present, dict) and (present.get("cmd"), present.get("args")) == (program, arguments):
        return text
    server = {"enabled": True, "type": "stdio", "name": SERVER, "cmd": program, "args": arguments, "timeout": 300}
    return _with_entry(text, "extensions", SERVER, server)


def _without_server(text: str) -> str:
    return _with_entry(text, "extensions", SERVER, None) if _is_ours(_server(text)) else text


def _obstacle(process: AgentProcess) -> Problem | None:
    names = process.variables.get(NAMES)
    if names is None or FILE in names:
        return None
    return Problem(
        f"{NAMES} in its environment replaces the list that gives it its handshake",
        f"name {FILE} there too, and restart it",
    )


def _without_imports(text: str) -> str:
    """Escapes each word `@path`, which in a context file would be replaced by that file's text."""
    return re.sub(r"(?<!\S)@(?=\S)", r"\\@", text)


# It gets no permission: by default it asks for none, and its other modes can allow only the whole shell.
CONNECTOR = Connector(
    "goose",
    lambda: [Setting(_config(), _with_file, _without_file)],
    f"a context file, {FILE}, kept out of git in the folder where it runs",
    f"goose reads {FILE} with each prompt, so a turn that compacts halfway may go on with the copy that it began with.",
    standing_file=FILE,
    reads_folders_above=True,
    mcp=lambda: [Setting(_config(), _with_server, _without_server)],
    obstacle=_obstacle,
    escape=_without_imports,
)
