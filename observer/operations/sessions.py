"""The sessions that the programs have stored, whether or not anything watched them, and what each has come to."""

from __future__ import annotations

import math
import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice

from observer.base.errors import BadUsage
from observer.base.paths import agent_folder, project_key
from observer.base.project import main_worktree, project_of
from observer.base.seats import project_name
from observer.config.schema import Config
from observer.extraction.observations import (
    AgentSaid,
    FileRead,
    Message,
    ToolCall,
    ToolRan,
    ToolResult,
    ToolStarted,
    ToolUsed,
    UserSaid,
)
from observer.memory.handed_over import source_of
from observer.memory.lasting import LastingMemoryCache
from observer.operations.replay import take_in
from observer.programs.registry import programs, read_whole, readers
from observer.sources.transcripts.children import grown
from observer.sources.transcripts.reader import Candidate, Item, redated
from observer.sources.transcripts.stored import Stored
from observer.state.fold import keeps_past
from observer.state.records import AgentState, Capsule, Cursor, Fact, Seat, Tombstone, seconds
from observer.store.agents import agent_names
from observer.store.ledger import Ledger
from observer.store.purged import purged_texts
from observer.writer.pending_notes import with_pending

OPENING_ITEMS = 50  # a handover stands among the first of these
LONGEST_CHAIN = 100
LATEST_STEPS = 2000  # starts and ends of tool calls: many more than a capsule has room for
# Perhaps a commit, its undoing, a pull request or a write to a file.
_MAY_LAST = re.compile(r"\b(?:commit|reset|revert|pr create)\b|> ?[\"']?[\w./-]+\.[a-z]")
Shown = Callable[[Iterator[Item]], Iterable[Item]]  # passes the items on, and may tell of progress


@dataclass(frozen=True, kw_only=True)
class StoredSession(Stored):
    """A stored session, with its program and its project."""

    program: str
    project: str


def stored_sessions(project: str | None = None, since: float = 0) -> list[StoredSession]:
    """The sessions of one project or of all, newest first and without subagents.

    Only the files' names, times and first rows are read.
    """
    found: dict[tuple[str, str], StoredSession] = {}
    project_at = cache(project_of)
    for name, program in programs().items():
        with suppress(OSError):  # a store that cannot be listed hides no other
            for each in program.stored(project, since) if program.stored and program.reader else ():
                is_sound = each.id and each.folder.startswith("/") and "\0" not in each.folder
                if not is_sound or project not in (None, project_at(each.folder)):
                    continue
                known = found.get((name, each.id))
                if not known or known.changed_at <= each.changed_at:
                    found[name, each.id] = StoredSession(**vars(each), program=name, project=project_at(each.folder))
    return sorted(found.values(), key=lambda each: each.changed_at, reverse=True)


def items_of(session: StoredSession) -> Iterator[Item]:
    """A session's items, in order.

    It raises `BadUsage` if a file is not in its program's form, and `OSError` if it is gone.
    """
    for path in (*session.earlier, session.path):
        yield from redated(read_whole(readers()[session.program], path, session=session.id), time.time())


def work_of_subagents(session: StoredSession) -> Iterator[Item]:
    """What its subagents did, by their own transcripts."""
    children = readers()[session.program].children
    cursors: dict[str, Cursor] = {}
    more = True
    while children and more:
        growths = list(grown(children, Candidate(str(session.path), session.id), cursors))
        cursors |= {growth.cursor.path: growth.cursor for growth in growths}
        more = any(growth.more for growth in growths)
        yield from (growth.worked for growth in growths if growth.worked)


def agents_in(home: str, config: Config, project: str) -> list[AgentState]:
    """The agents that have worked in a project, and the one that keeps its past sessions."""
    keys = {project_key(project), project_key(main_worktree(project))}
    lasting_cache = LastingMemoryCache(home, config)
    return [
        with_pending(lasting_cache, name)
        for name in agent_names(home)
        if any(os.path.isdir(os.path.join(agent_folder(home, name), "projects", key)) for key in keys)
    ]


def tombstones(home: str, agents: Iterable[AgentState]) -> list[Tombstone]:
    """What was purged anywhere, and what these agents were told to forget. A transcript still holds it."""
    return list(dict.fromkeys([*purged_texts(home), *(stone for state in agents for stone in state.tombstones)]))


