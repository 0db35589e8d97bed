"""Chooses the service manager: the one in use, or the one that suits this machine."""

from __future__ import annotations

import os
import sys

from observer.base.errors import BadUsage
from observer.service import launchd, systemd, tmux_session
from observer.service.manager import Manager


def _managers(home: str) -> dict[str, Manager]:
    every: tuple[Manager, ...] = systemd.Systemd(), launchd.Launchd(), tmux_session.TmuxSession(home)
    return {manager.kind: manager for manager in every}


def installed(home: str) -> Manager | None:
    return next((manager for manager in _managers(home).values() if os.path.exists(manager.path)), None)


def chosen(home: str, kind: str | None) -> Manager:
    """The manager of that kind, else the installed one, else the one that suits this machine."""
    managers = _managers(home)
    if kind and kind not in managers:
        raise BadUsage(f"--kind: choose one of: {', '.join(managers)}")
    if not kind and (present := installed(home)):
        return present
    return managers[kind or _default_kind()]


def _default_kind() -> str:
    if sys.platform == "darwin":
        return "launchd"
    return "systemd" if systemd.is_available() else "tmux"
