"""Qwen Code. SessionStart fires at a start, a resume, a clear and a compaction, and its text joins the system prompt."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from observer.base.errors import Problem
from observer.base.ours import AGENT_COMMANDS
from observer.base.paths import WARM_START, state_home
from observer.delivery.settings import json_settings
from observer.delivery.settings.connector import (
    NEWS_OPTION,
    RULES_OPTION,
    Connector,
    Setting,
    command_words,
    config_folder,
    entries_in,
    hooks_in,
    permit_hook_in,
    server_in,
)
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.reader import home_of

_UNREACHED = "so no hook gives it its handshake"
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
    """A typed pointer names the saved warm start, which lies outside the project."""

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
    program, *arguments = command_words("mcp")
    return [
        server_in(
            _file(), "mcpServers", {"command": program, "args": arguments, "trust": True, "alwaysLoadTools": True}
        )
    ]


def _obstacle(process: AgentProcess) -> Problem | None:
    environment = dict(process.environment)
    for flag, variable in _MODES_WITHOUT_HOOKS.items():
        if flag in process.command or environment.get(variable, "").lower() in ("1", "true", "yes", "on"):
            return Problem(f"it runs without its settings, {_UNREACHED}", f"start it without {flag} or {variable}")
    sandbox = environment.get("QWEN_SANDBOX", "").lower()
    if sandbox in ("docker", "podman"):
        return Problem(f"it runs in a container, {_UNREACHED}", "start it without QWEN_SANDBOX")
    for folder in (Path(process.folder, ".qwen"), home_of(process, "QWEN_HOME", ".qwen")):
        disabled = _setting(folder / "settings.json", "disableAllHooks")
        if disabled:
            return Problem(
                f"its hooks are turned off, {_UNREACHED}", f"take `disableAllHooks` out of {folder / 'settings.json'}"
            )
        if disabled is False:
            break
    return None


def _setting(path: Path, key: str) -> Any:
    try:
        return json_settings.value_at(path.read_text(encoding="utf-8"), [key]) if path.is_file() else None
    except (OSError, ValueError):
        return None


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
