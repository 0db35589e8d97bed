"""Where a pane's agent works now, which need not be where it was started."""

from __future__ import annotations

import os
from dataclasses import replace

from observer.base.encoding import storable
from observer.programs.registry import programs
from observer.sources.processes import current_folder
from observer.sources.tmux.poller import Sample


def new_working_folder(sample: Sample, known: str | None = None) -> str | None:
    """None where that is the known one, cannot be told, or is gone."""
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
    if not folder or folder.rstrip("/") == known or not os.path.isdir(folder):
        return None
    folder = storable(os.path.realpath(folder))
    return None if folder == known else folder


def located(sample: Sample) -> Sample:
    """The sample, with the folder in which its agent works."""
    return replace(sample, folder=new_working_folder(sample) or sample.folder)
