"""What an agent needs from the operator."""

from __future__ import annotations

from observer.agents.turns import announced_step, open_question
from observer.base.errors import Problem
from observer.sources.project_files import has_open_boxes
from observer.state.fold import is_rebooting
from observer.state.records import REBOOTS, AgentState
from triggers.kinds import EPISODE_KINDS

NEEDS_RESTART_FOR = 86400
NEEDS_NUDGE_AFTER = 20  # seconds, which leave the autopilot its turn
APPROVALS = ("commit", "decide", "review")  # needs that hold no agent up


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
    stops = [row for kind, row in EPISODE_KINDS.items() if kind in state.episodes]
    if stuck := [row.need for row in stops if row.need and row.is_stuck]:
        return stuck[:1]
    if state.owed and doing != "busy" and not is_rebooting(state, now):
        return ["resume"]
    if doing != "idle" or carries_on:
        return []
    if stopped := [row.need for row in stops if row.need]:
        return stopped[:1]
    announced = announced_step(state, has_open_boxes)
    return ["nudge"] if announced and now - announced.at >= NEEDS_NUDGE_AFTER else []


def failed_handover(state: AgentState) -> Problem | None:
    """Why the autopilot's last change of program failed, while that is still wanted."""
    acts = [act for act in state.acts if act.kind in REBOOTS and state.seat and act.at > state.seat.started]
    if not acts or not (act := acts[-1]).fault or act.kind == "reboot":
        return None
    wanted = state.handover if act.kind == "return" else "rate_limit" in state.episodes
    return Problem(f"the automatic {act.kind} failed: {act.fault}") if wanted else None


def is_blocked(needs: list[str]) -> bool:
    """Whether one of these needs holds the agent up."""
    return any(need not in APPROVALS for need in needs)


def shown_need(need: str) -> str:
    """A need as a person reads it. JSON keeps `commit`, which a reader would take for git's."""
    return "bank" if need == "commit" else need