def state_after(
    home: str, config: Config, session: StoredSession, until: float = math.inf, shown: Shown = iter
) -> tuple[AgentState, UserSaid | None]:
    """The state at a session's end, or at `until`, with the work of the sessions that it continued.

    The second result is the handover that the oldest of them began with, if the session behind that cannot be read.
    """
    project = session.project
    agents = agents_in(home, config, project)
    chain, orphan = _chain(session, until)
    state = AgentState(project_name(project), tombstones=tombstones(home, agents))
    told: list[Fact] = []
    if watcher := _watcher_of([each for each, _ in chain], agents):
        state.name = watcher.name
        told = _told_besides(watcher, session)
    capsule = state.capsules[project] = Capsule(project, facts={fact.id: fact for fact in told})
    items = (
        item for each, end in chain for read in (items_of, work_of_subagents) for item in read(each) if item.at <= end
    )
    seat = Seat(program=session.program, project=project, session=session.id, folder=session.folder)
    state = take_in(without_old_steps(shown(items)), state, seat, config)
    for fact in told:
        if (again := capsule.facts.get(fact.id)) and again.at == fact.at:
            capsule.facts[fact.id] = fact  # it was read twice, and said once
    _leave_out_dropped_rules(home, agents, capsule)
    return state, orphan


def without_old_steps(items: Iterable[Item]) -> Iterator[Item]:
    """Leaves out old reads, searches, commands and remarks: most of a long session, and none of its handshake.

    A turn's first call stays, since it shows that the work had begun.
    """
    waiting: deque[Item] = deque()
    steps = 0
    at_work = False
    for item in items:
        waiting.append(item)
        steps += _is_passing_step(item)
        while steps > LATEST_STEPS:
            old = waiting.popleft()
            is_step = _is_passing_step(old)
            is_remark = isinstance(old, AgentSaid) and isinstance(waiting[0], ToolCall)
            steps -= is_step
            if at_work and (is_step or is_remark):
                continue
            yield old
            if isinstance(old, Message | ToolResult):
                at_work = isinstance(old, ToolResult)
    yield from waiting


def _is_passing_step(item: Item) -> bool:
    """Whether it is a tool call that leaves no edit, commit or pull request behind."""
    if isinstance(item, ToolRan):
        return not _MAY_LAST.search(item.command)
    return isinstance(item, ToolStarted | ToolUsed | FileRead)


def _watcher_of(chain: list[StoredSession], agents: list[AgentState]) -> AgentState | None:
    """The agent that followed the latest of these sessions that any did."""
    for session in reversed(chain):
        for state in agents:
            heard = (fact.session for fact in state.capsule(session.project).facts.values())
            if not keeps_past(state) and (session.id in heard or (state.seat and state.seat.session == session.id)):
                return state
    return None


def _told_besides(watcher: AgentState, session: StoredSession) -> list[Fact]:
    """Its rules, which may be from other sessions, and its notes, unless it has gone on to other work."""
    capsule = watcher.capsule(session.project)
    if (prompt := capsule.newest("prompt")) and prompt.at > session.changed_at and prompt.session != session.id:
        return [*capsule.of("rule"), *capsule.notes("rule")]
    return capsule.of("rule", "note")


def _leave_out_dropped_rules(home: str, agents: list[AgentState], capsule: Capsule) -> None:
    """Removes the rules that `rule drop` has dropped. One that was said again afterwards counts anew."""
    rules = capsule.of("rule")
    for state in agents if rules else ():
        ledger = Ledger(agent_folder(home, state.name))
        for row in ledger.rows(ledger.first_written_after(rules[0].at)):
            if (rule := capsule.facts.get(row.data.dropped_rule)) and rule.at <= seconds(row.timestamp):
                del capsule.facts[rule.id]


def _chain(session: StoredSession, until: float) -> tuple[list[tuple[StoredSession, float]], UserSaid | None]:
    """The sessions that led to this one, oldest first, each with the time at which it was handed over."""
    chain = [(session, until)]
    known = None
    handed = _opening(session)
    while handed and (source := source_of(handed.text)):
        known = known or {(each.program, each.id): each for each in stored_sessions(session.project)}
        if len(chain) == LONGEST_CHAIN or not (earlier := known.get(source)):
            return chain, handed
        try:
            opening = _opening(earlier)
        except (BadUsage, OSError):
            return chain, handed
        chain.insert(0, (earlier, handed.at))
        handed = opening
    return chain, None


def _opening(session: StoredSession) -> UserSaid | None:
    return next((item for item in islice(items_of(session), OPENING_ITEMS) if isinstance(item, UserSaid)), None)
