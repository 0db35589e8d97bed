"""The commands that we may tell an agent to run. `connect` permits exactly these."""

import re

# For an agent, each only reads, proposes, or keeps its own notes and claims.
AGENT_COMMANDS = ("note", "claim", "release", "recall", "kindle", "log", "charter", "rule")


def names_other_command(text: str) -> bool:
    return any(command not in AGENT_COMMANDS for command in re.findall(r"`tmbridge ([\w-]+)", text))
