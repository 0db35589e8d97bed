"""Reads the value of `--since` and `--until`."""

import re
import time
from datetime import datetime

from observer.base.errors import BadUsage

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def moment_of(text: str, flag: str) -> float:
    """A span counts back from now. A time with no zone is local."""
    if span := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text):
        return time.time() - float(span[1]) * _UNITS[span[2]]
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        raise BadUsage(
            f"{flag}: `{text}` is neither a span such as 90m or 2d, nor a time such as 2026-04-21T09:00"
        ) from None
