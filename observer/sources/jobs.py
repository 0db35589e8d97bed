"""The job in which an agent runs: the shells above it, the command that the user ran, and what confines it."""

from __future__ import annotations

import os
import re
import resource
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile

import psutil

from observer.base import lineage
from observer.base.lineage import Process, is_shell
from observer.sources.processes import PROCESS_ERRORS, AgentProcess, ProcessTable, command_of
from observer.state.records import Origin

_NAMESPACES = ("net", "mnt", "pid", "user", "ipc", "uts")
_STATUS_LINES = {
    "Uid": "user id",
    "Gid": "group id",
    "Groups": "groups",
    "CapBnd": "capabilities",
    "NoNewPrivs": "privileges",
    "Seccomp_filters": "system calls",
}
# These confine their own process and stay, so its command line shows how. Any other was confined before it started.
_CONFINE_THEMSELVES = frozenset(
    {"unshare", "nsenter", "bwrap", "firejail", "nsjail", "minijail0", "sudo", "su", "runuser"}
)


@dataclass(frozen=True)
class ShellJob:
    """An agent's processes, outermost first, and the shells that they run under."""

    origin: Origin
    environment: dict[str, str] = field(default_factory=dict)  # as the user's command got it
    processes: tuple[int, ...] = ()
    shells: tuple[int, ...] = ()  # the interactive ones that wait for its end
    has_company: bool = False  # a shell above it has other jobs, or is back at its prompt
    scripted: bool = False  # a shell above it works through a command line of its own, and takes no interruption


def job_of(agent: AgentProcess, pane_pid: int, server_pid: int) -> ShellJob:
    """The job of an agent that runs in a pane."""
    chain = _chain(agent.pid, pane_pid)
    interactive = [place for place in range(len(chain) - 1) if _is_interactive(chain[place], chain[place + 1])]
    first = interactive[-1] + 1 if interactive else 0
    while first < len(chain) - 1 and _only_starts_it(chain[first]):
        first += 1  # what that runs next is queued, and no part of the agent's command
    top = chain[first].pid if chain else agent.pid
    all_wait = all(chain[place + 1].group == chain[place + 1].foreground for place in interactive)
    other_jobs = (_has_other_jobs(chain[place], chain[place + 1], place in interactive) for place in range(first))
    below = interactive[-1] + 1 if interactive else 1  # the pane's own process is for tmux to end
    return ShellJob(
        origin=_origin(agent, top, pane_pid, server_pid),
        environment=environment_of(top),
        processes=(*(each.pid for each in chain[below:-1]), agent.pid),
        shells=tuple(chain[place].pid for place in interactive if all_wait),
        has_company=not all_wait or any(other_jobs),
        scripted=not interactive,
    )


def _origin(agent: AgentProcess, top: int, pane_pid: int, server_pid: int) -> Origin:
    """How the agent was started. `top` is the process of the user's command: the agent's own, or its wrapper's."""
    wrapper = _words(top) if top != agent.pid else ()
    setup = _setup(top, server_pid)
    if wrapper:
        folder = environment_of(top).get("PWD")
        if folder and folder != environment_of(agent.pid).get("PWD", folder):
            setup["folder"] = folder  # the wrapper goes on from there by itself
        if confinement(top, pane_pid, server_pid) and os.path.basename(wrapper[0]) not in _CONFINE_THEMSELVES:
            wrapper = ()  # to run it again would not confine the agent
    return Origin(
        program=agent.program,
        command=_located(agent.command, top),
        wrapper=_located(wrapper, top),
        overwritten=_has_lost_words(top),
        confined=confinement(agent.pid, pane_pid, server_pid),
        setup=tuple(setup.items()),
    )


def environment_of(pid: int) -> dict[str, str]:
    with suppress(*PROCESS_ERRORS):
        return psutil.Process(pid).environ() if pid else {}
    return {}


def confinement(pid: int, pane_pid: int, server_pid: int) -> tuple[str, ...]:
    """How a process is confined, beyond what its pane is. That tells of a wrapper that has left no process. Linux only."""
    usual = _limits(server_pid) | {"control group": _limits(pane_pid).get("control group", "")}
    return tuple(name for name, value in _limits(pid).items() if value != usual.get(name, value))


def _limits(pid: int) -> dict[str, str]:
    found = {}
    for name, link in {"root folder": "root", **{f"{kind} namespace": f"ns/{kind}" for kind in _NAMESPACES}}.items():
        with suppress(OSError):
            found[name] = os.readlink(f"/proc/{pid}/{link}")
    found |= {_STATUS_LINES[key]: value for key, value in _status(pid).items() if key in _STATUS_LINES}
    for name, file in (("control group", "cgroup"), ("security label", "attr/current")):
        with suppress(OSError), open(f"/proc/{pid}/{file}", errors="replace") as content:
            found[name] = content.read()
    return found


def _status(pid: int) -> dict[str, str]:
    with suppress(OSError), open(f"/proc/{pid}/status", errors="replace") as status:
        return dict(line.partition(":")[::2] for line in status)
    return {}


