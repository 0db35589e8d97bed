"""The daemon's own log, on standard error."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

import structlog

from observer.redaction.masking import redact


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
