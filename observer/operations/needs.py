"""What an agent needs from the operator. Pure."""

from __future__ import annotations

import re

from observer.base.errors import Problem
from observer.state.fold import is_rebooting
from observer.state.records import REBOOTS, AgentState, Fact
from observer.text.words import clip, one_line
from triggers.kinds import EPISODE_KINDS

NEEDS_RESTART_FOR = 86400
LONGEST_QUESTION = 300
_SHOWN_AS = {"commit": "bank"}  # JSON keeps `commit`, which a reader takes for git's
_QUESTION_MARK = re.compile(r"[?？][*_)\"”!]*(?:\s|$)")
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\w[.)])\s")


def needs_of(state: AgentState, doing: str, now: float, carries_on: bool = False) -> list[str]:
    """What the operator must do, as verbs. `carries_on` says that a limit or an error will be retried without them."""
    if ended := state.end:
        reason = state.capsule(state.seat.project).reason if state.seat else None
        unexpected = reason and not reason.deliberate and not is_rebooting(state, now)
        return ["restart"] if unexpected and now - ended.at < NEEDS_RESTART_FOR else []
    error = state.episodes.get("api_error")
    if error and error.login:
        return ["login"]
    if "waiting" in state.episodes or doing == "waiting" or open_question(state, doing):
        return ["answer"]
    if stuck := [
        row.need for kind, row in EPISODE_KINDS.items() if row.need and row.is_stuck and kind in state.episodes
    ]:
        return stuck[:1]
    if state.owed and doing != "busy" and not is_rebooting(state, now):
        return ["resume"]
    if doing != "idle" or carries_on:
        return []
    return [row.need for kind, row in EPISODE_KINDS.items() if row.need and kind in state.episodes][:1]


def failed_handover(state: AgentState) -> Problem | None:
    """Why the autopilot's last change of program failed, while that is still wanted."""
    for act in [act for act in state.acts if act.kind in REBOOTS and state.seat and act.at > state.seat.started][-1:]:
        wanted = state.handover if act.kind == "return" else "rate_limit" in state.episodes
        if act.fault and act.kind != "reboot" and wanted:
            return Problem(f"the automatic {act.kind} failed: {act.fault}")
    return None


def shown_needs(needs: list[str]) -> list[str]:
    """The verbs as a person reads them."""
    return [_SHOWN_AS.get(need, need) for need in needs]


def open_question(state: AgentState, doing: str) -> str | None:
    """The question that ended the last turn, while it is unanswered. An offer with no question mark is none."""
    reply = last_reply(state)
    if (
        not (state.seat and reply)
        or doing == "busy"
        or any(EPISODE_KINDS[kind].voids_question for kind in state.episodes)
    ):
        return None
    capsule = state.capsule(state.seat.project)
    if not capsule.counters.answered:
        return None
    endings = [offer.text for offer in capsule.of("offer") if offer.at >= reply.at]
    question = next(filter(_QUESTION_MARK.search, endings), None) or _question_over_choices(reply.text)
    return clip(one_line(question), LONGEST_QUESTION) if question else None


def last_reply(state: AgentState) -> Fact | None:
    """The agent's newest message, if it belongs to the latest turn of the present conversation."""
    if not state.seat:
        return None
    capsule = state.capsule(state.seat.project)
    for reply in capsule.of("reply")[-1:]:
        if (reply.session, reply.turn) == (state.seat.session, capsule.counters.turn) and reply.at >= state.cleared_at:
            return reply
    return None


def _question_over_choices(reply: str) -> str | None:
    """A question that only a list follows, with that list."""
    lines = [line for line in reply.splitlines() if line.strip()]
    for place in reversed(range(len(lines))):
        if not _LIST_ITEM.match(lines[place]):
            asks = place < len(lines) - 1 and lines[place].rstrip("*_ ").endswith(("?", "？"))
            return " ".join(lines[place:]) if asks else None
    return None
