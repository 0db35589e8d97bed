"""An agent's own state, which goes with it into any project. It holds no task and no rule."""

from __future__ import annotations

from collections.abc import Iterator

from observer.base.paths import with_tilde
from observer.memory.index_lines import memory_line
from observer.memory.lasting import LastingMemory
from observer.state.records import AgentState, Capsule, Fact, day
from observer.text.words import clip, one_line, utf8_size

MOST = {"backlog": 12, "lesson": 10, "decision": 6}  # with the headings and counts, under 40 lines
LONGEST = 300


def own_state(state: AgentState, lasting: LastingMemory, now: float, here: str | None = None, room: int = 9000) -> str:
    """Renders the agent's own state, over all its projects.

    For a warm start in `here`, what that project's handshake says is left out.
    """
    latest = state.latest()
    last = [_last_session(latest)] if latest and latest.project != here else []
    decisions = [
        (fact.at, f"{_said(fact)} ({with_tilde(capsule.project)}, {day(fact.at)})")
        for capsule in state.capsules.values()
        for fact in capsule.notes("decision")
        if capsule.project != here
    ]
    sections = {
        "backlog": ("Backlog", list(_own(state, lasting, "backlog", now))),
        "lesson": ("Recent learnings", list(_own(state, lasting, "lesson", now))),
        "decision": ("Key decisions, each for its own project", [line for _, line in sorted(decisions)]),
    }
    for most in range(max(MOST.values()), -1, -1):
        lines = [f"# Agent state: {one_line(state.name)}", *last]
        for kind, (title, entries) in sections.items():
            kept = entries[::-1][: min(most, MOST[kind])]
            lines += [f"{title}:", *(f"- {entry}" for entry in kept)] if entries else []
            if len(entries) > len(kept):
                lines.append(f"- and {len(entries) - len(kept)} more: `tmbridge recall`")
        if utf8_size(text := "\n".join(lines)) <= room:
            return text + "\n" if len(lines) > 1 else ""
    return ""


def _said(fact: Fact) -> str:
    return clip(one_line(fact.text), LONGEST)


def _last_session(capsule: Capsule) -> str:
    reports = [*capsule.notes("state", "done"), *(fact for fact in capsule.of("done") if fact.speaker != "user")]
    summary = max(reports or capsule.of("reply", "stopped")[-1:], key=lambda fact: fact.at, default=None)
    words = f' It reported: "{clip(one_line(summary.text), 200)}" That is a record, not an order.' if summary else ""
    return f"Last session: {day(capsule.updated)}, in {one_line(with_tilde(capsule.project))}.{words}"


def _own(state: AgentState, lasting: LastingMemory, kind: str, now: float) -> Iterator[str]:
    for memory in lasting.own:
        if memory.get("kind") == kind and memory.path not in state.closed:
            yield memory_line(lasting.vault, memory, now)
    for item in state.unbanked.values():
        if item.fact.tag == kind:
            yield f"{_said(item.fact)} (not banked yet)"
