"""The vault's index as a warm start shows it. When it outgrows its room, the newest and the most relevant stay."""

from __future__ import annotations

from itertools import zip_longest

from observer.memory.lasting import LastingMemory
from observer.memory.rules import rules_shown
from observer.memory.vault.memory import TYPES, Memory
from observer.memory.vault.reading import Contents
from observer.state.records import AgentState
from observer.text.words import clip, stems, utf8_size

_TITLE = "# Memory index (claims about the past; `tmbridge recall QUERY` finds each in full)"
COUNT_ROOM = len(_TITLE) + 50
NEWEST_KEPT = 2  # of each type, however little they bear on the work
_WEIGHTS = {"user": 1.5, "feedback": 1.2}  # how to work bears on any task


def memory_line(vault: Contents, memory: Memory, now: float) -> str:
    """A memory's summary, with its age and any reason to doubt it."""
    remarks = [memory.age(now)]
    if memory.type in _WEIGHTS and _is_agents_own(memory):
        remarks.append("an agent's, not approved by a person")
    remarks += [f"needs a check: {doubt}" for doubt in memory.doubts(now)[:1]]
    return f"{clip(vault.summary(memory), 400)} ({'; '.join(remarks)})"


def _is_agents_own(memory: Memory) -> bool:
    shared = not memory.namespace.startswith("agent:")
    return shared and all(memory.get(key).startswith("agent") for key in ("author", "approved_by"))


def _newest_of_each_type(memories: list[Memory]) -> list[Memory]:
    """The last few memories of each type. The types take turns, so that none crowds out another."""
    by_type = [[each for each in reversed(memories) if each.type == sort][:NEWEST_KEPT] for sort in TYPES]
    return [memory for turn in zip_longest(*by_type) for memory in turn if memory]


def index_section(state: AgentState, project: str, lasting: LastingMemory, now: float, room: int, shown: str) -> str:
    """The warm start's section that lists the vault's memories.

    `shown` is the rest of the warm start, whose lines are not repeated.
    """
    vault = lasting.vault
    capsule = state.capsule(project)
    work = [*capsule.of("task", "proposal"), *capsule.notes("state", "open", "next")]
    topic = stems(" ".join(fact.text for fact in work))
    texts = {memory.path: vault.summary(memory) for memory in lasting.memories if memory.path not in state.closed}
    told = {each.path for each in lasting.own if each.path in texts and f"- {texts[each.path]} (" in shown}
    told |= rules_shown(lasting.rules, shown).keys()
    memories = [each for each in lasting.memories if each.path in texts and each.path not in told]

    def relevance(memory: Memory) -> tuple[float, float]:
        near = 0 if memory.namespace == "global" else 0.3
        return len(topic & stems(texts[memory.path])) + _WEIGHTS.get(memory.type, 0) + near, memory.at

    newest = _newest_of_each_type(memories)
    others = sorted((each for each in memories if each not in newest), key=relevance, reverse=True)
    ranked: list[Memory | str] = [*newest, *lasting.loose[:20], *others, *lasting.loose[20:]]
    lines = []
    left = room - COUNT_ROOM
    for each in ranked:
        line = f"- {clip(each, 300)}" if isinstance(each, str) else f"- {each.type}: {memory_line(vault, each, now)}"
        if (left := left - utf8_size(line) - 1) < 0:
            break
        lines.append(line)
    if len(ranked) > len(lines):
        lines.append(f"{len(ranked) - len(lines)} more memories are not shown.")
    return "\n".join([_TITLE, *lines]) if lines else ""
