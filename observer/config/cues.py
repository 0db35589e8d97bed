"""The English cue words that extraction leans on: `cues.yaml`, and the phrases that a user adds in config."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import yaml


@cache
def _built_in() -> dict[str, list[str]]:
    text = (Path(__file__).parent / "cues.yaml").read_text(encoding="utf-8")
    cues: dict[str, str] = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    return {name: lines.splitlines() for name, lines in cues.items()}


def cue_names() -> list[str]:
    return list(_built_in())


def plain(text: str) -> str:
    """The form in which cues are matched. It has the text's length, so that offsets carry over."""
    lowered = text.lower()
    return (lowered if len(lowered) == len(text) else text).replace("’", "'")


class Cues:
    """The compiled cues, by name."""

    def __init__(self, extra: Mapping[str, tuple[str, ...]] | None = None) -> None:
        self._extra = extra or {}
        self._compiled: dict[str, re.Pattern[str]] = {}

    def pattern(self, name: str) -> re.Pattern[str]:
        if name not in self._compiled:
            # Word boundaries are ASCII, so that a phrase in a script without spaces matches too.
            choices = [*(re.escape(plain(phrase)) for phrase in self._extra.get(name, ())), *_built_in()[name]]
            start = r"(?:(?<![a-z0-9_'])|(?![a-z0-9]))"
            end = r"(?:(?![a-z0-9_]|'[a-z])|(?<![a-z0-9]))"
            self._compiled[name] = re.compile(f"{start}(?:{'|'.join(choices)}){end}")
        return self._compiled[name]

    def prepare(self) -> None:
        """Compiles every cue now, so that the first prompt does not wait for that."""
        for name in _built_in():
            self.pattern(name)

    def within(self, name: str, text: str) -> re.Match[str] | None:
        return self.pattern(name).search(plain(text))

    def opens(self, name: str, text: str) -> re.Match[str] | None:
        return self.pattern(name).match(plain(text))

    def is_all(self, name: str, text: str) -> bool:
        return self.pattern(name).fullmatch(plain(text).strip(" .!?,…。！")) is not None
