"""Finds a busy agent that is stuck: nothing moves but the clock, or the same few steps go round in a loop. Pure.

Polling looks the same, so a round in which anything waits on purpose is no loop.
"""

from __future__ import annotations

import re
from collections import Counter, deque
from collections.abc import Callable, Sequence
from os.path import basename
from typing import NamedTuple

from observer.extraction import observations as seen
from observer.extraction.observations import Observation
from observer.extraction.steps import shows_failure
from observer.redaction.masking import redact
from observer.state.records import Fact
from observer.text.shell import Command, commands_in
from observer.text.words import age, clip, one_line
from triggers.view import without_ticking

LOOK_EVERY = 30  # seconds between two looks at the signs of life
ASLEEP = 120  # seconds without a check, beyond the interval, that mean that the machine slept
_TOKENS = re.compile(r"[\d.,]+k? tokens")
_SPINS = re.compile(r"(?m)^[^\w\n]{1,6}|\b(?:\d+[hms]){2,3}\b")  # whatever marks a row, and a clock with no spaces
_SLEEP = re.compile(r"\bsleep (\d{1,6})([smh]?)\b")

FEW = 4  # different steps in one loop
ROUNDS, ROUNDS_WITH_EDITS = 12, 20  # an edit may differ each time, which we cannot see
COMPACTIONS = 3
LITTLE_WORK = 3  # different steps between two compactions, none of them an edit
LONGEST_NAMED = 80
# What differs between two runs that went the same way: times, addresses, scratch paths, seeds and line numbers.
_INCIDENTAL = re.compile(
    r"(?i)\d++(?:[.:,]\d++)++(?! ?(?:%|[kmg]i?b))|\d+ ?(?:[nµm]?s|sec\w*)\b|0x[0-9a-f]+|/(?:tmp|var/folders)/\S+"
    r"|(?:\b(?:seed|pid|node|line)\W{1,3}|\.[a-z]{1,4}[:(])\d+"
)
_WATCHERS = {"tail", "ps", "pgrep", "curl", "ping", "gh", "glab", "kubectl", "squeue"}
_WAITS = re.compile(r"(?i)(?<![a-z])(?:sleep|wait|watch|poll|monitor|stdin|logs|status)(?![a-z])")
_SEARCHES = re.compile(r"(?i)grep|glob|search|^(?:rg|find|ls|list|list_directory|tree)$")
_NOT_YET = re.compile(r"(?i)\b(?:pending|queued|in.progress|still|running|waiting|not (?:yet|ready))\b")


class StallFinder:
    """Keeps the time at which an agent last gave a sign of life."""

    def __init__(self) -> None:
        self._moved_at = self._checked_at = self._looked_at = 0.0
        self._shown: int | None = None
        self.has_moved = False  # since a stall was last found

    def moved(self, now: float) -> None:
        self._moved_at, self.has_moved = now, True

    def still_for(
        self, now: float, shown: Callable[[], int], limit: float, interval: float, has_life: Callable[[], bool]
    ) -> float:
        """The seconds for which a busy agent has stood still. `has_life` is costly, so it is asked only if nothing else moves."""
        if not 0 <= now - self._checked_at <= interval + ASLEEP:
            self._moved_at = now
        self._checked_at = now
        every = min(LOOK_EVERY, limit / 8)
        if abs(now - self._looked_at) >= every:
            self._looked_at = now
            before = self._shown
            self._shown = shown()
            if before not in (None, self._shown) or (now - self._moved_at >= every and has_life()):
                self.moved(now)
        return now - self._moved_at


def signs_on(rows: Sequence[str], body: int) -> int:
    """A hash of a screen's token counts and its first `body` rows, without clocks. A spinner's words are no sign."""
    return hash((without_ticking(_SPINS.sub("", "\n".join(rows[:body]))), *_TOKENS.findall(" ".join(rows))))


def sleeps_for(calls: Sequence[Fact]) -> float:
    """The seconds for which these calls sleep on purpose."""
    units = {"": 1, "s": 1, "m": 60, "h": 3600}
    return sum(int(number) * units[unit] for call in calls for number, unit in _SLEEP.findall(call.text))


def stall_in_words(calls: Sequence[Fact], still_for: float) -> str:
    if not calls:
        return f"nothing has come from the model for {age(still_for)}"
    return f"{call_in_words(calls[-1])} has given no sign of life for {age(still_for)}"


def call_in_words(call: Fact) -> str:
    return f"`{clip(f'{call.key} {call.text}'.strip(), 120)}`"


class _Step(NamedTuple):
    """One call, by what makes it the same as another."""

    about: str
    result: int | None = None  # a hash; None where what it returned is not known
    failed: bool = False
    is_edit: bool = False
    waits: bool = False
    path: str = ""  # whole, since `about` has only the file's name


