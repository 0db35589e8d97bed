"""Edits one top-level key of goose's config.yaml, and leaves the rest of the text as it is."""

from __future__ import annotations

from textwrap import indent
from typing import Any

import yaml

from observer.delivery.settings.yaml_settings import parse


def with_value(text: str, key: str, value: Any) -> str:
    """A value of None removes the key."""
    wanted = {name: held for name, held in parse(text).items() if name != key}
    entry = ""
    if value is not None:
        wanted[key] = value
        entry = yaml.safe_dump({key: value}, sort_keys=False, allow_unicode=True)
    lines = text.splitlines(keepends=True)
    start, end = _lines_of(text, key) or (len(lines), len(lines))
    before = "".join(lines[:start])
    if before and not before.endswith("\n"):
        before += "\n"
    edited = before + entry + "".join(lines[end:])
    if parse(edited) != wanted:
        raise ValueError(f"its `{key}:` is written in a way that cannot be edited safely")
    return edited


def with_entry(text: str, key: str, name: str, value: Any) -> str:
    """Sets or removes one entry of the mapping under `key`. The other entries keep their text and comments."""
    entries = parse(text).get(key) or {}
    if not isinstance(entries, dict):
        raise ValueError(f"its `{key}:` is not a mapping")
    wanted = {other: held for other, held in entries.items() if other != name}
    if value is not None:
        wanted[name] = value
    span = _lines_of(text, key)
    lines = text.splitlines(keepends=True)
    if not (span and entries and wanted) or "{" in lines[span[0]]:
        return with_value(text, key, wanted or None)
    start, end = span[0] + 1, span[1]
    first = next(line for line in lines[start:end] if _holds_data(line))
    margin = first[: len(first) - len(first.lstrip())]
    inner = with_value("".join(line.removeprefix(margin) for line in lines[start:end]), name, value)
    edited = "".join(lines[:start]) + indent(inner, margin) + "".join(lines[end:])
    if parse(edited) != parse(text) | {key: wanted}:
        raise ValueError(f"its `{key}:` is written in a way that cannot be edited safely")
    return edited


def _lines_of(text: str, key: str) -> tuple[int, int] | None:
    """The lines of a key and its value, without the comments that follow them."""
    if key not in parse(text) or not (root := yaml.compose(text)):
        return None
    lines = text.splitlines()
    starts = [(node.start_mark.line, node.value) for node, _ in root.value]
    start = max((line for line, name in starts if name == key), default=0)
    end = min((line for line, _ in starts if line > start), default=len(lines))
    while end > start + 1 and not _holds_data(lines[end - 1]):
        end -= 1
    return start, end


def _holds_data(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")
