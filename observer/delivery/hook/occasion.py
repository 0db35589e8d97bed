"""Decides the occasion of a hook's call, and so what it is given. Pure: `docs/delivery.md` has the table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from observer.agents.lifecycle import LAG, unanswered_loss
from observer.delivery.hook.call import Call
from observer.handshake.situation import current_reason, is_previous_work
from observer.state.fold import note_episode
from observer.state.records import AgentState, Capsule, Delivery, Occasion
from triggers.episodes import Episode
from triggers.kinds import SESSION_ENDS

LOOP_GAP = 600  # seconds within which a one-off run continues the one before it


@dataclass(frozen=True)
class Arrival:
    """A hook's call, and the process that it came from."""

    call: Call
    program: str
    project: str
    pid: int
    started: float
    resumes_with_ours: bool = False  # a conversation that its program resumes still holds what we delivered
    before_first_prompt: Capsule | None = None  # as the journal kept it
    prompted: bool = False  # its hook has told of an earlier prompt, which the capsule may not have yet


def occasion_of(state: AgentState, arrival: Arrival, now: float, says_carry_on: Callable[[str], bool]) -> Occasion:
    """The occasion of a call. This is the one decision of what a caller has lost."""
    call, last = arrival.call, state.delivered
    if call.subagent:
        return "subagent"
    if call.only_rules or (call.recurring and not _has_lost_context(state, arrival)):
        if _asks_for_the_rest(state, arrival, says_carry_on):
            return "carry_on"
        if call.only_rules or not call.pointed:
            return "running"
    if _was_compacted(state, arrival):
        return "compaction"
    if call.pointed:
        return "start"
    capsule = capsule_before(state, arrival, now)
    if _has_its_conversation(capsule, call, state.cleared_at):
        if arrival.resumes_with_ours and not (last and last.at < state.compacted_at - LAG):
            return "resume"
        return "compaction"  # it too has the conversation, and lacks what we had added to it
    if last and last.program not in ("", arrival.program):
        return "start"
    in_a_loop = state.seat and state.seat.one_off and now - capsule.updated < LOOP_GAP
    if in_a_loop or not (capsule.counters.turn and is_previous_work(capsule, now)):
        return "start"
    prompt = call.prompt or _first_prompt(state.capsule(arrival.project), arrival)
    if prompt and says_carry_on(prompt):
        return "start"
    if prompt or call.has_events:
        return "new_work"
    return "start"  # we shall never be told what the first prompt says


def occasion_unasked(capsule: Capsule) -> Occasion:
    """The occasion for a file or a typed text. It is never new work, since no prompt could fetch the rest."""
    reason = current_reason(capsule)
    if reason and reason.kind == "compaction" and not reason.failed:
        return "compaction"
    return "start"


def capsule_before(state: AgentState, arrival: Arrival, now: float) -> Capsule:
    """The capsule as a new session found it.

    A hook may tell of a clear before the screen does, and some programs call only after their first prompt is on it.
    """
    capsule, kept = state.capsule(arrival.project), arrival.before_first_prompt
    if kept and kept.reason == capsule.reason and _first_prompt(capsule, arrival):
        capsule = kept
    if arrival.call.source != "clear":
        return capsule
    if capsule.counters.answered and capsule.reason and capsule.reason.kind == "exit" and not capsule.reason.after:
        capsule = replace(capsule, reason=None)  # the user has cleared away what the last start brought back
    return _with_episode(capsule, Episode("reset", now, "hook"))


def capsule_compacted(state: AgentState, arrival: Arrival, now: float) -> Capsule:
    """The capsule with the compaction in hand as its latest, and over. A hook may be the first to tell of it."""
    capsule = state.capsule(arrival.project)
    if state.compacted_at <= _answered_until(state.delivered):
        capsule = _with_episode(capsule, Episode("compaction", now, "hook"))
    if capsule.reason and capsule.reason.kind == "compaction":
        return replace(capsule, reason=replace(capsule.reason, until=now, failed=False))
    return capsule


def _answered_until(last: Delivery | None) -> float:
    """The time up to which a recorded compaction has had its delivery."""
    if not last:
        return 0
    if last.occasion == "compaction":
        return last.at + LAG
    return last.at


def _has_lost_context(state: AgentState, arrival: Arrival) -> bool:
    last = state.delivered
    other_session = last and last.route == "hook" and last.session != arrival.call.session
    return bool(other_session or unanswered_loss(state, arrival.pid, arrival.started))


def _was_compacted(state: AgentState, arrival: Arrival) -> bool:
    call, last = arrival.call, state.delivered
    if call.source:
        return bool(call.source == "compact")
    answered = 0.0
    if last and last.route == "hook" and last.pid == arrival.pid:
        if last.session != call.session:
            return False
        if call.session and not call.recurring:
            return True  # a plugin asks twice in one session for no other reason
        answered = last.at
    return state.compacted_at > max(answered, arrival.started, state.cleared_at)


def _has_its_conversation(capsule: Capsule, call: Call, cleared_at: float) -> bool:
    """Whether the program has loaded the conversation that we would tell it of."""
    if not call.session or call.session != capsule.session:
        return False
    if call.source:
        return bool(call.source == "resume")
    return any(reply.session == call.session and reply.at > cleared_at for reply in capsule.of("reply"))


def _asks_for_the_rest(state: AgentState, arrival: Arrival, says_carry_on: Callable[[str], bool]) -> bool:
    """Whether a session that began as new work is told to carry on, before it was told anything else."""
    call, last = arrival.call, state.delivered
    if not (last and last.occasion == "new_work" and last.session == call.session) or arrival.prompted:
        return False
    if not (call.pointed or (call.prompt and says_carry_on(call.prompt))):
        return False
    prompts = state.capsule(arrival.project).of("prompt")
    return all(says_carry_on(prompt.text) for prompt in prompts if prompt.turn > last.turn)


def _first_prompt(capsule: Capsule, arrival: Arrival) -> str:
    """The caller's first prompt, if the capsule has that already and nothing after it."""
    counters, reason = capsule.counters, capsule.reason
    if counters.answered or not (reason and reason.kind in SESSION_ENDS and reason.turn == counters.turn - 1):
        return ""
    prompts = [fact for fact in capsule.of("prompt") if fact.turn == counters.turn and fact.at >= arrival.started]
    return prompts[-1].text if prompts else ""


def _with_episode(capsule: Capsule, episode: Episode) -> Capsule:
    told = replace(capsule, episode_counts=dict(capsule.episode_counts))
    note_episode(told, episode)
    return told
