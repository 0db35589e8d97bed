"""Answers an agent's hook: polls, works out who is calling, and hands over the warm start or new rules."""

from __future__ import annotations

import copy
import os
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Protocol, TypeVar

import msgspec

from observer.base.errors import Refused
from observer.base.lineage import ancestors
from observer.base.seats import is_shared_server, nearest_run
from observer.daemon.agents.fleet import Fleet
from observer.daemon.agents.watcher import Watcher
from observer.delivery.hook.call import Call, answer, caller_of, has_resumed, program_above, read_call
from observer.memory.freshness import staleness
from observer.memory.rules import rule_news, rules_shown
from observer.sources.transcripts.reader import Candidate
from observer.state.fold import note_episode
from observer.state.records import AgentState, Data, Delivery, Row, stamp
from observer.state.rows import delivery_row
from observer.writer.requests import Hook
from triggers.episodes import Episode

TRANSCRIPT_TIMEOUT, GIT_TIMEOUT = 0.4, 0.4
SCREEN_TIMEOUT, SCREEN_RETRY = 0.8, 0.1  # for a pane to show the turn that a shared server has begun
CLEAR_LAG = 5  # seconds by which the screen may show a clear after the hook has told of it


T = TypeVar("T")


class Loop(Protocol):
    """What the handler needs of the daemon's loop."""

    fleet: Fleet

    def after_poll(self, then: Callable[[], None], rescan: frozenset[int] = ...) -> None: ...
    def in_background(self, work: Callable[[], T], then: Callable[[Future[T]], None]) -> None: ...
    def when(self, condition: Callable[[], bool], then: Callable[[], None], timeout: float) -> None: ...


class HookHandler:
    """The answer to one hook call, in steps: find the caller, read its transcript, check freshness, deliver."""

    def __init__(self, loop: Loop, request: Hook, reply: Callable[[str], object]) -> None:
        self._loop, self._reply, self._began = loop, reply, time.monotonic()
        self._call = read_call(request.payload, os.fsdecode(request.folder))
        self._lineage, self._as_json = ancestors(request.pid), request.as_json
        self._only_rules = request.only_rules

    def begin(self) -> None:
        self._loop.after_poll(self._identify, frozenset(each.pid for each in self._lineage))

    def _identify(self) -> None:
        call, watchers = self._call, {watcher.store.name: watcher for watcher in self._loop.fleet.all()}
        seats = [seat for watcher in watchers.values() if (seat := watcher.store.seat_summary())]
        found = caller_of(call, self._lineage, seats)
        watcher = watchers[found.name] if found else None
        if not watcher and is_shared_server(nearest_run(self._lineage)):
            starting, here = self._served_by_shared_server(list(watchers.values()))
            if here and not (starting or self._only_rules) and time.monotonic() - self._began < SCREEN_TIMEOUT:
                self._loop.when(lambda: False, self.begin, SCREEN_RETRY)
                return
            watcher = starting[0] if len(starting) == 1 else None
        if not watcher:
            self._answer_unknown_caller()
            return
        if self._only_rules:
            self._deliver_rule_news(watcher)
            return
        watcher.follow_folder(time.time())
        if (
            (follower := watcher.follower)
            and call.transcript
            and (not follower.bound or follower.bound.path != call.transcript)
        ):
            follower.announce(Candidate(call.transcript, call.session))
            follower.advance()
        self._loop.when(
            lambda: not (follower and follower.busy), partial(self._check_freshness, watcher), TRANSCRIPT_TIMEOUT
        )

    def _answer_unknown_caller(self) -> None:
        """A hook that has given up and ended has no ancestors to go by. It may be any agent's in its project."""
        if self._reply("") is False and not self._only_rules:
            for watcher in self._loop.fleet.all():
                if watcher.seat.project == self._call.project:
                    watcher.hook_gave_up(time.time())

    def _served_by_shared_server(self, watchers: list[Watcher]) -> tuple[list[Watcher], list[Watcher]]:
        """The panes that show the calling session, and those that may yet do so."""
        call, program = self._call, program_above(self._lineage)
        sessions = {
            each: each.follower.named_session() if each.follower else None
            for each in watchers
            if each.seat.program == program
        }
        if named := [each for each, session in sessions.items() if session == call.session]:
            return named, named
        here = [each for each, session in sessions.items() if not session and each.seat.project == call.project]
        return [each for each in here if each.doing == "busy" and _awaits_delivery(each.store.journal.state)], here

    def _check_freshness(self, watcher: Watcher) -> None:
        call, store, fleet = self._call, watcher.store, self._loop.fleet
        if call.recurring and not (call.pointed or _has_lost_context(store.journal.state, call)):
            self._deliver_rule_news(watcher)
            return
        with suppress(Refused, OSError):  # they stay in `pending/`
            fleet.writer.apply_notes([store.name], time.time(), may_be_unfinished=True)
        capsule, checked = store.journal.state.capsule(watcher.seat.project), list[Future[list[str]]]()
        capsule = msgspec.structs.replace(capsule, facts=dict(capsule.facts))
        self._loop.in_background(partial(staleness, capsule, fleet.config.boards), checked.append)
        self._loop.when(lambda: bool(checked), partial(self._deliver, watcher, checked), GIT_TIMEOUT)

    def _deliver(self, watcher: Watcher, checked: list[Future[list[str]]]) -> None:
        call, store, now = self._call, watcher.store, time.time()
        state, seat = store.journal.state, watcher.seat
        stale = (
            checked[0].result()
            if checked and not checked[0].exception()
            else ["freshness was not checked, so there may be newer commits"]
        )
        if call.source == "clear" and state.cleared_at <= (state.delivered.at if state.delivered else 0):
            state = copy.deepcopy(state)  # the screen will show it, and then it is recorded
            note_episode(state.capsule(seat.project), Episode("reset", now, "hook"))
        resumed = has_resumed(call, state.capsule(seat.project).session)
        faults = self._loop.fleet.faults.warnings().get(store.name, [])
        text = store.warm_start(seat.project, now, state, stale=[*stale, *faults], resumed=resumed)
        if self._reply(answer(call, text, self._as_json)) is False:
            watcher.hook_gave_up(now)
        else:
            row = delivery_row(Delivery(now, "hook", len(text), seat.pid, call.session[:200]))
            row.data.rules_given = rules_shown(store.rules(seat.project), text)
            store.journal.record(row)

    def _deliver_rule_news(self, watcher: Watcher) -> None:
        store = watcher.store
        lasting = store.lasting_cache.lasting(store.name, watcher.seat.project)
        text, given = rule_news(lasting.vault, lasting.rules, store.journal.state.rules_given)
        if self._reply(answer(self._call, text, self._as_json)) is not False and text:
            event = "Told it of a change to its standing rules."
            store.journal.record(Row(timestamp=stamp(time.time()), event=event, data=Data(rules_given=given)))


def _awaits_delivery(state: AgentState) -> bool:
    last = state.delivered
    return not (
        last and state.seat and last.route == "hook" and last.pid == state.seat.pid and last.at > state.cleared_at
    )


def _has_lost_context(state: AgentState, call: Call) -> bool:
    last = state.delivered
    if not (last and state.seat and last.pid == state.seat.pid) or (
        last.route == "hook" and last.session != call.session
    ):
        return True
    return last.at < max(state.compacted_at, state.cleared_at - CLEAR_LAG)
