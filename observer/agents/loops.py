"""Finds an agent that goes round in a loop: the same few calls with the same results, one reply, or compactions. Pure.

Polling looks the same, so a round in which anything waits on purpose is no loop.
"""

from __future__ import annotations

import re
from collections import Counter, deque
from typing import NamedTuple

from observer.extraction import observations as seen
from observer.extraction.observations import Observation
from observer.extraction.steps import shows_failure
from observer.redaction.masking import redact
from observer.text.words import clip, one_line

FEW = 4  # different steps in one loop
ROUNDS, ROUNDS_WITH_EDITS = 12, 20  # an edit may differ each time, which we cannot see
COMPACTIONS = 3
LITTLE_WORK = 3  # different steps between two compactions, none of them an edit
LONGEST_NAMED = 80
_TIMES = re.compile(r"\d+(?:[.:,]\d+)+|\d+ ?(?:[nµm]?s|sec\w*)\b|0x[0-9a-f]+")
_WAITS = re.compile(
    r"(?i)(?<![a-z])(?:sleep|wait|watch|poll|monitor|stdin|tail|logs|"
    r"ps|pgrep|curl|ping|gh|glab|kubectl|squeue|(?<!git )status)(?![a-z])"
)
_NOT_YET = re.compile(r"(?i)\b(?:pending|queued|in.progress|still|running|waiting|not (?:yet|ready))\b")


class _Step(NamedTuple):
    """One call, by what makes it the same as another."""

    about: str
    result: int | None = None  # a hash; None where what it returned is not known
    failed: bool = False
    is_edit: bool = False
    waits: bool = False


class LoopFinder:
    """Follows one conversation. `loop` names what goes round, for as long as it does."""

    def __init__(self) -> None:
        self.loop = ""
        self._steps: deque[_Step] = deque(maxlen=FEW * ROUNDS_WITH_EDITS * 2)  # the latest, with few different ones
        self._reply, self._replies = "", 0
        self._sent_back = False  # a hook will not let its turn end
        self._compactions = 0
        self._since_compaction: set[_Step] = set()

    def start_over(self) -> None:
        self.loop, self._replies, self._compactions, self._sent_back = "", 0, 0, False
        self._steps.clear()
        self._since_compaction.clear()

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
            self._take_step(step)
        self.loop = self._of_calls() or self._of_replies() or self._of_compactions()

    def compacted(self) -> None:
        self._compactions += 1
        self._since_compaction.clear()
        self.loop = self.loop or self._of_compactions()

    def _take_reply(self, reply: seen.AgentSaid) -> None:
        words = one_line(reply.text[:500])
        self._reply, self._replies = words, self._replies + 1 if words == self._reply else 1
        if reply.closes_turn and not self._sent_back:
            self._steps.clear()
            self._compactions = 0

    def _take_step(self, step: _Step) -> None:
        if step not in self._steps or step.result is None:
            self._replies = 0
        self._steps.append(step)
        while len(set(self._steps)) > FEW:
            self._steps.popleft()
        if self._compactions:
            self._since_compaction.add(step)
        if step.is_edit or len(self._since_compaction) > LITTLE_WORK:
            self._compactions = 0
            self._since_compaction.clear()

    def _of_calls(self) -> str:
        if len(self._steps) < ROUNDS:
            return ""
        counts = Counter(self._steps)
        usual = [step for step, count in counts.items() if count > 2]
        if any(step.waits for step in usual):
            return ""
        edits = any(step.is_edit for step in usual)
        rounds = max(
            (counts[step] for step in usual if step.result is not None and (step.failed or not edits)), default=0
        )
        if rounds < (ROUNDS_WITH_EDITS if edits else ROUNDS):
            return ""
        named = ", ".join(f"an edit of {step.about}" if step.is_edit else f"`{step.about}`" for step in usual)
        outcome = "failure" if any(step.failed for step in usual) else "result"
        return f"{named}: {rounds} times, with the same {outcome}"

    def _of_replies(self) -> str:
        if self._replies < ROUNDS or _NOT_YET.search(self._reply) or any(step.waits for step in self._steps):
            return ""
        return f'the same reply {self._replies} times: "{self._reply}"'

    def _of_compactions(self) -> str:
        return f"{self._compactions} compactions with no work between" if self._compactions >= COMPACTIONS else ""


def _step_of(observation: Observation) -> _Step | None:
    match observation:
        case seen.ToolRan(command=command, output=output, failed=failed):
            failed = bool(failed or shows_failure(output))
            waits = bool(_WAITS.search(command) or (not failed and _NOT_YET.search(output)))
            return _Step(_named(command), hash((command, _TIMES.sub("", output))), failed, waits=waits)
        case seen.ToolUsed(tool=tool, about=about, failed=failed):
            result = hash(about) if failed else None
            return _Step(_named(f"{tool} {about}"), result, failed, waits=bool(_WAITS.search(tool)))
        case seen.FileRead(path=path):
            return _Step(_named(f"Read {path}"))
        case seen.Edited(path=path):
            return _Step(_named(path), is_edit=True)
    return None


def _named(text: str) -> str:
    return clip(one_line(redact(text[:1000])), LONGEST_NAMED)
