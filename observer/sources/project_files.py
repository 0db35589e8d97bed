"""What we read of a project's own files: the secrets in `.env`, a plan's open boxes, and protected files' fingerprints."""

from __future__ import annotations

import hashlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from glob import glob, iglob
from pathlib import Path

from observer.base.errors import Refused
from observer.base.files import fingerprint
from observer.redaction.known import learn_variables
from observer.state.records import Capsule, Fingerprints

LARGEST_DOTENV = 256 << 10
_SETTING = re.compile(
    r"""(?m)^[ \t]*(?:export +)?([\w.-]+) *[=:] *(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(.*?)(?:[ \t]+#.*)?\s*$)"""
)
_NAMES = (".env*", "*.env")
_PARTS_OF_A_REPOSITORY = ["*/", "apps/*/", "packages/*/", "services/*/"]
_SAMPLES = (".example", ".sample", ".template", ".dist")

LONGEST_PLAN = 256 << 10
_PLAN_NAME = re.compile(r"(?i)(?:plan|todo|task|checklist|roadmap)[^/]*(?:/[^/]+)?\.md$")
_OPEN_BOX = re.compile(rb"(?m)^\s*(?:[-*+]|\d+[.)]) \[ \]")

MOST_FILES = 5000


class DotenvFiles:
    """The `.env` files of some folders, whose secrets `learn` makes known. Each is read again when it has changed."""

    def __init__(self, *folders: str) -> None:
        self._folders = list(dict.fromkeys(folders))
        self._paths: dict[str, tuple[object, list[Path]]] = {}  # by folder, with its fingerprint
        self._read: dict[Path, object] = {}

    def learn(self) -> None:
        for path in (path for folder in self._folders for path in self._files_in(folder)):
            if self._read.get(path) != (seen := fingerprint(path)):
                self._read[path] = seen
                with suppress(OSError):
                    if path.is_file() and path.stat().st_size <= LARGEST_DOTENV:
                        settings = _SETTING.findall(path.read_text(encoding="utf-8-sig", errors="replace"))
                        learn_variables({name: "".join(value) for name, *value in settings})

    def _files_in(self, folder: str) -> list[Path]:
        seen = fingerprint(folder)
        if folder not in self._paths or self._paths[folder][0] != seen:
            places = [""]
            if os.path.exists(os.path.join(folder, ".git")):
                places += _PARTS_OF_A_REPOSITORY
            names = (name for place in places for form in _NAMES for name in glob(place + form, root_dir=folder))
            self._paths[folder] = seen, [Path(folder, name) for name in names if not name.endswith(_SAMPLES)]
        return self._paths[folder][1]


def has_open_boxes(capsule: Capsule) -> bool:
    """Whether the agent's plan has an unticked box.

    Its approved plan counts, and a file with the name of a plan that it has read or edited in this session.
    """
    touched = (fact for fact in capsule.of("file", "read") if fact.session == capsule.session)
    for fact in (*capsule.of("plan"), *(fact for fact in touched if _PLAN_NAME.search(fact.text))):
        path = os.path.join(capsule.project, os.path.expanduser(fact.text))
        with suppress(OSError, ValueError):
            if os.path.isfile(path):
                with open(path, "rb") as file:
                    if _OPEN_BOX.search(file.read(LONGEST_PLAN)):
                        return True
    return False


def take_fingerprints(project: str, globs: tuple[str, ...]) -> Fingerprints:
    """Digests of the protected files. They depend on content only, never on permissions or times."""
    paths: set[str] = set()
    for pattern in globs:
        for path in _matches(project, os.path.expanduser(pattern)):
            paths.add(os.path.realpath(path))
            if len(paths) > MOST_FILES:
                raise Refused(f"`protected` matches over {MOST_FILES} files in {project}; narrow `{pattern}` in config")
    return Fingerprints(time.time(), globs, {path: _digest(path) for path in sorted(paths)})


def _matches(project: str, pattern: str) -> Iterator[str]:
    for match in iglob(pattern, root_dir=project, recursive=True, include_hidden=True):
        path = os.path.join(project, match)
        if ".git" in match.split("/"):
            continue
        if os.path.isfile(path):
            yield path
        elif not pattern.endswith("*"):  # a folder that is named stands for all that is in it
            yield from _matches(path, "**")


def _digest(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:20]
    except OSError:
        return ""
