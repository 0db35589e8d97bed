"""Finds the moment at which an agent's turn has ended, once for each turn. Pure."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from observer.operations.needs import last_reply, open_question
from observer.state.records import AgentState
from triggers.kinds import EPISODE_KINDS

SETTLE = 3.0  # seconds of idleness, since some programs look idle between two tool calls
SETTLE_UNANSWERED = 7.0  # where the last message did not read like the end of a turn


class TurnEnd(NamedTuple):
    """How a turn ended, with the question or the last reply."""

    kind: Literal["asked", "finished"]
    words: str


@dataclass
class TurnEnds:
    """Follows one agent's turns. Those that had ended by `known_until` are never reported."""

    known_until: float
    is_settling: bool = False  # a turn will have ended soon, if nothing changes
    _busy_at: float = 0
    _idle_since: float | None = None

    def see(self, state: AgentState, doing: str, now: float) -> TurnEnd | None:
        self.known_until = min(self.known_until, now)  # the clock may have been set back
        self.is_settling = False
        if doing == "busy":
            self._busy_at = now
        if doing != "idle" or not state.seat or any(EPISODE_KINDS[kind].halts_turn for kind in state.episodes):
            self._idle_since = None
            return None
        if self._idle_since is None or self._idle_since > now:
            self._idle_since = now
        capsule = state.capsule(state.seat.project)
        if capsule.updated < self.known_until:
            return None
        reply = last_reply(state)
        if not reply or reply.at <= self.known_until:
            return None
        # A turn may be too quick to be seen busy.
        began = max([self._busy_at, *(prompt.at for prompt in capsule.of("prompt"))])
        settle = SETTLE if capsule.counters.answered else SETTLE_UNANSWERED
        self.is_settling = now - max(self._idle_since, reply.at) < settle
        if began < self.known_until or self.is_settling:
            return None
        if not capsule.counters.answered and capsule.of("doing"):
            return None  # interrupted, or in a tool call
        self.known_until = now
        question = open_question(state, doing)
        return TurnEnd("asked", question) if question else TurnEnd("finished", reply.text)
