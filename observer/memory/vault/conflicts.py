"""Git's conflict markers in a vault file. Neither side of a conflict is known to be the right one."""

from __future__ import annotations

import re

CONFLICT = "it holds git's conflict markers; keep the right side, and take the markers out"
_MARKER = re.compile(r"^(?:<{7}|>{7})(?= |$)", re.MULTILINE)
_FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)


def has_conflict(text: str) -> bool:
    """Markers in a code block are somebody's example."""
    return bool(_MARKER.search(text) and _MARKER.search(_FENCED.sub("", text)))


def with_markers_indented(text: str) -> str:
    """Indents git's conflict markers, so that a new memory which quotes a conflict is not taken for one."""
    return _MARKER.sub(r" \g<0>", text) if has_conflict(text) else text
