"""Checks a capsule against the work, not the clock: a fresh date can stand on last week's state."""

from __future__ import annotations

from observer.base.project import repository_of
from observer.memory.boards import done_on_boards
from observer.sources.git import MOST_COUNTED, GitError, commits_since
from observer.state.fact_kinds import WORDS
from observer.state.records import Capsule, day
from observer.text.words import clip

MOST_NAMED = 3


def staleness(capsule: Capsule, boards: tuple[str, ...]) -> list[str]:
    done, warnings = done_on_boards(capsule, boards)
    for board in dict.fromkeys(board for _, board in done):
        items = [f'"{clip(fact.text, 100)}"' for fact, shown_on in done if shown_on == board]
        more = f" and {len(items) - MOST_NAMED} more" if len(items) > MOST_NAMED else ""
        warnings.append(
            f"stale: the board {board} shows as done what is open here: {', '.join(items[:MOST_NAMED])}{more}"
        )
    try:
        return _commits(capsule) + warnings if repository_of(capsule.project) == capsule.project else warnings
    except GitError as error:
        return [f"freshness was not checked: {error}", *warnings]


def _commits(capsule: Capsule) -> list[str]:
    said = [fact for fact in capsule.facts.values() if fact.source != "git" and fact.kind != "condition"]
    if not said:
        return []
    spoke = max((fact.at for fact in capsule.of(*WORDS)), default=0)
    since = commits_since(capsule.project, capsule.known_head, max(fact.at for fact in said))
    recorded = [fact for fact in capsule.of("done") if fact.tag == "commit"]
    # Git is looked at a moment after the reply, so the head that was seen then may hold the agent's own commit.
    seen = {fact.detail for fact in capsule.of("branch")}
    first_seen = next((place for place, (_, sha, _) in enumerate(since) if sha in seen), len(since))
    unknown = [
        subject
        for place, (at, sha, subject) in enumerate(since)
        if not (place >= first_seen and at < spoke)
        and not any(fact.text == subject or (fact.detail and sha.startswith(fact.detail)) for fact in recorded)
    ]
    warnings = []
    if unknown:
        newest = clip(unknown[0], 70)
        warnings.append(
            f'stale: {_count(len(unknown))} happened that this record does not know of (newest: "{newest}")'
        )
    return warnings + _since_last_note(capsule, len(since))


def _since_last_note(capsule: Capsule, since_known_head: int) -> list[str]:
    if not capsule.noted_at:
        return []
    commits = since_known_head
    if capsule.noted_head != capsule.known_head or not capsule.noted_head:
        commits = len(commits_since(capsule.project, capsule.noted_head, capsule.noted_at))
    return [f"{_count(commits)} since the last note ({day(capsule.noted_at)})"] if commits else []


def _count(commits: int) -> str:
    counted = f"{commits} commits" if commits > 1 else f"{commits} commit"
    return f"over {counted}" if commits >= MOST_COUNTED else counted