class LoopFinder:
    """Follows one conversation. `loop` names what goes round, for as long as it does."""

    def __init__(self, ongoing: str = "") -> None:
        self.loop = self._ongoing = ongoing  # found before a restart. It stands until other work is seen
        self._steps: deque[_Step] = deque(maxlen=FEW * ROUNDS_WITH_EDITS * 2)  # the latest, with few different ones
        self._tries: deque[_Step] = deque(maxlen=self._steps.maxlen)  # likewise, of those that do more than look
        self._reply, self._replies = "", 0
        self._sent_back = False  # a hook will not let its turn end
        self._compactions = 0
        self._since_compaction: set[_Step] = set()

    def start_over(self) -> None:
        self.loop, self._replies, self._compactions, self._sent_back = "", 0, 0, False
        self._forget_steps()
        self._since_compaction.clear()

    def _forget_steps(self) -> None:
        self._ongoing = ""
        self._steps.clear()
        self._tries.clear()

    def take(self, observation: Observation) -> None:
        prompted_anew = isinstance(observation, seen.Prompted) and observation.by != "hook"
        if prompted_anew or isinstance(
            observation, seen.UserSaid | seen.UserAnswered | seen.PlanGiven | seen.Interrupted
        ):
            self.start_over()
        elif isinstance(observation, seen.Prompted):
            self._sent_back = True
        elif isinstance(observation, seen.AgentSaid):
            self._take_reply(observation)
        elif step := _step_of(observation):
            self._take_step(step, _only_looks(observation))
        self.loop = (
            self._of_calls() or self._of_tries() or self._of_replies() or self._of_compactions() or self._ongoing
        )

    def compacted(self) -> None:
        self._compactions += 1
        self._since_compaction.clear()
        self.loop = self.loop or self._of_compactions()

    def _take_reply(self, reply: seen.AgentSaid) -> None:
        words = one_line(reply.text[:500])
        self._reply, self._replies = words, self._replies + 1 if words == self._reply else 1
        if reply.closes_turn and not self._sent_back:
            self._forget_steps()
            self._compactions = 0

    def _take_step(self, step: _Step, only_looks: bool) -> None:
        if step not in self._steps or step.result is None:
            self._replies = 0
        if _keep_few(self._steps, step):
            self._ongoing = ""
        if not only_looks:
            _keep_few(self._tries, step)
        if self._compactions:
            self._since_compaction.add(step)
        if step.is_edit or len(self._since_compaction) > LITTLE_WORK:
            self._compactions = 0
            self._since_compaction.clear()

    def _of_calls(self) -> str:
        """With no edit, the same result is a loop unless it is waited for."""
        usual = _usual(self._steps)
        if any(step.waits or step.is_edit for step in usual):
            return ""
        return _in_words(usual, [step for step in usual if step.result is not None], ROUNDS)

    def _of_tries(self) -> str:
        """With edits, only the same failure is one, whatever is read in between."""
        usual = _usual(self._tries)
        if not any(step.is_edit for step in usual):
            return ""
        return _in_words(usual, [step for step in usual if step.failed], ROUNDS_WITH_EDITS)

    def _of_replies(self) -> str:
        if self._replies < ROUNDS or _NOT_YET.search(self._reply) or any(step.waits for step in self._steps):
            return ""
        return f'the same reply {self._replies} times: "{self._reply}"'

    def _of_compactions(self) -> str:
        return f"{self._compactions} compactions with no work between" if self._compactions >= COMPACTIONS else ""


def _keep_few(steps: deque[_Step], step: _Step) -> bool:
    """Adds a step, and drops the oldest until few different ones are left. Returns whether it dropped any."""
    steps.append(step)
    count = len(steps)
    while len(set(steps)) > FEW:
        steps.popleft()
    return len(steps) < count


def _usual(steps: deque[_Step]) -> dict[_Step, int]:
    return {step: count for step, count in Counter(steps).items() if count > 2}


def _in_words(usual: dict[_Step, int], telling: list[_Step], least: int) -> str:
    rounds = max((usual[step] for step in telling), default=0)
    if rounds < least:
        return ""
    named = ", ".join(f"an edit of {step.about}" if step.is_edit else f"`{step.about}`" for step in usual)
    outcome = "failure" if any(step.failed for step in usual) else "result"
    return f"{named}: {rounds} times, with the same {outcome}"


def _is_waiting(command: Command) -> bool:
    """`pytest test_status.py | tail` is not: only a command's own name tells, and not a filter of its output."""
    if command.piped or command.program == "git":
        return False
    return command.program in _WATCHERS or bool(_WAITS.search(command.name) and "test" not in command.name)


def _only_looks(observation: Observation) -> bool:
    if isinstance(observation, seen.ToolRan):
        return all(command.is_plumbing and not command.target for command in commands_in(observation.command))
    return not isinstance(observation, seen.Edited)


def _step_of(observation: Observation) -> _Step | None:
    match observation:
        case seen.ToolRan(command=command, output=output, failed=failed):
            failed = bool(failed or shows_failure(output))
            waits = any(map(_is_waiting, commands_in(command))) or bool(not failed and _NOT_YET.search(output))
            return _Step(_named(command), hash((command, _INCIDENTAL.sub("", output))), failed, waits=waits)
        case seen.ToolUsed(tool=tool, about=about, failed=failed):
            # A search finds the same again. Another tool, such as a browser's, may get further with each call.
            result = hash(about) if failed or _SEARCHES.search(tool) else None
            return _Step(_named(f"{tool} {about}"), result, failed, waits=bool(_WAITS.search(tool)))
        case seen.FileRead(path=path, content=content):
            return _Step(_named(f"Read {basename(path)}"), content, path=path)
        case seen.Edited(path=path):
            return _Step(_named(basename(path)), is_edit=True, path=path)
    return None


def _named(text: str) -> str:
    return clip(one_line(redact(text[:1000])), LONGEST_NAMED)
