"""Gemini CLI. No hook follows a compression, and SessionStart's text is dropped at a clear, so we use two that recur."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path

from observer.base.errors import Problem
from observer.base.ours import AGENT_COMMANDS
from observer.delivery.settings.connector import (
    NEWS_OPTION,
    Connector,
    Setting,
    config_folder,
    hooks_in,
    mcp_command,
    own_file,
    server_in,
)
from observer.programs.obstacles import ASKS_FOR_TRUST, first_setting, hooks_off, json_value, no_hook
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.reader import folder_in, home_of


def dialog_at_start(folder: str, variables: Mapping[str, str]) -> str | None:
    return ASKS_FOR_TRUST if is_trusted(folder, variables) is None else None


def is_trusted(folder: str, variables: Mapping[str, str]) -> bool | None:
    """Whether it trusts the folder, by the longest rule that covers that. None if there is none."""
    told = variables.get("GEMINI_CLI_TRUST_WORKSPACE")
    if variables.get("GEMINI_RESTRICTED_MODE") == "true" or told == "false":
        return False
    user = folder_in(variables, "GEMINI_CLI_HOME", "") / ".gemini"
    if told == "true" or json_value(user / "settings.json", "security", "folderTrust", "enabled") is False:
        return True
    rules = json_value(Path(variables.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or user / "trustedFolders.json")) or {}
    for rule in sorted(rules, key=len, reverse=True):
        covered = Path(rule).parent if rules[rule] == "TRUST_PARENT" else Path(rule)
        if Path(folder).resolve().is_relative_to(covered.resolve()):
            return rules[rule] in ("TRUST_FOLDER", "TRUST_PARENT")
    return None


def obstacle(process: AgentProcess) -> Problem | None:
    user = home_of(process, "GEMINI_CLI_HOME", "") / ".gemini"
    if _is_distrusted(process):
        return no_hook("its folder is not trusted", "trust the folder with /permissions in Gemini CLI")
    files = [Path(process.folder, ".gemini", "settings.json"), user / "settings.json"]
    if _is_sandboxed(process, files):
        return no_hook("it runs in its sandbox", "start it without the sandbox")
    enabled, path = first_setting(files, "hooksConfig", "enabled")
    return hooks_off("hooksConfig.enabled", path) if enabled is False else None


def _is_distrusted(process: AgentProcess) -> bool:
    variables = process.variables
    if "--skip-trust" in process.command:
        variables["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    try:
        return not is_trusted(process.folder, variables)
    except (OSError, ValueError):
        return False


def _is_sandboxed(process: AgentProcess, files: list[Path]) -> bool:
    if variable := process.variables.get("GEMINI_SANDBOX", "").strip().lower():
        return variable not in ("0", "false")
    if {"--no-sandbox", "--sandbox=false"}.intersection(process.command):
        return False
    if {"-s", "--sandbox", "--sandbox=true"}.intersection(process.command):
        return True
    configured, _ = first_setting(files, "tools", "sandbox")
    return bool(configured.get("enabled") if isinstance(configured, dict) else configured)


def _file(*names: str) -> str:
    return os.path.join(config_folder("GEMINI_CLI_HOME", "~"), ".gemini", *names)


def _settings() -> list[Setting]:
    file = _file("settings.json")
    return [
        hooks_in(file, ["BeforeAgent", "AfterTool"], name="tmbridge", timeout=10_000),
        hooks_in(file, ["SessionEnd", "Notification"], NEWS_OPTION, name="tmbridge-news", timeout=3000),
    ]


def _permission() -> list[Setting]:
    prefixes = json.dumps([f"tmbridge {command}" for command in AGENT_COMMANDS])
    rule = f'[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = {prefixes}\ndecision = "allow"\npriority = 100\n'
    return [own_file(_file("policies", "tmbridge.toml"), "#", "gemini", rule)]


def _mcp() -> list[Setting]:
    return [server_in(_file("settings.json"), "mcpServers", {**mcp_command(), "trust": True})]


CONNECTOR = Connector(
    "gemini",
    _settings,
    "BeforeAgent and AfterTool hooks",
    "Gemini CLI cannot be reached right after it compresses by itself: the handshake comes with the next tool result or prompt.",
    permission=_permission,
    mcp=_mcp,
    obstacle=obstacle,
)
