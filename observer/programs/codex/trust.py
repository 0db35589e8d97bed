"""Whether Codex would open a dialog about a folder or about our hooks. Trust in a parent does not reach into a repository."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from observer.base.project import repository_of
from observer.programs.trust import ASKS_FOR_TRUST, covering_folders, json_value, settings_folder


def dialog_at_start(folder: str, variables: Mapping[str, str]) -> str | None:
    home = settings_folder(variables, "CODEX_HOME", ".codex")
    file = home / "config.toml"
    config = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file.exists() else {}
    dialogs = [_about_folder(folder, config), _about_hooks(home / "hooks.json", config)]
    return ", and ".join(filter(None, dialogs)) or None


def _about_folder(folder: str, config: dict[str, Any]) -> str | None:
    """Outside a repository it asks only about a folder that is marked as untrusted."""
    levels = {Path(path).resolve(): each.get("trust_level") for path, each in config.get("projects", {}).items()}
    if not repository_of(folder):
        return ASKS_FOR_TRUST if levels.get(Path(folder).resolve()) == "untrusted" else None
    nearest = next(filter(None, map(levels.get, covering_folders(folder))), None)
    return None if nearest == "trusted" else ASKS_FOR_TRUST


def _about_hooks(file: Path, config: dict[str, Any]) -> str | None:
    """Only those that were never reviewed. One whose text has changed since is not noticed."""
    if False in map(config.get("features", {}).get, ("hooks", "codex_hooks")):
        return None
    reviewed = config.get("hooks", {}).get("state", {})
    for place in _our_hooks(file):
        if not any(key.endswith(f"/{file.name}:{place}") for key in reviewed):
            return "it would ask you to review our hooks"
    return None


def _our_hooks(file: Path) -> Iterator[str]:
    """Each by its place, as in `session_start:1:0`."""
    for event, groups in (json_value(file, "hooks") or {}).items():
        name = re.sub(r"\B([A-Z])", r"_\1", event).lower()
        for outer, group in enumerate(groups):
            for inner, hook in enumerate(group.get("hooks", ())):
                if " observer hook" in hook.get("command", ""):
                    yield f"{name}:{outer}:{inner}"
