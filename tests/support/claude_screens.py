"""Draws Claude Code's screen, and follows a sequence of screens."""

import textwrap
from datetime import UTC, datetime

from triggers.detector import Detector
from triggers.profile import built_in
from triggers.view import Screen

NOW = datetime(2026, 12, 25, 20, 0, tzinfo=UTC).timestamp()
WIDTHS = (44, 60, 80, 120, 200)
PROMPT, REPLY = (
    "❯ Tidy the parser and keep its public names",
    "● Starting with the tokenizer, which is the largest part.",
)


def claude(*blocks, width=80, footer="? for shortcuts", typed=""):
    rows = []
    for block in blocks:
        for line in block.split("\n"):
            rows += textwrap.wrap(
                line, width, subsequent_indent="     " if "⎿" in line else "  ", break_on_hyphens=False
            )
        rows.append("")
    return Screen([*rows, "─" * width, f"❯ {typed}".strip(), "─" * width, f"  {footer}"], width, alternate=True)


def follow(*screens, profile="claude"):
    detector, changes = Detector(built_in(profile)), []
    for index, screen in enumerate(screens):
        changes += detector.look(screen, NOW + 2 * index).changes
    return detector, [change.episode for change in changes if change.opened]
