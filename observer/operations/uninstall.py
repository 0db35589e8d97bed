"""Takes us out of an agent program's settings, and deletes the memory."""

from __future__ import annotations

import os
from contextlib import ExitStack, suppress
from pathlib import Path

from observer.base.errors import Refused
from observer.base.paths import models_folder
from observer.delivery import standing_file
from observer.delivery.settings.changes import SettingsEdit, apply, to_disconnect
from observer.delivery.settings.connector import Connector
from observer.memory.recall.model_files import MODEL
from observer.operations.own_files import files_in, own_files
from observer.store.agents import agent_names, load_agent
from observer.store.locks import DAEMON, WRITER, Lock


def disconnect_program(home: str, connector: Connector) -> list[SettingsEdit]:
    changes = to_disconnect(connector)
    apply(changes)
    if connector.standing_file:
        states = [load_agent(home, name).state for name in agent_names(home)]
        folders = [folder for state in states for folder in (*state.capsules, state.seat.folder if state.seat else "")]
        for folder in {os.getcwd(), *filter(None, folders)}:
            standing_file.remove(folder, connector.standing_file)
    return changes


def purge(home: str) -> list[str]:
    """Deletes our files from the state folder, and the downloaded model. Returns what is left in that folder."""
    root = Path(home).resolve()
    if root.is_dir():
        with ExitStack() as held:
            for lock in (Lock(home, DAEMON), Lock(home, WRITER)):
                if not lock.take():
                    raise Refused("the memory stays: a daemon or a command is using it; stop that, and run this again")
                held.callback(lock.release)
            _delete(own_files(root), root)
    _delete_model(Path(models_folder()))
    with suppress(OSError):
        os.rmdir(home)
    return _left_in(root)


def _delete_model(models: Path) -> None:
    name = f"models--{MODEL.replace('/', '--')}"
    if not models.is_symlink():
        marks = [path for path in (models / "download-failed", models / "CACHEDIR.TAG") if path.is_file()]
        _delete([*files_in(models / name), *files_in(models / ".locks" / name), *marks], models.parent.parent)


def _delete(files: list[Path], root: Path) -> None:
    """With them go the folders below `root` in which they leave no file."""
    for path in files:
        path.unlink(missing_ok=True)
    folders = {folder for path in files for folder in path.parents if root in folder.parents}
    for folder in sorted(folders, reverse=True):
        if not any(files_in(folder)):
            for inner, _, _ in os.walk(folder, topdown=False):
                os.rmdir(inner)


def _left_in(root: Path) -> list[str]:
    """Each entry by name, and one level deeper in the folders that have our names."""
    left: list[Path] = []
    for path in sorted(root.glob("*")):
        shared = path.name in ("agents", "vault", "charters", "cache") and not path.is_symlink()
        left += (sorted(path.glob("*")) if shared else []) or [path]
    return [str(path.relative_to(root)) for path in left]
