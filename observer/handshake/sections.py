"""The list items under each of the handshake's headings, each with its rank for when room is short."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import replace

from observer.base.paths import with_tilde
from observer.handshake.budget import NEVER, RULES, Item
from observer.handshake.current_task import current_task
from observer.handshake.quoting import file_name, quotation, safe
from observer.handshake.situation import PROMPTERS, current_reason
from observer.state.records import REQUESTS, RULE_LIFE, Capsule, Fact, day
from observer.state.tags import UNCOMMITTED
from observer.text.abridging import restored, within
from observer.text.words import clip, counted
from triggers.profile import Kind

MOST_DONE, MOST_DECISIONS, MOST_FILES = 8, 6, 8
LONGEST_STOP, LONGEST_PLAIN = 260, 238
LAPSE_NOTICE = 7 * 86400
SPIRAL_AT = 3
_EPISODES: dict[Kind, str] = {
    "compaction": "compaction",
    "rate_limit": "rate-limit episode",
    "api_error": "API-error episode",
}


def items_of(capsule: Capsule, now: float) -> list[Item]:
    """In the order in which they are shown."""
    return [
        *current_task(capsule),
        *_stopped_at(capsule),
        *_pending(capsule),
        *_done(capsule),
        *_rules(capsule, now),
        *_decisions(capsule),
        *_files(capsule),
        *_context(capsule),
        *_lapsed_rules(capsule, now),
    ]


def _plain(heading: str, text: str, rank: float, count: int = 1) -> Item:
    return Item(heading, (f"- {clip(safe(text), LONGEST_PLAIN)}",), rank, count)


def _quoted(heading: str, fact: Fact, rank: float, remark: str = "") -> Item:
    return Item(heading, (f"- {quotation(fact, remark)}",), rank)


def _with_ages(facts: list[Fact]) -> Iterator[tuple[int, Fact]]:
    """In their own order, each with its place counted from the newest."""
    return ((len(facts) - 1 - index, fact) for index, fact in enumerate(facts))


def _stopped_at(capsule: Capsule) -> Iterator[Item]:
    for fact in _last_words(capsule):
        brief = replace(fact, text=within(restored(fact.text, fact.weights), LONGEST_STOP))
        yield _quoted("Stopped at", brief, 1, _when_said(capsule, fact))
    for fact in capsule.of("stopped"):
        yield _quoted("Stopped at", fact, 1, "" if fact.source == "note" else _when_said(capsule, fact))
    for fact in capsule.of("doing"):
        yield _plain("Stopped at", fact.text if fact.tag else f"Running: `{fact.text}`", 2)


def _last_words(capsule: Capsule) -> list[Fact]:
    """The newest message, with the one before it where it says too little alone or answers somebody else."""
    said = capsule.of("reply", "screen")
    if not said:
        return []
    last = said[-1]
    if last.tag in PROMPTERS:
        return [*[fact for fact in said if fact.tag not in PROMPTERS][-1:], last]
    if last.tag == "passing" and last.weight <= 2:
        return [fact for fact in said[-2:] if fact.turn == last.turn]
    return [last]


def _when_said(capsule: Capsule, fact: Fact) -> str:
    if fact.kind == "screen":
        return ""
    if fact.tag in PROMPTERS:
        return f"after {PROMPTERS[fact.tag]}"
    if fact.turn < capsule.counters.turn:
        return "before the user's latest message"
    return ""


def _pending(capsule: Capsule) -> Iterator[Item]:
    for place, fact in enumerate(capsule.of("todo")):
        if fact.tag == "active":
            yield _plain("Pending", f'Todo, in progress: "{fact.text}"', 2)
        else:
            yield _plain("Pending", f'Todo: "{fact.text}"', 3 + place / 2)
    for fact in capsule.of("plan"):
        yield _plain("Pending", f"The approved plan is in {with_tilde(fact.text)}", 3)
    reason = current_reason(capsule)
    if not (reason and reason.kind == "exit"):  # its jobs end with the program
        for fact in capsule.of("job"):
            yield _plain(
                "Pending", f"Started in the background in turn {fact.turn}, and not seen to end: `{fact.text}`", 4
            )
    for age, fact in _with_ages(capsule.of("pending", "offer")):
        remark = "not answered" if fact.kind == "offer" else ""
        yield _quoted("Pending", fact, 3 if fact.speaker == "user" else 3 + age * 0.2, remark)


def _done(capsule: Capsule) -> Iterator[Item]:
    facts = capsule.of("done")
    ranks = {fact.id: 5 + age * (0.35 if fact.tag == "commit" else 0.7) for age, fact in _with_ages(facts)}
    shown = sorted(ranks, key=ranks.__getitem__)[:MOST_DONE]
    for fact in facts:
        rank = ranks[fact.id] if fact.id in shown else NEVER
        if fact.tag == "todo":
            yield _plain("Done", f'Todo: "{fact.text}"', rank)
        elif fact.speaker != "observer":
            yield _quoted("Done", fact, rank)
        elif fact.detail == "pull request":
            yield _plain("Done", fact.text, rank)
        else:
            yield _plain("Done", f'{f"Commit {fact.detail}".strip()}: "{fact.text}"', rank)


def _time_left(rule: Fact, now: float) -> float:
    return NEVER if rule.source == "note" else rule.at + RULE_LIFE - now


def _rules(capsule: Capsule, now: float) -> Iterator[Item]:
    for age, fact in _with_ages(capsule.of("rule")):
        left = _time_left(fact, now)
        if left <= 0:
            continue
        remarks = []
        if fact.session != capsule.session or left < LAPSE_NOTICE:
            remarks.append(f"said {day(fact.at)}")
        if left < LAPSE_NOTICE:
            remarks.append(f"unless repeated, lapses {day(fact.at + RULE_LIFE)}")
        yield _quoted(RULES, fact, 0.5 + age / 1000, "; ".join(remarks))
    if over_cap := sum(now - said < RULE_LIFE for said in capsule.over_cap.values()):
        yield _plain(RULES, "", NEVER, over_cap)


def _lapsed_rules(capsule: Capsule, now: float) -> Iterator[Item]:
    for fact in capsule.of("rule"):
        if _time_left(fact, now) <= 0 and capsule.updated - fact.at - RULE_LIFE < LAPSE_NOTICE:
            yield Item(
                "Context", (f"- A rule that lapsed after 30 days. {quotation(fact, f'said {day(fact.at)}')}",), 6
            )


def _decisions(capsule: Capsule) -> Iterator[Item]:
    requested = " ".join(fact.text for fact in capsule.of(*REQUESTS)[-1:])
    facts = [fact for fact in capsule.of("decision") if fact.detail or fact.text not in requested]
    for age, fact in _with_ages(facts):
        yield _quoted("Decisions", fact, 5.2 + age * 0.4 if age < MOST_DECISIONS else NEVER)


def _files(capsule: Capsule) -> Iterator[Item]:
    """Newest first, several to a line, with what is not committed yet on top."""
    facts = capsule.of("file")[::-1]
    outside = [fact.text for fact in facts if fact.text.startswith("/") and not fact.detail]
    if len(outside) > 1 and (shared := posixpath.commonpath(outside)).count("/") > 2:
        facts = [replace(fact, detail=shared) if fact.text in outside else fact for fact in facts]
    facts.sort(key=lambda fact: fact.tag != UNCOMMITTED)
    shown = sorted(facts[:MOST_FILES], key=lambda fact: (fact.tag != UNCOMMITTED, fact.tag, fact.detail))
    rank = 4
    for (state, project), group in groupby(shown, lambda fact: (fact.tag, fact.detail)):
        remark = ", ".join(filter(None, ("edited", state, project and f"in {clip(with_tilde(project), 110)}")))
        paths = [with_tilde(fact.text.removeprefix(f"{project}/") if project else fact.text) for fact in group]
        for line in _in_lines([*map(file_name, paths)], LONGEST_PLAIN - len(remark) - 3):
            yield _plain("Files", f"{', '.join(line)} ({remark})", rank, len(line))
            rank += 2
    if facts[MOST_FILES:]:
        yield _plain("Files", "", NEVER, len(facts[MOST_FILES:]))


def _in_lines(paths: list[str], width: int) -> list[list[str]]:
    lines: list[list[str]] = []
    for path in paths:
        if not lines or len(", ".join([*lines[-1], path])) > width:
            lines.append([])
        lines[-1].append(path)
    return lines


def _context(capsule: Capsule) -> Iterator[Item]:
    for fact in capsule.of("check"):
        yield _plain("Context", _last_check(capsule, fact), 4.5)
    for fact in capsule.notes("reference"):
        yield _quoted("Context", replace(fact, text=clip(fact.text, 200)), 6, "noted reference")
    for fact in capsule.of("context"):
        if fact.tag == "failure" and fact.count >= SPIRAL_AT:
            yield _plain(
                "Context", f"`{fact.text}` failed {fact.count} times in a row: {fact.detail}".rstrip(": "), 4.5
            )
        elif fact.speaker == "observer" and not fact.tag and fact.v > 1:
            yield _plain("Context", fact.text, 1)
    for fact in capsule.of("condition"):
        yield _plain("Context", fact.text, 4.5)
    for fact in capsule.of("reply")[-1:]:
        if fact.count + 1 >= SPIRAL_AT and fact.tag not in PROMPTERS:
            yield _plain("Context", f"The agent gave the same reply {fact.count + 1} times in a row", 4.5)
    counts = capsule.episode_counts
    if told := [counted(counts[kind], noun) for kind, noun in _EPISODES.items() if counts.get(kind)]:
        yield _plain("Context", "; ".join(told) + " in the latest session", 8)


def _last_check(capsule: Capsule, check: Fact) -> str:
    outcome: str = check.tag
    if check.tag == "failed" and check.count >= SPIRAL_AT:
        outcome = f"failed the same way {check.count} times in a row"
    elif check.tag == "passed" and check.count:
        outcome = "passed, after failing"
    edited_since = any(fact.at > check.at for fact in capsule.of("file"))
    label = "Last check, before the latest edits" if edited_since else "Last check"
    return f"{label}: `{check.text}` {outcome}: {check.detail}".removesuffix(": ")
