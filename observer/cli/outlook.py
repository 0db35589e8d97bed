"""Says in words what lies ahead of an agent: its quotas, the way past its limit, and edits that may collide."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from observer.cli.needs_list import Line, wrapped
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


def notes(agents: Sequence[AgentReport], now: float, width: int | None, sources: bool = False) -> list[Line]:
    """The outlook of all, each thing once. With `sources`, also who is read from the screen alone."""
    true_of: dict[str, list[str]] = {}
    for place, agent in enumerate(agents):
        remarks = outlook(agent, now, [earlier.name for earlier in agents[:place]])
        if sources and agent.screen_only:
            remarks.append(f"only the screen is read; transcript: {agent.screen_only}")
        for remark in remarks:
            true_of.setdefault(remark, []).append(agent.name)
    rows = [row for note, names in true_of.items() for row in wrapped("note: ", f"{', '.join(names)}: {note}", width)]
    return [Line(row) for row in ("", *rows) if rows]


def outlook(agent: AgentReport, now: float, told: Collection[str] = ()) -> list[str]:
    """A line for each. None of them is a need. A file that it shares with an agent in `told` has been named."""
    lines = []
    if step := agent.next_step:
        when = f" at {clock(step.at, now)}" if step.at else ""
        lines.append(_NEXT_STEPS[step.by].format(step.program) + when)
    if agent.quotas:
        used = (f"{quota_used(each.used, each.minutes)} (resets {clock(each.resets_at, now)})" for each in agent.quotas)
        lines.append(f"has used {' and '.join(used)}")
    by_company: dict[str, list[str]] = {}
    for path, others in agent.shared_files.items():
        if not any(other in told for other in others):
            by_company.setdefault(", ".join(others), []).append(path)
    for names, paths in by_company.items():
        lines.append(f"shares uncommitted edits with {names}: {clip(', '.join(paths), 200)}")
    if agent.locks:
        lines.append(f"holds {clip(', '.join(agent.locks), 200)}")
    return [plain(line) for line in lines]
