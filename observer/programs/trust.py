"""What the programs' checks for a trust dialog share."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from observer.base.project import main_worktree, repository_of
from observer.delivery.settings import json_settings

ASKS_FOR_TRUST = "it would ask whether you trust the folder"


def settings_folder(variables: Mapping[str, str], variable: str, default: str) -> Path:
    return Path(variables.get(variable) or Path(variables.get("HOME") or Path.home(), default))


def json_value(path: Path, *place: str) -> Any:
    """None where there is none. A file that cannot be read raises, since it shows nothing either way."""
    return json_settings.value_at(path.read_text(encoding="utf-8"), place) if path.exists() else None


def covering_folders(folder: str) -> list[Path]:
    """It and its parents, nearest first. In a repository they end at its top, and its main worktree follows."""
    own = Path(folder).resolve()
    if not (repository := repository_of(folder)):
        return [own, *own.parents]
    inside = [each for each in (own, *own.parents) if each.is_relative_to(repository)]
    return [*inside, Path(main_worktree(repository))]
