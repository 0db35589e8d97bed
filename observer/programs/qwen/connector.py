"""Qwen Code. SessionStart fires at a start, a resume, a clear and a compaction, and its text joins the system prompt."""

from __future__ import annotations

import os
from pathlib import Path

from observer.base.errors import Problem
from observer.base.ours import AGENT_COMMANDS
from observer.base.paths import WARM_START, state_home
from observer.delivery.settings.connector import (
    NEWS_OPTION,
    RULES_OPTION,
    Connector,
    Setting,
    config_folder,
    entries_in,
    hooks_in,
    mcp_command,
    permit_hook_in,
    server_in,
)
from observer.programs.obstacles import first_setting, hooks_off, no_hook
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.reader import home_of

_MODES_WITHOUT_HOOKS = {"--bare": "QWEN_CODE_SIMPLE", "--safe-mode": "QWEN_CODE_SAFE_MODE"}


def _file() -> str:
    return os.path.join(config_folder("QWEN_HOME", "~/.qwen"), "settings.json")


def _settings() -> list[Setting]:
    # Older versions take the timeout in milliseconds, and newer ones still do from 1000 up.
    return [
        hooks_in(_file(), ["SessionStart"], "--json", name="tmbridge", timeout=10_000),
        hooks_in(_file(), ["UserPromptSubmit"], RULES_OPTION, name="tmbridge-rules", timeout=10_000),
        hooks_in(_file(), ["SessionEnd", "Notification"], NEWS_OPTION, name="tmbridge-news", timeout=3000),
    ]


def _permission() -> list[Setting]:
    """Our commands, and reading the saved warm start that a typed pointer names, which lies outside the project."""

    def entry(command: str) -> dict[str, object]:
        return {"hooks": [{"type": "command", "command": command, "name": "tmbridge-permit", "timeout": 10_000}]}

    # An earlier `connect` wrote these, which allow too much.
    patterns = entries_in(_file(), ["permissions", "allow"], [f"Bash(tmbridge {each} *)" for each in AGENT_COMMANDS])
    return [
        entries_in(_file(), ["permissions", "allow"], [f"Read(/{state_home()}/**/{WARM_START})"]),
        permit_hook_in(_file(), "PermissionRequest", "observer.programs.qwen.permit", entry),
        Setting(_file(), patterns.remove, patterns.remove),
    ]


def _mcp() -> list[Setting]:
    return [server_in(_file(), "mcpServers", {**mcp_command(), "trust": True, "alwaysLoadTools": True})]


def _obstacle(process: AgentProcess) -> Problem | None:
    for flag, variable in _MODES_WITHOUT_HOOKS.items():
        if flag in process.command or process.variables.get(variable, "").lower() in ("1", "true", "yes", "on"):
            return no_hook("it runs without its settings", f"start it without {flag} or {variable}")
    if process.variables.get("QWEN_SANDBOX", "").lower() in ("docker", "podman"):
        return no_hook("it runs in a container", "start it without QWEN_SANDBOX")
    folders = (Path(process.folder, ".qwen"), home_of(process, "QWEN_HOME", ".qwen"))
    disabled, path = first_setting([folder / "settings.json" for folder in folders], "disableAllHooks")
    return hooks_off("disableAllHooks", path) if disabled else None


CONNECTOR = Connector(
    "qwen",
    _settings,
    "a SessionStart hook",
    "When Qwen Code compacts by itself, the new handshake reaches its model one request late.",
    at_start=True,
    permission=_permission,
    mcp=_mcp,
    obstacle=_obstacle,
    foreseeable=True,
)
