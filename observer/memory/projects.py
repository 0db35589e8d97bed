"""Which of an agent's projects a command that is run in some folder means, for readers and writers alike."""

from __future__ import annotations

import os

from observer.base.encoding import storable
from observer.base.project import is_inside, repository_of
from observer.state.records import AgentState


def project_for(state: AgentState, folder: str, writing: bool = False) -> str:
    """Outside any repository or known project it is the latest, unless an agent that nobody watches begins one there."""
    latest = state.latest()
    folder = storable(os.path.realpath(folder))
    broad = (os.path.realpath(os.path.expanduser("~")), "/")  # a folder under these is not thereby part of them
    known = [
        project
        for project, capsule in state.capsules.items()
        if (capsule.facts or project in state.fingerprints)
        and (folder == project or (is_inside(folder, project) and project not in broad))
    ]
    if latest:
        last = latest.project
    else:
        last = state.seat.project if state.seat else next(iter(state.capsules), folder)
    begins = writing and not state.seat and folder not in broad
    return repository_of(folder) or max(known, key=len, default=folder if begins else last)
