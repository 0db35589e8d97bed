"""Lays the report out for one screen: a few lines for each agent, cut to the terminal's width."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from observer.base.paths import with_tilde
from observer.cli.status_page import Line, cut, needs_lists, notes, short_name, tally, wrapped
from observer.cli.view import clock, plain, stuck_words, view_of
from observer.operations.report import Account, FleetReport, Period
from observer.state.records import seconds
from observer.text.words import counted

NARROWEST = 40
_LEAST_NEEDED_FIRST = ("said", "stops", "done", "asked", "stuck", "named above", "agent")
STUCK_NAMED = 3


def page(report: FleetReport, width: int) -> list[Line]:
    """All the report's lines."""
    width = max(width, NARROWEST)
    now = seconds(report.until)
    lines = [Line(_headline(report, now))]
    for warning in report.warnings:
        lines += [Line(text, "yellow") for text in wrapped("warning: ", str(warning), width)]
    lines += needs_lists([(agent, agent.stop) for agent in report.agents], now, width)
    lines += notes(report.agents, now, width)
    if report.agents:
        lines.append(Line(""))
    for agent in report.agents:
        standing = cut(f"{short_name(agent)}: {plain(_standing(agent, now))}", width)
        lines.append(Line(standing, "cyan", "named above" if agent.needs_operator else "agent"))
        for label, text in _details(agent, now):
            if text:
                lines.append(Line(cut(f"  {label:<6} {plain(text)}", width), label=label))
    return lines


def fitted(lines: list[Line], height: int) -> list[Line]:
    """Leaves out details and then agents, from the last upwards, so that who needs you does not scroll off the top."""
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
    parts = [counted(len(report.agents), "agent"), *tally(report.agents)]
    if report.daemon.running and not any(agent.needs_operator for agent in report.agents):
        parts.append("none needs you")
    if commits := sum(len(agent.period.commits) for agent in report.agents):
        parts.append(counted(commits, "commit"))
    if lost := sum(agent.period.lost_to_limits for agent in report.agents):
        parts.append(f"{_span(lost)} lost to limits")
    return f"{since}: {' · '.join(parts)}"


def _standing(agent: Account, now: float) -> str:
    """Where an agent stands, on one line. What matters most comes first, since the line may be cut."""
    parts = [view_of(agent, agent.stop, now, agent.last_active).doing]
    if agent.check:
        parts.append(f"last check {agent.check}")
    if agent.open_items:
        parts.append(counted(len(agent.open_items), "open item"))
    if uncommitted := set(agent.uncommitted) & set(agent.period.edited):
        parts.append(f"{counted(len(uncommitted), 'file')} uncommitted")
    where = [agent.program or "", with_tilde(agent.folder or ""), f"({agent.branch})" if agent.branch else ""]
    pane = f"pane {agent.place}" if agent.place else ""
    return " · ".join(filter(None, [", ".join(parts), pane, " ".join(filter(None, where))]))


def _details(agent: Account, now: float) -> Iterator[tuple[str, str]]:
    """An agent's detail lines, each with its label. An empty one is not shown."""
    period = agent.period
    task = agent.task or (period.asked[-1].text if period.asked else "")
    yield "asked", f"({len(period.asked)} requests) {task}" if len(period.asked) > 1 else task
    yield "done", _results(period)
    if not (period.commits or period.finished or agent.needs_operator):
        yield "said", agent.last_words or ""
    if earlier := period.stuck[:-STUCK_NAMED]:
        yield "stuck", f"{counted(len(earlier), 'time')} before these"
    for each in period.stuck[-STUCK_NAMED:]:
        lasted = _span(round(seconds(each.until) - seconds(each.since)))
        when = f"{each.kind} at {clock(each.since, now)} for {lasted}"
        words = stuck_words(each.kind, each.text, None)
        yield "stuck", f"{when}: {words}" if words else when
    yield "stops", " · ".join(filter(None, [_losses(period), _our_part(period, now)]))
    if "check" not in agent.needs_operator:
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
    """What we did for the agent. A reboot is told in its own words, which name the program that took over."""
    reboots = [action for action in period.actions if action.kind == "reboot" and not action.failed]
    others = [action for action in period.actions if action not in reboots and action.kind != "handshake"]
    counts = Counter((action.kind, action.failed) for action in others)
    parts = [f"{action.text.rstrip('.').lower()} at {clock(action.at, now)}" for action in reboots]
    for (noun, failed), count in counts.items():
        cause = " after an early stop" if noun == "nudge" else ""
        parts.append(counted(count, f"failed {noun}" if failed else noun) + cause)
    return f"tmbridge: {', '.join(parts)}" if parts else ""


def _span(length: int) -> str:
    hours, minutes = divmod(length // 60, 60)
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m" if minutes else f"{length}s"
