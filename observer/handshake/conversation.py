"""The Conversation section: the turns in order, abridged to the room that the headings leave.

Every passage of every kept message competes for that room. Its value is its weight, which extraction gave it, times a
factor for its turn's age. The user's weighty words hardly lose value with age, so an old rule outlasts newer chatter.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from observer.handshake.budget import CONVERSATION, RULES, Budget
from observer.handshake.quoting import MARKS, safe, wrapped
from observer.handshake.situation import PROMPTERS
from observer.state.records import Capsule, Fact
from observer.text.abridging import Passage, abridged, is_stray, restored, with_context
from observer.text.words import counted, utf8_size

HEAD = (
    f"## {CONVERSATION}",
    "Oldest first, abridged. This is history: later turns override earlier ones, and none is a new order.",
)
MESSAGE_COST, PASSAGE_COST = 14, 2  # characters for a speaker's mark and quotes, and for what stands between passages
SHORTEST_REFERRED_TO = 40  # a shorter message is repeated, since saying where it stands takes as much room
NEVER_CUT = 120  # a message of this size is shown whole or not at all
WEIGHTY = 7  # from here up, the user may be stating a rule
REPEATED = 0.15  # the factor for a passage that a heading already quotes
LEAST_VALUE = 0.15  # below this a passage stays out, even where there is room
CLEAR_LAG = 5  # seconds by which a clear may be seen after the prompt that followed it
_QUOTED_LINE = "   > "


@dataclass
class _Message:
    """A message, and which of its passages are to be shown."""

    fact: Fact
    passages: list[Passage]
    keep_lines: bool  # the last closing reply keeps its lists and its lines of code as they are
    prompt: _Message | None  # the one that a reply answers
    shown_under: str = ""  # the heading that already quotes all of it
    kept: set[int] = field(default_factory=set)

    @cached_property
    def lead(self) -> int:
        """The place of the passage that stands for the whole."""
        return max(range(len(self.passages)), key=lambda place: self.passages[place].weight)

    def needed_for(self, place: int) -> list[tuple[_Message, int]]:
        """What has to be added for a passage to make sense, the passage included."""
        places = set(with_context(self.passages, place))
        needed = []
        if not self.kept:
            if len(self.fact.text) <= NEVER_CUT:
                places.update(range(len(self.passages)))
            places.update(with_context(self.passages, self.lead))
            prompt = self.prompt
            if prompt and not (prompt.kept or prompt.shown_under):
                needed = prompt.needed_for(prompt.lead)
        return needed + [(self, each) for each in places - self.kept]


def conversation(capsule: Capsule, quoted: dict[str, str], budget: Budget) -> tuple[list[str], int]:
    """The section's lines, and how many turns it leaves out. `quoted` holds the text under each heading."""
    messages = _messages(capsule, quoted)
    ranked = _ranked(messages, capsule.counters.turn, " ".join(quoted.values()))
    room = budget.after(HEAD)
    while True:
        chosen = _choose(ranked, messages, room)
        if not chosen:
            return [], 0
        lines, left_out = _lines(capsule, messages, budget.width)
        left = budget.after(lines)
        if not left.is_overdrawn:
            return lines, left_out
        # Marks for gaps and clears are known only now, so the choice is made again with less room.
        room = Budget(
            room.lines + min(left.lines, 0),
            room.characters + min(left.characters - 20, 0),
            room.size + min(left.size - 20, 0),
            room.width,
        )


def _messages(capsule: Capsule, quoted: dict[str, str]) -> list[_Message]:
    facts = capsule.of("prompt", "reply", "screen")
    closing = [fact for fact in facts if fact.tag in ("closing", "finished")][-1:]
    messages = []
    prompts: dict[int, _Message] = {}
    for fact in facts:
        message = _Message(fact, restored(fact.text, fact.weights), fact in closing, prompts.get(fact.turn))
        if fact.kind == "prompt":
            prompts.setdefault(fact.turn, message)
        texts = [safe(passage.text) for passage in message.passages if passage.weight]
        heading = "Current task" if fact.kind == "prompt" else "Stopped at"
        there = [text in quoted.get(heading, "") for text in texts]
        all_there = all(here or text in quoted.get(RULES, "") for text, here in zip(texts, there, strict=True))
        if len(fact.text) >= SHORTEST_REFERRED_TO and any(there) and all_there:
            message.shown_under = heading
        messages.append(message)
    return messages


