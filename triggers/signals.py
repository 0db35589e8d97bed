"""Finds the rule that a region of the screen matches. Whether that opens an episode is decided elsewhere."""

from __future__ import annotations

from dataclasses import dataclass

from triggers.blocks import Block
from triggers.profile import Profile, Rule
from triggers.view import Region


@dataclass(frozen=True)
class Signal:
    """A rule's match in a region of the screen."""

    rule: Rule
    region: Region
    matched: str
    used: int | None = None  # per cent of the context, from a gauge

    @property
    def alarming(self) -> bool:
        return self.used is None or self.used >= self.rule.used_at_least


def region_of(notice: Block) -> Region:
    return Region("notice", notice.row, notice.readings)


def signal_in(profile: Profile, region: Region) -> Signal | None:
    """The first rule that matches wins, so specific rules stand before general ones."""
    for rule in profile.rules:
        if region.zone not in rule.zones:
            continue
        for text in region.readings:
            if (match := rule.match.search(text)) and not (rule.unless and rule.unless.search(text)):
                return Signal(rule, region, match[0], _used(match.groupdict()))
    return None


def _used(groups: dict[str, str | None]) -> int | None:
    for name in ("used", "left"):
        if (figure := groups.get(name)) and figure.isdecimal():
            return int(figure) if name == "used" else 100 - int(figure)
    return None


def standing_warnings(older: list[Signal | None]) -> list[Signal]:
    """Of the notices with later work under them, a lasting warning still holds, unless a compaction came after it."""
    relevant = [signal for signal in older if signal and (signal.rule.lasting or signal.rule.outcome == "done")]
    return [signal for signal in relevant[-1:] if signal.rule.lasting]
