"""The one writer of a state folder, and the one function that applies a request."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from observer.agents.lifecycle import Event, row_for, runs
from observer.base import client
from observer.base.errors import Refused, cause_of
from observer.base.files import remove_files_in
from observer.base.paths import CLAIMS, SEARCH_INDEX, agent_folder, cache_folder
from observer.config.schema import Config
from observer.memory import claims
from observer.memory.chat.reading import ChatEntry
from observer.memory.chat.rows import rows_for
from observer.memory.lasting import LastingMemoryCache
from observer.sources.processes import is_there
from observer.state.forgetting import tombstone_for, without_purged
from observer.state.records import AgentState, Data, Row, stamp
from observer.store.agents import agent_names, load_agent, require_agent, true_name
from observer.store.journal import storable_record
from observer.store.locks import WRITER, Lock
from observer.store.pending import has_pending
from observer.store.purged import add_purged
from observer.writer import corrections, purging
from observer.writer.agent_store import AgentStore
from observer.writer.merging import finish_merge, merge
from observer.writer.pending_notes import Folded, apply_notes
from observer.writer.requests import (
    AddPast,
    ApplyNotes,
    Dismiss,
    Flush,
    Forget,
    Import,
    Record,
    Release,
    Rename,
    Request,
    RulesChanged,
    TakeClaims,
)

Answer = dict[str, Any]
T = TypeVar("T")
IMPORT_SLICE = 0.2  # seconds


class Writer:
    """The owner of the agents' stores. Only the holder of the writer's lock has one."""

    def __init__(self, home: str, config: Config) -> None:
        self.home = home
        self.lasting_cache = LastingMemoryCache(home, config)
        self.stores: dict[str, AgentStore] = {}
        with suppress(Refused, OSError, msgspec.DecodeError):  # nothing is lost, and the next writer tries again
            finish_merge(home)

    def store(self, name: str) -> AgentStore:
        """The store of an agent, by its name or an alias. It is read from disk the first time."""
        name = name if name in self.stores else true_name(self.home, name)
        if name not in self.stores:
            self.stores[name] = AgentStore(self.home, name, self.lasting_cache)
        return self.stores[name]

    def unload(self, name: str) -> None:
        """Saves an agent's snapshot and drops its state from memory."""
        self.stores[name].checkpoint()
        del self.stores[name]

    def configure(self, config: Config) -> None:
        self.lasting_cache.config = config
        self.lasting_cache.forget()

    def apply(self, request: Request, now: float) -> Answer:
        """Carries out a request, and returns its answer once the change is on disk."""
        if isinstance(request, Rename):
            finish_merge(self.home)  # one that failed half-way
        if not isinstance(request, ApplyNotes) and request.agent:
            self.apply_notes([request.agent], now, may_be_unfinished=True)  # what was said before comes first
        match request:
            case ApplyNotes():
                return self.apply_notes(self._names(request.agent), now, request.may_be_unfinished, request.folder)
            case TakeClaims():
                return self._claim(request, now)
            case Release():
                return self._release(request, now)
            case Import():
                return self._import(request, now)
            case AddPast():
                return self._add_past(request, now)
            case Flush():
                _for_each(self._names(request.agent), lambda name: self.store(name).save(now))
                return {}
            case Record():
                return self._record(request, now)
            case Forget():
                return self._forget(request, now)
            case RulesChanged():
                return self._rules_changed(request, now)
            case Rename():
                return self._rename(request, now)
            case Dismiss():
                return self._dismiss(request, now)

    def _names(self, agent: str | None) -> list[str]:
        """The one agent that a request names, or else all."""
        return [agent] if agent else agent_names(self.home)

    def _record(self, request: Record, now: float) -> Answer:
        store = self.store(request.agent)
        request.row.data.request = request.id
        if request.id not in store.journal.state.requests:
            for row in (*request.before, request.row):
                store.journal.record(row)
        if request.row.data.banked:
            self.lasting_cache.forget()
        store.save(now)
        return {}

    def _rename(self, request: Rename, now: float) -> Answer:
        store = self.store(request.agent)
        if request.id in store.journal.state.requests:
            store.save(now)
            return {"name": store.name}
        old = store.name
        if request.merge:
            target = self.store(require_agent(self.home, request.new))
            if target is store:
                raise Refused(f"`{request.agent}` and `{request.new}` are one agent already")
            self.apply_notes([target.name], now, may_be_unfinished=True)
            store = merge(store, target, request.id, now)
        else:
            store.save(now)
            corrections.rename(store, request.agent, request.new, request.id, now)
        del self.stores[old]
        self.stores[store.name] = store
        self.lasting_cache.forget()
        finish_merge(self.home)
        store.save(now)
        return {"name": store.name, "running": runs(store.journal.state, is_there)}

    def _dismiss(self, request: Dismiss, now: float) -> Answer:
        store = self.store(request.agent)
        if runs(store.journal.state, is_there):
            raise Refused(f"`{store.name}` is running; quit it first, or list its session under `ignore` in config")
        if row := row_for(Event.IS_DISMISSED, store.journal.state, now, is_there):
            store.journal.record(msgspec.structs.replace(row, source="note"))
        store.save(now)
        return {"name": store.name}

    def _rules_changed(self, request: RulesChanged, now: float) -> Answer:
        self.lasting_cache.forget()
        dropped = {true_name(self.home, name): rules for name, rules in request.dropped.items()}
        self.apply_notes(dropped, now)

        def rewrite(name: str) -> None:
            store = self.store(name)
            if request.id not in store.journal.state.requests:
                corrections.drop_rules(store, dropped.get(name, []), request.id, now)
            store.refresh()
            store.save(now)

        _for_each(agent_names(self.home), rewrite)
        return {}

    def _forget(self, request: Forget, now: float) -> Answer:
        # A secret may have reached other agents' files too.
        names = agent_names(self.home) if request.purge and request.text else [request.agent]
        gone = []

        def forget(name: str) -> None:
            self.apply_notes([name], now)
            store = self.store(name)
            if request.id not in store.journal.state.requests:
                gone.extend(corrections.forget(store, request.text, request.purge, request.id, now))
            store.save(now)
            if request.purge:
                purging.purge(store, request.text)
                store.save(now)

        stones = [tombstone_for(request.text, now, request.purge)]
        try:
            if request.purge and request.text:
                add_purged(self.home, stones[0])
                purging.purge_shared(self.home, request.text)
                self.lasting_cache.forget()
            _for_each(names, forget)
        finally:
            if request.purge:
                remove_files_in(cache_folder(self.home), SEARCH_INDEX)
        return {"forgotten": [{"kind": fact.kind, "text": without_purged(fact.text, stones)} for fact in gone]}

    def apply_notes(
        self, names: Iterable[str], now: float, may_be_unfinished: bool = False, folder: str = ""
    ) -> Answer:
        """Folds the notes that wait for these agents. Only an agent that has some is read from disk."""
        result = Folded()

        def fold(name: str) -> None:
            if has_pending(agent_folder(self.home, name)):
                apply_notes(self.store(name), result, now, may_be_unfinished, folder)

        _for_each(names, fold)
        return msgspec.structs.asdict(result)

    def _others(self, store: AgentStore) -> list[AgentState]:
        """The states of all other agents. One that cannot be read stands in the way only if it holds a claim."""
        states = []
        for name in agent_names(self.home):
            if name == store.name:
                continue
            try:
                loaded = self.stores.get(name)
                states.append(loaded.journal.state if loaded else load_agent(self.home, name).state)
            except Exception as error:
                if os.path.exists(os.path.join(agent_folder(self.home, name), CLAIMS)):
                    raise Refused(f"`{name}` holds claims, and cannot be read: {cause_of(error)}") from error
        return states

    def _claim(self, request: TakeClaims, now: float) -> Answer:
        store = self.store(request.agent)
        if row := claims.claim_row(store.journal.state, self._others(store), request.claims, request.fingerprints):
            store.journal.record(row)
        store.save(now)
        return {"claimed": [claims.shown(claim.path, claim.project) for claim in request.claims]}

    def _release(self, request: Release, now: float) -> Answer:
        store = self.store(request.agent)
        state = store.journal.state
        if not state.claims:
            return {"released": [], "unclaimed": []}
        changed = claims.unclaimed_changes(state, self._others(store), request.fingerprints)
        fault = f"protected files changed without a claim: {', '.join(changed)}"
        row = claims.release_row(state, request.fingerprints, now)
        if changed and not request.forced_by:
            refusal = msgspec.structs.replace(row, event_code="ERROR", event=f"Release refused; {fault}.", data=Data())
            store.journal.record(refusal)
            store.save(now)
            raise Refused(f"{fault}. The claims are kept: undo the change, or claim the file, and release again")
        if request.forced_by:
            row.event += f" Forced by {request.forced_by}; {fault}." if changed else f" Forced by {request.forced_by}."
        released = claims.held(state, row.project)
        store.journal.record(row)
        store.save(now)
        return {"released": released, "unclaimed": changed}

    def _import(self, request: Import, now: float) -> Answer:
        store = self.store(request.agent)
        journal = store.journal

        def add(entry: ChatEntry) -> bool:
            if entry.key in journal.state.imported:
                return False
            for row in rows_for(journal.state, entry, request.project, now):
                journal.record(msgspec.structs.replace(row, project=request.project, source="note", author="agent"))
            return True

        were_new = _add_for_a_moment(request.entries, add)
        store.save(now, may_lag=len(were_new) < len(request.entries))
        return {"imported": were_new.count(True), "known": were_new.count(False)}

    def _add_past(self, request: AddPast, now: float) -> Answer:
        store = self.store(request.agent)
        journal = store.journal
        if not journal.state.dismissed:
            event = "It keeps the project's past sessions."
            journal.record(Row(timestamp=stamp(now), event=event, project=request.project, data=Data(dismissed=True)))

        def add(row: Row) -> bool:
            if is_new := journal.state.imported.isdisjoint(row.data.imported[:1]):
                journal.record(row)
            return is_new

        taken = len(_add_for_a_moment(request.rows, add))
        store.save(now, may_lag=taken < len(request.rows))
        return {"taken": taken}


