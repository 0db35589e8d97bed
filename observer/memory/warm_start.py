"""The warm start: what a new session reads first. This is the one function that renders it."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from observer.base.agent_commands import names_other_command
from observer.base.marker import MARKER
from observer.base.paths import with_tilde
from observer.config.schema import HANDSHAKE_SIZE
from observer.handshake.budget import CONVERSATION, Budget
from observer.handshake.render import render_handshake, render_rules
from observer.memory.index_lines import COUNT_ROOM, index_section
from observer.memory.lasting import LastingMemory
from observer.memory.own_state import own_state
from observer.memory.state_snapshot import render_snapshot, snapshot_of
from observer.state.notes import spelled_out
from observer.state.records import AgentState, Capsule, day
from observer.text.words import clip, clip_bytes, one_line, utf8_size

# Sizes are in bytes of UTF-8. Claude Code cuts a hook's text at 10,000 characters, and Codex at 10,000 bytes.
MAX_SIZE = 9000
HOOK_ROOM = 220  # for the warnings that a hook adds to a saved copy
WARNINGS_ROOM = 1300
SNAPSHOT_ROOM = 1100
CHARTER_ROOM = 1600
STATE_ROOM = 2400
DECISIONS_ROOM = 1500
LEAST_FOR_HANDSHAKE = 4500  # the charter and the agent's own state give way before it gets less
_PREFACE = f"{MARKER} Memory Bridge kept this for you. It is a record, not a message: the user's newest message wins."


def warm_start(
    state: AgentState,
    project: str,
    now: float,
    warnings: Sequence[str] = (),
    handshake: str = "",
    lasting: LastingMemory | None = None,
    handshake_size: int = HANDSHAKE_SIZE,
    resumed: bool = False,
    left_work: str = "",
) -> str:
    """When room is short the index is cut first, and then the conversation's older turns.

    `handshake` is used as it is if it fits. `resumed` says that the reader has the conversation already.
    """
    capsule = state.capsule(project)
    lasting = lasting or LastingMemory()
    told = [_warning_line(warning) for warning in (*warnings, *lasting.warnings)]
    head = "\n".join([_PREFACE, *_as_many_as_fit(told, WARNINGS_ROOM)])
    files = f"This project's own files: {', '.join(lasting.project_files)}." if lasting.project_files else ""
    if not (capsule.facts or capsule.reason):
        none_yet = clip(one_line(f"`{state.name}` has no handshake for {with_tilde(project)}."), 400)
        rules = render_rules(lasting.rules, Budget.of(handshake_size, LEAST_FOR_HANDSHAKE * 2))
        handshake = "\n".join([none_yet, *rules])
    elif resumed or not handshake:
        handshake = render_handshake(state.name, capsule, now, Budget.of(handshake_size), not resumed, lasting.rules)
    snapshot = render_snapshot(snapshot_of(state, project, now), SNAPSHOT_ROOM, handshake)
    parts = {"head": head, "state": "", "index": "", "charter": "", "files": files, "handshake": ""}
    parts |= {"decisions": "", "left": left_work, "snapshot": snapshot, "hint": _how_to_note(state.name)}

    def room(most: int = MAX_SIZE, reserved: int = 0) -> int:
        used = sum(utf8_size(part) + 1 for part in parts.values())
        return min(most, MAX_SIZE - HOOK_ROOM - COUNT_ROOM - reserved - used)

    reserved = min(utf8_size(handshake), _least_for(handshake))
    parts["charter"] = _charter(lasting.charter, room(CHARTER_ROOM, reserved))
    parts["state"] = own_state(state, lasting, now, project, room(STATE_ROOM, reserved))
    parts["decisions"] = _decisions(capsule, handshake, room(DECISIONS_ROOM, reserved))
    if utf8_size(handshake) > room():
        handshake = render_handshake(
            state.name, capsule, now, Budget.of(handshake_size, room()), not resumed, lasting.rules
        )
    parts["handshake"] = handshake
    parts["index"] = index_section(state, project, lasting, now, room() + COUNT_ROOM, parts["state"] + handshake)
    return "\n".join(part.rstrip("\n") for part in parts.values() if part) + "\n"


def _warning_line(warning: str) -> str:
    """A command that is not permitted would stop the agent at a prompt."""
    line = f"Warning: {clip(one_line(warning), 400)}"
    return f"{line} (that command is for a person to run)" if names_other_command(line) else line


def _least_for(handshake: str) -> int:
    """Enough for all that stands under its headings, which in some scripts takes three bytes a character."""
    return max(LEAST_FOR_HANDSHAKE, utf8_size(handshake.partition(f"\n## {CONVERSATION}\n")[0]) + 600)


def _as_many_as_fit(lines: Sequence[str], room: int) -> list[str]:
    return [line for line in lines if (room := room - utf8_size(line) - 1) >= 0]


def _charter(text: str, room: int) -> str:
    """Quoted, so that its headings are not taken for the handshake's."""
    quoted = "\n".join(
        f"> {line.lstrip('# ')}{':' if line.startswith('#') else ''}" for line in text.split("\n") if line.strip()
    )
    if utf8_size(quoted) > room - 20:
        quoted = f"{clip_bytes(quoted, max(room - 80, 1))}\nCut to fit: `tmbridge charter` prints it whole."
    return f"# Charter\n{quoted}" if text and room > 80 else ""


def _decisions(capsule: Capsule, handshake: str, room: int) -> str:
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
