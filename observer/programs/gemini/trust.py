"""Whether Gemini CLI trusts a folder, and whether it would ask."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from observer.programs.trust import ASKS_FOR_TRUST, json_value, settings_folder


def dialog_at_start(folder: str, variables: Mapping[str, str]) -> str | None:
    return ASKS_FOR_TRUST if is_trusted(folder, variables) is None else None


def is_trusted(folder: str, variables: Mapping[str, str]) -> bool | None:
    """The longest rule that covers the folder decides. None if there is none."""
    told = variables.get("GEMINI_CLI_TRUST_WORKSPACE")
    if variables.get("GEMINI_RESTRICTED_MODE") == "true" or told == "false":
        return False
    user = settings_folder(variables, "GEMINI_CLI_HOME", "") / ".gemini"
    if told == "true" or json_value(user / "settings.json", "security", "folderTrust", "enabled") is False:
        return True
    rules = json_value(Path(variables.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or user / "trustedFolders.json")) or {}
    for rule in sorted(rules, key=len, reverse=True):
        covered = Path(rule).parent if rules[rule] == "TRUST_PARENT" else Path(rule)
        if Path(folder).resolve().is_relative_to(covered.resolve()):
            return rules[rule] in ("TRUST_FOLDER", "TRUST_PARENT")
    return None
