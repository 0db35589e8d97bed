"""The list items under each of the handshake's headings, each with its rank for when room is short."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import replace

from observer.base.paths import with_tilde
from observer.handshake.budget import NEVER, RULES, Item
from observer.handshake.conversation import TELLING, is_cleared_between
from observer.handshake.quoting import PROMPTERS, call_and_end, file_name, quotation, safe, told
from observer.handshake.situation import current_reason
from observer.state.fact_kinds import STEPS
from observer.state.records import Capsule, Fact, day, unreported
from observer.state.tags import UNCOMMITTED
from observer.text.abridging import ends, restored, stored, without_rules
from observer.text.words import clip, counted
from triggers.kinds import EPISODE_KINDS

MOST_DONE, MOST_DECISIONS, MOST_EDITED, MOST_READ, MOST_CHECKS = 8, 6, 24, 10, 5
LONGEST_PLAIN, LONGEST_CALL, LONGEST_LIST = 238, 420, 600
RECENT_TURNS = 3  # for which what was decided or put off stands under its heading
HISTORY_TURNS = 10  # for which a plan, or a list that was left behind, is still mentioned
STALE_REMARK = 20  # steps after which a remark no longer says where the work stands
SPIRAL_AT = 3
VERDICTS = ("passed", "failed")


def items_of(capsule: Capsule, size: int) -> list[Item]:
    """The handshake's list items, in order. `size` is the handshake's, to which long quotations are scaled."""
    return [
        *_current_task(capsule, size),
        *_stopped_at(capsule, size),
        *_pending(capsule),
        *_done(capsule),
        *rule_items(capsule),
        *_decisions(capsule),
        *_files(capsule),
        *_background(capsule),
        *_checks(capsule),
        *_context(capsule),
    ]


def _plain(heading: str, text: str, rank: float, count: int = 1, longest: int = LONGEST_PLAIN) -> Item:
    return Item(heading, (f"- {clip(safe(text), longest)}",), rank, count)


def _quoted(heading: str, fact: Fact, rank: float, remark: str = "") -> Item:
    return Item(heading, (f"- {quotation(fact, remark)}",), rank, quotes=fact.id)


def _message(heading: str, fact: Fact, room: int, rank: float, remark: str = "") -> Item:
    """The item for a message or a step. A long message keeps its lines, so that its lists and its code can be read."""
    keep_lines = fact.kind != "prompt" or fact.tag == "plan"
    first, *rest = told(fact, room, keep_lines and room > LONGEST_LIST)
    lines = [f"- {first}", *rest]
    if remark:
        lines[-1] += f" ({remark})"
    return Item(heading, tuple(lines), rank, quotes=fact.id)


def _with_ages(facts: list[Fact]) -> Iterator[tuple[int, Fact]]:
    """The facts in their own order, each with its place counted from the newest."""
    return ((len(facts) - 1 - index, fact) for index, fact in enumerate(facts))


def _is_recent(capsule: Capsule, fact: Fact) -> bool:
    return fact.source == "note" or capsule.counters.turn - fact.turn < RECENT_TURNS


def _current_task(capsule: Capsule, size: int) -> Iterator[Item]:
    if not (task := capsule.newest("task")):
        return
    remark = "" if task.turn == capsule.counters.turn or task.source == "note" else f"turn {task.turn}"
    prompts = [
        fact for fact in capsule.of("prompt") if (fact.at, fact.turn, fact.tag) == (task.at, task.turn, task.tag)
    ]
    prompt = prompts[0] if prompts else None
    if any(fact.at == task.at for fact in capsule.of("paste")):
        remark = f"the pasted part is under Conversation, in turn {task.turn}"
    if prompt and prompt.tag == "plan":
        item = _message("Current task", prompt, size // 4, 0, remark)
    elif prompt and len(prompt.text) <= size // 6:
        passages = restored(prompt.text, prompt.weights)
        asked = without_rules(passages)
        text, weights = stored(asked, size)
        identity = prompt.id if len(asked) == len(passages) else ""
        item = _message("Current task", replace(prompt, id=identity, text=text, weights=weights), size, 0, remark)
    else:
        item = _quoted("Current task", task, 0, remark)
    if answered := answered_by(capsule, task):
        label = answered.detail or ("answering" if answered.speaker == "agent" else "resuming")
        item = replace(item, lines=(*item.lines, f'  {label}: "{safe(answered.text)}"'))
    yield item


def answered_by(capsule: Capsule, task: Fact) -> Fact | None:
    """What a bare go-ahead or choice answers, or the work in which an aside was typed, unless a clear came between them."""
    proposal = capsule.newest("proposal")
    if proposal and task.tag == "answer" and not is_cleared_between(capsule, proposal, task):
        return proposal
    return None


def _last_words(capsule: Capsule) -> list[Fact]:
    """The newest message, with an earlier one where it only announces a step or answers somebody else."""
    said = capsule.of("reply", "screen")
    if said and said[-1].tag in PROMPTERS:
        return [*[fact for fact in said if fact.tag not in PROMPTERS and fact.turn == said[-1].turn][-1:], said[-1]]
    if said and said[-1].tag == "passing" and said[-1].weight < TELLING:
        telling = [fact for fact in said[-2:] if fact.turn == said[-1].turn and fact.weight >= TELLING]
        return [*telling[-1:], said[-1]]
    return said[-1:]


def _stopped_at(capsule: Capsule, size: int) -> Iterator[Item]:
    """The latest point of the work. A remark no longer shows it once a call after it has failed, or many have followed."""
    words, turn = _last_words(capsule), capsule.counters.turn
    steps = [] if capsule.counters.answered else capsule.of(*STEPS)
    for fact in words:
        since = [step for step in steps if step.at > fact.at]
        if len(since) > STALE_REMARK or any(step.tag == "failed" or step.turn > fact.turn for step in since):
            continue
        is_earlier = fact.kind == "reply" and fact.turn < turn and fact.tag not in PROMPTERS
        remark = "before the user's latest message" if is_earlier else ""
        yield _message("Stopped at", fact, size // 4 // len(words), 1, remark)
    steps = [step for step in steps if step.turn == turn and not (words and step.at < words[-1].at)]
    failed = [step for step in steps if step.tag == "failed"]
    for fact in capsule.of("stopped"):
        yield _quoted("Stopped at", fact, 1)
    for fact in steps:
        if fact in failed[-1:] or fact in steps[-2:]:
            yield _message("Stopped at", fact, min(LONGEST_CALL, size // 12), 2)
    for fact in capsule.of("doing"):
        running = f"Running: {fact.key} `{ends(fact.text, 200)}`".replace(" ``", "")
        yield _plain("Stopped at", fact.text if fact.tag == "interrupted" else running, 2)


def _todo(fact: Fact) -> str:
    name = f"Todo {fact.key}".strip()
    return f'{name}, in progress: "{fact.text}"' if fact.tag == "active" else f'{name}: "{fact.text}"'


def _is_awaited(capsule: Capsule, job: Fact) -> bool:
    """Whether the agent waits for a job. One that it has long worked past may be a server, or may have ended unseen."""
    since = sum(step.at > job.at for step in capsule.of(*STEPS))
    return job.at > capsule.open_since() and since <= (0 if job.tag == "attached" else STALE_REMARK)


def _unfinished(capsule: Capsule) -> str:
    reason = current_reason(capsule)
    return "cut off" if reason and reason.kind == "exit" else "not seen to end"


def _jobs(capsule: Capsule) -> list[Fact]:
    """The background jobs, without the subagents that have an item of their own."""
    listed = {child.key for child in unreported(capsule)}
    return [job for job in capsule.of("job") if job.key not in listed]


def _children(capsule: Capsule) -> Iterator[Item]:
    """The subagents that have not reported. Where a brief cannot be read, what the lead called the job stands for it."""
    unfinished = _unfinished(capsule)
    jobs = {job.key: job.text for job in capsule.of("job")}
    for age, child in _with_ages(unreported(capsule)):
        lines = [f"- Subagent {safe(child.key)}, {'finished and unread' if child.tag == 'returned' else unfinished}"]
        for label, words in (("brief", child.text or jobs.get(child.key)), ("last words", child.detail)):
            if words:
                lines.append(f'  {label}: "{ends(safe(words), LONGEST_PLAIN)}"')
        lines.append(f"  transcript: {safe(file_name(with_tilde(child.path)))}")
        yield Item("Pending", tuple(lines), 3.5 + age * 0.1)


def _pending(capsule: Capsule) -> Iterator[Item]:
    """What is open in the turn in hand. A list that the agent left behind in a closed turn stands under Context."""
    open_since = capsule.open_since()
    for place, fact in enumerate(capsule.of("todo")):
        if fact.at > open_since:
            yield _plain("Pending", _todo(fact), 2 if fact.tag == "active" else 3 + place / 20)
    yield from _children(capsule)
    for fact in _jobs(capsule):
        if fact.detail == "subagent" and _is_awaited(capsule, fact):
            yield _plain("Pending", f'Subagent {fact.key}, {_unfinished(capsule)}: "{ends(fact.text, 160)}"', 4)
    for age, fact in _with_ages(capsule.of("pending", "offer")):
        if _is_recent(capsule, fact):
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


def rule_items(capsule: Capsule) -> Iterator[Item]:
    """The standing rules. Those that a person added rank first, then the repeated ones, then the newest."""
    for age, fact in _with_ages(capsule.of("rule")):
        remarks = [f"said {fact.count} times"] if fact.count > 1 else []
        if fact.session != capsule.session:
            remarks.append(f"said {day(fact.at)}")
        rank = 0.1 if fact.source == "note" else 0.3 + 0.5 / max(fact.count, 1)
        yield _quoted(RULES, fact, rank + age / 1e6, "; ".join(remarks))
    if capsule.over_cap:
        yield _plain(RULES, "", NEVER, len(capsule.over_cap))


def _decisions(capsule: Capsule) -> Iterator[Item]:
    facts = [fact for fact in capsule.of("decision") if _is_recent(capsule, fact)]
    for age, fact in _with_ages(facts):
        yield _quoted("Decisions", fact, 5.2 + age * 0.4 if age < MOST_DECISIONS else NEVER)


def _files(capsule: Capsule) -> Iterator[Item]:
    """The files that were edited and read: newest first, several to a line, with what is not committed yet on top."""
    edited = _edited(capsule)
    known = {fact.text for fact in edited}
    read = [fact for fact in capsule.of("read")[::-1] if fact.text not in known]
    read.sort(key=lambda fact: fact.text.startswith(("/", "~")))  # the project's own first
    committed_at = max((fact.at for fact in capsule.of("done") if fact.tag == "commit"), default=0)

    def group_of(fact: Fact) -> tuple[str, str, str]:
        """What was done, its state and its folder. Where git has not been asked, the order of events still tells."""
        if fact.kind == "read":
            return "read", "", ""
        if fact.tag or not committed_at:
            return "edited", fact.tag, fact.detail
        return "edited", f"{'after' if fact.at > committed_at else 'before'} the last commit", fact.detail

    part = 2 if capsule.counters.answered else 1
    shown = sorted(edited[: MOST_EDITED // part], key=lambda fact: (fact.tag != UNCOMMITTED, group_of(fact)))
    shown += read[: MOST_READ // part]
    rank = 4.0
    for (action, state, folder), group in groupby(shown, group_of):
        remark = ", ".join(filter(None, (action, state, folder and f"in {clip(with_tilde(folder), 110)}")))
        paths = [with_tilde(fact.text.removeprefix(f"{folder}/") if folder else fact.text) for fact in group]
        for line in _in_lines([*map(file_name, paths)], LONGEST_PLAIN - len(remark) - 3):
            yield _plain("Files", f"{', '.join(line)} ({remark})", rank, len(line))
            rank += 0.7
    if rest := len(edited) + len(read) - len(shown):
        yield _plain("Files", "", NEVER, rest)


def _edited(capsule: Capsule) -> list[Fact]:
    """The edited files, uncommitted ones first. Those outside the project get the folder that they share as their detail."""
    edited = capsule.of("file")[::-1]
    outside = [fact.text for fact in edited if fact.text.startswith("/") and not fact.detail]
    if len(outside) > 1 and (shared := posixpath.commonpath(outside)).count("/") > 2:
        edited = [replace(fact, detail=shared) if fact.text in outside else fact for fact in edited]
    return sorted(edited, key=lambda fact: fact.tag != UNCOMMITTED)


def _in_lines(paths: list[str], width: int) -> list[list[str]]:
    lines: list[list[str]] = []
    for path in paths:
        if not lines or len(", ".join([*lines[-1], path])) > width:
            lines.append([])
        lines[-1].append(path)
    return lines


def _background(capsule: Capsule) -> Iterator[Item]:
    """The commands in the background. They are not under Pending, since one may be a server."""
    for job in _jobs(capsule):
        name, about = f"Background job {job.key}", f"`{ends(job.text, 160)}`"
        if _is_awaited(capsule, job):
            if job.detail != "subagent":
                yield _plain("Context", f"{name}, {_unfinished(capsule)}: {about}", 4)
        elif _unfinished(capsule) != "cut off" and (job.tag != "attached" or job.turn == capsule.counters.turn):
            yield _plain("Context", f"{name}, from turn {job.turn}: {about}", 5)


def _checks(capsule: Capsule) -> Iterator[Item]:
    """The commands that were run again and again, and the latest of all. One command line stands once."""
    checks = capsule.of("check")
    edited_at = max((fact.at for fact in capsule.of("file")), default=0)
    by_use = sorted(
        checks,
        key=lambda fact: (fact.at != checks[-1].at, -min(fact.count, 4) - 2 * (fact.tag in VERDICTS), -fact.at),
    )
    lines = {fact.text: fact for fact in by_use[::-1] if fact.count > 1 or fact.tag == "passed" or fact is checks[-1]}
    shown = [fact for fact in by_use if lines.get(fact.text) is fact][:MOST_CHECKS]
    for place, fact in enumerate(sorted(shown, key=lambda fact: -fact.at)):
        name = f"`{fact.key or fact.text}` ran {'once' if fact.count == 1 else f'{fact.count} times'}"
        last = replace(fact, text="") if fact.key in ("", fact.text) else fact
        when = "last, before the latest edits" if fact.at < edited_at else "last"
        result = call_and_end(last, 340 if fact.tag == "failed" or (place < 2 and not fact.tag) else 150)
        yield _plain("Context", f"{name}; {when}: {result}" if result else name, 4.5 + place, longest=LONGEST_LIST)


def _context(capsule: Capsule) -> Iterator[Item]:
    open_since, turn = capsule.open_since(), capsule.counters.turn
    left = [fact for fact in capsule.of("todo") if fact.at <= open_since and turn - fact.turn < HISTORY_TURNS]
    if left:
        text = f"Left on the list of turn {left[-1].turn}, and perhaps done: {'; '.join(map(_todo, left))}"
        yield _plain("Context", text, 4, len(left), longest=900)
    for fact in capsule.of("plan"):
        if turn - fact.turn < HISTORY_TURNS:
            yield _plain("Context", f"The plan approved in turn {fact.turn} is in {with_tilde(fact.text)}", 3)
    for fact in capsule.notes("reference"):
        yield _quoted("Context", replace(fact, text=clip(fact.text, 200)), 6, "noted reference")
    for fact in capsule.of("context", "condition"):
        if fact.speaker == "observer":
            yield _plain("Context", fact.text, 1 if fact.kind == "context" else 4.5)
    for fact in capsule.of("reply")[-1:]:
        if fact.count + 1 >= SPIRAL_AT and fact.tag not in PROMPTERS:
            yield _plain("Context", f"The agent gave the same reply {fact.count + 1} times in a row", 4.5)
    counts = [(capsule.episode_counts.get(kind), row.counted_as) for kind, row in EPISODE_KINDS.items()]
    if episodes := [counted(count, noun) for count, noun in counts if count and noun]:
        yield _plain("Context", "; ".join(episodes) + " in the latest session", 8)
