"""The lines with which `setup` switches the autopilot on for every agent."""

from __future__ import annotations

from pathlib import Path

import yaml

from observer.base.errors import Refused
from observer.base.files import append, make_folder, read_if_there


def autopilot_lines(fallback: str | None) -> str:
    moved = f", fallback: {fallback}" if fallback else ""
    return f"agents:\n  '*': {{resume: true, reanchor: true{moved}}}\n"


def add_to_config(path: Path, lines: str) -> None:
    """Appends, so that comments and order stay. A file whose meaning that would change is left alone."""
    before = read_if_there(path) or b""
    added = (f"\n{lines}" if before else lines).encode()
    try:
        settings = yaml.safe_load(before) or {}
        fits = "agents" not in settings and yaml.safe_load(before + added) == settings | yaml.safe_load(lines)
    except yaml.YAMLError:
        fits = False
    if not fits:
        raise Refused(f"{path} is left as it is; merge these lines into it:\n{lines}")
    make_folder(path.parent)
    append(path, added)
