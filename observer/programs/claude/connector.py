"""Claude Code. SessionStart fires at a start, a resume, a clear and a compaction."""

from __future__ import annotations

import os

from observer.base.ours import AGENT_COMMANDS
from observer.base.paths import WARM_START, state_home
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
    entries_in,
    hooks_in,
    server_in,
)
from observer.programs.claude.obstacles import obstacle
from observer.programs.claude.sessions import subagent_brief


def _file() -> str:
    return os.path.join(config_folder("CLAUDE_CONFIG_DIR", "~/.claude"), "settings.json")


def _settings() -> list[Setting]:
    return [
        hooks_in(_file(), ["SessionStart"], timeout=10),
        hooks_in(_file(), ["UserPromptSubmit"], RULES_OPTION, timeout=10),
        hooks_in(_file(), ["SessionStart"], SECOND_OPTION, timeout=10),
        hooks_in(_file(), ["SessionEnd"], NEWS_OPTION, timeout=3),
        hooks_in(_file(), ["SubagentStart"], "--json", SUBAGENT_OPTION, timeout=10),
    ]


def _permission() -> list[Setting]:
    """A typed pointer names the saved warm start, which lies outside the project."""
    commands = [f"Bash(tmbridge {command}:*)" for command in AGENT_COMMANDS]
    return [entries_in(_file(), ["permissions", "allow"], [*commands, f"Read(/{state_home()}/**/{WARM_START})"])]


def _mcp() -> list[Setting]:
    program, *arguments = command_words("mcp")
    servers = os.path.join(config_folder("CLAUDE_CONFIG_DIR", "~"), ".claude.json")
    return [
        entries_in(_file(), ["permissions", "allow"], [f"mcp__{SERVER}"]),
        server_in(servers, "mcpServers", {"type": "stdio", "command": program, "args": arguments}),
    ]


CONNECTOR = Connector(
    "claude",
    _settings,
    "a SessionStart hook",
    at_start=True,
    permission=_permission,
    mcp=_mcp,
    obstacle=obstacle,
    foreseeable=True,
    resumes_with_ours=True,
    subagent_brief=subagent_brief,
)
