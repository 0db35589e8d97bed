"""Standing rules. Only the user's own typing makes one, and only their plain words retire one."""

from __future__ import annotations

import re

from observer.extraction.draft import Draft

PLAINLY = 0.55  # the least that a sentence must have to do with a rule to lift it
_LEAD_IN = re.compile(r"(?i)^(?:[-*•] |\d{1,2}[.)] |(?:and|but|also|btw|oh|so|ok|okay)\b,? )+")
# What a user changes when they replace a rule: whether it forbids or demands, or the figure in a limit.
_SETTING = re.compile(
    r"^(?:actually |from now on |please )*(?:never|always|don ?t|do not)? ?"
    r"|(?:(?<=under )|(?<=below )|(?<=over )|(?<=than )|(?<=most )|(?<=least ))\d+| instead$| from now on$"
)


def add_rule(draft: Draft, sentence: str) -> None:
    """Adds the user's sentence as a rule.

    A rule that is said again counts for more. One that differs only in its setting takes the older one's place.
    """
    rule = draft.fact("rule", _LEAD_IN.sub("", sentence), "user")
    about = _without_setting(rule.text)
    draft.retire(
        fact
        for fact in draft.of("rule")
        if fact.id != rule.id and fact.turn < rule.turn and _without_setting(fact.text) == about
    )
    draft.tally(rule)


def lift_rule(draft: Draft, sentence: str) -> bool:
    """Retires the one rule that the sentence plainly lifts. If two fit as well, both stand."""
    earlier = [fact for fact in draft.of("rule") if fact.turn < draft.counters.turn]
    fits = [draft.classifier.lifts(sentence, fact.text) for fact in earlier]
    best = max(fits, default=0)
    if best < PLAINLY or fits.count(best) > 1:
        return False
    draft.retire([earlier[fits.index(best)]])
    return True


def _without_setting(rule: str) -> str:
    return _SETTING.sub("", " ".join(re.findall(r"\w+", rule.lower())))
