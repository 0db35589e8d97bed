"""Builds ledger rows, each with a sentence that a person can read."""

from __future__ import annotations

import re

import msgspec

from observer.redaction.masking import redact
from observer.state.fact_kinds import FACT_KINDS
from observer.state.records import Act, Capsule, Data, Delivery, Fact, Row, Source, stamp
from observer.text.words import clip, one_line
from triggers.detector import QUIT_RULE
from triggers.episodes import Change, Episode
from triggers.kinds import EPISODE_KINDS

MOST_OPEN_ITEMS = 10
LONGEST_EPISODE_TEXT = 300
LONGEST_FAULT = 500
NO_LONGER = "Earlier facts no longer hold."
NOTHING_NEW = "The conversation moved on."
_RULED_LINE = re.compile("[─╌╭╮╰╯]{3,}")
_PLACES = {kind: place for place, kind in enumerate(FACT_KINDS)}


def _stored_words(episode: Episode) -> str:
    words = one_line(_RULED_LINE.sub(" ", redact(episode.text)))
    if episode.kind == "waiting" and len(words) > LONGEST_EPISODE_TEXT:
        return "…" + words[1 - LONGEST_EPISODE_TEXT :]  # the question stands last, under a command or a diff
    return clip(words, LONGEST_EPISODE_TEXT)


def episode_row(change: Change, source: Source = "screen") -> Row:
    """The row for an episode that has opened, changed or ended."""
    episode = msgspec.structs.replace(change.episode, text=_stored_words(change.episode))
    row = Row(timestamp=stamp(episode.until or episode.at), event="", source=source, data=Data(episode=episode))
    kind = EPISODE_KINDS[episode.kind]
    resets = f"; resets at {episode.resets_at}" if episode.resets_at else ""
    if change.opened:
        row.episode = episode.kind
        row.event = "The agent was quit." if episode.rule == QUIT_RULE else f"{kind.opening} ({episode.rule}){resets}."
        row.event_code = "ERROR" if kind.is_error else "STATE_CHANGE"
        row.needs_operator = "DECISION" if kind.need == "answer" or episode.login else None
    elif episode.until is None:
        row.event = f"The {kind.noun} goes on{resets}."
    elif episode.failed:
        row.event = f"The {kind.noun} failed after {episode.until - episode.at:.0f} s."
    else:
        row.event = kind.closing or f"The {kind.noun} ended after {episode.until - episode.at:.0f} s."
    return row


def facts_row(data: Data, at: float, source: Source) -> Row:
    """The row for facts that were observed. The one that comes first in `FACT_KINDS` gives its sentence."""
    labelled = [fact for fact in data.add if FACT_KINDS[fact.kind].label]
    if not labelled:
        return Row(timestamp=stamp(at), event=NO_LONGER if data.retire else NOTHING_NEW, source=source, data=data)
    first = min(labelled, key=lambda fact: _PLACES[fact.kind])
    label = first.key if first.kind == "call" and first.key else FACT_KINDS[first.kind].label
    event = f"{label}: {clip(one_line(first.text), 160)}"
    if others := sum(FACT_KINDS[fact.kind].counted for fact in data.add if fact is not first):
        event += f" (+{others} more)"
    return Row(timestamp=stamp(at), event=event, source=source, author=first.speaker, data=data)


def is_only_steps(row: Row) -> bool:
    """Whether a row tells of tool calls and of nothing else."""
    sorts = {FACT_KINDS[fact.kind].sort for fact in row.data.add}
    return bool(sorts) and not row.data.counters and sorts <= {"step", "tally"}


def delivery_row(delivery: Delivery) -> Row:
    what = {
        "hook": "Delivered the warm start by hook",
        "file": "Delivered the warm start in a file",
        "pointer": "Typed a pointer to the handshake",
        "typed": "Typed the warm start",
    }[delivery.route]
    return Row(
        timestamp=stamp(delivery.at), event=f"{what} ({delivery.size} characters).", data=Data(delivery=delivery)
    )


def act_row(act: Act, into: str | None = None) -> Row:
    """The row for something that we did to an agent. `into` is the program that a reboot starts."""
    what = {
        "reanchor": "Automatic re-anchor after a compaction",
        "resume": "Automatic resume",
        "nudge": "Automatic nudge after an early stop",
        "return": f"Return to {into}",
    }.get(act.kind) or (f"Reboot as {into}" if into else "Reboot")
    act = msgspec.structs.replace(act, fault=clip(redact(act.fault), LONGEST_FAULT))
    row = Row(timestamp=stamp(act.at), event=f"{what}.", data=Data(act=act))
    if act.fault:
        return msgspec.structs.replace(
            row, event=f"{what} failed: {act.fault}.", event_code="ERROR", needs_operator="CHECK"
        )
    return row


def open_facts(capsule: Capsule) -> list[Fact]:
    """A capsule's open items. The noted ones come last, and so are the last to be cut."""
    return capsule.of("todo", "pending") + capsule.notes("open", "next")


def open_items(capsule: Capsule) -> list[str]:
    """The latest open items, as a ledger row lists them."""
    return [clip(fact.text, 120) for fact in open_facts(capsule)[-MOST_OPEN_ITEMS:]]
