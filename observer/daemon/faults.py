"""The daemon's log, and the unexpected errors that it keeps to one agent or pane while the rest go on."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import structlog

from observer.base.encoding import storable
from observer.base.errors import Problem, cause_of
from observer.redaction.masking import redact
from observer.text.words import clip, one_line

log = structlog.get_logger()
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
            log.error(f"{step} failed", agent=owner, exc_info=error)

    def warnings(self) -> dict[str, list[Problem]]:
        """By owner."""
        found: dict[str, list[Problem]] = {}
        for (owner, _), (warning, at) in self._recent.items():
            if time.monotonic() - at < SHOWN_FOR:
                found.setdefault(owner, []).append(warning)
        return found


class _Stderr:
    """A closed terminal or a full disk must not stop the daemon, and an error's text may quote a screen."""

    def write(self, text: str) -> None:
        with suppress(OSError):
            os.write(2, text.encode(errors="replace"))

    def flush(self) -> None:
        pass


def _redacted(_: object, __: str, event: structlog.typing.EventDict) -> structlog.typing.EventDict:
    return {key: redact(value) if key in ("event", "exception", "agent") else value for key, value in event.items()}


def start_logging() -> None:
    colours = sys.stderr.isatty() and not os.environ.get("NO_COLOR")
    stamps = (
        [] if os.environ.get("JOURNAL_STREAM") else [structlog.processors.TimeStamper("%Y-%m-%d %H:%M:%S", utc=False)]
    )
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            *stamps,
            structlog.processors.format_exc_info,  # plain: a rich traceback prints local variables, and those hold screens
            _redacted,
            structlog.dev.ConsoleRenderer(colors=colours, exception_formatter=structlog.dev.plain_traceback),
        ],
        logger_factory=structlog.WriteLoggerFactory(_Stderr()),  # type: ignore[arg-type]
    )
