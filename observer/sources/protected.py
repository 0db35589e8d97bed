"""Fingerprints of protected files. They depend on content only, never permissions or times."""

from __future__ import annotations

import glob
import hashlib
import os
import time
from collections.abc import Iterator

from observer.base.errors import Refused
from observer.state.records import Fingerprints

MOST_FILES = 5000


def take_fingerprints(project: str, globs: tuple[str, ...]) -> Fingerprints:
    paths: set[str] = set()
    for pattern in globs:
        for path in _matches(project, os.path.expanduser(pattern)):
            paths.add(os.path.realpath(path))
            if len(paths) > MOST_FILES:
                raise Refused(f"`protected` matches over {MOST_FILES} files in {project}; narrow `{pattern}` in config")
    return Fingerprints(time.time(), globs, {path: _digest(path) for path in sorted(paths)})


def _matches(project: str, pattern: str) -> Iterator[str]:
    for match in glob.iglob(pattern, root_dir=project, recursive=True, include_hidden=True):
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
