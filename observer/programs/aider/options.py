"""The value that a running aider took for an option: from its command line, its environment or a config file."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from observer.base.project import project_of
from observer.sources.processes import AgentProcess


@dataclass(frozen=True)
class Option:
    """An option's values, and where they were set."""

    origin: str
    values: list[str]


def in_effect(process: AgentProcess, name: str) -> Option | None:
    """An option's values. The first place that sets it wins whole: aider does not join lists."""
    return next(_settings(process, name), None)


def _settings(process: AgentProcess, name: str) -> Iterator[Option]:
    if given := process.arguments(f"--{name}"):
        yield Option(f"`--{name}` on its command line", given)

    environment = process.variables
    home = environment.get("HOME") or os.path.expanduser("~")
    folders = [process.folder, project_of(process.folder), home]
    variable = "AIDER_" + name.upper().replace("-", "_")
    env_files = _files(process, "--env-file") + [Path(folder, ".env") for folder in folders]
    for path in env_files:  # these override the variables that it was started with
        for line in reversed(_text(path).splitlines()):
            key, _, value = line.removeprefix("export ").partition("=")
            if key.strip() == variable:
                yield Option(f"{variable} in {path}", _listed(value.partition(" #")[0]))
    if variable in environment:
        yield Option(variable, _listed(environment[variable]))

    for path in _files(process, "-c", "--config") or [Path(folder, ".aider.conf.yml") for folder in folders]:
        if values := _configured(path, name):
            yield Option(f"`{name}:` in {path}", values)


def _files(process: AgentProcess, *flags: str) -> list[Path]:
    named = process.argument(*flags)
    return [Path(process.folder, named)] if named else []


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
    except OSError:
        return ""


def _listed(value: str) -> list[str]:
    """The values in a variable, which holds one, or several as `[a, b]`."""
    value = value.strip(" \"'")
    if value.startswith("[") and value.endswith("]"):
        return [item.strip(" \"'") for item in value[1:-1].split(",")]
    return [value]


def _configured(path: Path, name: str) -> list[str]:
    try:
        data = yaml.safe_load(_text(path))
    except (yaml.YAMLError, ValueError):
        return []  # aider does not start with such a file, so it was edited since
    value = data.get(name) if isinstance(data, dict) else None
    if isinstance(value, list):
        return [str(item) for item in value]
    return [str(value)] if value else []
