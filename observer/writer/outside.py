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
    """Notes the path of a user's file with our block in it. A later purge must find it, whatever the flags are then."""
    write_atomic(os.path.join(agent_folder, BLOCK_PATHS.replace("*", digest(path))), os.fsencode(os.path.abspath(path)))


def remember_configured(agent_folder: str, name: str, config: Config) -> None:
    """Notes the configured file's path too, if a release that noted none wrote a block there."""
    for given in filter(None, (config.agent(name).handshake, config.handshake)):
        path = os.path.abspath(os.path.expanduser(given))
        if os.path.exists(os.path.join(agent_folder, f"block-{digest(path)}.md")):
            remember_block(agent_folder, path)


def block_files(agent_folder: str) -> list[Path]:
    """The user's files in which an agent's handshake was kept."""
    paths = (Path(os.fsdecode(note.read_bytes())) for note in Path(agent_folder).rglob(BLOCK_PATHS))
    return sorted(path for path in paths if os.path.isfile(path))


def standing_files(agent_folder: str) -> list[Path]:
    """The programs' standing files, in every folder that an agent has worked in."""
    folders = set()
    for row in Ledger(agent_folder).rows():
        folders.add(row.project)
        if seat := row.data.seat or (row.data.restored and row.data.restored.seat):
            folders.add(seat.folder)
    names = {connector.standing_file for connector in connectors().values() if connector.standing_file}
    paths = (Path(on_disk(folder), name) for folder in folders if folder for name in names)
    return sorted(path for path in paths if os.path.isfile(path))


def spellings(text: str) -> set[str]:
    """The text, and how each program's standing file would have it."""
    return {text, *(connector.escape(text) for connector in connectors().values())}


def service_logs() -> list[Path]:
    """The daemon's log files. Only launchd has it write to one."""
    return [path for path in [Path("~/Library/Logs/tmbridge.log").expanduser()] if os.path.isfile(path)]
