"""The sessions that the programs have stored, whether or not anything watched them, and what each has come to."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice

from observer.base.errors import BadUsage
from observer.base.paths import agent_folder, project_key
from observer.base.project import main_worktree, project_of
from observer.config.schema import Config
from observer.extraction.observations import UserSaid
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
Shown = Callable[[Iterator[Item]], Iterable[Item]]  # passes the items on, and may tell of progress


@dataclass(frozen=True, kw_only=True)
class StoredSession(Stored):
    """A stored session, with its program and its project."""

    program: str
    project: str


def stored_sessions(project: str | None = None, since: float = 0) -> list[StoredSession]:
    """Newest first, without subagents. Only the files' names, times and first rows are read."""
    found: dict[tuple[str, str], StoredSession] = {}
    project_at = cache(project_of)
    for name, program in programs().items():
        with suppress(OSError):  # a store that cannot be listed hides no other
            for each in program.stored(project, since) if program.stored and program.reader else ():
                if each.id and each.folder.startswith("/") and "\0" not in each.folder:
                    known = found.get((name, each.id))
                    if project in (None, project_at(each.folder)) and not (
                        known and known.changed_at > each.changed_at
                    ):
                        found[name, each.id] = StoredSession(
                            **vars(each), program=name, project=project_at(each.folder)
                        )
    return sorted(found.values(), key=lambda each: each.changed_at, reverse=True)


def items_of(session: StoredSession) -> Iterator[Item]:
    """All of it, in order. It raises `BadUsage` if a file is not in its program's form, and `OSError` if it is gone."""
    for path in (*session.earlier, session.path):
        yield from redated(read_whole(readers()[session.program], path, session=session.id), time.time())


def work_of_subagents(session: StoredSession) -> Iterator[Item]:
    """What its subagents did, by their own transcripts."""
    children, cursors, more = readers()[session.program].children, dict[str, Cursor](), True
    while children and more:
        growths = list(grown(children, Candidate(str(session.path), session.id), cursors))
        cursors |= {growth.cursor.path: growth.cursor for growth in growths}
        more = any(growth.more for growth in growths)
        yield from (growth.worked for growth in growths if growth.worked)


def agents_in(home: str, config: Config, project: str) -> list[AgentState]:
    """Those that have worked in a project, and the one that keeps its past sessions."""
    keys, cache = {project_key(project), project_key(main_worktree(project))}, LastingMemoryCache(home, config)
    return [
        with_pending(cache, name)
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
    project, agents = session.project, agents_in(home, config, session.project)
    chain, orphan = _chain(session, until)
    state = AgentState(os.path.basename(project) or "root", tombstones=tombstones(home, agents))
    told: list[Fact] = []
    if watcher := _watcher_of([each for each, _ in chain], agents):
        state.name, told = watcher.name, _told_besides(watcher, session)
    capsule = state.capsules[project] = Capsule(project, facts={fact.id: fact for fact in told})
    items = (
        item for each, end in chain for read in (items_of, work_of_subagents) for item in read(each) if item.at <= end
    )
    seat = Seat(program=session.program, project=project, session=session.id, folder=session.folder)
    state = take_in(iter(shown(items)), state, seat, config)
    for fact in told:
        if (again := capsule.facts.get(fact.id)) and again.at == fact.at:
            capsule.facts[fact.id] = fact  # it was read twice, and said once
    _leave_out_dropped_rules(home, agents, capsule)
    return state, orphan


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
    """One that was said again after `rule drop` counts anew."""
    rules = capsule.of("rule")
    for state in agents if rules else ():
        ledger = Ledger(agent_folder(home, state.name))
        for row in ledger.rows(ledger.first_written_after(rules[0].at)):
            if (rule := capsule.facts.get(row.data.dropped_rule)) and rule.at <= seconds(row.timestamp):
                del capsule.facts[rule.id]


def _chain(session: StoredSession, until: float) -> tuple[list[tuple[StoredSession, float]], UserSaid | None]:
    """The sessions that led to this one, oldest first, each with the time at which it was handed over."""
    chain, known = [(session, until)], None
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
