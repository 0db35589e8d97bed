"""A project's frame: why it exists, and the gate that decides what work counts. It is the person's file."""

from __future__ import annotations

import os
import re

from observer.base.files import read_if_there, read_text, write_atomic
from observer.base.paths import project_key
from observer.base.project import main_worktree
from observer.redaction.masking import redact

SIZE_LIMIT = 64 << 10
_VERSION = "<!-- tmbridge charter 1 -->"
SECTIONS = {"why": "Why it exists", "gate": "The gate"}
TEMPLATE = f"{_VERSION}\n" + "".join(f"## {title}\n\n\n" for title in SECTIONS.values())


def charter_path(home: str, project: str) -> str:
    return os.path.join(home, "charters", f"{project_key(main_worktree(project))}.md")


def read_charter(home: str, project: str) -> str:
    path = charter_path(home, project)
    text = read_text(path, SIZE_LIMIT) if os.path.exists(path) else TEMPLATE
    return "" if text.split() == TEMPLATE.split() else redact(text.replace(_VERSION, "")).strip()


def write_charter(home: str, project: str, text: str) -> None:
    path = charter_path(home, project)
    content = f"{_VERSION}\n{redact(text.replace(_VERSION, '')).strip()}\n"
    if (before := read_if_there(path)) and before != content.encode():
        write_atomic(f"{path}.previous", before)
    write_atomic(path, content)


def with_section(text: str, title: str, words: str) -> str:
    section = f"## {title}\n\n{words.strip()}\n\n"
    edited, found = re.subn(rf"(?ims)^## {title}\s*$.*?(?=^## |\Z)", lambda _: section, text, count=1)
    return (edited if found else f"{text}\n\n{section}").strip()
