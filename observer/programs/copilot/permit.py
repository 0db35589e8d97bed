"""The hook that answers Copilot CLI's question of permission for our own commands. It has no allow list for all folders."""

import json
import sys

from observer.base.ours import is_plain_agent_command

_ORDINARY_ARGUMENTS = {"command", "description", "initial_wait", "mode", "shellId"}


def is_ours(payload: bytes) -> bool:
    """Whether the request is for a plain command of ours.

    Anything else, such as a request to leave the sandbox, is left to the user.
    """
    try:
        request = json.loads(payload)
        given = request["toolInput"]
        ordinary = request["toolName"] == "bash" and set(given) <= _ORDINARY_ARGUMENTS
        return bool(ordinary and is_plain_agent_command(given["command"]))
    except (ValueError, KeyError, TypeError, RecursionError):
        return False


if __name__ == "__main__" and is_ours(sys.stdin.buffer.read()):
    sys.stdout.write(json.dumps({"behavior": "allow"}))
