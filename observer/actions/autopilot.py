"""Decides when the daemon may act by itself. Pure: the ledger's record of earlier acts is its only memory."""

from __future__ import annotations

import re
from dataclasses import dataclass

from observer.agents.lifecycle import runs, unanswered_loss
from observer.config.schema import AgentSettings
from observer.state.fold import is_rebooting
from observer.state.records import ActKind, AgentState, Fact, seconds
from triggers.episodes import Episode

DAY = 86400
HOOK_GRACE = 3  # seconds after a compaction in which a hook may still deliver
RESET_MARGIN = 5  # a provider's clock is not ours
LIMIT_GRACE = 5  # seconds in which a program may still begin to retry
NUDGE_AFTER = 8  # seconds, since some programs look idle between two tool calls
UNKNOWN_RESET = 15  # times the back-off
_STATUS = re.compile(r"(?<![\w./-])(?<![\w\]][,:])[45]\d\d(?![\w/-]|[.,:]\d)")  # not a port, nor part of a number
_SERVER_FAULT = re.compile(
    r"(?i)overloaded|high demand|internal ?(?:server ?)?error|server[ _-](?:error|side)|service ?unavailable"
    r"|temporarily unavailable|bad ?gateway|gateway time|error (?:occurred )?while processing"
)


@dataclass(frozen=True)
class Due:
    """An act whose time has come. `capped` means that the day's limit of such acts is used up."""

    kind: ActKind
    capped: bool


def due(state: AgentState, settings: AgentSettings, now: float) -> Due | None:
    if "compaction" in state.episodes or not (state.seat and runs(state)):
        return None
    limit, error = state.episodes.get("rate_limit"), state.episodes.get("api_error")
    if back := _return(state, settings, now):
        return back
    if error and error.login:
        return None
    if state.owed and (settings.resume or settings.fallback) and not (limit or is_rebooting(state, now)):
        return _when(state, "resume", _next_try(_tries(state, "resume", state.seat.started), settings), settings, now)
    if limit:
        return _after_limit(state, limit, settings, now)
    if error and settings.resume and is_server_fault(error.text):
        tries = _tries(state, "resume", error.at)
        return _when(state, "resume", max([error.at, *tries]) + settings.backoff * 2 ** len(tries), settings, now)
    if settings.reanchor and is_owed_handshake(state):
        after = _next_try(_tries(state, "reanchor", now - DAY), settings)
        return _when(state, "reanchor", max(state.compacted_at + HOOK_GRACE, after), settings, now)
    return None


def nudge_due(state: AgentState, settings: AgentSettings, announced: Fact, now: float) -> Due | None:
    """The nudge for an agent that has stopped early. After one that brought no progress, a person must prompt first."""
    capsule = state.capsule(state.seat.project if state.seat else "")
    prompted_at = max((fact.at for fact in capsule.of("prompt")), default=0)
    for nudged_at in _tries(state, "nudge", prompted_at)[-1:]:
        if not any(fact.at > nudged_at for fact in capsule.of("file", "done")):
            return None
    return _when(state, "nudge", announced.at + NUDGE_AFTER, settings, now)


def is_owed_handshake(state: AgentState) -> bool:
    """Whether this session was compacted, and has had no delivery since."""
    seat = state.seat
    return bool(seat and unanswered_loss(state, seat.pid, seat.started) == "compaction")


def is_server_fault(text: str) -> bool:
    """Whether an error is a 5xx: by its status, or where the program shows none, by the usual words for one."""
    if status := _STATUS.search(text):
        return status[0].startswith("5")
    return bool(_SERVER_FAULT.search(text))


def _after_limit(state: AgentState, limit: Episode, settings: AgentSettings, now: float) -> Due | None:
    fallback = _fallback(state, limit, settings, now)
    resume = _when(state, "resume", _resume_time(state, limit, settings), settings, now) if settings.resume else None
    if fallback and not fallback.capped:
        return fallback
    return resume or fallback


def _fallback(state: AgentState, limit: Episode, settings: AgentSettings, now: float) -> Due | None:
    if not (settings.fallback and state.seat) or state.seat.runs == settings.fallback:
        return None
    # A limit that names no reset is taken to last as long again as it has so far.
    remaining = seconds(limit.resets_at) - now if limit.resets_at else now - limit.at
    tries = _tries(state, "fallback", max(limit.at, now - DAY))
    if remaining <= settings.fallback_after:
        return None
    return _when(state, "fallback", max(limit.at + LIMIT_GRACE, _next_try(tries, settings)), settings, now)


def _return(state: AgentState, settings: AgentSettings, now: float) -> Due | None:
    """The way back: after the reset, once the stand-in has met a limit too, or ended its turn with no question."""
    handover, seat = state.handover, state.seat
    if not (handover and handover.automatic and handover.until and seat and settings.fallback_return):
        return None
    capsule = state.capsule(seat.project)
    at_rest = "rate_limit" in state.episodes or (capsule.counters.answered and not capsule.of("offer"))
    if seat.pid == handover.seat.pid or "waiting" in state.episodes or not at_rest:
        return None
    after = _next_try(_tries(state, "return", handover.at), settings)
    return _when(state, "return", max(handover.until + RESET_MARGIN, after), settings, now)


def _tries(state: AgentState, kind: ActKind, since: float) -> list[float]:
    return [act.at for act in state.acts if act.kind == kind and act.at > since]


def _next_try(tries: list[float], settings: AgentSettings) -> float:
    return tries[-1] + settings.backoff * 2.0 ** (len(tries) - 1) if tries else 0


def _resume_time(state: AgentState, limit: Episode, settings: AgentSettings) -> float:
    tries = _tries(state, "resume", limit.at)
    if limit.resets_at:
        return max(seconds(limit.resets_at) + RESET_MARGIN, _next_try(tries, settings))
    return max([limit.at, *tries]) + settings.backoff * UNKNOWN_RESET * 2.0 ** len(tries)


def _when(state: AgentState, kind: ActKind, moment: float, settings: AgentSettings, now: float) -> Due | None:
    return Due(kind, len(_tries(state, kind, now - DAY)) >= settings.max_actions) if now >= moment else None
