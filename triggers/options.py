"""Reads the options of a dialog off its rows."""

from __future__ import annotations

import re
from collections.abc import Sequence

_NUMBERED = re.compile(r"(?:[❯›●>↑↓] +)?((\d{1,2})\. +\S.*)")
_RADIO = re.compile(r"[●○] +(\S.*)")
_BUTTONS = re.compile(r"Allow once {2,}.*Reject")
_GAP = re.compile(r" {2,}")


def options_in(rows: Sequence[str]) -> list[str]:
    """Each option's first row, less any description beside it. Of several lists the last: a plan may stand above."""
    rows = [row.strip(" │┃") for row in rows]
    numbered: list[str] = []
    last = 0
    for found in filter(None, map(_NUMBERED.fullmatch, rows)):
        if int(found[2]) != last + 1:
            numbered.clear()
        last = int(found[2])
        numbered.append(f"{last}. {_GAP.split(found[1].partition('.')[2].strip())[0]}")
    radios = [_GAP.split(found[1])[0] for found in map(_RADIO.fullmatch, rows) if found]
    buttons = [button for found in map(_BUTTONS.match, rows) if found for button in _GAP.split(found[0])]
    return buttons or numbered or radios
