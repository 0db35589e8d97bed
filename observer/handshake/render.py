"""The capsule as Markdown: two lines that set the scene, the headings, and then the conversation."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import structs

from observer.base.paths import with_tilde
from observer.handshake.budget import FINISHED_SIZE, Budget, Item, choose, under_headings
from observer.handshake.conversation import conversation
from observer.handshake.quoting import safe, wrapped
from observer.handshake.sections import items_of, rule_items
from observer.handshake.situation import second_line
from observer.state.notes import with_notes
from observer.state.records import Capsule, Fact, fact_id
from observer.text.words import clip, counted

TITLE = "# Handshake: "
RULES_SHARE = 1 / 3
HEADINGS_SHARE = 0.5  # of the room, before finished things have to compete with the conversation
ESSENTIAL = 4  # items up to this rank come before the conversation, whatever room they take
LONGEST_NOTICE = 150


def render_handshake(
    name: str,
    capsule: Capsule,
    now: float,
    budget: Budget | None = None,
    with_conversation: bool = True,
    rules: Sequence[Fact] = (),
    summarised_since: float | None = None,
) -> str:
    """`rules` are those of the vault that cover this agent.

    `summarised_since` says that the reader has its program's own summary of the work from that time on.
    """
    capsule, whole = _with_rules(with_notes(capsule), rules), budget or Budget.of()
    for_rules = _room_for_rules(whole.characters)
    utmost = whole
    if capsule.counters.answered:
        whole = structs.replace(whole, characters=min(whole.characters, FINISHED_SIZE))
    head = [_title(name, capsule, now), second_line(capsule, now)]
    room = whole.after([*head, " " * LONGEST_NOTICE])
    items = [_wrapped(item, whole.width) for item in items_of(capsule, min(whole.characters, whole.size))]
    if summarised_since is not None:
        items = [item for item in items if item.heading != "Stopped at"]
    kept = choose(items, room, for_rules)
    if with_conversation:
        fitting = choose(kept, room.part(HEADINGS_SHARE), for_rules)
        kept = [item for item in kept if item.rank <= ESSENTIAL or item in fitting or not capsule.counters.turn]
    lines = under_headings(kept)
    cut: Counter[str] = Counter()
    for item in items:
        if item not in kept:
            cut[item.heading.lower()] += item.count
    left_out = [f"{count} {heading}" for heading, count in cut.items()]
    if with_conversation:
        quoted = {item.quotes: item.heading for item in kept}
        turns, abridged = conversation(
            capsule,
            lines,
            quoted,
            room.after(lines),
            utmost.after([*head, " " * LONGEST_NOTICE, *lines]),
            summarised_since,
        )
        lines += turns
        left_out += [counted(count, noun) for noun, count in (+abridged).items()]
    if left_out:
        lines.append(_cut_notice(name, left_out))
    return "\n".join(head + lines) + "\n"


def render_rules(rules: Sequence[Fact], budget: Budget) -> list[str]:
    """The standing rules alone."""
    items = [_wrapped(item, budget.width) for item in rule_items(_with_rules(Capsule(""), rules))]
    return under_headings(choose(items, budget, _room_for_rules(budget.characters)))


def rules_left_out(capsule: Capsule, rules: Sequence[Fact], size: int) -> int:
    """How many standing rules a handshake of this size has no room for."""
    budget = Budget.of(size)
    items = [_wrapped(item, budget.width) for item in rule_items(_with_rules(with_notes(capsule), rules))]
    return sum(item.count for item in items) - len(choose(items, budget, _room_for_rules(size)))


def _room_for_rules(size: int) -> Budget:
    """A limit in bytes, or a finished turn, cuts the conversation and not the rules."""
    return Budget.of(size).part(RULES_SHARE)


def _with_rules(capsule: Capsule, rules: Sequence[Fact]) -> Capsule:
    """Each takes the place of the same words, observed or noted."""
    if not rules:
        return capsule
    added = {fact_id("rule", rule.text): structs.replace(rule, session=capsule.session) for rule in rules}
    others = {
        key: fact
        for key, fact in capsule.facts.items()
        if fact.kind != "rule" or fact_id("rule", fact.text) not in added
    }
    return structs.replace(capsule, facts=others | added)


def _title(name: str, capsule: Capsule, now: float) -> str:
    moment = datetime.fromtimestamp(capsule.updated or now, UTC).strftime("%Y-%m-%d %H:%M UTC")
    place = clip(safe(with_tilde(capsule.project)), 100) if capsule.project.startswith("/") else ""
    branch = "".join(f" ({clip(safe(fact.text), 40)})" for fact in capsule.of("branch")[-1:])
    return TITLE + " · ".join(filter(None, [clip(safe(name), 50), place + branch, moment]))


def _wrapped(item: Item, width: int) -> Item:
    return structs.replace(item, lines=tuple(part for line in item.lines for part in wrapped(line, width)))


def _cut_notice(name: str, left_out: list[str]) -> str:
    counts = ", ".join(left_out)
    where = f"see `tmbridge log {shlex.quote(clip(safe(name), 40))} --steps`"
    return f"Cut to fit ({clip(counts, LONGEST_NOTICE - len(where) - 16)}): {where}"
