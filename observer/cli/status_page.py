"""The parts of the page that `status`, `top` and `report` share: who needs you, what lies ahead, and the table."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

from observer.base.paths import state_home
from observer.cli.view import clock, elapsed, plain, view_of
from observer.operations.needs import APPROVALS, is_blocked, shown_needs
from observer.text.words import age, clip, quota_used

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


if TYPE_CHECKING:
    from observer.operations.status import AgentReport, Report

HEADER = ("AGENT", "PROGRAM", "PANE", "STATE", "CONTEXT", "HANDSHAKE", "NEEDS", "FOLDER", "BRANCH", "TASK")
_WIDEST = {"STATE": 36, "FOLDER": 24, "BRANCH": 20}
_SHARE_FOR_TASK = 0.4
_GIVEN_UP_FIRST = ("HANDSHAKE", "FOLDER", "BRANCH", "CONTEXT", "PROGRAM")
_GAP = 2
_STATE_STYLES = {"busy": "green", "idle": "", "stopped": "dim", "unknown": "", "empty": ""}


def headline(report: Report) -> str:
    parts = [f"daemon: running (pid {report.daemon.pid})" if report.daemon.running else "daemon: not running"]
    count = len(report.agents)
    if count or report.dormant:
        parts.append("1 agent" if count == 1 else f"{count} agents")
    else:
        parts.append(f"no agents yet under {state_home()}")
    parts += tally(report.agents)
    if report.dormant:
        parts.append(f"{report.dormant} more with --all")
    return " · ".join(parts)


def table(agents: list[AgentReport], width: int | None = None, needs: bool = True) -> tuple[list[str], list[list[str]]]:
    """The header and the rows. To fit a width, the task is cut and the least telling columns are left out."""
    rows = [dict(zip(HEADER, map(plain, _cells(agent)), strict=True)) for agent in agents]
    header = [name for name in HEADER if needs or name != "NEEDS"]
    widest = dict(_WIDEST)
    if width:
        widest |= {"AGENT": 24, "PANE": 24, "STATE": min(widest["STATE"], max(width // 4, 20))}
        least = _width("TASK", rows, int(width * _SHARE_FOR_TASK))
        taken = {name: _GAP + _width(name, rows, widest.get(name, width)) for name in header if name != "TASK"}
        empty = [name for name in taken if name != "NEEDS" and all(row[name] == "-" for row in rows)]
        for name in dict.fromkeys([*empty, *_GIVEN_UP_FIRST]):
            stands_in = name == "PROGRAM" and any(agent.stands_in_for for agent in agents)
            if (name in empty or width - sum(taken.values()) < least) and not stands_in:
                header.remove(name)
                del taken[name]
        widest["TASK"] = max(width - sum(taken.values()), len("TASK"))
    return header, [[cut(row[name], widest.get(name, cell_len(row[name]))) for name in header] for row in rows]


def _width(column: str, rows: list[dict[str, str]], most: int) -> int:
    return min(max([len(column), *(cell_len(row[column]) for row in rows)]), most)


def _short_folder(folder: str) -> str:
    home = os.path.expanduser("~")
    if folder == home or folder.startswith(home + "/"):
        folder = "~" + folder.removeprefix(home)
    return folder if len(folder) <= _WIDEST["FOLDER"] else f"…/{os.path.basename(folder)}"


def _short_clock(timestamp: str, now: float) -> str:
    moment = datetime.fromisoformat(timestamp).astimezone()
    return moment.strftime("%H:%M" if abs(moment.timestamp() - now) < 86400 else "%b %d")


def _state(agent: AgentReport, now: float) -> str:
    """An open episode says more than `idle` or `busy` does."""
    if (episode := agent.episode) and episode.kind != "ceiling":
        if episode.resets_at:
            return f"{episode.kind} to {_short_clock(episode.resets_at, now)}"
        if episode.kind == "stalled":  # it began well before it was noticed
            return episode.kind
        return f"{episode.kind} {age(elapsed(episode.since, now))}"
    lasting = f" {age(elapsed(agent.busy_since, now))}" if agent.busy_since else ""
    return agent.state + lasting + (", ceiling" if episode else f" in {agent.busy_in}" if agent.busy_in else "")


def _cells(agent: AgentReport) -> tuple[str, ...]:
    now = time.time()
    program = agent.program or "-"
    if agent.stands_in_for:
        until = f", until {_short_clock(agent.stands_in_until, now)}" if agent.stands_in_until else ""
        program += f" (for {agent.stands_in_for}{until})"
    if agent.remote:
        program += " (remote)"
    used = "-" if agent.context_used is None else f"{agent.context_used}%"
    return (
        agent.name,
        program,
        agent.place or "-",
        _state(agent, now),
        used,
        age(agent.handshake_age),
        view_of(agent, agent.episode, now).needs or "-",
        _short_folder(agent.folder or "-"),
        agent.branch or "-",
        agent.task or "-",
    )


def style_of(column: str, cell: str) -> str:
    if cell == "-":
        return "dim"
    if column == "STATE":
        return _STATE_STYLES.get(cell.partition(" ")[0], "yellow")
    if column == "NEEDS":
        return "yellow" if set(cell.split(", ")) <= set(shown_needs(list(APPROVALS))) else "bold red"
    return ""
