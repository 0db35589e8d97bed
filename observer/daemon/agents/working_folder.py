"""Where a pane's agent works now, which need not be where it was started."""

from __future__ import annotations

import os
from dataclasses import replace

from observer.base.encoding import storable
from observer.programs.registry import programs
from observer.sources.processes import current_folder
from observer.sources.tmux.poller import Sample


def working_folder(sample: Sample) -> str | None:
    """None where that cannot be told, or the folder is gone."""
    agent = sample.occupant.agent
    if not agent or not (folder := current_folder(agent)):
        return None
    program = programs().get(agent.program)
    if program and program.working_folder:
        rows = sample.screen.rows if sample.screen else []
        try:
            folder = program.working_folder(replace(agent, folder=folder), rows)
        except OSError:
            return None
    return storable(os.path.realpath(folder)) if folder and os.path.isdir(folder) else None


def located(sample: Sample) -> Sample:
    """The sample, with the folder in which its agent works."""
    return replace(sample, folder=working_folder(sample) or sample.folder)
