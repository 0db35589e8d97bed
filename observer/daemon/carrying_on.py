"""Tells whether an agent that a limit or an error has stopped will go on without the operator."""

from __future__ import annotations

from itertools import takewhile

from observer.actions.autopilot import LIMIT_GRACE, due
from observer.daemon.agent import Agent
from observer.operations.needs import failed_handover
from observer.state.records import seconds
from triggers.kinds import ERRORS
from triggers.signals import region_of, signal_in

OVERDUE = 120  # seconds after which a resume that was promised, and has not come, is no longer counted on
LONGEST_LIMIT = 32 * 86400


def carries_on(agent: Agent, now: float) -> bool:
    if not agent.state.episodes.keys() & ERRORS:
        return False
    return _program_resumes(agent, now) or _autopilot_resumes(agent, now)


def _program_resumes(agent: Agent, now: float) -> bool:
    look, limit = agent.pipeline.look, agent.state.episodes.get("rate_limit")
    if not look or (limit and limit.resets_at and now > seconds(limit.resets_at) + OVERDUE):
        return False
    closing = takewhile(lambda block: block.role in ("notice", "turn_end", "chrome"), reversed(look.view.blocks))
    regions = [*look.view.live, *(region_of(block) for block in closing if block.role == "notice")]
    signals = (signal_in(agent.pipeline.detector.profile, region) for region in regions)
    return any(signal and signal.rule.resumes_itself for signal in signals)


def _autopilot_resumes(agent: Agent, now: float) -> bool:
    state = agent.state
    settings = agent.settings
    # A fallback is due soon or never; a resume may be days away.
    planned = due(state, settings, now + LIMIT_GRACE) or due(state, settings, now + LONGEST_LIMIT)
    if not planned or planned.kind == "reanchor" or failed_handover(state) or "capped" in agent.store.warnings:
        return False
    return due(state, settings, now - OVERDUE) is None
