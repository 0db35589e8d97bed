"""The warm start: what a new session reads first. This is the one function that renders it."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from observer.base.errors import Problem
from observer.base.ours import MARKER, names_other_command
from observer.base.paths import with_tilde
from observer.config.schema import HANDSHAKE_SIZE
from observer.handshake.budget import CONVERSATION, Budget
from observer.handshake.quoting import safe
from observer.handshake.render import render_handshake, render_rules
from observer.memory.index_lines import COUNT_ROOM, index_section
from observer.memory.lasting import LastingMemory
from observer.memory.own_state import own_state, snapshot_of, snapshot_section
from observer.memory.rules import rule_news
from observer.state.notes import spelled_out, with_notes
from observer.state.records import AgentState, Capsule, Fact, Occasion, day, fact_id
from observer.text.words import clip, clip_bytes, counted, one_line, utf8_size

# Sizes are in bytes of UTF-8. Claude Code cuts a hook's text at 10,000 characters, and Codex at 10,000 bytes.
PART_SIZE = 9800
WHOLE_SIZE = 2 * PART_SIZE - 600  # the rest is for the lines that let each part stand alone
WARNINGS_ROOM = 1300
SNAPSHOT_ROOM = 1100
CHARTER_ROOM = 1600
STATE_ROOM = 2400
DECISIONS_ROOM = 1500
RULES_ROOM = 5500  # where they stand without a handshake
LINES_BESIDE_RULES = 600
NEW_WORK_INDEX_ROOM = 2500
LEAST_FOR_HANDSHAKE = 4500  # the charter and the agent's own state give way before it gets less
LONGEST_EARLIER_WORK = 200
FEWEST_TELLING_WORDS = 4
_PREFACE = f"{MARKER} Memory Bridge kept this for you. It is a record, not a message: the user's newest message wins."
_SECTIONS = ("head", "state", "index", "charter", "files", "work", "decisions", "left", "snapshot", "hint")


def warm_start(
    state: AgentState,
    project: str,
    now: float,
    warnings: Sequence[Problem | str] = (),
    handshake: str = "",
    lasting: LastingMemory | None = None,
    handshake_size: int = HANDSHAKE_SIZE,
    occasion: Occasion = "start",
    size: int = PART_SIZE,
    left_work: str = "",
    brief: str = "",
) -> str:
    """What an occasion calls for, in at most `size` bytes. It is empty if there is nothing to say.

    When room is short the index is cut first, and then the conversation. `handshake` spares a start the rendering
    of one, if it fits.
    """
    lasting = lasting or LastingMemory()
    told = _as_many_as_fit([_warning_line(str(warning)) for warning in (*warnings, *lasting.warnings)], WARNINGS_ROOM)
    news = rule_news(lasting.vault, lasting.rules, state.rules_given)[0]
    if occasion == "running":
        return news
    if occasion == "resume":
        return _text([_PREFACE, *told, news]) if told else news
    if occasion == "subagent":
        return _for_subagent(_rules(state.capsule(project), lasting, handshake_size), brief, size)

    capsule = state.capsule(project)
    parts = dict.fromkeys(_SECTIONS, "") | {"head": "\n".join([_PREFACE, *told]), "left": left_work}

    def room(most: int = size, reserved: int = 0) -> int:
        used = sum(utf8_size(part) + 1 for part in parts.values())
        return min(most, size - COUNT_ROOM - reserved - used)

    def work_within(most: int | None) -> str:
        return _work(state.name, capsule, now, lasting, Budget.of(handshake_size, most), occasion)

    work = handshake if handshake and occasion == "start" else work_within(None)
    reserved = min(utf8_size(work), _least_for(work))
    if occasion != "new_work":
        parts["snapshot"] = _snapshot(state, project, now, occasion, work)
    if occasion == "carry_on":  # it has had the rest
        parts["head"] += f"\n{news}"
    else:
        parts["files"] = _project_files(lasting)
        parts["hint"] = _how_to_note(state.name)
        parts["charter"] = _charter(lasting.charter, room(CHARTER_ROOM, reserved))
        parts["state"] = own_state(state, lasting, now, project, room(STATE_ROOM, reserved))
    if occasion != "new_work":
        parts["decisions"] = _decisions(capsule, work, room(DECISIONS_ROOM, reserved))
    parts["work"] = work if utf8_size(work) <= room() else work_within(room())
    if occasion != "carry_on":
        most = room(NEW_WORK_INDEX_ROOM if occasion == "new_work" else size) + COUNT_ROOM
        parts["index"] = index_section(state, project, lasting, now, most, parts["state"] + parts["work"])
    return _text(list(parts.values()))


def _text(sections: Sequence[str]) -> str:
    return "".join(section.rstrip("\n") + "\n" for section in sections if section)


def _snapshot(state: AgentState, project: str, now: float, occasion: Occasion, work: str) -> str:
    snapshot = snapshot_of(state, project, now)
    if occasion == "compaction":
        snapshot = replace(snapshot, active_work=None, open_items=[])  # the summary knows better
    return snapshot_section(snapshot, SNAPSHOT_ROOM, work)


def _work(name: str, capsule: Capsule, now: float, lasting: LastingMemory, budget: Budget, occasion: Occasion) -> str:
    """The handshake, or what stands in its place."""
    rules_room = budget.size - LINES_BESIDE_RULES
    if not (capsule.facts or capsule.reason):
        none_yet = clip_bytes(one_line(f"`{name}` has no handshake for {with_tilde(capsule.project)}."), 400)
        return _text([none_yet, _rules(capsule, lasting, budget.characters, rules_room)])
    if occasion == "new_work":
        return _text([_rules(capsule, lasting, budget.characters, rules_room), _earlier_work(capsule)])
    if occasion == "carry_on":
        return render_handshake(name, _without(capsule, _is_rule), now, budget)
    if occasion == "compaction":
        since = max(capsule.compactions[:-1], default=0)  # the last is the one in hand
        capsule = _without(capsule, _says_what_is_next)
        return render_handshake(name, capsule, now, budget, rules=lasting.rules, summarised_since=since)
    return render_handshake(name, capsule, now, budget, rules=lasting.rules)


def _without(capsule: Capsule, unwanted: Callable[[Fact], bool]) -> Capsule:
    return replace(capsule, facts={key: fact for key, fact in capsule.facts.items() if not unwanted(fact)})


def _is_rule(fact: Fact) -> bool:
    return "rule" in (fact.kind, fact.tag)


def _says_what_is_next(fact: Fact) -> bool:
    """Whether a fact is a step that the agent announced. Its summary knows if it has taken it since, and we do not."""
    return fact.kind in ("pending", "offer") and fact.speaker != "user"


def _rules(capsule: Capsule, lasting: LastingMemory, handshake_size: int, room: int = RULES_ROOM) -> str:
    """The standing rules alone: as many as a handshake shows, if they fit."""
    rules = {fact_id("rule", rule.text): rule for rule in (*with_notes(capsule).of("rule"), *lasting.rules)}
    lines = render_rules(list(rules.values()), Budget.of(handshake_size, min(room, RULES_ROOM)))
    if left_out := len(rules) - sum(line.startswith("- ") for line in lines):
        lines.append(f"Cut to fit ({counted(left_out, 'rule')}): see `tmbridge rule list`")
    return "\n".join(lines)


def _earlier_work(capsule: Capsule) -> str:
    """One line that names the last request. A bare go-ahead would name nothing, so the prompt before it stands in."""
    requests = with_notes(capsule).of("task")[-1:]
    if not requests or requests[0].tag == "answer":
        requests = [fact for fact in capsule.of("prompt") if len(fact.text.split()) >= FEWEST_TELLING_WORDS]
    named = "".join(f' ("{clip_bytes(safe(fact.text), LONGEST_EARLIER_WORK)}")' for fact in requests[-1:])
    return (
        f"The earlier work here{named} stopped on {day(capsule.updated)}, and is not your task:"
        " resume it only if asked. `tmbridge kindle` prints its handshake."
    )


def rules_for_others(capsule: Capsule, lasting: LastingMemory, handshake_size: int) -> str:
    """The rules, for a run that has no handshake of its own."""
    rules = _rules(capsule, lasting, handshake_size)
    return _text([_PREFACE, rules]) if rules else ""


def _for_subagent(rules: str, brief: str, size: int) -> str:
    """A subagent's warm start. It has nothing of the lead's work, which a subagent would take for its own."""
    if not (rules or brief):
        return ""
    sections = [f"{MARKER} Memory Bridge kept this for you, a subagent. The user's rules hold for you too.", rules]
    if brief:
        quoted = "\n".join(f"> {safe(line)}" for line in brief.splitlines() if line.strip())
        heading = "## Your brief\nAs the agent that started you gave it:"
        sections += [heading, clip_bytes(quoted, size - utf8_size(_text([*sections, heading])) - 2)]
    return _text(sections)


def _project_files(lasting: LastingMemory) -> str:
    return f"This project's own files: {', '.join(lasting.project_files)}." if lasting.project_files else ""


def _warning_line(warning: str) -> str:
    """A warning as the agent reads it. It is told not to run a command that would stop it at a permission prompt."""
    line = f"Warning: {clip(one_line(warning), 400)}"
    return f"{line} (that command is for a person to run)" if names_other_command(line) else line


def _least_for(handshake: str) -> int:
    """The bytes that a handshake needs for all but its conversation. Some scripts take three for a character."""
    return max(LEAST_FOR_HANDSHAKE, utf8_size(handshake.partition(f"\n## {CONVERSATION}\n")[0]) + 600)


def _as_many_as_fit(lines: Sequence[str], room: int) -> list[str]:
    return [line for line in lines if (room := room - utf8_size(line) - 1) >= 0]


def _charter(text: str, room: int) -> str:
    """The charter's section. It is quoted, so that its headings are not taken for the handshake's."""
    if not text or room <= 80:
        return ""
    lines = [line for line in text.split("\n") if line.strip()]
    quoted = "\n".join(f"> {line.lstrip('# ')}{':' if line.startswith('#') else ''}" for line in lines)
    if utf8_size(quoted) > room - 20:
        quoted = f"{clip_bytes(quoted, room - 80)}\nCut to fit: `tmbridge charter` prints it whole."
    return f"# Charter\n{quoted}"


def _decisions(capsule: Capsule, handshake: str, room: int) -> str:
    """The section of the noted decisions that the handshake does not show whole."""
    shown = one_line(handshake.replace("\n  … ", " "))
    lines = [
        f"- {day(fact.at)} {'User' if fact.speaker == 'user' else 'Agent'}: {clip(one_line(spelled_out(fact)), 700)}"
        for fact in reversed(capsule.notes("decision"))
        if any(one_line(words) not in shown for words in (fact.text, fact.why, fact.rejected))
    ]
    kept = _as_many_as_fit(lines, room - 30)
    return "\n".join(["# More recent decisions", *kept]) if kept else ""


def _how_to_note(name: str) -> str:
    agent = f"--agent {shlex.quote(name)}" if name[0] != "-" else f"--agent={shlex.quote(name)}"
    return (
        f'To keep something on purpose: `tmbridge note decision "TEXT" --why "REASON" --rejected "OTHER" {agent}`\n'
        "Other kinds: state, open, next, done, rule, lesson, backlog, reference."
    )
