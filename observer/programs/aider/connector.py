"""aider. It has no hooks, but reads each file under `read:` again for every request."""

from __future__ import annotations

import os
import re
from typing import Any

import yaml

from observer.base.errors import Problem
from observer.delivery.settings.connector import Connector, Setting
from observer.delivery.settings.yaml_settings import entries, parse
from observer.programs.aider import options
from observer.sources.processes import AgentProcess

FILE = ".aider.tmbridge.md"


def _reads(text: str) -> list[Any]:
    found = parse(text).get("read") or []
    return found if isinstance(found, list) else [found]


def _checked(before: str, after: str, reads: list[Any]) -> str:
    """The edited text, if the edit has given these `reads` and changed nothing else."""
    if _reads(after) != reads or parse(after) | {"read": None} != parse(before) | {"read": None}:
        raise ValueError(f"its `read:` is written in a way that cannot be edited safely; add or remove {FILE} yourself")
    return after


def _with_file(text: str) -> str:
    if FILE in (reads := _reads(text)):
        return text
    newline = "\r\n" if "\r\n" in text else "\n"
    found = [value for key, value in entries(text) if key.value == "read"]
    if not found:
        gap = newline if text.strip("\ufeff") and not text.endswith("\n") else ""
        return _checked(text, f"{text}{gap}read: [{FILE}]{newline}", [FILE])
    value = found[-1]
    start, end = value.start_mark.index, value.end_mark.index
    if not reads:
        edited = f"{text[:start].rstrip(' ')} [{FILE}]{text[end:]}"
    elif isinstance(value, yaml.ScalarNode):
        edited = f"{text[:start]}[{FILE}, {text[start:end]}]{text[end:]}"
    elif isinstance(value, yaml.SequenceNode) and value.flow_style:
        edited = f"{text[: start + 1]}{FILE}, {text[start + 1 :]}"
    else:
        edited = f"{text[:start]}- {FILE}{newline}{' ' * value.start_mark.column}{text[start:]}"
    return _checked(text, edited, [FILE, *reads])


def _without_file(text: str) -> str:
    if FILE not in (reads := _reads(text)):
        return text
    ours = rf"""["']?{re.escape(FILE)}["']?"""
    line = rf"(?:^|(?<=\A\ufeff))(?:read:\s*\[? *{ours} *\]?| *- +{ours}) *(?:\r?\n|\Z)"
    edited = re.sub(rf"(?m){line}|{ours}, *|, *{ours}|(?<=\[){ours}(?=\])", "", text, count=1)
    return _checked(text, edited, [each for each in reads if each != FILE])


def _obstacle(process: AgentProcess) -> Problem | None:
    reads = options.in_effect(process, "read")
    if not reads or FILE in map(os.path.basename, reads.values):
        return None
    return Problem(
        f"{reads.origin} replaces the `read:` that gives it its handshake", f"name {FILE} there too, and restart it"
    )


CONNECTOR = Connector(
    "aider",
    lambda: [Setting(os.path.expanduser("~/.aider.conf.yml"), _with_file, _without_file)],
    f"a read-only file, {FILE}, kept out of git in the folder where it runs",
    f"aider loads {FILE} only if it is there when aider starts, and a project's own `read:` replaces yours.",
    standing_file=FILE,
    obstacle=_obstacle,
)
