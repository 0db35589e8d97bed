"""The kinds of episode, in one table of all that is said or decided for each.

To add one, put its name in `Kind` and its row in `EPISODE_KINDS`, and write the rule that opens it. No column has a
default, so mypy refuses a row that leaves one out, and a name without a row fails on import.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

Kind = Literal["ceiling", "compaction", "rate_limit", "api_error", "waiting", "reset", "exit", "stalled", "looping"]


@dataclass(frozen=True, kw_only=True)
class EpisodeKind:
    """The words and the policy for one kind of episode."""

    opening: str  # the ledger's sentence when it opens
    noun: str  # in "The … goes on" and "The … ended after 5 s"
    closing: str | None  # the ledger's sentence in place of that last one
    headline: str  # of a notification
    stop: str | None  # `report`'s words while it is open. With None, neither `report` nor `status` shows it as open
    mark: tuple[str, str]  # its character and style in `top`
    need: str | None  # the verb for the operator, if it leaves the agent idle
    counted_as: str | None  # the handshake counts a session's episodes under this noun
    trigger: str | None  # a trigger is a reason for a handshake, which says "Last session reached …"
    holds_work: bool  # as that reason, it counts until it closes rather than until the next turn
    is_error: bool  # a request failed, and only new work ends it
    ends_session: bool
    keeps_text: bool  # the program's own words are stored with it
    halts_turn: bool  # an agent that is idle under it has not finished its turn
    is_stuck: bool  # it has its need while the agent looks busy
    voids_question: bool  # under it, the last reply's question awaits no answer


# The most urgent first: of an agent's open episodes, the first gives its status and its need.
EPISODE_KINDS: dict[Kind, EpisodeKind] = {
    "exit": EpisodeKind(
        opening="The agent ended", noun="exit", closing="The agent is running again.", headline="The agent has ended",
        stop="ended", mark=("x", "dim"), need=None, counted_as=None, trigger=None, holds_work=False,
        is_error=False, ends_session=True, keeps_text=False, halts_turn=True, voids_question=True, is_stuck=False,
    ),
    "waiting": EpisodeKind(
        opening="Waiting for an answer", noun="waiting", closing=None, headline="Waiting for your answer",
        stop="at a dialog", mark=("?", "cyan"), need="answer", counted_as=None, trigger=None, holds_work=False,
        is_error=False, ends_session=False, keeps_text=True, halts_turn=True, voids_question=False, is_stuck=False,
    ),
    "compaction": EpisodeKind(
        opening="Compaction began", noun="compaction", closing=None, headline="The context is being compacted",
        stop="compacting", mark=("C", "magenta"), need=None, counted_as="compaction",
        trigger="a compaction", holds_work=False,
        is_error=False, ends_session=False, keeps_text=False, halts_turn=True, voids_question=False, is_stuck=False,
    ),
    "rate_limit": EpisodeKind(
        opening="Rate limited", noun="rate limit", closing=None, headline="Rate limited",
        stop="at a limit", mark=("L", "red"), need="resume", counted_as="rate-limit episode",
        trigger="a rate limit", holds_work=True,
        is_error=True, ends_session=False, keeps_text=True, halts_turn=True, voids_question=True, is_stuck=False,
    ),
    "api_error": EpisodeKind(
        opening="API error", noun="API error", closing=None, headline="API error",
        stop="on an API error", mark=("E", "red"), need="retry", counted_as="API-error episode",
        trigger=None, holds_work=False,
        is_error=True, ends_session=False, keeps_text=True, halts_turn=True, voids_question=True, is_stuck=False,
    ),
    "stalled": EpisodeKind(
        opening="Stalled", noun="stall", closing=None, headline="Stalled",
        stop="stalled", mark=("Z", "red"), need="interrupt", counted_as=None, trigger=None, holds_work=False,
        is_error=False, ends_session=False, keeps_text=True, halts_turn=False, voids_question=False, is_stuck=True,
    ),
    "looping": EpisodeKind(
        opening="Going round in a loop", noun="loop", closing=None, headline="Going round in a loop",
        stop="looping", mark=("O", "red"), need="redirect", counted_as=None, trigger=None, holds_work=False,
        is_error=False, ends_session=False, keeps_text=True, halts_turn=False, voids_question=False, is_stuck=True,
    ),
    "ceiling": EpisodeKind(
        opening="Reached a ceiling", noun="ceiling", closing=None, headline="The context is at or near its limit",
        stop="at a ceiling", mark=("^", "yellow"), need="compact", counted_as=None, trigger="a ceiling", holds_work=True,
        is_error=False, ends_session=False, keeps_text=False, halts_turn=False, voids_question=False, is_stuck=False,
    ),
    "reset": EpisodeKind(
        opening="The session was cleared", noun="reset", closing="A new session began.",
        headline="The conversation was cleared",
        stop=None, mark=("R", "blue"), need=None, counted_as=None, trigger=None, holds_work=False,
        is_error=False, ends_session=True, keeps_text=False, halts_turn=False, voids_question=False, is_stuck=False,
    ),
}  # fmt: skip


def _kinds_with(column: Callable[[EpisodeKind], object]) -> tuple[Kind, ...]:
    return tuple(kind for kind in get_args(Kind) if column(EPISODE_KINDS[kind]))


TRIGGERS = _kinds_with(lambda row: row.trigger)
ERRORS = _kinds_with(lambda row: row.is_error)
SESSION_ENDS = _kinds_with(lambda row: row.ends_session)
STUCK = _kinds_with(lambda row: row.is_stuck)
