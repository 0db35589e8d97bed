"""What `connect`, `setup` and `doctor` share: which programs were declined, and what would block one that is not."""

from __future__ import annotations

import os
from pathlib import Path

from observer.base.files import read_if_there, write_atomic
from observer.base.problems import Problem
from observer.delivery.settings.connector import Connector
from observer.sources.processes import AgentProcess

DECLINED = "declined-programs"  # in the state folder, a name on each line


def declined(home: str) -> set[str]:
    """The programs that the user left out in `setup`, or disconnected."""
    return set((read_if_there(Path(home, DECLINED)) or b"").decode(errors="replace").split())


def record_choice(home: str, program: str, wanted: bool) -> None:
    before = declined(home)
    after = before - {program} if wanted else before | {program}
    if after != before:
        write_atomic(Path(home, DECLINED), "".join(f"{name}\n" for name in sorted(after)))


def obstacle_here(connector: Connector) -> Problem | None:
    """What would keep the handshake from the program, if it were started in this folder and environment."""
    if not connector.foreseeable:
        return None
    program = connector.program
    return connector.obstacle_for(AgentProcess(0, 0, program, os.getcwd(), (program,), None, tuple(os.environ.items())))
