"""How an agent's latest turn ended: with a question, or early, with a step announced and not taken. Pure."""

from __future__ import annotations

import re
from collections.abc import Callable

from observer.state.records import AgentState, Capsule, Fact
from observer.text.sentences import has_question, is_question, sentences
from observer.text.words import clip, one_line
from triggers.kinds import EPISODE_KINDS

LONGEST_QUESTION = 300
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\w[.)])\s")
_ANNOUNCES = re.compile(
    r"(?i)\b(?:i|we)(?:['’]ll| will|(?:['’]m| am|['’]re| are) (?:now )?(?:going|about|moving on) to)\b|\blet(?: me|['’]s| us)\b"
    r"|^(?:next(?: up| step)?(?:[,:]| is\b)|the next step is|(?:moving on|proceeding|continuing|starting (?:on|with)|on to)\b)"
    r"|^(?:now|next),? (?:(?:i['’]m |i am )?\w+(?<!th)ing|for|to|on to|(?:i|we) need to)\b|^now\b.*:$"
)
_DEPENDS = re.compile(
    r"(?i)\b(?:if|once|when|until|unless|whenever|wait\w*|know|say|you|your|stop|pause|leave|hold|not|later)\b"
)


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
    question = next(filter(has_question, endings), None) or _question_over_choices(reply.text)
    return clip(one_line(question), LONGEST_QUESTION) if question else None


def turn_began(capsule: Capsule) -> float | None:
    """When the open turn began: with its prompt, or with its first step if nobody typed one."""
    closed = capsule.open_since()
    since = [fact for fact in capsule.of("prompt", "reply", "call", "file", "read", "doing") if fact.at > closed]
    return max((fact.at for fact in since if fact.kind == "prompt"), default=since[0].at) if since else None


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
            asks = place < len(lines) - 1 and is_question(lines[place])
            return " ".join(lines[place:]) if asks else None
    return None


def announced_step(state: AgentState, has_open_boxes: Callable[[Capsule], bool]) -> Fact | None:
    """The reply with which an idle agent said what it would do next, while its todos or its plan are still open."""
    reply = last_reply(state)
    if not (state.seat and reply) or any(EPISODE_KINDS[kind].halts_turn for kind in state.episodes):
        return None
    capsule = state.capsule(state.seat.project)
    if capsule.of("doing", "job") or any(fact.at > reply.at for fact in capsule.of("call", "file", "read", "prompt")):
        return None  # it was interrupted, waits for a job, or has gone on
    ending = last_sentence(reply.text)
    if not _ANNOUNCES.search(ending) or _DEPENDS.search(ending) or is_question(ending) or open_question(state, "idle"):
        return None
    return reply if capsule.of("todo") or has_open_boxes(capsule) else None


def last_sentence(text: str) -> str:
    return ["", *sentences(text.strip().rpartition("\n")[2])][-1].strip("*_ ")