def _add_for_a_moment(items: Iterable[T], add: Callable[[T], bool]) -> list[bool]:
    """Adds the first items, for a moment only, so that others are answered. The sender offers the rest again.

    For each item that was taken, the result says whether it was new.
    """
    until = time.monotonic() + IMPORT_SLICE
    were_new = []
    for item in items:
        were_new.append(add(item))
        if were_new[-1] and time.monotonic() >= until:
            break
    return were_new


def _for_each(names: Iterable[str], act: Callable[[str], None]) -> None:
    """Serves every agent that can be served, and then names those that could not."""
    failed: dict[str, Exception] = {}
    for name in names:
        try:
            act(name)
        except Exception as error:
            failed[name] = error
    if failed:
        causes = "; ".join(f"{name}: {cause_of(error)}" for name, error in failed.items())
        raise Refused(causes) from next(iter(failed.values()))


def submit(home: str, config: Callable[[], Config], request: Request, deadline: float = 15) -> Answer:
    """Has a request carried out: by the daemon if there is one, and else here, under the writer's lock."""
    request = storable_record(request)
    lock = Lock(home, WRITER)
    give_up = time.monotonic() + deadline
    while time.monotonic() < give_up:
        try:
            # Another release would pass over the fields that it does not know, and report success.
            if not isinstance(request, Flush | ApplyNotes) and client.other_release_runs(home, deadline):
                raise Refused("the daemon is of another release, so nothing was changed; `tmbridge status` has the fix")
            return client.ask(home, msgspec.to_builtins(request), give_up - time.monotonic())
        except client.NoDaemon:
            if lock.take():
                try:
                    return Writer(home, config()).apply(request, time.time())
                finally:
                    lock.release()
            time.sleep(0.02)
    raise Refused(f"process {lock.holder()} is writing to {home} and does not answer; try again, or end it")
