"""Finds the rule that a region of the screen matches. Whether that opens an episode is decided elsewhere."""

from __future__ import annotations

import re
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from triggers.blocks import Block
from triggers.causes import NO_CREDIT, cause_of
from triggers.profile import Profile, Role, Rule, Zone
from triggers.view import Region, View

_CHOICES = re.compile(r" (?:[❯›] |(?:[●>] )?1\. |Allow once\b|\(Y\)es/)")
_DIALOGS = ("dialog", "blocking_dialog")
_MID_TURN = ("user", "tool", "activity")
_FRAME = "─╌╭╮╰╯ "


class Signal(Struct, frozen=True):
    """A rule's match in a region of the screen."""

    rule: Rule
    region: Region
    matched: str
    used: int | None = None  # per cent of the context, from a gauge

    @property
    def alarming(self) -> bool:
        return self.used is None or self.used >= self.rule.used_at_least

    @property
    def text(self) -> str:
        """The program's words. Of a dialog, those above its choices."""
        words = self.region.readings[0]
        if self.region.zone in _DIALOGS:
            return _CHOICES.split(words, 1)[0].strip(_FRAME) or words
        return words


def region_of(notice: Block) -> Region:
    return Region("notice", notice.row, notice.readings)


def signal_in(profile: Profile, region: Region) -> Signal | None:
    """What a region shows. The profile says whether a request failed, and the server's own words may say why."""
    if signal := _first_match(profile, region):
        if signal.rule.kind == "api_error" and region.zone not in _DIALOGS:
            return _with_cause(signal)
        return signal
    relays = profile.relays
    if not (relays and region.zone in relays.zones and relays.match.search(region.readings[0])):
        return None
    cause = cause_of(*region.readings)
    return Signal(cause, region, region.readings[0]) if cause else None


def _with_cause(signal: Signal) -> Signal:
    cause = cause_of(*signal.region.readings)
    if not cause or (signal.rule.login and cause is not NO_CREDIT):
        return signal
    if cause.kind == "ceiling" and signal.region.zone == "footer":
        return signal  # a ceiling there is taken for a gauge, which no work ends
    return replace(signal, rule=replace(signal.rule, id=cause.id, kind=cause.kind, login=cause.login))


def _first_match(profile: Profile, region: Region) -> Signal | None:
    """The match of the first rule that has one, which is why specific rules stand before general ones."""
    for rule in profile.rules:
        if region.zone not in rule.zones:
            continue
        for text in region.readings:
            if (match := rule.match.search(text)) and not (rule.unless and rule.unless.search(text)):
                return Signal(rule, region, match[0], _used(match.groupdict()))
    return None


def is_dismissed(profile: Profile, text: str) -> bool:
    """Whether the profile knows a message as a harmless look-alike, such as a request that the user cancelled."""
    rules = [rule for rule in profile.rules if "notice" in rule.zones]
    return any(rule.unless and rule.unless.search(text) and rule.match.search(text) for rule in rules)


def unknown_stop(profile: Profile, view: View) -> Signal | None:
    """A dialog or a notice that no rule knows by its words, but whose place shows that it has stopped the turn."""
    if not view.recognised or view.viewer or view.ended:
        return None
    if stop := _failed_compaction(profile, view):
        return stop
    region = _blocking_dialog(profile, view) if view.dialog else _closing_notice(profile, view)
    return signal_in(profile, region) if region else None


def _failed_compaction(profile: Profile, view: View) -> Signal | None:
    """The stop by a compaction that failed in the middle of a turn: a ceiling, unless it names another cause."""
    blocks = [block for block in view.blocks if block.role != "turn_end"]
    if view.busy or view.dialog or not blocks or blocks[-1].role != "notice":
        return None
    signal = _first_match(profile, region_of(blocks[-1])) if _above_notices(blocks) in _MID_TURN else None
    if not signal or signal.rule.outcome != "failed":
        return None
    cause = cause_of(*signal.region.readings)
    kind, login = (cause.kind, cause.login) if cause else ("ceiling", False)
    rule = replace(signal.rule, kind=kind, login=login, outcome=None, delay=1)
    return Signal(rule, replace(signal.region, zone="instead_of_reply"), signal.matched)


def _blocking_dialog(profile: Profile, view: View) -> Region | None:
    dialog = next(region for region in view.live if region.zone == "dialog")
    if _above_notices(view.blocks) in ("command", "turn_end") or signal_in(profile, dialog):
        return None
    return replace(dialog, zone="blocking_dialog")


def _closing_notice(profile: Profile, view: View) -> Region | None:
    if view.busy:
        return None
    marked_end = bool(view.blocks) and view.blocks[-1].role == "turn_end"
    turn = view.blocks[:-1] if marked_end else view.blocks
    notices = [region_of(block) for block in takewhile(lambda block: block.role == "notice", reversed(turn))]
    if not notices or any(signal_in(profile, notice) for notice in notices):
        return None
    above = _above_notices(turn)
    zone: Zone
    if view.turn_failed or above in _MID_TURN or (above == "command" and marked_end):
        zone = "instead_of_reply"
    elif above in ("agent", "prose"):
        zone = "after_reply"
    else:
        return None
    return None if is_dismissed(profile, notices[0].readings[0]) else replace(notices[0], zone=zone)


def _above_notices(blocks: list[Block]) -> Role | None:
    return next((block.role for block in reversed(blocks) if block.role != "notice"), None)


def _used(groups: dict[str, str | None]) -> int | None:
    for name in ("used", "left"):
        if (figure := groups.get(name)) and figure.isdecimal():
            return int(figure) if name == "used" else 100 - int(figure)
    return None


def standing_warning(older: list[Signal | None]) -> Signal | None:
    """The lasting warning that still holds among notices with later work under them. A compaction ends it."""
    relevant = [signal for signal in older if signal and (signal.rule.lasting or signal.rule.outcome == "done")]
    return relevant[-1] if relevant and relevant[-1].rule.lasting else None
