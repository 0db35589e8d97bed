"""Lays the report out for one screen: a few lines for each agent, cut to the terminal's width."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from observer.base.paths import with_tilde
from observer.cli.view import clock, plain, view_of
from observer.operations.report import Account, FleetReport, Period
from observer.state.records import seconds
from observer.text.words import counted

NARROWEST, LONGEST_NAME = 40, 24
_LEAST_NEEDED_FIRST = ("said", "stops", "done", "asked")


class Line(NamedTuple):
    """One line of the page."""

    text: str
    colour: str | None = None
    label: str = ""  # of one of an agent's details


def page(report: FleetReport, width: int) -> list[Line]:
    width, now = max(width, NARROWEST), seconds(report.until)
    names = {agent.name: _cut(plain(agent.name), LONGEST_NAME) for agent in report.agents}
    column = max(map(cell_len, names.values()), default=0)
    lines = [Line(_headline(report, now))]
    for warning in report.warnings:
        lines += [Line(text, "yellow") for text in _wrapped("warning: ", str(warning), width)]
    if needy := [agent for agent in report.agents if agent.needs_operator]:
        lines += [Line(""), Line("Needs you")]
    for agent in needy:
        view = view_of(agent, agent.stop, now)
        why = view.why or "; ".join(view.problems) or "see `tmbridge status`"
        lead = f"  {set_cell_size(names[agent.name], column)}  "
        lines += [Line(text, "red") for text in _wrapped(lead, f"{view.needs}: {why}", width)]
    if report.agents:
        lines.append(Line(""))
    for agent in report.agents:
        lines.append(Line(_cut(f"{names[agent.name]}: {plain(_standing(agent, now))}", width), "cyan"))
        for label, text in _details(agent, now):
            if text:
                lines.append(Line(_cut(f"  {label:<6} {plain(text)}", width), label=label))
    return lines


def fitted(lines: list[Line], height: int) -> list[Line]:
    """Leaves out details, from the last agent upwards, so that who needs you does not scroll off the top."""
    details = [place for place, line in enumerate(lines) if line.label in _LEAST_NEEDED_FIRST]
    if len(lines) <= height or not details:
        return lines
    details.sort(key=lambda place: (_LEAST_NEEDED_FIRST.index(lines[place].label), -place))
    left_out = set(details[: len(lines) + 1 - height])
    kept = [line for place, line in enumerate(lines) if place not in left_out]
    return [*kept, Line(f"{len(left_out)} more lines: `tmbridge report | less`")]


def _headline(report: FleetReport, now: float) -> str:
    since = f"Since {clock(report.since, now)}"
    if not report.agents:
        return f"{since}: no agent was at work"
    needy = sum(bool(agent.needs_operator) for agent in report.agents)
    parts = [counted(len(report.agents), "agent")]
    if needy:
        parts.append("1 needs you" if needy == 1 else f"{needy} need you")
    elif report.daemon.running:
        parts.append("none needs you")
    if commits := sum(len(agent.period.commits) for agent in report.agents):
        parts.append(counted(commits, "commit"))
    if lost := sum(agent.period.lost_to_limits for agent in report.agents):
        parts.append(f"{_span(lost)} lost to limits")
    return f"{since}: {' · '.join(parts)}"


def _standing(agent: Account, now: float) -> str:
    """What matters most comes first, since the line may be cut."""
    parts = [view_of(agent, agent.stop, now, agent.last_active).doing]
    if agent.check:
        parts.append(f"last check {agent.check}")
    if agent.open_items:
        parts.append(counted(len(agent.open_items), "open item"))
    if agent.uncommitted:
        parts.append(f"{counted(len(agent.uncommitted), 'file')} uncommitted")
    place = [agent.program or "", with_tilde(agent.folder or ""), f"({agent.branch})" if agent.branch else ""]
    return " · ".join(filter(None, [", ".join(parts), " ".join(filter(None, place))]))


def _details(agent: Account, now: float) -> Iterator[tuple[str, str]]:
    """Each with its label. An empty one is not shown."""
    period = agent.period
    task = agent.task or (period.asked[-1].text if period.asked else "")
    yield "asked", f"({len(period.asked)} requests) {task}" if len(period.asked) > 1 else task
    yield "done", _results(period)
    if not (period.commits or period.finished or agent.needs_operator):
        yield "said", agent.last_words or ""
    yield "stops", " · ".join(filter(None, [_losses(period), _our_part(period, now)]))
    if agent.needs_operator[:1] != ["check"]:
        yield "warn", "; ".join(map(str, agent.warnings))


def _results(period: Period) -> str:
    """The counts, and then the words of the newest, as far as the line goes."""
    counts = {"commit": len(period.commits), "item": len(period.finished)}
    words = [commit.subject for commit in reversed(period.commits)] + [item.text for item in reversed(period.finished)]
    if words:
        return f"{', '.join(counted(count, noun) for noun, count in counts.items() if count)}: {'; '.join(words)}"
    return f"edited {', '.join(reversed(period.edited))}" if period.edited else ""


def _losses(period: Period) -> str:
    parts = []
    if period.lost_to_limits:
        parts.append(f"{_span(period.lost_to_limits)} lost to limits")
    if period.lost_to_errors:
        parts.append(f"{_span(period.lost_to_errors)} lost to API errors")
    if period.compactions:
        parts.append(counted(period.compactions, "compaction"))
    return ", ".join(parts)


def _our_part(period: Period, now: float) -> str:
    """A reboot is told in its own words, which name the program that took over."""
    reboots = [action for action in period.actions if action.kind == "reboot" and not action.failed]
    counts = Counter((action.kind, action.failed) for action in period.actions if action not in reboots)
    parts = [f"{action.text.rstrip('.').lower()} at {clock(action.at, now)}" for action in reboots]
    parts += [counted(count, f"failed {noun}" if failed else noun) for (noun, failed), count in counts.items()]
    return f"tmbridge: {', '.join(parts)}" if parts else ""


def _span(length: int) -> str:
    hours, minutes = divmod(length // 60, 60)
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m" if minutes else f"{length}s"


def _cut(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - 1).rstrip() + "…"


def _wrapped(lead: str, text: str, width: int) -> list[str]:
    """A need is never cut: a question's point is mostly at its end."""
    indent = cell_len(lead)
    first, *rest = (row.plain.rstrip() for row in Text(plain(text)).wrap(Console(), max(width - indent, 10)))
    return [lead + first, *(" " * indent + row for row in rest)]
