"""Answers an agent's hook: polls, works out who is calling, and hands over what the occasion calls for."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Protocol, TypeVar

import msgspec

from observer.agents.lifecycle import summary_of, unanswered_loss
from observer.base.errors import Problem, Refused
from observer.base.lineage import ancestors
from observer.base.seats import is_shared_server, nearest_run
from observer.daemon.agent import Agent
from observer.daemon.continued_work import take_up
from observer.daemon.fleet import Fleet
from observer.daemon.paneless import Paneless
from observer.daemon.shared_files import shared_news
from observer.delivery.hook.call import answer, caller_of, program_above, read_call
from observer.delivery.hook.occasion import Arrival, occasion_of
from observer.delivery.hook.parts import Handouts
from observer.memory.freshness import staleness
from observer.operations.hook_answer import answer_for, arrival_of, rules_alone
from observer.sources.callers import CallingRun, calling_run
from observer.sources.processes import is_switched_off
from observer.sources.tmux.servers import sockets_of
from observer.sources.transcripts.reader import Candidate
from observer.state.records import Occasion
from observer.writer.requests import Hook

TRANSCRIPT_TIMEOUT, GIT_TIMEOUT = 0.4, 0.4
SCREEN_TIMEOUT, SCREEN_RETRY = 0.8, 0.1  # for a pane to show the turn that a shared server has begun


T = TypeVar("T")


class Loop(Protocol):
    """What the handler needs of the daemon's loop."""

    fleet: Fleet
    paneless: Paneless
    handouts: Handouts

    def after_poll(self, then: Callable[[], None], rescan: frozenset[int] = ...) -> None: ...
    def in_background(self, work: Callable[[], T], then: Callable[[Future[T]], None]) -> None: ...
    def when(self, condition: Callable[[], bool], then: Callable[[], None], timeout: float) -> None: ...


