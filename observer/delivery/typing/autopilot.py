"""Decides when the daemon may type by itself. Pure: the ledger's record of earlier acts is its only memory."""

from __future__ import annotations

from dataclasses import dataclass

from observer.config.schema import AgentSettings
from observer.state.records import ActKind, AgentState, seconds
from triggers.episodes import Episode

DAY = 86400
HOOK_GRACE = 3  # seconds after a compaction in which a hook may still deliver
RESET_MARGIN = 5  # a provider's clock is not ours
UNKNOWN_RESET = 15  # times the back-off


@dataclass(frozen=True)
class Due:
    """An act whose time has come. `capped` means that the day's limit of such acts is used up."""

    kind: ActKind
    capped: bool


def due(state: AgentState, settings: AgentSettings, now: float) -> Due | None:
    if "compaction" in state.episodes or "exit" in state.episodes or not state.seat:
        return None
    limit = state.episodes.get("rate_limit")
    if limit and settings.resume:
        return _when(state, "resume", _resume_time(state, limit, settings), settings, now)
    owed = state.compacted_at > max(state.delivered.at if state.delivered else 0, state.seat.started, state.cleared_at)
    if settings.reanchor and owed and not limit:
        tries = [act.at for act in state.acts if act.kind == "reanchor" and act.at > now - DAY]
        after = tries[-1] + settings.backoff * 2 ** (len(tries) - 1) if tries else 0
        return _when(state, "reanchor", max(state.compacted_at + HOOK_GRACE, after), settings, now)
    return None


def _resume_time(state: AgentState, limit: Episode, settings: AgentSettings) -> float:
    tries = [act.at for act in state.acts if act.kind == "resume" and act.at > limit.at]
    known = seconds(limit.resets_at) if limit.resets_at else None
    first = known + RESET_MARGIN if known else limit.at + settings.backoff * UNKNOWN_RESET
    pause = settings.backoff * (2 ** (len(tries) - 1) if known else UNKNOWN_RESET * 2 ** len(tries))
    return max(first, tries[-1] + pause if tries else 0)


def _when(state: AgentState, kind: ActKind, moment: float, settings: AgentSettings, now: float) -> Due | None:
    lately = sum(act.kind == kind and act.at > now - DAY for act in state.acts)
    return Due(kind, lately >= settings.max_actions) if now >= moment else None
