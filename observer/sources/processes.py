"""Which agent program runs in a pane, found by walking its process tree."""

from __future__ import annotations

import os
from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import ClassVar, NamedTuple

import psutil

from observer.base.files import storable
from observer.base.lineage import INTERPRETER, ancestors, is_interactive_shell, program_places, program_run_by
from observer.base.project import is_inside
from observer.redaction.known import learn_variables
from observer.sources.command_lines import is_one_off, program_of
from observer.state.records import Seat
from triggers.profile import Profile

_HAS_PROC = os.path.exists("/proc/self/stat")
# On macOS psutil lets the last two through for a process that is starting, ending or protected.
PROCESS_ERRORS = (psutil.Error, OSError, SystemError)
SUCCEEDS = "TMBRIDGE_SUCCEEDS"  # in a program that we start: the process whose place it is to take
REMOTE = frozenset(
    {"ssh", "autossh", "mosh", "mosh-client", "et", "tsh", "docker", "docker-compose", "podman", "kubectl", "nerdctl"}
)


@dataclass(frozen=True)
class AgentProcess:
    """A running agent program."""

    pid: int
    started: float
    program: str
    folder: str
    command: tuple[str, ...]
    name: str | None = None  # from TMBRIDGE_AGENT, or the program's own flag
    environment: tuple[tuple[str, str], ...] = ()  # only the variables that say where programs keep their files
    one_off: bool = False  # it does one job and ends, with nobody at its prompt

    @property
    def variables(self) -> dict[str, str]:
        return dict(self.environment)

    @property
    def is_switched_off(self) -> bool:
        """Whether it was started with TMBRIDGE=off."""
        return self.variables.get("TMBRIDGE", "").lower() == "off"

    def arguments(self, *flags: str) -> list[str]:
        """Each value that its command line gives to one of these flags."""
        words = [part for word in self.command for part in (word.split("=", 1) if word.startswith("--") else [word])]
        return [value for flag, value in pairwise(words) if flag in flags and not value.startswith("-")]

    def argument(self, *flags: str) -> str | None:
        return next(iter(self.arguments(*flags)), None)


@dataclass(frozen=True)
class Occupant:
    """What runs in a pane: an agent, a remote session, a bare shell, or none of these."""

    agent: AgentProcess | None = None
    remote: bool = False
    bare_shell: bool = False


def command_of(process: psutil.Process) -> list[str]:
    """A process's command line, in words. A program that sets its own title leaves one string, with padding."""
    command = process.cmdline()
    if len(command) == 1 or (command and not any(command[1:])):
        return command[0].split() if not os.path.exists(command[0]) else command[:1]
    return command


def is_there(seat: Seat) -> bool:
    """Whether a seat's process lives. One with no known process counts if a program has shown itself in its pane."""
    return is_alive(seat.pid, seat.started) if seat.pid else seat.remote or seat.program != "generic"


def is_alive(pid: int, started: float) -> bool:
    try:
        process = psutil.Process(pid)
        return abs(process.create_time() - started) < 2 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
    except PROCESS_ERRORS:
        return psutil.pid_exists(pid)  # a failed reading is no exit


def has_ended(process: AgentProcess) -> bool:
    """Whether it has ended, by a look quick enough for every poll. Unlike `is_alive`, it misses a pid used again."""
    try:
        with open(f"/proc/{process.pid}/stat", "rb", buffering=0) as stat:
            return stat.read(512).rpartition(b")")[2].split()[0] == b"Z"
    except OSError:
        return not is_alive(process.pid, process.started)


class ProcessTable:
    """The process tree at one moment. One pass over all processes serves every pane of a poll.

    A process's parent is asked for only once.
    """

    _parents: ClassVar[dict[tuple[int, int], int]] = {}

    def __init__(self) -> None:
        self._children: dict[int, list[int]] = defaultdict(list)
        known, parents = self._parents, {}
        for identity in _identities():
            if (parent := known.get(identity)) is None:
                with suppress(*PROCESS_ERRORS):
                    parent = psutil.Process(identity[0]).ppid()
            if parent is not None:
                parents[identity] = parent
                self._children[parent].append(identity[0])
        ProcessTable._parents = parents if _HAS_PROC else {}

    def children(self, pid: int) -> list[int]:
        return self._children[pid]

    def occupant(self, root: int, profiles: Iterable[Profile]) -> Occupant:
        """The agent nearest the pane's root. One that it started in turn is its tool, not the pane's agent."""
        waiting = deque([root] if root else [])
        remote = bare = False
        while waiting:
            pid = waiting.popleft()
            waiting.extend(self.children(pid))
            with suppress(*PROCESS_ERRORS):
                process = psutil.Process(pid)
                command = command_of(process)
                if profile := program_of(command, profiles):
                    return Occupant(described(process, profile, command))
                name = os.path.basename(command[0]).lstrip("-") if command else ""
                script = os.path.basename(command[1]) if len(command) > 1 and INTERPRETER.match(name) else ""
                remote = remote or name in REMOTE or script in REMOTE
                bare = pid == root and is_interactive_shell(command)
        return Occupant(remote=remote, bare_shell=bare)


