"""The hook that answers Qwen Code's question of permission for our own commands.

Its allow list will not do: a pattern there also covers a redirect, and never sees the variables before a command.
"""

import json
import sys

from observer.base.ours import is_plain_agent_command

_ORDINARY_ARGUMENTS = {"command", "description", "directory", "is_background", "timeout"}
_ALLOW = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}


def is_ours(payload: bytes) -> bool:
    """Whether the request is for a plain command of ours. Anything else is left to the user."""
    try:
        request = json.loads(payload)
        given = request["tool_input"]
        ordinary = request["tool_name"] == "run_shell_command" and set(given) <= _ORDINARY_ARGUMENTS
        return bool(ordinary and is_plain_agent_command(given["command"]))
    except (ValueError, KeyError, TypeError, RecursionError):
        return False


if __name__ == "__main__" and is_ours(sys.stdin.buffer.read()):
    sys.stdout.write(json.dumps(_ALLOW))
