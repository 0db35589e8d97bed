"""Whether Copilot CLI would open its trust dialog. Trust covers all below a folder, and a repository's worktrees."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from observer.programs.trust import ASKS_FOR_TRUST, covering_folders, json_value, settings_folder


def dialog_at_start(folder: str, variables: Mapping[str, str]) -> str | None:
    if variables.get("COPILOT_ALLOW_ALL") == "true":
        return None
    home = settings_folder(variables, "COPILOT_HOME", ".copilot")
    trusted = [
        Path(path).resolve()
        for file in ("config.json", "settings.json")
        for key in ("trustedFolders", "trusted_folders")
        for path in json_value(home / file, key) or ()
    ]
    if any(each.is_relative_to(path) for each in covering_folders(folder) for path in trusted):
        return None
    return ASKS_FOR_TRUST
