"""The one item under Current task: the newest request, with what says what it is about."""

from __future__ import annotations

from observer.handshake.budget import Item
from observer.handshake.quoting import quotation, safe
from observer.state.records import FORMAT, REQUESTS, Capsule, Fact
from observer.text.abridging import request_within, restored

LONGEST_EARLIER = 240
NEARBY, MOST_EARLIER = 4, 3  # the turns over which a message can lean on earlier ones, and how many of them are shown
_LEANING = ("step", "follow-up", "answer", "chore")
_SUBSTANTIAL = ("request", "step", "talk", "follow-up")


def current_task(capsule: Capsule) -> list[Item]:
    if not (requests := capsule.of(*REQUESTS)):
        return []
    *older, newest = requests
    is_latest_turn = newest.turn == capsule.counters.turn or newest.source == "note"
    lines = [f"- {quotation(newest, '' if is_latest_turn else f'turn {newest.turn}')}"]
    proposals, earlier = capsule.of("proposal")[-1:], _leaned_on(capsule, newest)
    work = _work_in_hand(capsule, newest)
    if work and not any(fact.turn == work.turn for fact in earlier):
        if newest.tag == "answer" and not any(fact.tag == "question" for fact in proposals):
            proposals, earlier = [], []  # "carry on" returns to the work, whatever was talked of in between
        earlier.append(work)
    if newest.tag != "request":
        # The conversation lacks a task that a person noted, and one that an earlier release stored.
        earlier += [fact for fact in reversed(older) if fact.source == "note" or fact.v < FORMAT]
    for fact in proposals:
        lines.append(f'  {"after the agent said" if fact.tag == "report" else "answering"}: "{safe(fact.text)}"')
    for fact in earlier:
        when = "noted" if fact.source == "note" else f"turn {fact.turn}"
        words = request_within(restored(fact.text, fact.weights), LONGEST_EARLIER)
        lines.append(f'  following: "{safe(words)}" (the user, {when})')
    return [Item("Current task", tuple(lines), 0)]


def _leaned_on(capsule: Capsule, newest: Fact) -> list[Fact]:
    """The messages before the newest, latest first, back to one that stands on its own."""
    found: list[Fact] = []
    leans = newest.tag in _LEANING
    noted = max((note.at for note in capsule.notes("task")), default=0)
    for prompt in reversed(capsule.of("prompt")):
        if not leans or newest.turn - prompt.turn > NEARBY or len(found) == MOST_EARLIER or prompt.at < noted:
            break
        if prompt.turn < newest.turn and prompt.tag in _SUBSTANTIAL:
            if found and _is_delivered(capsule, prompt, newest):
                break
            found.append(prompt)
            leans = prompt.tag in _LEANING
    return found


def _work_in_hand(capsule: Capsule, newest: Fact) -> Fact | None:
    """The request behind the latest edits, where the newest message goes on with work that is not committed yet."""
    work = next((fact for fact in capsule.of("prompt") if fact.turn == capsule.counters.work_from), None)
    if not work or newest.tag == "request" or capsule.notes("task"):
        return None
    if capsule.of("todo"):
        return work
    editing = any(fact.turn == newest.turn for fact in capsule.of("file"))
    goes_on = newest.tag == "answer" or (newest.tag in _LEANING and editing)
    return work if goes_on and not _is_delivered(capsule, work, newest) else None


def _is_delivered(capsule: Capsule, request: Fact, newest: Fact) -> bool:
    return any(fact.tag == "commit" and request.at < fact.at < newest.at for fact in capsule.of("done"))
