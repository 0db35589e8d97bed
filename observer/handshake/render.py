"""The capsule as Markdown: two lines that set the scene, the headings, and then the conversation."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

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
NAME_IN_TITLE = 50  # characters


def render_handshake(
    name: str,
    capsule: Capsule,
    now: float,
    budget: Budget | None = None,
    rules: Sequence[Fact] = (),
    summarised_since: float | None = None,
) -> str:
    """The handshake's text. `rules` are those of the vault that cover this agent.

    `summarised_since` says that the reader has its program's own summary of the work from that time on.
    """
    capsule = _with_rules(with_notes(capsule), rules)
    head = [_title(name, capsule, now), second_line(capsule, now)]
    reserved = [*head, " " * LONGEST_NOTICE]
    whole = usual = budget or Budget.of()
    if capsule.counters.answered:
        usual = replace(whole, characters=min(whole.characters, FINISHED_SIZE))
    room, for_rules = usual.after(reserved), _room_for_rules(whole.characters)

    items = _wrapped(items_of(capsule, min(usual.characters, usual.size)), usual.width)
    if summarised_since is not None:
        items = [item for item in items if item.heading != "Stopped at"]
    kept = choose(items, room, for_rules)
    if capsule.counters.turn:
        fitting = choose(kept, room.part(HEADINGS_SHARE), for_rules)
        kept = [item for item in kept if item.rank <= ESSENTIAL or item in fitting]
    lines = under_headings(kept)

    quoted = {item.quotes: item.heading for item in kept}
    utmost = whole.after([*reserved, *lines])
    turns, abridged = conversation(capsule, lines, quoted, room.after(lines), utmost, summarised_since)
    notice = _cut_notice(name, [item for item in items if item not in kept], abridged)
    return "\n".join([*head, *lines, *turns, *notice]) + "\n"


def render_rules(rules: Sequence[Fact], budget: Budget) -> list[str]:
    """The standing rules alone."""
    items = _wrapped(rule_items(_with_rules(Capsule(""), rules)), budget.width)
    return under_headings(choose(items, budget, _room_for_rules(budget.characters)))


def rules_left_out(capsule: Capsule, rules: Sequence[Fact], size: int) -> int:
    """How many standing rules a handshake of this size has no room for."""
    budget = Budget.of(size)
    items = _wrapped(rule_items(_with_rules(with_notes(capsule), rules)), budget.width)
    return sum(item.count for item in items) - len(choose(items, budget, _room_for_rules(size)))


def _room_for_rules(size: int) -> Budget:
    """The rules' share of the full size. A limit in bytes, or a finished turn, cuts only the conversation."""
    return Budget.of(size).part(RULES_SHARE)


def _with_rules(capsule: Capsule, rules: Sequence[Fact]) -> Capsule:
    """The capsule with the vault's rules. Each takes the place of the same words, observed or noted."""
    if not rules:
        return capsule
    added = {fact_id("rule", rule.text): replace(rule, session=capsule.session) for rule in rules}
    others = {
        key: fact
        for key, fact in capsule.facts.items()
        if fact.kind != "rule" or fact_id("rule", fact.text) not in added
    }
    return replace(capsule, facts=others | added)


def _title(name: str, capsule: Capsule, now: float) -> str:
    moment = datetime.fromtimestamp(capsule.updated or now, UTC).strftime("%Y-%m-%d %H:%M UTC")
    place = clip(safe(with_tilde(capsule.project)), 100) if capsule.project.startswith("/") else ""
    branch = "".join(f" ({clip(safe(fact.text), 40)})" for fact in capsule.of("branch")[-1:])
    return TITLE + " · ".join(filter(None, [clip(safe(name), NAME_IN_TITLE), place + branch, moment]))


def _wrapped(items: Iterable[Item], width: int) -> list[Item]:
    return [replace(item, lines=tuple(part for line in item.lines for part in wrapped(line, width))) for item in items]


def _cut_notice(name: str, dropped: list[Item], abridged: Counter[str]) -> list[str]:
    """The last line, if any items, turns or steps were left out."""
    cut: Counter[str] = Counter()
    for item in dropped:
        cut[item.heading.lower()] += item.count
    counts = [f"{count} {heading}" for heading, count in cut.items()]
    counts += [counted(count, noun) for noun, count in abridged.items() if count > 0]
    if not counts:
        return []
    where = f"see `tmbridge log {shlex.quote(clip(safe(name), 40))} --steps`"
    return [f"Cut to fit ({clip(', '.join(counts), LONGEST_NOTICE - len(where) - 16)}): {where}"]
