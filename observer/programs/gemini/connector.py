"""Gemini CLI. No hook follows a compression, and SessionStart's text is dropped at a clear, so we use two that recur."""

from __future__ import annotations

import json
import os

from observer.base.agent_commands import AGENT_COMMANDS
from observer.delivery.settings.connector import (
    Connector,
    Setting,
    command_words,
    config_folder,
    hooks_in,
    own_file,
    server_in,
)
from observer.programs.gemini.obstacles import obstacle


def _file(*names: str) -> str:
    return os.path.join(config_folder("GEMINI_CLI_HOME", "~"), ".gemini", *names)


def _settings() -> list[Setting]:
    return [hooks_in(_file("settings.json"), ["BeforeAgent", "AfterTool"], name="tmbridge", timeout=10_000)]


def _permission() -> list[Setting]:
    prefixes = json.dumps([f"tmbridge {command}" for command in AGENT_COMMANDS])
    rule = f'[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = {prefixes}\ndecision = "allow"\npriority = 100\n'
    return [own_file(_file("policies", "tmbridge.toml"), "#", "gemini", rule)]


def _mcp() -> list[Setting]:
    program, *arguments = command_words("mcp")
    return [server_in(_file("settings.json"), "mcpServers", {"command": program, "args": arguments, "trust": True})]


CONNECTOR = Connector(
    "gemini",
    _settings,
    "BeforeAgent and AfterTool hooks",
    "Gemini CLI cannot be reached right after it compresses by itself: the handshake comes with the next tool result or prompt.",
    permission=_permission,
    mcp=_mcp,
    obstacle=obstacle,
)
