"""Drops a note in an agent's `pending/`. An agent waits for this, so it takes no lock and needs no daemon."""

import json
import os
import time
from collections import namedtuple

from observer.base.client import PROTOCOL, nudge
from observer.base.errors import BadUsage
from observer.base.files import storable, write_atomic
from observer.base.names import has_card, save_card
from observer.base.paths import PENDING, agent_folder
from observer.base.project import head_of, repository_of
from observer.redaction.known import learn_variables
from observer.redaction.masking import redact

FORMAT = 1
KINDS = ("decision", "state", "open", "done", "next", "rule", "lesson", "backlog", "reference", "task")
PROPOSALS = ("charter", "memory")  # made by `charter` and `vault add`
LONGEST_TEXT = 8000
LONGEST_NAME = 200

# `name` is None where it is not certain. `project` is that of a watched session, and `pid` of the agent program above.
Caller = namedtuple("Caller", "name project pid is_person")


def fault_in(kind: str, text: str, why: str, rejected: str, kinds: tuple[str, ...] = KINDS) -> str | None:
    """What is wrong with a note, if anything."""
    if kind not in kinds:
        return f"`{kind[:40]}` is not a kind of note; choose one of: {', '.join(KINDS)}"
    if max(map(len, (text, why, rejected))) > LONGEST_TEXT:
        return f"a note's text may be at most {LONGEST_TEXT} characters; put it in a file, and note that as a reference"
    return None if redact(text).strip() else "the note's text is empty"


def named(given: str | None, caller: Caller) -> str:
    """The agent that a command is for: the one given, or else the caller's. It need never have been watched."""
    name: str | None = caller.name if given is None else given
    if name is None:
        raise BadUsage("this command does not run under a watched agent; give --agent NAME, or set TMBRIDGE_AGENT")
    if not name.strip() or len(name) > LONGEST_NAME or not name.isprintable():
        raise BadUsage(f"an agent's name has 1 to {LONGEST_NAME} printable characters")
    return name


def drop_note(
    home: str,
    name: str,
    caller: Caller,
    kind: str,
    text: str,
    why: str = "",
    rejected: str = "",
    filing: dict[str, str] | None = None,
) -> str:
    """Writes a note's file, and returns what to tell its author.

    `filing` is given for a proposal, and says where it is meant to go.
    """
    kind = kind.lower()
    if fault := fault_in(kind, text, why, rejected, KINDS if filing is None else (*PROPOSALS, "rule")):
        raise BadUsage(fault)
    here = storable(os.path.realpath(os.getcwd()))
    folder = agent_folder(home, name)
    if caller.project and name == caller.name and filing is None:
        project = caller.project
    else:
        project = repository_of(here) or ""
    learn_variables(os.environ)
    note = {
        "v": FORMAT,
        "kind": kind,
        **{key: redact(words).strip() for key, words in (("text", text), ("why", why), ("rejected", rejected))},
        "author": "person" if caller.is_person else "agent",
        "project": project,
        "folder": here,
        "head": project and head_of(project),
        "filing": {key: redact(words) for key, words in (filing or {}).items()},
    }
    if "~" in os.path.basename(folder) and not has_card(folder):  # the folder's name does not give the agent's
        save_card(folder, name)
    path = os.path.join(folder, PENDING, f"{time.time_ns()}-{os.urandom(6).hex()}.json")
    _write_or_leave_nothing(path, json.dumps(note))
    nudge(home, json.dumps({"v": PROTOCOL, "op": "fold", "agent": name, "may_be_unfinished": True}).encode())
    if kind == "task" and not caller.is_person:
        return f"noted for {name} as state: only a person at a terminal sets the task"
    if kind in ("rule", *PROPOSALS) and not caller.is_person:
        return f"noted for {name} as a proposal, which waits for a person at `tmbridge bank`"
    return f"noted for {name}: {kind}"


def _write_or_leave_nothing(path: str, content: str) -> None:
    """Writes a file, and removes it after a failure, since its author will then make the note again."""
    try:
        write_atomic(path, content)
    except OSError:
        if os.path.exists(path):
            os.unlink(path)
        raise
