"""Reads a program's own settings for what would stop it: hooks that are turned off, or a folder that is not trusted."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from observer.base.errors import Problem
from observer.base.project import main_worktree, repository_of
from observer.delivery.settings import json_settings

ASKS_FOR_TRUST = "it would ask whether you trust the folder"


def no_hook(cause: str, fix: str) -> Problem:
    return Problem(f"{cause}, so no hook gives it its handshake", fix)


def hooks_off(key: str, where: object) -> Problem:
    return no_hook("its hooks are turned off", f"take `{key}` out of {where}")


def first_setting(files: Iterable[Path], *place: str) -> tuple[Any, Path | None]:
    """A setting's value in the first of these JSON files that has it, and that file. An unreadable one is passed over."""
    for path in files:
        with suppress(OSError, ValueError):
            if (value := json_value(path, *place)) is not None:
                return value, path
    return None, None


def json_value(path: Path, *place: str) -> Any:
    """A value in a JSON file, or None. A file that cannot be read raises, since it shows nothing either way."""
    return json_settings.value_at(path.read_text(encoding="utf-8"), place) if path.is_file() else None


def covering_folders(folder: str) -> list[Path]:
    """The folders whose trust covers this one: itself and its parents, nearest first.

    In a repository they end at its top, and its main worktree follows.
    """
    own = Path(folder).resolve()
    if not (repository := repository_of(folder)):
        return [own, *own.parents]
    inside = [each for each in (own, *own.parents) if each.is_relative_to(repository)]
    return [*inside, Path(main_worktree(repository))]
