"""Gives an agent that `tmbridge continue` has started the work of the session that it continues."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from msgspec.structs import replace

from observer.agents.identity import START_JITTER
from observer.config.schema import Config
from observer.daemon.agent import Agent
from observer.daemon.fleet import Fleet
from observer.daemon.step_queue import RunInBackground
from observer.delivery.hook.parts import Handouts
from observer.memory.handed_over import handover_in, source_of
from observer.operations.sessions import state_after, stored_sessions
from observer.redaction.masking import redact
from observer.state.fact_kinds import FACT_KINDS
from observer.state.records import Capsule, Counters, Fact
from observer.text.abridging import DEFAULT_WEIGHT, Passage

COMMAND = "tmbridge continue"


def take_up(
    fleet: Fleet, handouts: Handouts, in_background: RunInBackground, agent: Agent, prompt: str, session: str
) -> None:
    """Reads the earlier session in, if the prompt or the run's first one is a handover that is new to us."""
    seat = agent.seat
    source, began = source_of(prompt), time.time()
    first = source_of(handover_in(agent.process.command if agent.process else ()))
    if first and source in (None, first) and agent.state.cleared_at < seat.started:
        source, began = first, seat.started
    if not source or (handover := (seat.pid, seat.started, source)) in handouts.handovers:
        return
    handouts.handovers.append(handover)

    def is_own(fact: Fact) -> bool:
        """A process's start is known only roughly, so close to it the session decides."""
        return fact.at >= began + START_JITTER or (fact.at >= began and fact.session in (session, seat.session))

    words = agent.store.journal.capsule.of("prompt", "reply")
    if not any(map(is_own, words)):
        _start_turn(agent, session)
    if [fact.session for fact in words if not is_own(fact)][-1:] != [source[1]]:
        work = partial(_work_of, fleet.writer.home, fleet.config, seat.project, source, began + START_JITTER)
        in_background(work, partial(_take_in, fleet, agent, is_own))


def take_up_unhooked(fleet: Fleet, handouts: Handouts, in_background: RunInBackground, agent: Agent, _: float) -> None:
    """The same for a program that is not connected. A hook would have called before the first reply."""
    if (reply := agent.store.journal.capsule.newest("reply")) and reply.at > agent.seat.started + START_JITTER:
        take_up(fleet, handouts, in_background, agent, "", "")


def _start_turn(agent: Agent, session: str) -> None:
    """Opens a turn, with the command as its prompt. With none it would seem idle, and its end would count for nothing."""
    with agent.pipeline.drafting("transcript", time.time()) as draft:
        draft.session = redact(session) or draft.session
        draft.counters = Counters(draft.counters.turn + 1, draft.counters.session_turn + 1, answered=False)
        draft.put(draft.message("prompt", [Passage(COMMAND, DEFAULT_WEIGHT)], len(COMMAND), "user", "remark"))


def _work_of(home: str, config: Config, project: str, source: tuple[str, str], until: float) -> Capsule | None:
    for session in stored_sessions(project):
        if (session.program, session.id) == source and not config.ignore.covers_folder(session.folder):
            return state_after(home, config, session, until)[0].capsule(project)
    return None


def _take_in(fleet: Fleet, agent: Agent, is_own: Callable[[Fact], bool], read: Future[Capsule | None]) -> None:
    """Puts the earlier session's work in place of the agent's other work. Its rules stay."""
    with fleet.faults.guard("reading the session that it continues", agent.name):
        if not (earlier := read.result()) or fleet.writer.stores.get(agent.name) is not agent.store:
            return
        with agent.pipeline.drafting("transcript", time.time(), earlier.project) as draft:
            work = [fact for fact in draft.all() if FACT_KINDS[fact.kind].move == "goes" and fact.kind != "note"]
            draft.retire(fact for fact in work if not is_own(fact))
            own = list(filter(is_own, draft.all()))
            turns_before = max(min([draft.counters.turn, *(fact.turn for fact in own)]) - 1, 0)
            for fact in own:
                draft.amend(replace(fact, turn=fact.turn + earlier.counters.turn))
            draft.counters.turn += earlier.counters.turn
            has_new_task = bool(draft.of("task"))
            for fact in earlier.facts.values():
                is_outdated = has_new_task and FACT_KINDS[fact.kind].merge in ("newer", "turn")
                if fact.kind != "note" and FACT_KINDS[fact.kind].sort != "ambient" and not is_outdated:
                    draft.put(replace(fact, turn=fact.turn + turns_before))
