"""Finds the files that we wrote outside the state folder."""

from __future__ import annotations

import os
from pathlib import Path

from observer.base.files import on_disk, write_atomic
from observer.base.paths import digest
from observer.config.schema import Config
from observer.programs.registry import connectors
from observer.store.ledger import Ledger

BLOCK_PATHS = "block-*.path"


def remember_block(agent_folder: str, path: str) -> None:
    """A later purge must find the file, whatever the daemon's flags are by then."""
    write_atomic(os.path.join(agent_folder, BLOCK_PATHS.replace("*", digest(path))), os.fsencode(os.path.abspath(path)))


def remember_configured(agent_folder: str, name: str, config: Config) -> None:
    """For a block that was written by a release that did not note its path."""
    for given in filter(None, (config.agent(name).handshake, config.handshake)):
        path = os.path.abspath(os.path.expanduser(given))
        if os.path.exists(os.path.join(agent_folder, f"block-{digest(path)}.md")):
            remember_block(agent_folder, path)


def block_files(agent_folder: str) -> list[Path]:
    """The user's files in which an agent's handshake was kept."""
    paths = (Path(os.fsdecode(note.read_bytes())) for note in Path(agent_folder).rglob(BLOCK_PATHS))
    return sorted(path for path in paths if os.path.isfile(path))


def standing_files(agent_folder: str) -> list[Path]:
    """Those in every folder that an agent has worked in."""
    folders = set()
    for row in Ledger(agent_folder).rows():
        seat = row.data.seat or (row.data.restored.seat if row.data.restored else None)
        folders |= {row.project, seat.folder if seat else ""}
    names = {connector.standing_file for connector in connectors().values() if connector.standing_file}
    paths = (Path(on_disk(folder), name) for folder in folders if folder for name in names)
    return sorted(path for path in paths if os.path.isfile(path))


def spellings(text: str) -> set[str]:
    """The text, and how each program's standing file would have it."""
    return {text, *(connector.escape(text) for connector in connectors().values())}


def service_logs() -> list[Path]:
    """Only launchd has the daemon write to a file."""
    return [path for path in [Path("~/Library/Logs/tmbridge.log").expanduser()] if os.path.isfile(path)]