def _setup(pid: int, server_pid: int) -> dict[str, str]:
    """What `nice`, `ulimit`, `umask` or a redirection gave a process, and a new pane lacks. The starter sets it again."""
    usual = _inherited_numbers(server_pid)
    own = _inherited_numbers(pid).items()
    found = {name: ",".join(map(str, numbers)) for name, numbers in own if numbers != usual.get(name, numbers)}
    for name, descriptor in (("stdout", 1), ("stderr", 2)):
        with suppress(OSError):
            if not (path := os.readlink(f"/proc/{pid}/fd/{descriptor}")).startswith(("/dev/pts/", "/dev/tty")):
                found[name] = path.removesuffix(" (deleted)")
    return found


def _inherited_numbers(pid: int) -> dict[str, list[int]]:
    found = {}
    with suppress(*PROCESS_ERRORS, KeyError):
        found["nice"] = [psutil.Process(pid).nice()]
        if sys.platform == "linux":
            found["umask"] = [int(_status(pid)["Umask"], 8)]
            found["cpus"] = sorted(os.sched_getaffinity(pid))
            kind, level = psutil.Process(pid).ionice()
            found["ionice"] = [int(kind), level * (kind != psutil.IOPRIO_CLASS_IDLE)]  # which takes no level
            for name in ("AS", "CPU", "DATA", "FSIZE", "NOFILE", "NPROC", "STACK", "CORE"):
                found[f"RLIMIT_{name}"] = list(resource.prlimit(pid, getattr(resource, f"RLIMIT_{name}")))
    return found


def _chain(pid: int, pane_pid: int) -> list[Process]:
    """The processes from the pane's own down to this one."""
    found = [each for each in (lineage.process(pid), *lineage.ancestors(pid)) if each]
    pids = [each.pid for each in found]
    return found[: pids.index(pane_pid) + 1 if pane_pid in pids else 1][::-1]


def _runs_line(process: Process) -> bool:
    """Whether it is `sh -c`. In `sh jail agent -c`, that flag is not the shell's."""
    options = takewhile(lambda word: word.startswith("-"), process.command[1:])
    return is_shell(process.command) and any(re.fullmatch(r"-[a-z]*c[a-z]*", word) for word in options)


def _only_starts_it(process: Process) -> bool:
    """Whether it is `sh -c`, a subshell or npm, whose whole effect is in the variables that the next process has."""
    return _runs_line(process) or lineage.is_interactive_shell(process.command) or process.command[0].startswith("npm ")


def _is_interactive(parent: Process, child: Process) -> bool:
    """Whether the parent is a shell with job control.

    That puts its child into a group of its own, on the same terminal. So may a wrapper.
    """
    runs_script = is_shell(parent.command) and not all(word.startswith("-") for word in parent.command[1:2])
    if runs_script or _runs_line(parent) or any(lineage.program_run_by([word]) for word in parent.command[1:]):
        return False
    with suppress(OSError):
        same_terminal = os.getsid(parent.pid) == os.getsid(child.pid)
        is_job = child.group == child.foreground or lineage.is_interactive_shell(parent.command)  # also after Ctrl-Z
        return same_terminal and is_job and child.group != parent.group
    return False


def _has_other_jobs(shell: Process, child: Process, interactive: bool) -> bool:
    others = (lineage.process(pid) for pid in ProcessTable().children(shell.pid) if pid != child.pid)
    return any(each and each.command != [""] and not (interactive and each.group == child.group) for each in others)


def _words(pid: int) -> tuple[str, ...]:
    with suppress(*PROCESS_ERRORS):
        return tuple(command_of(psutil.Process(pid)))
    return ()


def _located(command: tuple[str, ...], pid: int) -> tuple[str, ...]:
    """The command, with the full path of a program or a script that was named from the folder where it was started."""
    words = list(command)
    folder = environment_of(pid).get("PWD", "")
    for place in lineage.program_places(words):
        if "/" in words[place] and folder and os.path.isfile(path := os.path.join(folder, words[place])):
            words[place] = words[place] if os.path.isabs(words[place]) else os.path.normpath(path)
    return tuple(words)


def _has_lost_words(pid: int) -> bool:
    """Whether a process's title has overwritten its arguments. It is padded to the old command line's length."""
    with suppress(*PROCESS_ERRORS), open(f"/proc/{pid}/cmdline", "rb") as file:
        content = file.read()
        title = os.fsdecode(content.rstrip(b"\0 "))
        if len(content) - len(os.fsencode(title)) < 2 or "\0" in title:
            return False
        variables = environment_of(pid)
        script = shutil.which(title, path=variables.get("PATH", ""))
        interpreter = psutil.Process(pid).exe()
        bare = [(each, script or "") for each in (interpreter, os.path.basename(interpreter))]
        return len(content) not in [len(os.fsencode(" ".join(words))) + 1 for words in bare]
    return False
