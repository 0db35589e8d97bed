"""Says in words what an agent is doing, what it needs and why, for `status`, `top` and `report` alike."""

import re
import shlex
from datetime import datetime
from typing import NamedTuple

from observer.operations.needs import shown_need
from observer.operations.status import AgentReport, EpisodeReport
from observer.redaction.masking import printable
from observer.state.records import seconds
from observer.text.words import age, one_line
from triggers.kinds import EPISODE_KINDS, ERRORS

_STILL_FOR = re.compile(r" for (\d+)([smhd])$")
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class View(NamedTuple):
    """One agent in words, each part fit to print on one line."""

    doing: str
    needs: str  # verbs; empty if it needs nothing
    why: str  # it has stopped, in the words of whoever stopped it; empty if only `problems` give it a need
    problems: list[str]  # what waits for a person, and then the warnings

    @property
    def alert(self) -> str:
        return f"{self.doing} · {self.needs}: {self.why}" if self.why else ""


def view_of(agent: AgentReport, stop: EpisodeReport | None, now: float, last_active: str | None = None) -> View:
    """Describes an agent. `stop` is the open episode that holds it up."""
    return View(
        _busy(agent, now) if agent.state == "busy" and not stop else _doing(agent.state, stop, now, last_active),
        ", ".join(map(shown_need, agent.needs_operator)),
        plain(_why(agent, stop, now)),
        [plain(str(each)) for each in (*agent.pending_operator_actions, *agent.warnings)],
    )


def _busy(agent: AgentReport, now: float) -> str:
    lasting = f" for {age(elapsed(agent.busy_since, now))}" if agent.busy_since else ""
    return plain(f"busy{lasting}" + (f", in {agent.busy_in}" if agent.busy_in else ""))


def stuck_words(kind: str, text: str, lasted: float | None) -> str:
    """The words of a stall or a loop.

    A stall's give its length when it was noticed. That is brought up to date, or with None left out.
    """
    if kind != "stalled" or not (found := _STILL_FOR.search(text)):
        return text
    lasting = "" if lasted is None else f" for {age(int(found[1]) * _UNITS[found[2]] + lasted)}"
    return text[: found.start()] + lasting


def elapsed(timestamp: str, now: float) -> float:
    return now - seconds(timestamp)


def _doing(state: str, stop: EpisodeReport | None, now: float, last_active: str | None) -> str:
    if stop and stop.kind == "exit":
        return f"ended at {clock(stop.since, now)}"
    if stop and stop.kind == "ceiling":
        return f"{state}, near or at a ceiling"
    if stop:
        ends = f", until {clock(stop.resets_at, now)}" if stop.resets_at and seconds(stop.resets_at) > now else ""
        retrying = "retrying " if state == "busy" and stop.kind in ERRORS else ""
        return f"{retrying}{EPISODE_KINDS[stop.kind].stop} since {clock(stop.since, now)}{ends}"
    if state in ("busy", "waiting") or not last_active:
        return state
    return f"{'idle since' if state == 'idle' else 'last active at'} {clock(last_active, now)}"


def _why(agent: AgentReport, stop: EpisodeReport | None, now: float) -> str:
    """The reason for an agent's first need, or nothing if it has not stopped."""
    need = next(iter(agent.needs_operator), "")
    name = shlex.quote(agent.name)
    if need == "restart":
        return (
            f"it ended without warning; `tmbridge restore {name}` brings it back, `tmbridge dismiss {name}` lets it go"
        )
    if need == "nudge":
        fix = f"`tmbridge say {name} continue` sends it on" if agent.pane else "tell it to continue, where it runs"
        return f"it stopped early, with work still open; {fix}"
    if need == "answer":
        question = agent.question
        if not question and stop and stop.kind == "waiting":
            question = stop.text
        options = f" [{' | '.join(agent.options)}]" if agent.options else ""
        where = " in its pane" if agent.pane else ""
        return (f'"{question}"' if question else f"a dialog is open{where}") + options
    if stop and stop.text and EPISODE_KINDS[stop.kind].is_stuck and need == EPISODE_KINDS[stop.kind].need:
        return stuck_words(stop.kind, stop.text, elapsed(stop.since, now))
    if not (stop and need in ("login", *(row.need for row in EPISODE_KINDS.values()))):
        return ""
    parts = [f'"{stop.text}"'] if stop.text else []
    if reset := stop.resets_at:
        parts.insert(0, f"the limit {'resets' if seconds(reset) > now else 'was reset'} at {clock(reset, now)}")
    return "; ".join(parts) or f"it stopped {EPISODE_KINDS[stop.kind].stop}"


def clock(timestamp: str, now: float) -> str:
    """Local time, with the date where it could be taken for another day's."""
    moment = datetime.fromisoformat(timestamp).astimezone()
    return moment.strftime("%H:%M" if abs(moment.timestamp() - now) <= 16 * 3600 else "%b %d %H:%M")


def plain(text: str) -> str:
    """A text on one line, without control characters."""
    return one_line(printable(text))
