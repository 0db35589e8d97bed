"""The parts of the page that `status`, `top` and `report` share: the headline, who needs you, and what lies ahead."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

from observer.base.paths import state_home
from observer.cli.view import clock, plain, view_of
from observer.operations.needs import APPROVALS, is_blocked, shown_need
from observer.operations.status import AgentReport, EpisodeReport, Report
from observer.text.words import clip, counted, quota_used

LONGEST_NAME = 24
_WORD = re.compile(r"(?:`tmbridge [^`]*`|\S)+")  # a command of ours is one word, so that it can be copied
_ACTIONS = (*APPROVALS, "release")  # the needs that each have one of `pending_operator_actions`
_NEXT_STEPS = {
    "program": "its program continues by itself",
    "resume": "the autopilot resumes it",
    "fallback": "the autopilot falls back to {}",
    "return": "the autopilot returns to {}",
    "operator": "nothing will resume it, so it waits for you",
}


class Line(NamedTuple):
    """One line of a page."""

    text: str
    colour: str | None = None
    label: str = ""  # of one of an agent's details


def headline(report: Report) -> str:
    parts = [f"daemon: running (pid {report.daemon.pid})" if report.daemon.running else "daemon: not running"]
    if report.agents or report.dormant:
        parts.append(counted(len(report.agents), "agent"))
    else:
        parts.append(f"no agents yet under {state_home()}")
    parts += tally(report.agents)
    if report.dormant:
        parts.append(f"{report.dormant} more with --all")
    return " · ".join(parts)


def tally(agents: Sequence[AgentReport]) -> list[str]:
    """How many agents are blocked and how many things wait for approval, for a headline."""
    blocked = sum(is_blocked(agent.needs_operator) for agent in agents)
    approvals = sum(need in APPROVALS for agent in agents for need in agent.needs_operator)
    parts = [f"{blocked} {'needs' if blocked == 1 else 'need'} you"] if blocked else []
    return [*parts, f"{approvals} to approve"] if approvals else parts


def needs_lists(
    agents: Sequence[tuple[AgentReport, EpisodeReport | None]], now: float, width: int | None
) -> list[Line]:
    """The lists "Needs you" and "To approve".

    Each agent comes with its open episode. A warning that several have is given once.
    """
    needs = [(short_name(agent), need, why) for agent, stop in agents for need, why in _needs(agent, stop, now)]
    column = max((cell_len(name) for name, _, _ in needs), default=0)
    first_with: dict[str, str] = {}
    lines = []
    for heading, colour, approving in (("Needs you", "red", False), ("To approve", "yellow", True)):
        if listed := [each for each in needs if (each[1] in APPROVALS) == approving]:
            lines += [Line(""), Line(heading)]
        for name, need, why in listed:
            if need == "check" and first_with.setdefault(why, name) != name:
                why = f"the same as {first_with[why]}"
            words = f"{shown_need(need)}: {why}"
            lines += [Line(text, colour) for text in wrapped(f"  {set_cell_size(name, column)}  ", words, width)]
    return lines


def _needs(agent: AgentReport, stop: EpisodeReport | None, now: float) -> Iterator[tuple[str, str]]:
    """Each of an agent's needs, with its reason."""
    actions = iter(agent.pending_operator_actions)
    for need in agent.needs_operator:
        if need == "check":
            yield from ((need, str(warning)) for warning in agent.warnings)
        elif need in _ACTIONS:
            yield need, str(next(actions, "")).partition(": ")[2]  # less its own heading
        else:
            yield need, view_of(agent, stop, now).why or ("see its pane" if agent.pane else "see its window")


def short_name(agent: AgentReport) -> str:
    return cut(plain(agent.name), LONGEST_NAME)


def cut(text: str, width: int) -> str:
    """Shortens a text to a width: after a whole word, unless that would lose a third of the room."""
    if cell_len(text) <= width:
        return text
    kept = set_cell_size(text, width)
    space = kept.rfind(" ")
    kept = kept[:space] if space > len(kept) * 2 // 3 else set_cell_size(text, width - 1)
    return kept.rstrip(" ,;:·") + "…"


def wrapped(lead: str, text: str, width: int | None) -> list[str]:
    """Wraps a text behind a lead.

    No word is broken: one that is too long starts further left. Wide scripts have no spaces, and break anywhere.
    """
    if not width:
        return [lead + plain(text)]
    indent = cell_len(lead)
    rows = [lead[:-1]]
    for word in _WORD.findall(plain(text)):
        for part in chop_cells(word, max(width - indent, 10)) if cell_len(word) > len(word) else [word]:
            if cell_len(rows[-1]) + 1 + cell_len(part) <= width:
                rows[-1] += f" {part}"
            else:
                rows.append(" " * min(indent, width - cell_len(part)) + part)
    return rows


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
    """What lies ahead for an agent and is no need, a line for each.

    A file that it shares with an agent in `told` has been named already.
    """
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
