"""Claude Code's hooks, and what keeps them from running. SessionStart fires at a start, a resume, a clear and a compaction."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from observer.base.errors import Problem
from observer.base.ours import AGENT_COMMANDS
from observer.base.paths import WARM_START, state_home
from observer.delivery.settings import json_settings
from observer.delivery.settings.connector import (
    HARMLESS,
    NEWS_OPTION,
    RULES_OPTION,
    SECOND_OPTION,
    SERVER,
    SUBAGENT_OPTION,
    Connector,
    Setting,
    config_folder,
    entries_in,
    hooks_in,
    mcp_command,
    server_in,
)
from observer.programs.claude.sessions import subagent_brief
from observer.programs.obstacles import ASKS_FOR_TRUST, covering_folders, hooks_off, json_value
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.reader import folder_in, home_of

MANAGED = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")
Source = tuple[str, dict[str, Any]]  # how to name it, and its settings


def obstacle(process: AgentProcess) -> Problem | None:
    """The setting that turns its hooks off, if any. `allowManagedHooksOnly` counts only in managed settings."""
    drop_ins = sorted(MANAGED.glob("managed-settings.d/[!.]*.json"), reverse=True)
    managed = [_source_at(path) for path in (*drop_ins, MANAGED / "managed-settings.json")]
    for key, sources in (("disableAllHooks", [*managed, *_users_own(process)]), ("allowManagedHooksOnly", managed)):
        where, value = next(((name, settings[key]) for name, settings in sources if key in settings), ("", None))
        if value is True:
            return hooks_off(key, where)
    if not process.pid:  # it has not started: `connect` or `doctor` asks
        for where, settings in _users_own(process):
            if settings.get("allowManagedHooksOnly") is True:
                return Problem(
                    f"`allowManagedHooksOnly` in {where} has no effect outside managed settings", cause=HARMLESS
                )
    return None


def _users_own(process: AgentProcess) -> list[Source]:
    """The settings that are not managed. The one that wins comes first."""
    files = {
        "local": _source_at(Path(process.folder, ".claude", "settings.local.json")),
        "project": _source_at(Path(process.folder, ".claude", "settings.json")),
        "user": _source_at(home_of(process, "CLAUDE_CONFIG_DIR", ".claude") / "settings.json"),
    }
    if files["project"][1].get("disableAllHooks") is not True:
        files["project"][1].pop("disableAllHooks", None)  # the shared file can turn hooks off, but not on again
    chosen = process.argument("--setting-sources")
    sources = [source for name, source in files.items() if chosen is None or name in chosen]
    given = process.argument("--settings")
    if not given:
        return sources
    if given.lstrip().startswith("{"):
        return [("its --settings", _parsed(given)), *sources]
    return [_source_at(Path(process.folder, given)), *sources]


def _source_at(path: Path) -> Source:
    with suppress(OSError, ValueError):
        if path.is_file():
            return str(path), _parsed(path.read_text(encoding="utf-8"))
    return str(path), {}


def _parsed(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return json_settings.parse(text)
    return {}


def dialog_at_start(folder: str, variables: Mapping[str, str]) -> str | None:
    if variables.get("CLAUDE_CODE_SANDBOXED"):
        return None
    projects = json_value(folder_in(variables, "CLAUDE_CONFIG_DIR", "") / ".claude.json", "projects") or {}
    trusted = {Path(path).resolve() for path, project in projects.items() if project.get("hasTrustDialogAccepted")}
    return ASKS_FOR_TRUST if trusted.isdisjoint(covering_folders(folder)) else None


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
    """Our commands, and reading the saved warm start that a typed pointer names, which lies outside the project."""
    commands = [f"Bash(tmbridge {command}:*)" for command in AGENT_COMMANDS]
    return [entries_in(_file(), ["permissions", "allow"], [*commands, f"Read(/{state_home()}/**/{WARM_START})"])]


def _mcp() -> list[Setting]:
    servers = os.path.join(config_folder("CLAUDE_CONFIG_DIR", "~"), ".claude.json")
    return [
        entries_in(_file(), ["permissions", "allow"], [f"mcp__{SERVER}"]),
        server_in(servers, "mcpServers", {"type": "stdio", **mcp_command()}),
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
