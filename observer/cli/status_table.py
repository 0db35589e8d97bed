"""The table of agents that `status` and `top` show."""

import os
import time
from datetime import datetime

from rich.cells import cell_len

from observer.base.paths import with_tilde
from observer.cli.status_page import LONGEST_NAME, cut
from observer.cli.view import elapsed, plain
from observer.operations.needs import APPROVALS, shown_need
from observer.operations.status import AgentReport
from observer.text.words import age

HEADER = ("AGENT", "PROGRAM", "PANE", "STATE", "CONTEXT", "HANDSHAKE", "NEEDS", "FOLDER", "BRANCH", "TASK")
_WIDEST = {"STATE": 36, "FOLDER": 24, "BRANCH": 20}
_SHARE_FOR_TASK = 0.4
_GIVEN_UP_FIRST = ("HANDSHAKE", "FOLDER", "BRANCH", "CONTEXT", "PROGRAM")
_GAP = 2
_STATE_STYLES = {"busy": "green", "idle": "", "stopped": "dim", "unknown": "", "empty": ""}


def table(agents: list[AgentReport], width: int | None = None, needs: bool = True) -> tuple[list[str], list[list[str]]]:
    """The header and the rows. To fit a width, the task is cut and the least telling columns are left out."""
    rows = [dict(zip(HEADER, map(plain, _cells(agent)), strict=True)) for agent in agents]
    header = [name for name in HEADER if needs or name != "NEEDS"]
    widest = dict(_WIDEST)
    if width:
        widest |= {"AGENT": LONGEST_NAME, "PANE": 24, "STATE": min(widest["STATE"], max(width // 4, 20))}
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
    folder = with_tilde(folder)
    return folder if len(folder) <= _WIDEST["FOLDER"] else f"…/{os.path.basename(folder)}"


def _short_clock(timestamp: str, now: float) -> str:
    moment = datetime.fromisoformat(timestamp).astimezone()
    return moment.strftime("%H:%M" if abs(moment.timestamp() - now) < 86400 else "%b %d")


def _state(agent: AgentReport, now: float) -> str:
    """The STATE cell. An open episode says more than `idle` or `busy` does."""
    if (episode := agent.episode) and episode.kind != "ceiling":
        if episode.resets_at:
            return f"{episode.kind} to {_short_clock(episode.resets_at, now)}"
        if episode.kind == "stalled":  # it began well before it was noticed
            return episode.kind
        return f"{episode.kind} {age(elapsed(episode.since, now))}"
    lasting = f" {age(elapsed(agent.busy_since, now))}" if agent.busy_since else ""
    if episode:
        return f"{agent.state}{lasting}, ceiling"
    return agent.state + lasting + (f" in {agent.busy_in}" if agent.busy_in else "")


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
        ", ".join(map(shown_need, agent.needs_operator)) or "-",
        _short_folder(agent.folder or "-"),
        agent.branch or "-",
        agent.task or "-",
    )


def style_of(column: str, cell: str) -> str:
    """A cell's Rich style."""
    if cell == "-":
        return "dim"
    if column == "STATE":
        return _STATE_STYLES.get(cell.partition(" ")[0], "yellow")
    if column == "NEEDS":
        return "yellow" if set(cell.split(", ")) <= set(map(shown_need, APPROVALS)) else "bold red"
    return ""
