"""Reads a settings file that is written in YAML."""

from __future__ import annotations

from typing import Any

import yaml


def parse(text: str) -> dict[str, Any]:
    try:
        data = yaml.safe_load(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"line {mark.line + 1 if mark else 1} is not valid YAML") from None
    if not isinstance(data, dict | None):
        raise ValueError("it is not a list of `key: value` lines")
    return data or {}


def entries(text: str) -> list[tuple[yaml.Node, yaml.Node]]:
    """The top-level keys and their values, which know their places in the text."""
    root = yaml.compose(text)
    return root.value if isinstance(root, yaml.MappingNode) else []
