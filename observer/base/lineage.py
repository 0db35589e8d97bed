"""A process's ancestors, and which of them are agent programs. For the commands that cannot afford psutil or YAML."""

import os
import re
import shlex
from collections import namedtuple

from observer.base.catalogue import process_patterns

# `group` is its process group, and `foreground` the group that has its terminal.
Process = namedtuple("Process", "pid parent group foreground command")
INTERPRETER = re.compile(r"(?:node(?:js)?|bun|deno|[Pp]ython[\d.]*|(?:ba|z|da)?sh)$")
SHELLS = frozenset({"sh", "bash", "zsh", "fish", "dash", "ksh", "tcsh", "csh", "nu"})


def process(pid: int) -> Process | None:
    try:
        if os.path.exists("/proc/self/stat"):
            with open(f"/proc/{pid}/stat", "rb") as stat, open(f"/proc/{pid}/cmdline", "rb") as cmdline:
                _, parent, group, _, _, foreground = stat.read().rpartition(b")")[2].split()[:6]
                command = os.fsdecode(cmdline.read()).rstrip("\0").split("\0")
        else:
            import subprocess

            listed = subprocess.run(["ps", "-o", "ppid=,pgid=,tpgid=,args=", "-p", str(pid)], capture_output=True)
            parent, group, foreground, *words = listed.stdout.split()
            command = [os.fsdecode(word) for word in words]
    except (OSError, ValueError):
        return None
    return Process(pid, int(parent), int(group), int(foreground), command)


def ancestors(pid: int) -> list[Process]:
    """A process's ancestors, nearest first. They end at a tmux server: its starter is not above its panes."""
    found = []
    current = process(pid)
    while current and (current := process(current.parent)):
        found.append(current)
        if os.path.basename(current.command[0]).split(" ")[0].rstrip(":") == "tmux":
            break
    return found


def program_places(command: list[str]) -> list[int]:
    """The places in a command that can name a program: its first word, and an interpreter's script."""
    if command and INTERPRETER.match(os.path.basename(command[0])):
        script = next((place for place in range(1, len(command)) if not command[place].startswith("-")), 0)
        if script and "-c" not in command[1:script]:  # after the script, that flag is the script's
            return [0, script]
    return [0] if command else []


def is_shell(command: list[str]) -> bool:
    return bool(command) and os.path.basename(command[0]).lstrip("-") in SHELLS


def is_interactive_shell(command: list[str]) -> bool:
    return is_shell(command) and all(word.startswith("-") for word in command[1:])


def program_run_by(command: list[str]) -> tuple[str, list[str]] | None:
    """The agent program that a command runs, with its arguments, or None."""
    for name, patterns in process_patterns().items():
        for place in program_places(command):
            if re.search(patterns["process"], command[place]):
                return name, command[place + 1 :]
    return None


def is_server(program: str, arguments: list[str]) -> bool:
    """Whether these arguments start a program's shared server."""
    pattern = process_patterns()[program].get("shared_server")
    return bool(pattern and re.match(pattern, shlex.join(arguments)))  # quoted, so that a prompt is no subcommand