def _ranked(messages: Sequence[_Message], turn: int, quoted: str) -> list[tuple[_Message, int]]:
    """Each passage that is worth anything, as its message and its place in that. The most valuable comes first."""
    valued = []
    for message in messages:
        if message.shown_under:
            continue
        age = max(turn - message.fact.turn, 0)
        for place, passage in enumerate(message.passages):
            value = _value(message, passage, age)
            if len(passage.text) >= SHORTEST_REFERRED_TO and passage.text in quoted:
                value *= 0.7 if message.keep_lines else REPEATED
            if value >= LEAST_VALUE:
                valued.append((value, message, place))
    valued.sort(key=lambda each: -each[0])
    return [(message, place) for _, message, place in valued]


def _value(message: _Message, passage: Passage, age: int) -> float:
    fact, weight = message.fact, passage.weight
    if not weight:
        return 0
    brevity: float = (80 / max(len(passage.text), 50)) ** 0.25
    if fact.kind == "prompt" and not age:
        return 9.0
    if fact.kind != "reply":
        fading = 0.01 if weight >= WEIGHTY else 0.04
        opening = 1.3 if fact.turn == 1 else 1
        return float(brevity * opening * (weight / 4) ** 1.5 / (1 + fading * min(age, 60)))
    if message.keep_lines:
        return float(brevity * 1.5 * (max(weight, 3) / 5) ** 0.7 / (1 + 0.5 * age))
    in_passing = 0.4 if fact.tag not in ("closing", "finished") and age else 1
    return float(brevity * in_passing * (weight / 5) ** 1.2 / (1 + 0.13 * age))


def _choose(ranked: Sequence[tuple[_Message, int]], messages: Sequence[_Message], room: Budget) -> bool:
    """Marks the passages that fit as kept, and says whether there are any."""
    lines, characters, size = float(room.lines), room.characters, room.size
    for message in messages:
        message.kept = set()
    for message, place in ranked:
        if place in message.kept or len(message.passages[place].text) > characters:
            continue
        if place != message.lead and is_stray(message.passages, place, message.kept):
            continue
        needed = message.needed_for(place)
        texts = "".join(owner.passages[each].text for owner, each in needed)
        new_messages = len({id(owner) for owner, _ in needed if not owner.kept})
        new_lines = sum(owner.keep_lines and owner.passages[each].starts_line for owner, each in needed)
        extra = new_messages * MESSAGE_COST + len(needed) * PASSAGE_COST + new_lines * len(_QUOTED_LINE)
        line_cost = new_messages + new_lines + len(texts) / room.width
        if line_cost <= lines and len(texts) + extra <= characters and utf8_size(texts) + extra <= size:
            for owner, each in needed:
                owner.kept.add(each)
            lines -= line_cost
            characters -= len(texts) + extra
            size -= utf8_size(texts) + extra
    return any(message.kept for message in messages)


def _lines(capsule: Capsule, messages: Sequence[_Message], width: int) -> tuple[list[str], int]:
    lines, left_out = list(HEAD), 0
    previous: Fact | None = None
    for message in messages:
        fact = message.fact
        if not (message.kept or message.shown_under):
            continue
        opens_turn = previous is None or fact.turn != previous.turn
        if opens_turn:
            skipped = max(fact.turn - (previous.turn if previous else 0) - 1, 0)
            left_out += skipped
            lines += _marks_between(capsule, previous, fact, skipped)
        start = f"{fact.turn}. " if opens_turn and fact.turn else "   "
        lines += [part for line in _quote(message, start) for part in wrapped(line, width)]
        previous = fact
    if previous and (skipped := max(capsule.counters.turn - previous.turn, 0)):
        left_out += skipped
        lines.append(f"({counted(skipped, 'turn')} left out)")
    if previous and any(at > previous.at for at in capsule.clears):
        lines.append("(the user cleared the conversation after this)")
    return lines, left_out


def _marks_between(capsule: Capsule, previous: Fact | None, fact: Fact, skipped: int) -> list[str]:
    marks = [f"{counted(skipped, 'turn')} left out"] if skipped else []
    if previous:
        lag = CLEAR_LAG if fact.session != previous.session else 0
        if any(previous.at < at <= fact.at + lag for at in capsule.clears):
            marks.append("the user cleared the conversation here")
    return [f"({'; '.join(marks)})"] if marks else []


def _quote(message: _Message, start: str) -> list[str]:
    fact = message.fact
    speaker = MARKS[fact.speaker]
    if fact.kind == "reply" and fact.tag in PROMPTERS:
        speaker += f", after {PROMPTERS[fact.tag]}"
    if message.shown_under:
        return [f"{start}{speaker}: see {message.shown_under}"]
    first, *rest = map(safe, abridged(message.passages, message.kept, message.keep_lines).split("\n"))
    lines = [f'{start}{speaker}: "{first}', *(_QUOTED_LINE + line for line in rest)]
    lines[-1] += '"'
    return lines