class HookHandler:
    """The answer to one hook call, in steps: find the caller, read its transcript, check freshness, deliver."""

    def __init__(self, loop: Loop, request: Hook, reply: Callable[[str], object]) -> None:
        self._loop = loop
        self._reply = reply
        self._began = time.monotonic()
        self._call = read_call(request.payload, os.fsdecode(request.folder), request.only_rules, request.second)
        self._lineage, self._as_json = ancestors(request.pid), request.as_json
        self._pids = frozenset(each.pid for each in self._lineage)
        self._is_aside = bool(request.only_rules or self._call.subagent)  # the agent itself has lost nothing
        self._event = tuple(each.pid for each in nearest_run(self._lineage)), hash(request.payload)

    def begin(self) -> None:
        call, handouts = self._call, self._loop.handouts
        if call.news == "compacted":
            handouts.subagent_compacted(call.subagent)
            self._send("")
        elif call.only_rules and call.after_tool and (not call.subagent or call.subagent in handouts.subagents):
            self._send("")  # this comes with every tool call, and is only for a subagent that lacks the rules
        else:
            self._find_caller()

    def _find_caller(self) -> None:
        agent = self._followed()
        if self._call.news:
            self._send("")
            if agent and not self._call.subagent:
                self._loop.paneless.hear(agent, self._call, time.time())
        elif agent and not agent.pane:
            self._identify()
        elif not self._gave_part_left():
            self._loop.after_poll(self._identify, self._pids)

    def _followed(self) -> Agent | None:
        agents = self._loop.fleet.agents
        found = caller_of(
            self._call, self._lineage, [seat for each in agents.values() if (seat := summary_of(each.state))]
        )
        return agents[found.name] if found else None

    def _gave_part_left(self) -> bool:
        """Answers with the part that this event's other hook has left, if that has been served already."""
        text = self._loop.handouts.take(self._event, self._call.second)
        if text is not None:
            self._send(text)
        return text is not None

    def _send(self, text: str) -> bool:
        """Answers the hook, and says whether it was still waiting."""
        return self._reply(answer(self._call, text, self._as_json)) is not False

    def _identify(self) -> None:
        if self._gave_part_left():
            return
        agent, panes = self._followed(), list[Agent]()
        shared = is_shared_server(nearest_run(self._lineage))
        if shared and not agent:
            starting, panes = self._served_by_shared_server(
                [each for each in self._loop.fleet.agents.values() if each.pane]
            )
            if panes and not (starting or self._is_aside) and time.monotonic() - self._began < SCREEN_TIMEOUT:
                self._loop.when(lambda: False, self.begin, SCREEN_RETRY)
                return
            agent = starting[0] if len(starting) == 1 else None
        if not agent:
            fleet = self._loop.fleet
            work = partial(calling_run, self._lineage, self._call.folder, fleet.profiles, fleet.config.tmux)
            self._loop.in_background(work, lambda found: self._meet(found.result(), bool(panes)))
        elif shared and agent.pane and is_switched_off(agent.seat.pid):
            self._send("")
        else:
            self._serve(agent)

    def _meet(self, caller: CallingRun | None, may_be_a_panes: bool) -> None:
        """Decides on a caller that no pane accounts for: it is followed, or gets the rules alone, or nothing."""
        fleet, paneless = self._loop.fleet, self._loop.paneless
        if not caller:
            self._answer_unknown_caller()
        elif caller.nested:
            above = next((each for each in fleet.agents.values() if each.seat.pid in self._pids), None)
            self._give_rules(above, bool(above) or not caller.is_excluded(fleet.config))
        elif caller.is_excluded(fleet.config):
            self._send("")
        elif (
            self._call.subagent
            or (may_be_a_panes and not paneless.has_client_to_spare(caller))
            or (caller.place and not caller.process.one_off and self._is_watched(caller.place.socket))
        ):
            self._give_rules(None, True)
        else:
            if caller.served and not self._followed():
                paneless.make_way_for(caller)
            self._loop.when(lambda: paneless.settle(time.time()), partial(self._admit, caller), TRANSCRIPT_TIMEOUT)

    def _is_watched(self, socket: str) -> bool:
        return os.path.realpath(socket) in map(os.path.realpath, sockets_of(self._loop.fleet.config))

    def _give_rules(self, above: Agent | None, allowed: bool) -> None:
        cache = self._loop.fleet.writer.lasting_cache
        self._send(rules_alone(self._call, above.state if above else None, cache) if allowed else "")

    def _admit(self, caller: CallingRun) -> None:
        paneless, session = self._loop.paneless, self._call.session
        self._serve(self._followed() or paneless.admit(caller.process, time.time(), session, caller.served))

    def _serve(self, agent: Agent) -> None:
        call = self._call
        if not call.subagent:
            self._loop.paneless.hear(agent, call, time.time())
            take_up(self._loop.fleet, self._loop.handouts, self._loop.in_background, agent, call.prompt, call.session)
        if call.subagent or (self._is_aside and agent.pane):
            self._deliver(agent, [])
            return
        agent.follow_folder(time.time())
        if (
            (follower := agent.follower)
            and call.transcript
            and (not follower.bound or follower.bound.path != call.transcript)
        ):
            follower.announce(Candidate(call.transcript, call.session))
            follower.advance()
        self._loop.when(
            lambda: not (follower and follower.busy), partial(self._check_freshness, agent), TRANSCRIPT_TIMEOUT
        )

    def _answer_unknown_caller(self) -> None:
        """Answers with nothing. A hook that has given up has no ancestors to go by, and may be any agent's there."""
        if self._reply("") is False and not self._is_aside:
            for agent in self._loop.fleet.agents.values():
                if agent.seat.project == self._call.project:
                    agent.saved_copy_given_at = time.time()

    def _served_by_shared_server(self, agents: list[Agent]) -> tuple[list[Agent], list[Agent]]:
        """The panes that show the calling session, and those that may yet do so."""
        call, program = self._call, program_above(self._lineage)
        sessions = {
            each: each.follower.named_session() if each.follower else None
            for each in agents
            if each.seat.program == program
        }
        if named := [each for each, session in sessions.items() if session == call.session]:
            return named, named
        unnamed = [each for each, session in sessions.items() if not session]
        starting = [each for each in unnamed if each.doing == "busy" and _awaits_hook(each)]
        here = [each for each in unnamed if each.seat.project == call.project]
        # One in another project may be about to show that it works here.
        return [each for each in starting if each in here], here or starting

    def _check_freshness(self, agent: Agent) -> None:
        store, fleet = agent.store, self._loop.fleet
        if self._occasion(agent) == "running":
            self._deliver(agent, [])
            return
        with suppress(Refused, OSError):  # they stay in `pending/`
            fleet.writer.apply_notes([store.name], time.time(), may_be_unfinished=True)
        capsule = store.journal.state.capsule(agent.seat.project)
        checked = list[Future[list[str]]]()
        capsule = msgspec.structs.replace(capsule, facts=dict(capsule.facts))
        self._loop.in_background(partial(staleness, capsule, fleet.config.boards), checked.append)
        self._loop.when(lambda: bool(checked), partial(self._deliver_checked, agent, checked), GIT_TIMEOUT)

    def _deliver_checked(self, agent: Agent, checked: list[Future[list[str]]]) -> None:
        stale = ["freshness was not checked, so there may be newer commits"]
        if checked and not checked[0].exception():
            stale = checked[0].result()
        self._deliver(agent, stale)

    def _deliver(self, agent: Agent, stale: list[str]) -> None:
        if self._gave_part_left():
            return
        call, store, handouts = self._call, agent.store, self._loop.handouts
        if call.recurring and call.subagent in handouts.subagents:
            self._send("")
            return
        occasion = self._occasion(agent)
        if occasion not in ("start", "compaction"):
            stale = []  # they speak of a handshake, which this occasion does not get
        warnings: list[Problem | str] = [
            *stale,
            *self._loop.fleet.faults.warnings().get(store.name, []),
            *store.warnings_for_agent(),
        ]
        given = answer_for(occasion, store.journal.state, self._arrival(agent), store.lasting_cache, warnings)
        mine, other = (given.second, given.first) if call.second else (given.first, given.second)
        is_running = occasion == "running" and not call.second
        news = shared_news(agent, self._loop.fleet.agents.values(), time.time()) if is_running else None
        if not self._send(mine + news[0] if news else mine):
            if not self._is_aside:
                agent.saved_copy_given_at = time.time()
            return
        if not (call.recurring or call.only_rules):
            handouts.leave(self._event, not call.second, other)
        if call.subagent:
            handouts.subagents.append(call.subagent)
        elif call.prompt:
            handouts.prompted_at[store.name] = time.time()
        if given.row:
            store.journal.record(given.row)
        if news:
            store.journal.record(news[1])

    def _occasion(self, agent: Agent) -> Occasion:
        says_carry_on = self._loop.fleet.classifier.only_says_carry_on
        return occasion_of(agent.state, self._arrival(agent), time.time(), says_carry_on)

    def _arrival(self, agent: Agent) -> Arrival:
        seat, journal = agent.seat, agent.store.journal
        last = journal.state.delivered
        prompted_at = self._loop.handouts.prompted_at.get(agent.name, 0)
        return replace(
            arrival_of(self._call, seat.program, seat.project, seat.pid, seat.started),
            before_first_prompt=journal.before_first_prompt,
            prompted=bool(last and last.at <= prompted_at),
        )


def _awaits_hook(agent: Agent) -> bool:
    last, seat = agent.state.delivered, agent.seat
    return not (last and last.route == "hook") or unanswered_loss(agent.state, seat.pid, seat.started) is not None
