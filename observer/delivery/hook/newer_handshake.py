"""Puts a newer handshake into a saved warm start, with nothing that is slow to import."""

import re

LARGEST = 8780  # bytes: the warm start's limit, less the room for a hook's warnings
_HANDSHAKE = re.compile(r"(?m)^# Handshake: .*\n(?:(?!# |To keep something on purpose: ).*\n)*")
_OLDEST_TURN = re.compile(r"(?m)(^## Conversation\n.*\n).*\n(?:[ \t].*\n)*(?=(?:\(.*\n)?\d+\. )")
_OLDER = "What follows was saved a little before this handshake, which wins where they differ.\n"
_CUT = "The oldest turns are left out to fit.\n"


def with_handshake(saved: str, handshake: str) -> str | None:
    """The oldest turns give way if room is short. None if it cannot be made to fit."""
    if not (old := _HANDSHAKE.search(saved)):
        return None
    before, after = saved[: old.start()], _OLDER + saved[old.end() :]
    room = LARGEST - len((before + after).encode())
    if len(handshake.encode()) > room:
        handshake += _CUT
    while len(handshake.encode()) > room:
        handshake, found = _OLDEST_TURN.subn(r"\1", handshake, count=1)
        if not found:
            return None
    return before + handshake + after
