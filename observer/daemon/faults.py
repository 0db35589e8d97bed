"""The daemon's log, and the unexpected errors that it keeps to one agent or pane while the rest go on."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from observer.base.errors import Problem, cause_of
from observer.base.files import storable
from observer.redaction.masking import redact
from observer.text.words import clip, one_line

log = logging.getLogger("tmbridge")
SHOWN_FOR = 300  # seconds after it last happened, since a step that works again may have missed something
LONGEST_CAUSE = 200
NO_AGENT = ""  # the owner of a fault that is no one agent's


def describe(error: BaseException) -> str:
    return clip(one_line(redact(storable(cause_of(error)))), LONGEST_CAUSE)


class Faults:
    """The steps that have failed lately, by their owner: an agent's name, a pane, or the daemon."""

    def __init__(self) -> None:
        self._recent: dict[tuple[str, str], tuple[Problem, float]] = {}
        self._logged: set[tuple[str, str, type]] = set()

    @contextmanager
    def guard(self, step: str, owner: str = NO_AGENT) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.add(step, owner, error)

    def add(self, step: str, owner: str, error: Exception) -> None:
        self._recent[owner, step] = (
            Problem(f"{step} failed ({describe(error)})", "see the daemon's log"),
            time.monotonic(),
        )
        self.log_once(step, owner, error)

    def log_once(self, step: str, owner: str, error: Exception) -> None:
        if (owner, step, type(error)) not in self._logged:
            self._logged.add((owner, step, type(error)))
            log.error(f"{owner}: {step} failed".removeprefix(": "), exc_info=error)

    def warnings(self) -> dict[str, list[Problem]]:
        """The warnings of recent faults, by owner."""
        found: dict[str, list[Problem]] = {}
        for (owner, _), (warning, at) in self._recent.items():
            if time.monotonic() - at < SHOWN_FOR:
                found.setdefault(owner, []).append(warning)
        return found


class _RedactingHandler(logging.Handler):
    """Writes the log to standard error, without the secrets that an error's text may quote from a screen."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # a closed terminal or a full disk must not stop the daemon
            os.write(2, f"{redact(self.format(record))}\n".encode(errors="replace"))


def start_logging() -> None:
    stamp = "" if os.environ.get("JOURNAL_STREAM") else "{asctime} "  # systemd's journal adds its own
    handler = _RedactingHandler()
    handler.setFormatter(logging.Formatter(stamp + "{levelname:7} {message}", "%Y-%m-%d %H:%M:%S", "{"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
