"""The rules in the vault: which memories are rules, and what a running agent has yet to hear of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from observer.base.ours import MARKER
from observer.handshake.budget import RULES
from observer.handshake.quoting import WRAPPED, quotation, safe
from observer.memory.vault.memory import SHORT, Memory, wording
from observer.memory.vault.reading import Contents
from observer.state.records import Fact
from observer.text.words import clip, one_line, utf8_size

LONGEST_RULE = 600
NEWS_ROOM = 8000  # bytes; what does not fit comes with the prompt after
_REACH = {"global": "for every project", "project": "for this project", "agent": "for you"}


def is_rule(memory: Memory) -> bool:
    """Whether a memory is a rule that a person said or approved. What agents wrote alone binds nobody."""
    by_agents_alone = all(memory.get(key).startswith(("agent", "script")) for key in ("author", "approved_by"))
    return memory.get("kind") == "rule" and not by_agents_alone


def rule_text(vault: Contents, memory: Memory) -> str:
    """A rule's summary, or its whole text where the summary is only the start of that."""
    summary = vault.summary(memory)
    whole = one_line(memory.body.partition("\n\n**Why:**")[0])
    return clip(whole if summary == clip(whole, SHORT) else summary, LONGEST_RULE)


def rule_fact(vault: Contents, memory: Memory) -> Fact:
    """A rule of the vault as a fact for the handshake. Its id is its path in the vault."""
    reach = _REACH.get(memory.namespace.partition(":")[0], "")
    return Fact(memory.path, "rule", rule_text(vault, memory), memory.at, "user", "note", detail=reach)


def rules_shown(rules: Sequence[Fact], text: str) -> dict[str, str]:
    """The rules that a text quotes: by path, a checksum of the words."""
    squashed = "".join(text.replace(f"\n{WRAPPED}", "").split())
    return {rule.id: wording(rule.text) for rule in rules if "".join(f'User: "{safe(rule.text)}"'.split()) in squashed}


def rule_news(vault: Contents, rules: Sequence[Fact], given: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """The text that tells of new, reworded and dropped rules, and what the agent has been given once it has that."""
    in_force = {rule.text for rule in rules}
    current = {rule.id: wording(rule.text) for rule in rules}
    lines = {rule.id: f"- {quotation(rule)}" for rule in rules if given.get(rule.id) != current[rule.id]}
    for path in sorted(given.keys() & vault.lapsed.keys()):
        if (text := rule_text(vault, vault.memories[path])) not in in_force:
            lines[path] = f'- Dropped, and no longer in force: "{safe(text)}"'
    told: list[str] = []
    after = dict(given)
    room = NEWS_ROOM
    for path, line in lines.items():
        if (room := room - utf8_size(line) - 1) < 0:
            break
        told.append(line)
        if path in current:
            after[path] = current[path]
        else:
            del after[path]
    if not told:
        return "", after
    head = f"{MARKER} The user has changed your standing rules. The others still hold.\n## {RULES}"
    return "\n".join([head, *told]) + "\n", after
