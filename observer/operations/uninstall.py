"""Takes us out of an agent program's settings, and deletes the memory."""

from __future__ import annotations

import os
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from observer.base.errors import Refused
from observer.base.paths import models_folder
from observer.delivery import standing_file
from observer.delivery.settings.changes import Change, apply, to_disconnect
from observer.delivery.settings.connector import Connector
from observer.store.agents import agent_names, load_agent
from observer.store.locks import DAEMON, WRITER, Lock

# By name, since TMBRIDGE_HOME may be a folder that holds other things too.
_STATE = (
    *("agents", "vault", "charters", "cache", "merging.json", "vault.busy", "daemon.sock"),
    *("vault.lock", "restore.lock", WRITER, DAEMON),
)


def disconnect_program(home: str, connector: Connector) -> list[Change]:
    changes = to_disconnect(connector)
    for change in changes:
        apply(change)
    if connector.standing_file:
        states = [load_agent(home, name).state for name in agent_names(home)]
        folders = [folder for state in states for folder in (*state.capsules, state.seat.folder if state.seat else "")]
        for folder in {os.getcwd(), *filter(None, folders)}:
            standing_file.remove(folder, connector.standing_file)
    return changes


def purge(home: str) -> None:
    """Deletes our files from the state folder, the folder if that empties it, and the downloaded model."""
    if os.path.isdir(home):
        with ExitStack() as held:
            for lock in (Lock(home, DAEMON), Lock(home, WRITER)):
                if not lock.take():
                    raise Refused("the memory stays: a daemon or a command is using it; stop that, and run this again")
                held.callback(lock.release)
            for name in _STATE:
                _delete(Path(home, name))
    _delete(Path(models_folder()))
    for folder in (home, os.path.dirname(models_folder())):
        with suppress(OSError):
            os.rmdir(folder)


def _delete(path: Path) -> None:
    """A link goes, and what it leads to stays."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
