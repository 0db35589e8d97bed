"""Runs in a pane that tmux has just started, and becomes the agent.

It reads its plan from a pipe, since the variables hold keys, which must reach no disk, no screen and no command line.
"""

import json
import os
import resource
import select
import signal
import sys
from contextlib import suppress

import psutil

WAIT = 60  # seconds for the plan, after which the pane is left with a shell
KEEP = b"keep\n"
OF_THE_PANE = ("TMUX", "TMUX_PANE")
_STREAMS = {"stdout": 1, "stderr": 2}


def main(pipe: str) -> None:
    descriptor = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    line = b""
    while not line.endswith(b"\n") and select.select([descriptor], [], [], WAIT)[0]:
        if not (chunk := os.read(descriptor, 1 << 16)):
            break
        line += chunk
    if not line.endswith(b"\n"):
        sys.exit("tmbridge: the start was broken off")
    plan = json.loads(line)
    if plan["on_trial"]:
        _close_pane_unless_kept(descriptor)
    variables = plan["variables"] | {name: os.environ[name] for name in OF_THE_PANE if name in plan["variables"]}
    if "TERM" in os.environ:
        variables.setdefault("TERM", os.environ["TERM"])
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.chdir(plan["folder"])
    for name, value in plan["setup"].items():
        if name in _STREAMS:
            os.dup2(os.open(value, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666), _STREAMS[name])
        else:
            with suppress(OSError, ValueError, psutil.Error):  # the system refuses only to loosen, or a missing CPU
                _set(name, [int(number) for number in value.split(",")])
    os.execvpe(plan["command"][0], plan["command"], variables)


def _set(name: str, numbers: list[int]) -> None:
    if name == "nice":
        os.setpriority(os.PRIO_PROCESS, 0, *numbers)
    elif name == "umask":
        os.umask(*numbers)
    elif name == "cpus":
        psutil.Process().cpu_affinity(numbers)
    elif name == "ionice":
        psutil.Process().ionice(*numbers)
    else:
        resource.setrlimit(getattr(resource, name), (numbers[0], numbers[1]))


def _close_pane_unless_kept(descriptor: int) -> None:
    """Leaves a watcher behind, so that a program on trial goes even if the command that tries it is killed."""
    pane = os.getsid(0)
    if child := os.fork():
        os.waitpid(child, 0)
        return
    os.setsid()
    if not os.fork():
        os.closerange(0, 3)
        os.set_blocking(descriptor, True)
        try:
            if os.read(descriptor, len(KEEP)) != KEEP:
                os.kill(pane, signal.SIGHUP)
        finally:
            os._exit(0)
    os._exit(0)


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except OSError as error:
        sys.exit(f"tmbridge: cannot start it: {error}")
