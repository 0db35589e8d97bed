"""Finds the agent programs that run in given folders, in tmux or not."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

import psutil

from observer.base.project import is_inside
from observer.sources.command_lines import program_of
from observer.sources.processes import PROCESS_ERRORS, command_of
from triggers.profile import Profile


class Neighbour(NamedTuple):
    """One process of an agent program."""

    program: str
    folder: str
    lineage: frozenset[int]  # its pid, and those of its ancestors
    pid: int


def agents_inside(folders: Collection[str], profiles: Collection[Profile]) -> list[Neighbour]:
    found = []
    for process in psutil.process_iter():
        with suppress(*PROCESS_ERRORS):
            here = process.cwd()
            if not (here and any(is_inside(here, folder) for folder in folders)):
                continue
            if profile := program_of(command_of(process), profiles):
                lineage = frozenset(each.pid for each in (process, *process.parents()))
                found.append(Neighbour(profile.name, here, lineage, process.pid))
    return found
