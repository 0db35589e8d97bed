"""Describes the agent program above a hook, for one that is in no watched pane. It asks only the hook's own ancestors."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import psutil

from observer.base.lineage import Process, program_run_by
from observer.base.seats import is_shared_server, nearest_run
from observer.base.tmux import Tmux, TmuxError
from observer.config.schema import Config
from observer.sources.processes import PROCESS_ERRORS, AgentProcess, command_of, described
from triggers.profile import Profile

TMUX_TIMEOUT = 1


@dataclass(frozen=True)
class TmuxPlace:
    """The pane that a process runs in."""

    socket: str
    server: str
    pane: str
    tmux_session: str
    window: str
    pane_index: str


@dataclass(frozen=True)
class CallingRun:
    """One run of an agent program that has called its hook."""

    process: AgentProcess
    served: bool  # the process is a server that runs many sessions, and the folder is the session's
    nested: bool  # another agent program started it
    place: TmuxPlace | None

    def is_excluded(self, config: Config) -> bool:
        """Whether the config keeps it from being watched. A server does not tell which pane a session is shown in."""
        if config.targets or config.ignore.covers_folder(self.process.folder):
            return True
        if self.served:
            return bool(config.ignore.sessions) or self.process.is_switched_off
        return bool(self.place and config.ignore.covers_session(self.place.tmux_session))


def calling_run(lineage: list[Process], folder: str, profiles: Mapping[str, Profile], tmux: str) -> CallingRun | None:
    """The run that has called a hook. None if no known program is above the hook, or it has ended."""
    run = nearest_run(lineage)
    found = program_run_by(run[0].command) if run else None
    if not found or not (profile := profiles.get(found[0])):
        return None
    with suppress(*PROCESS_ERRORS):
        process = psutil.Process(run[-1].pid)
        agent = described(process, profile, command_of(process))
        if is_shared_server(run):
            session = replace(agent, folder=folder, name=None, one_off=False)
            return CallingRun(session, served=True, nested=False, place=None)
        above = nearest_run(lineage[lineage.index(run[-1]) + 1 :])
        # A program's own server may host a session's process. It starts no one-off run of itself.
        nested = bool(above) and (agent.one_off or not is_shared_server(above))
        return CallingRun(agent, False, nested, _place_of(lineage, process.environ().get("TMUX", ""), tmux))
    return None


def _place_of(lineage: list[Process], variable: str, tmux: str) -> TmuxPlace | None:
    """The pane that a hook runs in. `variable` is its program's TMUX, which counts only if that server is above it."""
    socket, *numbers = variable.rsplit(",", 2)
    if numbers[:1] != [str(lineage[-1].pid)]:
        return None
    listing = "#{pane_pid} #{pid}-#{start_time} #{pane_id} #{window_index} #{pane_index} #{session_name}"
    rows = ""
    with suppress(TmuxError):
        rows = Tmux(socket, tmux, TMUX_TIMEOUT).run("list-panes", "-a", "-F", listing)
    for pid, server, pane, window, index, session in (row.split(" ", 5) for row in rows.splitlines()):
        if pid == str(lineage[-2].pid):
            return TmuxPlace(socket, server, pane, session, window, index)
    return TmuxPlace(socket, "", "", "", "", "")


def clients_of(pid: int) -> int | None:
    """How many are connected to a server's own Unix socket. None if it has none, or that cannot be told."""
    with suppress(*PROCESS_ERRORS):
        # The listening socket and each accepted one have its path.
        if named := sum(bool(each.laddr) for each in psutil.Process(pid).net_connections("unix")):
            return named - 1
    return None
