"""Finds the files to which several running agents have uncommitted edits, and words that for one of them."""

from __future__ import annotations

from collections.abc import Iterable

from observer.agents.lifecycle import runs
from observer.base.ours import MARKER
from observer.daemon.agent import Agent
from observer.redaction.masking import printable
from observer.state.records import Data, Row, stamp
from observer.state.tags import UNCOMMITTED
from observer.text.words import clip, one_line

TOLD_AT_ONCE, LONGEST_LINE = 8, 200


def shared_files(agent: Agent, fleet: Iterable[Agent]) -> dict[str, list[Agent]]:
    """By path, the others that have edits to it."""
    found: dict[str, list[Agent]] = {}
    if own := _open_edits(agent):
        for other in fleet:
            # One that has not seen the latest commit may not know that its edit is in it.
            if other is not agent and other.seat.project == agent.seat.project and _head(other) == _head(agent):
                for path in own & _open_edits(other):
                    found.setdefault(path, []).append(other)
    return dict(sorted(found.items()))


def _open_edits(agent: Agent) -> set[str]:
    files = agent.store.journal.capsule.of("file") if runs(agent.state) else []
    return {fact.text for fact in files if fact.tag == UNCOMMITTED and not fact.settled}


def _head(agent: Agent) -> list[str]:
    return [fact.detail for fact in agent.store.journal.capsule.of("branch")]


def shared_news(agent: Agent, fleet: Iterable[Agent], now: float) -> tuple[str, Row] | None:
    """What the agent has not been told yet, and the row to record once it has."""
    lines, told = list[str](), dict[str, list[int]]()
    for path, others in shared_files(agent, fleet).items():
        pids = [each.seat.pid for each in (agent, *others)]
        if not set(pids) <= set(agent.state.told_shared.get(path, ())):
            told[path] = pids
            lines.append(
                clip(one_line(printable(f"- {path} ({', '.join(each.name for each in others)})")), LONGEST_LINE)
            )
    if not told:
        return None
    if len(lines) > TOLD_AT_ONCE:
        lines[TOLD_AT_ONCE:] = [f"- and {len(lines) - TOLD_AT_ONCE} more"]
    text = "\n".join(
        [
            f"{MARKER} Another agent in this checkout also has uncommitted edits to files that you have edited:",
            *lines,
            "Read such a file again before you change it. Restoring, stashing or committing it takes their edits too.\n",
        ]
    )
    return text, Row(
        timestamp=stamp(now), event="Told it of files that another agent edits too.", data=Data(shared=told)
    )
