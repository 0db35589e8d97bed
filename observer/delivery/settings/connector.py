"""A connector, which says how one program is made to read its handshake, and the settings that it is built from."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from observer.base.errors import Problem
from observer.base.ours import python_module
from observer.base.paths import state_home
from observer.delivery.settings import json_settings

if TYPE_CHECKING:
    from observer.sources.processes import AgentProcess

Edit = Callable[[str], str]
RULES_OPTION = "--rules"  # of the hook that comes with each prompt of a running agent
SECOND_OPTION = "--second-part"  # of the hook that carries what is too long for the first
NEWS_OPTION = "--news"  # of the hook that tells us of a dialog or of a session's end, and is given nothing
SUBAGENT_OPTION = "--subagents"  # of the hook for subagents' events
HARMLESS = "harmless"  # the cause of a setting that looks like an obstacle and is none. It is told only before a start
SERVER = "tmbridge"


@dataclass(frozen=True)
class Setting:
    """Something of ours in one of the user's files. Both edits raise ValueError for a text that they cannot read."""

    path: str
    add: Edit
    remove: Edit
    role: str = ""  # of a further hook: the option that tells it from the first


@dataclass(frozen=True)
class Connector:
    """How one program is made to read its handshake: the settings that `connect` edits, and what it says of them."""

    program: str
    settings: Callable[[], Sequence[Setting]]
    route: str
    caveat: str = ""
    standing_file: str = ""  # in the agent's folder, for a program that has no hooks and re-reads a file
    at_start: bool = False  # its hook runs when it starts, and not only with the first prompt
    permission: Callable[[], Sequence[Setting]] = tuple  # to run `AGENT_COMMANDS` without asking
    mcp: Callable[[], Sequence[Setting]] = tuple
    obstacle: Callable[[AgentProcess], Problem | str | None] | None = None  # why the route is closed to a process
    foreseeable: bool = False  # `obstacle` holds before the program has started, so `connect` can name it
    escape: Callable[[str], str] = str  # keeps the standing file's text from being read as the program's own markup
    reads_folders_above: bool = False  # their standing files too, up to the repository's root
    resumes_with_ours: bool = False  # a conversation that it resumes still holds what its hooks had added
    subagent_brief: Callable[[str, str], str] | None = None  # from the hook's `transcript_path` and `agent_id`

    def obstacle_for(self, process: AgentProcess) -> Problem | None:
        found = self.obstacle and self.obstacle(process)
        return Problem.of(found) if found else None


def config_folder(variable: str, default: str) -> str:
    """The folder of a program's settings: where the variable says, or else the default."""
    return os.path.abspath(os.path.expanduser(os.environ.get(variable) or default))


def command_words(command: str) -> list[str]:
    """The command line with which a program runs one of our commands, whatever its PATH and environment."""
    words = [*python_module(), command]
    if os.environ.get("TMBRIDGE_HOME"):
        words += ["--home", state_home()]
    return words


def mcp_command() -> dict[str, object]:
    """Our MCP server's `command` and `args`, as most programs want them."""
    program, *arguments = command_words("mcp")
    return {"command": program, "args": arguments}


def own_file(path: str, comment: str, program: str, content: str) -> Setting:
    """A file that is wholly ours, in a folder from which the program loads all."""
    header = f"{comment} Written by `tmbridge connect {program}`, and removed by `tmbridge disconnect {program}`."

    def remove(text: str) -> str:
        if text and not text.startswith(header):
            raise ValueError("it is not ours")
        return ""

    return Setting(path, lambda text: f"{remove(text)}{header}\n{content}", remove)


def entries_in(path: str, place: Sequence[str], entries: Sequence[str]) -> Setting:
    """Our entries in a list of a JSON settings file."""

    def add(text: str) -> str:
        for entry in entries:
            if entry not in _as_list(json_settings.value_at(text, place)):
                text = json_settings.add(text, place, entry)
        return text

    return Setting(path, add, lambda text: json_settings.remove_ours(text, place, entries.__contains__))


def permit_hook_in(path: str, event: str, module: str, entry_for: Callable[[str], dict[str, object]]) -> Setting:
    """A hook that runs `module` when the program would ask about a command. `entry_for` gets its command line."""
    place = ["hooks", event]
    entry = entry_for(_hook_line(python_module(module)))

    def remove(text: str) -> str:
        return json_settings.remove_ours(text, place, lambda each: module in str(each))

    def add(text: str) -> str:
        if entry in _as_list(json_settings.value_at(text, place)):
            return text
        return json_settings.add(remove(text), place, entry)

    return Setting(path, add, remove)


def server_in(path: str, key: str, server: dict[str, object]) -> Setting:
    """Our MCP server in a JSON settings file, under `key`."""

    def remove(text: str) -> str:
        return json_settings.remove_ours(text, [key], lambda entry: '"-m", "observer", "mcp"' in json.dumps(entry))

    def add(text: str) -> str:
        if json_settings.value_at(text, [key, SERVER]) == server:
            return text
        if json_settings.value_at(text := remove(text), [key, SERVER]):
            raise ValueError(f"it has a server `{SERVER}` of your own")
        return json_settings.add(text, [key], {SERVER: server}, dict)

    return Setting(path, add, remove)


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _hook_line(words: Sequence[str]) -> str:
    """A hook's shell command. It never fails, so the agent still starts once we are uninstalled."""
    return f"{shlex.join(words)} 2>/dev/null || true"


def _role(words: Sequence[str]) -> str:
    roles = (SUBAGENT_OPTION, RULES_OPTION, SECOND_OPTION, NEWS_OPTION)
    return next((option for option in roles if option in words), "")


def _is_our_hook(role: str, entry: Any) -> bool:
    """Whether an entry is our hook of that role. Only its command tells: programs strip fields that they do not know."""
    command = str(entry.get("command")) if isinstance(entry, dict) else ""
    return " -m observer hook" in command and _role(command.split()) == role


def hooks_in(path: str, events: Sequence[str], *options: str, **fields: object) -> Setting:
    """Our hook in a JSON settings file, under `hooks.EVENT[].hooks[]`. Several programs share this shape."""
    entry = {"type": "command", "command": _hook_line([*command_words("hook"), *options]), **fields}
    role = _role(options)
    return Setting(path, partial(_with_hooks, events, entry, role), partial(_without_hooks, role), role)


def _our_hooks(text: str, role: str) -> list[tuple[str, int, Any]]:
    """Each with its event, and the index of its group there."""
    events = json_settings.parse(text).get("hooks")
    if not isinstance(events, dict):
        return []
    found = []
    for event, groups in events.items():
        for index, group in enumerate(_as_list(groups)):
            if isinstance(group, dict):
                found += [(event, index, entry) for entry in _as_list(group.get("hooks")) if _is_our_hook(role, entry)]
    return found


def _with_hooks(events: Sequence[str], entry: dict[str, object], role: str, text: str) -> str:
    present = sorted((event, found["command"]) for event, _, found in _our_hooks(text, role))
    if present != sorted((event, entry["command"]) for event in events):
        text = _without_hooks(role, text)
        for event in events:
            text = json_settings.add(text, ["hooks", event], {"hooks": [entry]})
    return text


def _without_hooks(role: str, text: str) -> str:
    for event, index, _ in reversed(_our_hooks(text, role)):
        text = json_settings.remove_ours(text, ["hooks", event, index, "hooks"], partial(_is_our_hook, role))
    return text
