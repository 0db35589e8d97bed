"""When Gemini CLI does not run our hooks: in its sandbox, in a folder that is not trusted, or with hooks turned off."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from observer.base.problems import Problem
from observer.delivery.settings import json_settings
from observer.programs.gemini.trust import is_trusted
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.reader import home_of

_UNREACHED = "so no hook gives it its handshake"


def obstacle(process: AgentProcess) -> Problem | None:
    user = home_of(process, "GEMINI_CLI_HOME", "") / ".gemini"
    if _is_distrusted(process):
        return Problem(f"its folder is not trusted, {_UNREACHED}", "trust the folder with /permissions in Gemini CLI")
    files = [Path(process.folder, ".gemini", "settings.json"), user / "settings.json"]
    if _is_sandboxed(process, files):
        return Problem(f"it runs in its sandbox, {_UNREACHED}", "start it without the sandbox")
    if _setting(files, "hooksConfig", "enabled") is False:
        return Problem(f"its hooks are turned off, {_UNREACHED}", "take `hooksConfig.enabled` out of its settings.json")
    return None


def _is_distrusted(process: AgentProcess) -> bool:
    variables = dict(process.environment)
    if "--skip-trust" in process.command:
        variables["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    try:
        return not is_trusted(process.folder, variables)
    except (OSError, ValueError):
        return False


def _is_sandboxed(process: AgentProcess, files: list[Path]) -> bool:
    if variable := dict(process.environment).get("GEMINI_SANDBOX", "").strip().lower():
        return variable not in ("0", "false")
    if {"--no-sandbox", "--sandbox=false"}.intersection(process.command):
        return False
    if {"-s", "--sandbox", "--sandbox=true"}.intersection(process.command):
        return True
    configured = _setting(files, "tools", "sandbox")
    return bool(configured.get("enabled") if isinstance(configured, dict) else configured)


def _setting(files: list[Path], *place: str) -> Any:
    """Its value in the first of these files that has it."""
    for path in files:
        try:
            value = json_settings.value_at(path.read_text(encoding="utf-8"), place) if path.is_file() else None
        except (OSError, ValueError):
            continue
        if value is not None:
            return value
    return None
