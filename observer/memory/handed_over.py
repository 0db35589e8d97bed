"""Passes on the task and the rules of a text that `tmbridge continue` handed over. They stay text, and never become facts."""

import re
from collections.abc import Sequence

from observer.redaction.masking import redact
from observer.state.forgetting import shown_handshake, without_purged
from observer.state.records import Tombstone
from observer.text.words import clip_bytes

ROOM = 4000
_HEADING = "# Earlier, as it was handed over; what was said since wins\n"
_TASK_AND_RULES = re.compile(r"(?m)^## (?:Current task|Standing rules)\n(?:[- ] .*\n)+")


def handed_on(text: str, handed_at: float, stones: Sequence[Tombstone]) -> str:
    sections = "".join(dict.fromkeys(_TASK_AND_RULES.findall(text.replace("\\@", "@") + "\n")))
    shown = without_purged(shown_handshake(redact(sections), handed_at, stones), stones)
    return _HEADING + clip_bytes(shown, ROOM) if sections else ""
