"""Finds the reason, if any, why it is not safe to type into a screen. Pure."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile

from triggers.kinds import ERRORS
from triggers.profile import Profile, Rule
from triggers.signals import region_of, signal_in
from triggers.view import View

HALF_TYPED = "the input box holds half-typed text"
_STYLE = re.compile(r"\x1b\[([\d;:]*)m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")
_COLOUR = re.compile(r"\b[345]8;(?:5;\d+|2;\d+;\d+;\d+)")


def obstacle(profile: Profile, view: View, greyed: Sequence[str] = ()) -> str | None:
    """None only at an idle, empty prompt. `greyed` holds the texts that are drawn dim, as a suggestion is."""
    if found := obstacle_to_enter(profile, view):
        return found
    return half_typed(profile, view, greyed)


def obstacle_to_fallback(profile: Profile, view: View, greyed: Sequence[str] = ()) -> str | None:
    """None only where the program has stopped: at an empty prompt, or at its limit's menu.

    One that merely waits for the reset has stopped too.
    """
    live = [signal for region in view.live if (signal := signal_in(profile, region))]
    errors = [signal for signal in live if signal.rule.kind in ERRORS]
    menus = [signal for signal in errors if signal.region.zone == "dialog"]
    reasons = (
        (view.ended, "the agent has ended, and a bare shell has the pane"),
        (any(each not in menus and not each.rule.resumes_itself for each in errors), "the program is retrying"),
        (view.dialog and not menus, "a menu other than the limit's is open"),
        (view.viewer, "the program's view is scrolled back"),
        (view.busy and not menus, "the agent is busy"),
        (view.input is None and not menus, "no input box is recognised on the screen"),
    )
    return next((reason for holds, reason in reasons if holds), None) or half_typed(profile, view, greyed)


def half_typed(_: Profile, view: View, greyed: Sequence[str]) -> str | None:
    if view.input and ("".join(view.input.split()) not in greyed or view.input.startswith("[")):
        return HALF_TYPED
    return None


def obstacle_to_enter(profile: Profile, view: View) -> str | None:
    live = [signal for region in view.live if (signal := signal_in(profile, region))]
    kinds = {signal.rule.kind for signal in live}
    closing = takewhile(lambda block: block.role in ("notice", "turn_end", "chrome"), reversed(view.blocks))
    notices = [signal_in(profile, region_of(block)) for block in closing if block.role == "notice"]
    reasons = (
        (view.ended, "the agent has ended, and a bare shell has the pane"),
        (view.dialog and "rate_limit" in kinds, "a limit menu is open"),
        (view.dialog and "waiting" in kinds, "a permission prompt or a question is open"),
        (view.dialog, "a menu is open"),
        ("compaction" in kinds, "a compaction is running"),
        (
            kinds.intersection(ERRORS) or any(signal and _will_resume(signal.rule, view) for signal in notices),
            "the program says that it will continue by itself",
        ),
        (view.viewer, "the program's view is scrolled back"),
        (view.starting, "the program is still starting"),
        (view.busy, "the agent is busy"),
        (view.input is None or profile.layout.input_hides == "unknown", "no input box is recognised on the screen"),
    )
    return next((reason for holds, reason in reasons if holds), None)


def _will_resume(rule: Rule, view: View) -> bool:
    if not (rule.resumes_itself and rule.while_footer):
        return rule.resumes_itself
    footer = " ".join(reading for region in view.live if region.zone == "footer" for reading in region.readings)
    return bool(rule.while_footer.search(footer))


def greyed_texts(styled: str) -> list[str]:
    """Without white space. A program may draw its own cursor, in reverse, over the first character."""
    texts = []
    dim = False
    reverse = False
    cursor = ""
    for index, part in enumerate(_STYLE.split(styled)):
        if part is None:  # a link or a title, which sets no style
            continue
        if index % 2:
            for code in _COLOUR.sub("39", part).split(";"):
                dim = code == "2" or (dim and code not in ("", "0", "22"))
                reverse = code == "7" or (reverse and code not in ("", "0", "27"))
        elif part:
            if dim:
                first_line = part.partition("\n")[0]
                texts.append("".join((cursor + first_line).split()))
            cursor = part if reverse and len(part) == 1 else ""
    return texts
