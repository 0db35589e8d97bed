"""goose. Its hooks cannot add to the context, but it reads each file in `CONTEXT_FILE_NAMES` again for every prompt."""

from __future__ import annotations

import os
import re

from observer.base.paths import xdg
from observer.base.problems import Problem
from observer.delivery.settings.connector import SERVER, Connector, Setting, command_words
from observer.delivery.settings.yaml_settings import parse
from observer.programs.goose.config_file import with_entry, with_value
from observer.sources.processes import AgentProcess

FILE = ".goose.tmbridge.md"
NAMES = "CONTEXT_FILE_NAMES"
DEFAULT_NAMES = [".goosehints", "AGENTS.md"]  # what it reads while the key is not set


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
    return text if FILE in names else with_value(text, NAMES, [*names, FILE])


def _without_file(text: str) -> str:
    if FILE not in text or FILE not in _names(text):
        return text
    others = [name for name in _names(text) if name != FILE]
    return with_value(text, NAMES, None if others == DEFAULT_NAMES else others)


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
    return with_entry(text, "extensions", SERVER, server)


def _without_server(text: str) -> str:
    return with_entry(text, "extensions", SERVER, None) if _is_ours(_server(text)) else text


def _obstacle(process: AgentProcess) -> Problem | None:
    names = dict(process.environment).get(NAMES)
    if names is None or FILE in names:
        return None
    return Problem(
        f"{NAMES} in its environment replaces the list that gives it its handshake",
        f"name {FILE} there too, and restart it",
    )


def _without_imports(text: str) -> str:
    """In a context file, a word `@path` is replaced by that file's text."""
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
