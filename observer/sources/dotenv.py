"""Reads a project's `.env` files, so that their secrets are known before an agent prints them."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from glob import glob
from pathlib import Path

from observer.base.files import fingerprint
from observer.redaction.known import learn_variables

LARGEST = 256 << 10
_SETTING = re.compile(
    r"""(?m)^[ \t]*(?:export +)?([\w.-]+) *[=:] *(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(.*?)(?:[ \t]+#.*)?\s*$)"""
)
_NAMES = (".env*", "*.env")
_PARTS_OF_A_REPOSITORY = ["*/", "apps/*/", "packages/*/", "services/*/"]
_SAMPLES = (".example", ".sample", ".template", ".dist")


class DotenvFiles:
    """Those of some folders. Each is read again when it has changed."""

    def __init__(self, *folders: str) -> None:
        self._folders = list(dict.fromkeys(folders))
        self._paths: dict[str, tuple[object, list[Path]]] = {}  # by folder, with its fingerprint
        self._read: dict[Path, object] = {}

    def learn(self) -> None:
        for path in (path for folder in self._folders for path in self._files_in(folder)):
            if self._read.get(path) != (seen := fingerprint(path)):
                self._read[path] = seen
                with suppress(OSError):
                    if path.is_file() and path.stat().st_size <= LARGEST:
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
