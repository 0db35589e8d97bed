"""Reads a text that `tmbridge continue` handed over. Its task and rules stay text, and never become facts."""

import re
from collections.abc import Sequence

from observer.base.ours import HANDOVER
from observer.redaction.masking import redact
from observer.state.forgetting import shown_handshake, without_purged
from observer.state.records import Tombstone
from observer.text.words import clip_bytes

ROOM = 4000
EARLIER = "# Earlier, as it was handed over; what was said since wins\n"
_SOURCE = re.compile(rf"{re.escape(HANDOVER)} the (\S+) session (\S+)\. ")
_TASK_AND_RULES = re.compile(r"(?m)^## (?:Current task|Standing rules)\n(?:[- ] .*\n)+")


def handover_in(command: Sequence[str]) -> str:
    """The handover among a program's arguments, or nothing."""
    return next((word for word in command if word.startswith(HANDOVER)), "")


def source_of(text: str) -> tuple[str, str] | None:
    """The program and the id of the session that a text hands over, if it is a handover."""
    found = _SOURCE.match(text)
    return (found[1], found[2]) if found else None


def handed_on(text: str, handed_at: float, stones: Sequence[Tombstone]) -> str:
    """The task and the rules of a handover, under a heading."""
    sections = "".join(dict.fromkeys(_TASK_AND_RULES.findall(text.replace("\\@", "@") + "\n")))
    shown = without_purged(shown_handshake(redact(sections), handed_at, stones), stones)
    return EARLIER + clip_bytes(shown, ROOM) if sections else ""
