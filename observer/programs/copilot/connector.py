"""GitHub Copilot CLI. No hook follows a compaction, which drops SessionStart's text, so we use two that recur."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from observer.base.errors import Problem
from observer.delivery.settings.connector import (
    Connector,
    Setting,
    config_folder,
    hooks_in,
    mcp_command,
    permit_hook_in,
    server_in,
)
from observer.programs.obstacles import ASKS_FOR_TRUST, covering_folders, first_setting, hooks_off, json_value
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.reader import folder_in, home_of


def _file(*names: str) -> str:
    return os.path.join(config_folder("COPILOT_HOME", "~/.copilot"), *names)


def _settings() -> list[Setting]:
    # An event that is named in PascalCase gets its payload in the shape that our hook reads.
    return [hooks_in(_file("settings.json"), ["UserPromptSubmit", "PostToolUse"], "--flat", timeout=10)]


def _permission() -> list[Setting]:
    def entry(command: str) -> dict[str, object]:
        return {"type": "command", "bash": command, "timeoutSec": 10}

    return [permit_hook_in(_file("settings.json"), "permissionRequest", "observer.programs.copilot.permit", entry)]


def _mcp() -> list[Setting]:
    return [server_in(_file("mcp-config.json"), "mcpServers", {"type": "local", **mcp_command(), "tools": ["*"]})]


def _obstacle(process: AgentProcess) -> Problem | None:
    project = Path(process.folder, ".github", "copilot")
    user = home_of(process, "COPILOT_HOME", ".copilot")
    files = (project / "settings.local.json", project / "settings.json", user / "settings.json")
    disabled, path = first_setting(files, "disableAllHooks")
    return hooks_off("disableAllHooks", path) if disabled is True else None


CONNECTOR = Connector(
    "copilot",
    _settings,
    "UserPromptSubmit and PostToolUse hooks",
    "Copilot CLI cannot be reached right after a compaction: the handshake comes with the next tool result or prompt.",
    permission=_permission,
    mcp=_mcp,
    obstacle=_obstacle,
    foreseeable=True,
)


def dialog_at_start(folder: str, variables: Mapping[str, str]) -> str | None:
    if variables.get("COPILOT_ALLOW_ALL") == "true":
        return None
    home = folder_in(variables, "COPILOT_HOME", ".copilot")
    trusted = [
        Path(path).resolve()
        for file in ("config.json", "settings.json")
        for key in ("trustedFolders", "trusted_folders")
        for path in json_value(home / file, key) or ()
    ]
    if any(each.is_relative_to(path) for each in covering_folders(folder) for path in trusted):
        return None
    return ASKS_FOR_TRUST
