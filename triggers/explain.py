"""Says which rule matched which row of a screen, and why a look-alike did not."""

from __future__ import annotations

from dataclasses import dataclass

from triggers.causes import CAUSES
from triggers.profile import Profile, Rule
from triggers.signals import Signal, region_of, signal_in, unknown_stop
from triggers.view import WORK, Screen, View, read_view

BY_PLACE = {"instead_of_reply", "after_reply", "blocking_dialog"}  # rules for these zones match nearly any words


@dataclass(frozen=True)
class Finding:
    """One rule's match on one row, and why it counts or does not."""

    row: int  # counted from 1
    rule: str
    kind: str
    counts: bool
    why: str
    text: str


def explain(profile: Profile, screen: Screen) -> tuple[View, list[Finding]]:
    """The screen as the profile reads it, with each match and each look-alike, from the top down."""
    view = read_view(profile, screen)
    last_work = max((block.row for block in view.blocks if block.role in WORK), default=-1)
    notices = [region_of(block) for block in view.blocks if block.role == "notice"]
    findings = []
    signals = [signal_in(profile, region) for region in notices + view.live]
    for signal in filter(None, [*signals, unknown_stop(profile, view)]):
        counts, why = _verdict(signal, view, last_work)
        findings.append(Finding(signal.region.row + 1, signal.rule.id, signal.rule.kind, counts, why, signal.text))
    worded = [rule for rule in profile.rules if not set(rule.zones) <= BY_PLACE] + list(CAUSES)
    explained = [finding.text for finding in findings]
    for number, row in enumerate(screen.rows):
        bare = row.strip(" │┃⎿└∷■✕ℹ•●✦⚠✻")
        rule = next((r for r in worded if r.match.search(row) or r.match.search(bare)), None)
        if rule and not any(" ".join(bare.split()) in text for text in explained):
            findings.append(Finding(number + 1, rule.id, rule.kind, False, _why_not(rule, view, number, row), bare))
    return view, sorted(findings, key=lambda finding: finding.row)


def _verdict(signal: Signal, view: View, last_work: int) -> tuple[bool, str]:
    region = signal.region
    if region.zone == "notice" and region.row < last_work and not signal.rule.lasting:
        return False, "history: later work stands under it"
    if not signal.alarming:
        return False, f"{signal.used}% used is under {signal.rule.used_at_least}%"
    if not view.recognised and region.zone != "tail":
        return False, "no input box or dialog is showing, so the last state is held"
    return True, f"in the {region.zone} zone"


def _why_not(rule: Rule, view: View, number: int, row: str) -> str:
    if rule.unless and rule.unless.search(row):
        return "the rule's `unless` pattern matches too"
    owner = next((block for block in reversed(view.blocks) if block.row <= number), None)
    if number >= len(view.body):
        place = "the input box or a live row"
    else:
        place = f"a block of the role `{owner.role}`" if owner else "rows whose speaker is unknown"
    return f"it stands in {place}, and the rule looks in: {', '.join(rule.zones)}"
