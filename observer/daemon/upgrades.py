"""Notices that the daemon's installation has been replaced, and finds out when the new one is whole.

A running daemon starts this module in the next release, so its name and its argument must stay.
"""

from __future__ import annotations

import importlib
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

import observer
from observer.base.files import fingerprint
from observer.base.ours import python_module
from observer.daemon.step_queue import RunInBackground

INSTALLATION = os.path.dirname(observer.__file__)
START_AGAIN = 75  # an exit code; each service manager starts a daemon again that ends with any but 0
LONGEST_PAUSE = 60  # seconds between two trials of an installation that is not whole
TRIAL_TIMEOUT = 60


class Upgrades:
    """The watch on the daemon's own installation. `restart` is given where a service would start the daemon again."""

    def __init__(self, config: str, in_background: RunInBackground, restart: Callable[[], None] | None) -> None:
        self._config = config
        self._in_background = in_background
        self._restart = restart
        self._started_from = fingerprint(observer.__file__)
        self._pause = 0.5
        self._try_at = 0.0

    @property
    def replaced(self) -> bool:
        """Whether another release is installed now. Every installer writes the file with the version anew."""
        return fingerprint(observer.__file__) != self._started_from

    def tick(self) -> None:
        if self._restart and time.monotonic() >= self._try_at and self.replaced:
            self._try_at = float("inf")
            self._in_background(lambda: is_whole(self._config), self._tried)

    def _tried(self, whole: Future[bool]) -> None:
        if self._restart and not whole.exception() and whole.result():
            self._restart()
        else:
            self._pause = min(self._pause * 2, LONGEST_PAUSE)
            self._try_at = time.monotonic() + self._pause


def is_whole(config: str) -> bool:
    """Whether what is installed now passes its own trial, with no installer at work meanwhile."""
    before = _files()
    command = [*python_module("observer.daemon.upgrades"), config]
    trial = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=TRIAL_TIMEOUT)
    return trial.returncode == 0 and _files() == before


def _files() -> dict[Path, tuple[int, ...] | None]:
    return {path: fingerprint(path) for path in Path(INSTALLATION).rglob("*.py")}


def _trial(config: str) -> None:
    """Fails unless each installed file is there, the daemon can be imported, and it accepts the config."""
    from importlib.metadata import files

    from observer.config.load import load_config

    listed = files("tmux-memory-bridge")  # an installer writes this list last
    if not listed or not all(file.suffix == ".pyc" or os.path.exists(str(file.locate())) for file in listed):
        sys.exit(1)
    importlib.import_module("observer.daemon.loop")
    load_config(config if os.path.exists(config) else None)


if __name__ == "__main__":
    _trial(sys.argv[1])
