"""Whether Claude Code would open its trust dialog. Trust in a parent does not reach into a repository."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from observer.programs.trust import ASKS_FOR_TRUST, covering_folders, json_value, settings_folder


def dialog_at_start(folder: str, variables: Mapping[str, str]) -> str | None:
    if variables.get("CLAUDE_CODE_SANDBOXED"):
        return None
    projects = json_value(settings_folder(variables, "CLAUDE_CONFIG_DIR", "") / ".claude.json", "projects") or {}
    trusted = {Path(path).resolve() for path, project in projects.items() if project.get("hasTrustDialogAccepted")}
    return ASKS_FOR_TRUST if trusted.isdisjoint(covering_folders(folder)) else None
