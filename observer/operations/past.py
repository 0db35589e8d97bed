"""Reads stored sessions that nothing watched, for `recall` and `rule list`.

Each project's go to one dismissed agent, which has no seat. So nothing restores it, inherits it or is given its rules.
Only the rules enter its capsule. What else was said stands in rows of no project, which the fold passes over.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count, islice

from msgspec.structs import replace

from observer.agents.pipeline import Pipeline
from observer.base.errors import BadUsage, Problem
from observer.base.paths import agent_folder, digest
from observer.base.project import main_worktree
from observer.config.cues import Cues
from observer.config.schema import Config, profile_named
from observer.extraction.classifier import Classifier
from observer.memory.bank import PASSING
from observer.operations.sessions import StoredSession, items_of, stored_sessions
from observer.sources.transcripts.reader import BATCH_ITEMS, Began, Happened
from observer.state.fact_kinds import FACT_KINDS
from observer.state.fold import keeps_past
from observer.state.records import AgentState, Capsule, Data, Fact, Row, Seat, stamp
from observer.state.rows import facts_row
from observer.store.agents import agent_names, load_agent
from observer.store.journal import Journal
from observer.store.ledger import Ledger
from observer.store.purged import with_purged
from observer.writer.requests import AddPast
from observer.writer.writer import submit

OFFERED = 100  # rows in one request. The writer takes as many as it has time for


@dataclass
class PastRead:
    """What one reading added."""

    sessions: int = 0
    agents: set[str] = field(default_factory=set)
    unreadable: list[Problem] = field(default_factory=list)


def unread_sessions(home: str, config: Config, since: float) -> list[StoredSession]:
    """The stored sessions that no ledger holds. Oldest first, so that a later session can take a rule back."""
    stored = [each for each in stored_sessions(since=since) if not config.ignore.covers_folder(each.folder)]
    known: set[str] = set()
    for name in agent_names(home) if stored else ():
        ledger = Ledger(agent_folder(home, name))
        for row in ledger.rows(ledger.first_written_after(since)):
            known.update(row.data.imported[:1] if row.data.dismissed else ())
            if cursor := row.data.transcript:
                known.add(cursor.session or cursor.path)
    return [each for each in reversed(stored) if known.isdisjoint((each.id, str(each.path), _session_key(each)))]


def read_past(
    home: str, config: Config, sessions: list[StoredSession], progress: Callable[[str, int, int], None]
) -> PastRead:
    """Takes the sessions into the ledgers. One that cannot be read stops no other."""
    read = PastRead()
    classifier = Classifier(Cues(config.cues))
    for done, session in enumerate(sessions):
        progress("reading past sessions", done, len(sessions))
        project = main_worktree(session.project)
        state = _keeper_of(home, project)
        rows = _rows(home, config, classifier, session, state, project)
        try:
            while batch := list(islice(rows, OFFERED)):
                while batch:
                    request = AddPast(agent=state.name, project=project, rows=batch)
                    batch = batch[submit(home, lambda: config, request, 60)["taken"] :]
        except (BadUsage, OSError) as error:
            read.unreadable.append(Problem.of(error))
            continue
        read.sessions += 1
        read.agents.add(state.name)
    progress("reading past sessions", len(sessions), len(sessions))
    return read


def _session_key(session: StoredSession) -> str:
    """Marks a session as read. One that has grown since has another, and is read again for what is new."""
    return digest(f"{session.program} {session.id} {session.changed_at}")


def _keeper_of(home: str, project: str) -> AgentState:
    """The agent that holds a project's past: never one that was watched, or is another project's."""
    base = f"{os.path.basename(project) or 'root'}-past"
    states = (load_agent(home, base if number == 1 else f"{base}-{number}").state for number in count(1))
    return next(
        state
        for state in states
        if not os.path.lexists(agent_folder(home, state.name)) or (keeps_past(state) and project in state.capsules)
    )


def _rows(
    home: str, config: Config, classifier: Classifier, session: StoredSession, keeper: AgentState, project: str
) -> Iterator[Row]:
    """What the keeper lacks of a session. The last row has the rules that hold at its end, and marks it as read."""
    earlier = keeper.capsule(project).facts
    journal = Journal(AgentState(keeper.name, tombstones=with_purged(home, keeper.tombstones)))
    journal.state.seat = Seat(session.program, session.project, session.id)
    journal.state.capsules[session.project] = Capsule(session.project, facts=dict(earlier))
    pipeline = Pipeline(journal, profile_named(config, session.program), config, classifier, has_screen=False)
    known = set(keeper.imported)

    def new(facts: list[Fact]) -> dict[str, Fact]:
        found = {key: fact for fact in facts if (key := digest(f"{fact.id} {fact.at}")[:12]) not in known}
        known.update(found)
        return found

    observations = (item for item in items_of(session) if not isinstance(item, Began | Happened))
    while batch := list(islice(observations, BATCH_ITEMS)):
        pipeline.observe(batch, "transcript")
        for row in journal.take_unsaved():
            if said := new([fact for fact in row.data.add if FACT_KINDS[fact.kind].searched and fact.kind != "rule"]):
                data = Data(add=list(said.values()), imported=list(said))
                yield replace(facts_row(data, data.add[-1].at, "transcript"), session=session.id)
    held = earlier if session.one_off else journal.capsule.facts  # a script's prompt is for that run alone
    rules = new([fact for fact in held.values() if fact.kind == "rule" and fact.tag not in PASSING])
    gone = [key for key in earlier if key not in held]
    data = Data(add=list(rules.values()), retire=gone, imported=[_session_key(session), *rules], dismissed=True)
    at = max((fact.at for fact in data.add), default=session.changed_at)
    yield Row(timestamp=stamp(at), event=f"Read a past session of {session.program}.", project=project, data=data)
