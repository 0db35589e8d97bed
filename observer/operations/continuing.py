"""Continues a stored session: chooses it, renders its handshake from the transcript, and starts a program with that."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from observer.base.errors import BadUsage, Refused
from observer.base.ours import HANDOVER, MARKER
from observer.base.paths import with_tilde
from observer.config.schema import Config
from observer.extraction.observations import PlanGiven, UserSaid
from observer.handshake.quoting import safe
from observer.memory.handed_over import handed_on, source_of
from observer.memory.lasting import LastingMemoryCache
from observer.memory.warm_start import FEWEST_TELLING_WORDS, WHOLE_SIZE, warm_start
from observer.operations.sessions import Shown, StoredSession, state_after, stored_sessions
from observer.programs.registry import programs, readers
from observer.redaction.masking import printable, redact
from observer.sources.transcripts.reader import Unreadable, mark_at
from observer.state.forgetting import FORGOTTEN, is_forgotten, without_purged
from observer.state.records import Cursor, Tombstone
from observer.text.words import clip, one_line, utf8_size

HELP_TIMEOUT = 10
TAIL = 128 << 10
LONGEST_TASK = 100
MISTYPED_NUMBER = 999  # a larger one that is not in the list is the start of an id
_NUMBER = re.compile(r"0|[1-9][0-9]{0,5}")
_WHERE_THE_REST_IS = re.compile(r"(?m)^(Cut to fit .*: see )`tmbridge log .*$")
_HANDED_TASK = re.compile(r'(?m)^## Current task\n- User: "(.*?)"?$')


def choose(project: str, wanted: str | None) -> StoredSession:
    """The session to continue. `wanted` is a number in this project's list, or the start of an id in any project."""
    here = stored_sessions(project)
    if not wanted:
        if not here:
            raise Refused(
                f"no program has stored a session in {with_tilde(project)}; run this where an agent has worked"
            )
        ranked = sorted(here, key=lambda each: each.one_off)
        return next((each for each in ranked if _request(each)), ranked[0])
    if _NUMBER.fullmatch(wanted) and int(wanted) <= max(len(here), MISTYPED_NUMBER):
        if not 0 < int(wanted) <= len(here):
            raise Refused(f"there is no session number {wanted} here; see `tmbridge continue --list`")
        return here[int(wanted) - 1]
    found = _named(here, wanted) or _named(stored_sessions(), wanted)
    if not found:
        raise Refused(f"no session's id starts with `{wanted}`; see `tmbridge continue --list`")
    if len(found) > 1:
        raise Refused(f"{len(found)} sessions' ids start with `{wanted}`: {', '.join(each.id for each in found[:5])}")
    return found[0]


def _named(sessions: Sequence[StoredSession], start: str) -> list[StoredSession]:
    return [each for each in sessions if each.id == start] or [each for each in sessions if each.id.startswith(start)]


def task_of(session: StoredSession, stones: Sequence[Tombstone]) -> str:
    """A session's request on one line, without secrets or forgotten text."""
    if not (said := _request(session)):
        return ""
    text = said.text
    if text.startswith(MARKER):
        text = "".join(_HANDED_TASK.findall(text)[:1])
    text = without_purged(redact(text[:4000]), stones)
    return FORGOTTEN if is_forgotten(text, said.at, stones) else clip(one_line(text), LONGEST_TASK)


def _request(session: StoredSession) -> UserSaid | PlanGiven | None:
    """The last telling prompt at the transcript's end, or else at its start. The middle is not read."""
    said: list[UserSaid | PlanGiven] = []
    with suppress(OSError, Unreadable):
        for cursor in _ends(session):
            items = readers()[session.program].read(cursor, True).items
            said += [item for item in reversed(items) if isinstance(item, UserSaid | PlanGiven)]
            for each in said:
                is_ours = each.text.startswith(MARKER) and not source_of(each.text)
                if len(each.text.split()) >= FEWEST_TELLING_WORDS and not is_ours:
                    return each
    return said[-1] if said else None


