"""Codex. SessionStart fires with the first request after a start, a resume, a clear or a compaction."""

from __future__ import annotations

import json
import os
import re
import tomllib

from observer.base.agent_commands import AGENT_COMMANDS
from observer.delivery.settings.connector import (
    RULES_OPTION,
    SECOND_OPTION,
    SERVER,
    Connector,
    Setting,
    command_words,
    config_folder,
    hooks_in,
    own_file,
)

_OUR_SERVER = re.compile(rf'(?m)(?:\r?\n)?^\[mcp_servers\.{SERVER}\]\r?\ncommand = .*\nargs = .*"observer", "mcp".*\n?')


def _file(*names: str) -> str:
    return os.path.join(config_folder("CODEX_HOME", "~/.codex"), *names)


def _settings() -> list[Setting]:
    # It would take plain text that starts with our marker's `[` for broken JSON.
    # Its trust covers a hook's text and position, so a new hook is appended and the others stay as they are.
    return [
        hooks_in(_file("hooks.json"), ["SessionStart"], "--json", timeout=10),
        hooks_in(_file("hooks.json"), ["UserPromptSubmit"], "--json", RULES_OPTION, timeout=10),
        hooks_in(_file("hooks.json"), ["SessionStart"], "--json", SECOND_OPTION, timeout=10),
    ]


def _permission() -> list[Setting]:
    """An allowed command also runs outside the sandbox, in which the state folder is read-only."""
    rule = f'prefix_rule(pattern = ["tmbridge", {json.dumps(AGENT_COMMANDS)}], decision = "allow")\n'
    return [own_file(_file("rules", "tmbridge.rules"), "#", "codex", rule)]


def _without_server(text: str) -> str:
    return _OUR_SERVER.sub("", text)


def _with_server(text: str) -> str:
    program, *arguments = command_words("mcp")
    command, words = (json.dumps(each, ensure_ascii=False) for each in (program, arguments))
    table = f"[mcp_servers.{SERVER}]\ncommand = {command}\nargs = {words}\n"
    edited = text if table in text else "\n".join(filter(None, (_without_server(text), table)))
    tomllib.loads(edited.removeprefix("\ufeff"))  # refuses a broken file, and a server of that name that is not ours
    return edited


CONNECTOR = Connector(
    "codex",
    _settings,
    "a SessionStart hook",
    "Codex runs a new hook only once you trust it, at its next start.",
    permission=_permission,
    mcp=lambda: [Setting(_file("config.toml"), _with_server, _without_server)],
    resumes_with_ours=True,
)