def _identities() -> list[tuple[int, int]]:
    """Each process's pid and inode. A pid that is used again gets a new inode under /proc."""
    if not _HAS_PROC:
        return [(pid, 0) for pid in psutil.pids()]
    return [(int(entry.name), entry.inode()) for entry in os.scandir("/proc") if entry.name.isdecimal()]


def described(process: psutil.Process, profile: Profile, command: list[str]) -> AgentProcess:
    """What we keep of an agent's process. Any secrets in its environment are learnt, so that they can be masked."""
    folder, environment = "", {}
    with suppress(psutil.AccessDenied, OSError, SystemError):
        folder = process.cwd()
        environment = process.environ()
    learn_variables(environment)
    wanted = ("TMBRIDGE", SUCCEEDS, *profile.variables)
    places = tuple(
        (key, value) for key, value in environment.items() if key.endswith(("HOME", "_DIR")) or key in wanted
    )
    agent = AgentProcess(process.pid, process.create_time(), profile.name, folder, tuple(command), None, places)
    name = environment.get("TMBRIDGE_AGENT") or agent.argument(profile.agent_flag or "")
    return replace(agent, name=name and storable(name), one_off=is_one_off(command, profile))


def is_switched_off(pid: int) -> bool:
    """Whether a process was started with TMBRIDGE=off."""
    with suppress(*PROCESS_ERRORS):
        return psutil.Process(pid).environ().get("TMBRIDGE", "").lower() == "off"
    return False


def current_folder(agent: AgentProcess) -> str | None:
    """Where the process is now. A script that starts itself again as its child leaves the work to that child."""
    with suppress(*PROCESS_ERRORS):
        places = program_places(list(agent.command))
        if len(places) > 1:
            script = list(agent.command[places[-1] :])
            for child in _children_of(agent.pid):
                if _by_pid(child).cmdline()[-len(script) :] == script and os.getpgid(child) == os.getpgid(agent.pid):
                    return _by_pid(child).cwd()
        return _by_pid(agent.pid).cwd()
    return None


@lru_cache(maxsize=1024)
def _by_pid(pid: int) -> psutil.Process:
    """A handle for what psutil reads afresh each time, such as the folder. Making one costs more than that reading."""
    return psutil.Process(pid)


@dataclass(frozen=True)
class ChildWork:
    """The processes that an agent has started, and the CPU seconds that they have used."""

    pids: frozenset[int] | None = None  # None: never looked at
    seconds: float = 0

    def follows(self, before: ChildWork, elapsed: float) -> bool:
        """Whether they have worked since. An idle server among them uses a little, which does not count."""
        if before.pids is None:
            return False
        return self.pids != before.pids or self.seconds - before.seconds > 0.02 + elapsed / 100


def work_of_children(pid: int) -> ChildWork:
    """The work below a process. A launcher's child that is the program itself draws the spinner, and is left out."""
    used, itself = {}, {pid}
    with suppress(*PROCESS_ERRORS):
        for child in psutil.Process(pid).children(recursive=True) if pid else ():
            with suppress(*PROCESS_ERRORS):
                if child.ppid() in itself and program_run_by(command_of(child)):
                    itself.add(child.pid)
                else:
                    used[child.pid] = sum(child.cpu_times()[:4])
    return ChildWork(frozenset(used), sum(used.values()))


def _children_of(pid: int) -> list[int]:
    """The children of a process's main thread. Linux lists them, which spares a pass over all processes."""
    try:
        with open(f"/proc/{pid}/task/{pid}/children", "rb", buffering=0) as listing:
            return [int(child) for child in listing.read().split()]
    except OSError:
        return ProcessTable().children(pid)


def open_files(pid: int, unless_argument: str) -> list[str]:
    """The files that a process and its children hold open, but for those that were given that argument."""
    found = []
    with suppress(*PROCESS_ERRORS):
        for process in map(psutil.Process, (pid, *_children_of(pid))):
            if unless_argument not in process.cmdline():
                found += [file.path for file in process.open_files()]
    return found


class Neighbour(NamedTuple):
    """One process of an agent program."""

    folder: str
    lineage: frozenset[int]  # its pid, and those of its ancestors
    pid: int


def runs_inside(folder: str, profile: Profile) -> list[Neighbour]:
    """The processes of one program that work in a folder or below it."""
    found = []
    for process in psutil.process_iter():
        with suppress(*PROCESS_ERRORS):
            here = process.cwd()
            if here and is_inside(here, folder) and program_of(command_of(process), [profile]):
                lineage = frozenset([process.pid, *(each.pid for each in ancestors(process.pid))])
                found.append(Neighbour(here, lineage, process.pid))
    return found
