"""Codex. SessionStart fires with the first request after a start, a resume, a clear or a compaction."""

from __future__ import annotations

import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from observer.base.ours import AGENT_COMMANDS
from observer.base.project import repository_of
from observer.delivery.settings.connector import (
    NEWS_OPTION,
    RULES_OPTION,
    SECOND_OPTION,
    SERVER,
    SUBAGENT_OPTION,
    Connector,
    Setting,
    command_words,
    config_folder,
    hooks_in,
    own_file,
)
from observer.programs.codex.subagents import subagent_brief
from observer.programs.obstacles import ASKS_FOR_TRUST, covering_folders, json_value
from observer.sources.transcripts.reader import folder_in

# A subagent's compaction fires no SessionStart. PostCompact tells us of it, and the next PostToolUse takes our text.
_SUBAGENT_EVENTS = ("SubagentStart", "PostCompact", "PostToolUse")
_OUR_COMMAND = re.compile(rf'(?m)^\[mcp_servers\.{SERVER}\]\r?\ncommand = .*\nargs = .*"observer", "mcp".*\]')
# Our server's table or one below it, up to its last key. Codex adds one when the user always allows a tool.
_OUR_TABLES = re.compile(
    rf"(?m)(?:^\r?\n)?^\[mcp_servers\.{SERVER}[.\]].*\n?(?:(?:[ \t\r]*(?:#.*)?\n)*+[ \t]*[^\s#\[].*\n?)*"
)


def _file(*names: str) -> str:
    return os.path.join(config_folder("CODEX_HOME", "~/.codex"), *names)


def _settings() -> list[Setting]:
    # It would take plain text that starts with our marker's `[` for broken JSON.
    # Its trust covers a hook's text and position, so a new hook is appended and the others stay as they are.
    return [
        hooks_in(_file("hooks.json"), ["SessionStart"], "--json", timeout=10),
        hooks_in(_file("hooks.json"), ["UserPromptSubmit"], "--json", RULES_OPTION, timeout=10),
        hooks_in(_file("hooks.json"), ["SessionStart"], "--json", SECOND_OPTION, timeout=10),
        hooks_in(_file("hooks.json"), ["SessionEnd", "PermissionRequest"], NEWS_OPTION, timeout=3),
        hooks_in(_file("hooks.json"), _SUBAGENT_EVENTS, "--json", RULES_OPTION, SUBAGENT_OPTION, timeout=10),
    ]


def _permission() -> list[Setting]:
    """A rule that allows our commands. They then run outside the sandbox, in which the state folder is read-only."""
    rule = f'prefix_rule(pattern = ["tmbridge", {json.dumps(AGENT_COMMANDS)}], decision = "allow")\n'
    return [own_file(_file("rules", "tmbridge.rules"), "#", "codex", rule)]


def _without_server(text: str) -> str:
    """Takes our server out whole. A key that stayed would join the table above it, or leave a server with no command."""
    if not _OUR_COMMAND.search(text):
        return text
    edited = _OUR_TABLES.sub("", text)
    if SERVER in _parsed(edited).get("mcp_servers", {}):
        raise ValueError(f"its server `{SERVER}` is written in a way that cannot be edited safely")
    return edited


def _with_server(text: str) -> str:
    program, *arguments = command_words("mcp")
    command, words = (json.dumps(each, ensure_ascii=False) for each in (program, arguments))
    newline = "\r\n" if "\r\n" in text else "\n"
    table = newline.join([f"[mcp_servers.{SERVER}]", f"command = {command}", f"args = {words}"])
    edited, was_there = _OUR_COMMAND.subn(lambda _: table, text)
    if not was_there:
        edited = newline.join(filter(None, (text, table))) + newline
    _parsed(edited)  # refuses a broken file, and a server of that name that is not ours
    return edited


def _parsed(text: str) -> dict[str, Any]:
    return tomllib.loads(text.removeprefix("\ufeff"))


CONNECTOR = Connector(
    "codex",
    _settings,
    "a SessionStart hook",
    "Codex runs a new hook only once you trust it, at its next start.",
    permission=_permission,
    mcp=lambda: [Setting(_file("config.toml"), _with_server, _without_server)],
    resumes_with_ours=True,
    subagent_brief=subagent_brief,
)


def dialog_at_start(folder: str, variables: Mapping[str, str]) -> str | None:
    home = folder_in(variables, "CODEX_HOME", ".codex")
    file = home / "config.toml"
    config = _parsed(file.read_text(encoding="utf-8")) if file.exists() else {}
    dialogs = [_about_folder(folder, config), _about_hooks(home / "hooks.json", config)]
    return ", and ".join(filter(None, dialogs)) or None


def _about_folder(folder: str, config: dict[str, Any]) -> str | None:
    """Its question about the folder. Outside a repository it asks only about one that is marked as untrusted."""
    levels = {Path(path).resolve(): each.get("trust_level") for path, each in config.get("projects", {}).items()}
    if not repository_of(folder):
        return ASKS_FOR_TRUST if levels.get(Path(folder).resolve()) == "untrusted" else None
    nearest = next(filter(None, map(levels.get, covering_folders(folder))), None)
    return None if nearest == "trusted" else ASKS_FOR_TRUST


def _about_hooks(file: Path, config: dict[str, Any]) -> str | None:
    """Its question about hooks of ours that were never reviewed. One whose text has changed since is not noticed."""
    if False in map(config.get("features", {}).get, ("hooks", "codex_hooks")):
        return None
    reviewed = config.get("hooks", {}).get("state", {})
    for place in _our_hooks(file):
        if not any(key.endswith(f"/{file.name}:{place}") for key in reviewed):
            return "it would ask you to review our hooks"
    return None


def _our_hooks(file: Path) -> Iterator[str]:
    """The place of each of our hooks, as Codex writes it: `session_start:1:0`."""
    for event, groups in (json_value(file, "hooks") or {}).items():
        name = re.sub(r"\B([A-Z])", r"_\1", event).lower()
        for outer, group in enumerate(groups):
            for inner, hook in enumerate(group.get("hooks", ())):
                if " observer hook" in hook.get("command", ""):
                    yield f"{name}:{outer}:{inner}"
