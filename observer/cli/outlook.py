"""Says in words what lies ahead of an agent: its quotas, the way past its limit, and edits that may collide."""

from __future__ import annotations

from typing import TYPE_CHECKING

from observer.cli.view import clock, plain
from observer.text.words import clip, quota_used

if TYPE_CHECKING:
    from observer.operations.status import AgentReport

_NEXT_STEPS = {
    "program": "its program continues by itself",
    "resume": "the autopilot resumes it",
    "fallback": "the autopilot falls back to {}",
    "return": "the autopilot returns to {}",
    "operator": "nothing will resume it, so it waits for you",
}


def outlook(agent: AgentReport, now: float) -> list[str]:
    """A line for each. None of them is a need."""
    lines = []
    if step := agent.next_step:
        when = f" at {clock(step.at, now)}" if step.at else ""
        lines.append(_NEXT_STEPS[step.by].format(step.program) + when)
    if agent.quotas:
        used = (f"{quota_used(each.used, each.minutes)} (resets {clock(each.resets_at, now)})" for each in agent.quotas)
        lines.append(f"has used {' and '.join(used)}")
    by_company: dict[str, list[str]] = {}
    for path, others in agent.shared_files.items():
        by_company.setdefault(", ".join(others), []).append(path)
    for names, paths in by_company.items():
        lines.append(f"shares uncommitted edits with {names}: {clip(', '.join(paths), 200)}")
    return [plain(line) for line in lines]
