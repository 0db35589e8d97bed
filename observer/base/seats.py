"""Where each agent sits, in a small file for the commands that import only the standard library."""

import json
import os
from collections import namedtuple

from observer.base.lineage import Process, is_server, program_run_by
from observer.base.names import agent_folders

SEAT_FILE = "seat.json"
SEAT_FORMAT = 1
SeatSummary = namedtuple(
    "SeatSummary",
    "name program project session socket server pane tmux_session pid running "
    "window pane_index started remote folder runs one_off",
    defaults=("", "", 0, False, "", "", False),
)


def read_seat(folder: str) -> SeatSummary | None:
    try:
        with open(os.path.join(folder, SEAT_FILE), "rb") as file:
            stored = json.load(file)
        return SeatSummary(**{field: stored[field] for field in SeatSummary._fields if field in stored})
    except (OSError, ValueError, KeyError, TypeError):
        return None  # never watched, or damaged: the writer makes it again


def read_seats(home: str) -> list[SeatSummary]:
    return [seat for seat in map(read_seat, agent_folders(home)) if seat]


def agent_of_project(home: str, project: str) -> str:
    """The name of a project's agent: the one that started last, of those that run if any does.

    Where none was ever watched, it is the name of the project's folder.
    """
    here = [seat for seat in read_seats(home) if seat.project == project and not seat.one_off]
    latest = max(here, key=lambda seat: (seat.running, seat.started), default=None)
    if latest:
        return str(latest.name)
    return project_name(project)


def project_name(project: str) -> str:
    """The name that an agent takes from its project's folder."""
    return os.path.basename(project) or "root"


def nearest_run(lineage: list[Process]) -> list[Process]:
    """The nearest agent program above a process, with the launchers that started it with the same arguments."""
    run: list[Process] = []
    first = None
    for each in lineage:
        program = program_run_by(each.command)
        if first and program != first:
            break
        if program:
            first = program
            run.append(each)
    return run


def is_shared_server(run: list[Process]) -> bool:
    """Whether a run is a server that works for many panes. Its own ancestors and environment then tell nothing."""
    program = program_run_by(run[0].command) if run else None
    return bool(program and is_server(*program))


def own_pids(lineage: list[Process]) -> list[int]:
    """The processes above one that may be its own agent. A run nested under an agent does not reach that agent."""
    run = nearest_run(lineage)
    return [each.pid for each in (lineage[: lineage.index(run[-1]) + 1] if run else lineage)]