def _ends(session: StoredSession) -> Iterator[Cursor]:
    """Positions from which to read: shortly before the transcript's end, and then its start."""
    path = str(session.path)
    size = session.path.stat().st_size
    if size > TAIL and readers()[session.program].starts_anywhere(path):
        with session.path.open("rb") as file:
            file.seek(size - TAIL)
            file.readline(TAIL)
            yield Cursor(path, session.id, offset=file.tell(), mark=mark_at(file, file.tell()))
    for each in (path, *session.earlier[:1]):
        yield Cursor(str(each), session.id)


def handover(home: str, config: Config, session: StoredSession, shown: Shown) -> str:
    """The first prompt of the session that continues this one."""
    state, orphan = state_after(home, config, session, shown=shown)
    project = session.project
    stones = state.tombstones
    inherited = handed_on(orphan.text, orphan.at, stones) if orphan else ""
    if not (inherited or state.capsule(project).of("prompt", "reply")):
        raise Refused(f"the session {session.id} holds nothing to continue; see `tmbridge continue --list`")
    lead = (
        f"{HANDOVER} the {session.program} session {safe(session.id)}. Carry on its work from the record below."
        " If nothing is left open, say where it stands and wait. Where Memory Bridge has told you of other work, this wins."
        f" The whole transcript is {safe(str(session.path))}\n"
    )
    lasting = LastingMemoryCache(home, config).lasting(state.name, project)
    room = WHOLE_SIZE - utf8_size(lead + inherited)
    record = warm_start(state, project, time.time(), lasting=lasting, handshake_size=config.handshake_size, size=room)
    record = _WHERE_THE_REST_IS.sub(r"\1the transcript", record)  # no ledger need hold this session
    return printable(without_purged(lead + record + inherited, stones))


def command_for(program: str) -> list[str]:
    """The command that starts a program, with a placeholder for the text."""
    able = {name: each.first_prompt for name, each in programs().items() if each.first_prompt}
    if program not in able:
        raise BadUsage(f"`{program}` cannot be started with a handshake; give --as one of: {', '.join(able)}")
    if not (path := shutil.which(program)):
        installed = ", ".join(filter(shutil.which, able)) or "none"
        raise Refused(f"`{program}` is not on PATH; give --as PROGRAM (installed: {installed}), or --print")
    known = [flag for flag in programs()[program].first_prompt_flags if flag in _help_of(path)]
    return [os.path.abspath(path), *known, *able[program]]


def _help_of(path: str) -> str:
    with suppress(subprocess.TimeoutExpired):
        asked = subprocess.run([path, "--help"], stdin=subprocess.DEVNULL, capture_output=True, timeout=HELP_TIMEOUT)
        return asked.stdout.decode(errors="replace")
    return ""


def start(command: Sequence[str], text: str, folder: str) -> NoReturn:
    """Becomes the program. One that needs a file runs as a child instead, so that the file goes when it ends."""
    os.chdir(folder)
    environment = os.environ | {"PWD": folder}
    if "{file}" in command:
        with tempfile.TemporaryDirectory(prefix="tmbridge-") as scratch:
            (path := Path(scratch, "HANDSHAKE.md")).write_text(text, encoding="utf-8")
            signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the program's
            for ending in (signal.SIGHUP, signal.SIGTERM):
                signal.signal(ending, signal.default_int_handler)
            code = subprocess.call([str(path) if word == "{file}" else word for word in command], env=environment)
        raise SystemExit(code if code >= 0 else 128 - code)
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # by Python, and the program would inherit that
        signal.signal(ignored, signal.SIG_DFL)
    prompt = text.replace("@", "\\@").encode(errors="replace")  # in a prompt, `@path` would attach that file
    os.execve(command[0], [prompt if word == "{text}" else os.fsencode(word) for word in command], environment)
