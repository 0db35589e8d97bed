"""The lists of who is blocked and of what awaits approval, which `status` and `report` both show."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

from observer.cli.view import plain, view_of
from observer.operations.needs import APPROVALS, is_blocked, shown_needs

if TYPE_CHECKING:
    from observer.operations.status import AgentReport, EpisodeReport

LONGEST_NAME = 24
_WORD = re.compile(r"(?:`tmbridge [^`]*`|\S)+")  # a command of ours is one word, so that it can be copied
_ACTIONS = (*APPROVALS, "release")  # the needs that each have one of `pending_operator_actions`


class Line(NamedTuple):
    """One line of a page."""

    text: str
    colour: str | None = None
    label: str = ""  # of one of an agent's details


def tally(agents: Sequence[AgentReport]) -> list[str]:
    """For a headline."""
    blocked = sum(is_blocked(agent.needs_operator) for agent in agents)
    approvals = sum(need in APPROVALS for agent in agents for need in agent.needs_operator)
    parts = [f"{blocked} {'needs' if blocked == 1 else 'need'} you"] if blocked else []
    return [*parts, f"{approvals} to approve"] if approvals else parts


def needs_lists(
    agents: Sequence[tuple[AgentReport, EpisodeReport | None]], now: float, width: int | None
) -> list[Line]:
    """Each agent comes with its open episode. A warning that several have is given once."""
    needs = [
        (cut(plain(agent.name), LONGEST_NAME), *each) for agent, stop in agents for each in _needs(agent, stop, now)
    ]
    column = max((cell_len(name) for name, _, _ in needs), default=0)
    first_with: dict[str, str] = {}
    lines = []
    for heading, colour, approving in (("Needs you", "red", False), ("To approve", "yellow", True)):
        if listed := [each for each in needs if (each[1] in APPROVALS) == approving]:
            lines += [Line(""), Line(heading)]
        for name, need, why in listed:
            repeated = need == "check" and first_with.setdefault(why, name) != name
            words = f"{shown_needs([need])[0]}: {f'the same as {first_with[why]}' if repeated else why}"
            lines += [Line(text, colour) for text in wrapped(f"  {set_cell_size(name, column)}  ", words, width)]
    return lines


def _needs(agent: AgentReport, stop: EpisodeReport | None, now: float) -> Iterator[tuple[str, str]]:
    actions = iter(agent.pending_operator_actions)
    for need in agent.needs_operator:
        if need == "check":
            yield from ((need, str(warning)) for warning in agent.warnings)
        elif need in _ACTIONS:
            yield need, str(next(actions, "")).partition(": ")[2]  # less its own heading
        else:
            yield need, view_of(agent, stop, now).why or "see its pane"


def cut(text: str, width: int) -> str:
    """After a whole word, unless that would lose a third of the room."""
    if cell_len(text) <= width:
        return text
    space = (kept := set_cell_size(text, width)).rfind(" ")
    return (kept[:space] if space > len(kept) * 2 // 3 else set_cell_size(text, width - 1)).rstrip(" ,;:·") + "…"


def wrapped(lead: str, text: str, width: int | None) -> list[str]:
    """Nothing is cut, and no word is broken: one that is too long starts further left. Wide scripts have no spaces."""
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
