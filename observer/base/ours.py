"""How our own text and commands are known: the marker, the commands that an agent may run, and our command line."""

import re
import sys

MARKER = "[tmbridge]"
HANDOVER = f"{MARKER} The user asks you to continue"  # how the first prompt of a continued session starts
# For an agent, each only reads, proposes, or keeps its own notes and claims.
AGENT_COMMANDS = ("note", "claim", "release", "recall", "kindle", "log", "charter", "rule")
_PLAIN_ARGUMENTS = r"""(?: (?:[\w ./:=@,+-]|'[^']*'|"[^"$`\\!]*")*)?"""


def is_plain_agent_command(line: str) -> bool:
    """Whether a line is a command that agents may run, with nothing for the shell to set, expand, redirect or chain."""
    return bool(re.fullmatch(f"tmbridge (?:{'|'.join(AGENT_COMMANDS)}){_PLAIN_ARGUMENTS}", line, re.ASCII))


def names_other_command(text: str) -> bool:
    """Whether a text quotes a command of ours that agents may not run."""
    return any(command not in AGENT_COMMANDS for command in re.findall(r"`tmbridge ([\w-]+)", text))


def python_module(module: str = "observer") -> list[str]:
    """The command that runs one of our modules.

    `-E -P` keep PYTHONPATH and the current folder out: `observer` and `triggers` are common names.
    """
    return [sys.executable, "-E", "-P", "-m", module]
