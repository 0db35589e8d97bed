"""Lists Gemini CLI's stored sessions. They name no folder: `projects.json` does, or in older versions a hash."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from observer.base.files import read_if_there
from observer.programs.arguments import mapping, string
from observer.sources.transcripts.reader import decoded
from observer.sources.transcripts.stored import Stored, in_files, own_home


def header_of(path: Path) -> dict[str, str]:
    with path.open("rb") as file:
        return dict(re.findall(r'"(sessionId|startTime|kind)": ?"([^"]*)"', file.read(600).decode(errors="replace")))


def stored(project: str | None, since: float) -> Iterator[Stored]:
    home = own_home("GEMINI_CLI_HOME", "") / ".gemini"
    folders = {hashlib.sha256(os.fsencode(project)).hexdigest(): project} if project else {}
    with suppress(OSError):
        names = mapping(mapping(decoded(read_if_there(home / "projects.json") or b"")).get("projects"))
        folders |= {string(name): folder for folder, name in names.items()}

    def session(path: Path, changed_at: float) -> Iterator[Stored]:
        if (header := header_of(path)).get("kind", "main") == "main":
            yield Stored(header.get("sessionId", ""), path, folders.get(path.parts[-3], ""), changed_at)

    return in_files(home.glob("tmp/*/chats/session-*.json*"), since, session)
