"""Wakes the daemon when a transcript grows, or somebody drops a note or edits the config, the vault or a charter.

It only makes things sooner. Where the system gives no events, as on a network drive, the periodic looks find the same.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from observer.base.errors import Problem, Refused
from observer.base.files import fingerprint, make_folder
from observer.base.paths import PENDING
from observer.config.schema import Config
from observer.daemon.agent import Agent
from observer.daemon.faults import log
from observer.daemon.fleet import Fleet
from observer.memory.vault.reading import vault_folder

Step = Callable[[], None]
SETTLE = 0.3  # seconds without an event; an editor may save in several steps
REVIEW_EVERY = 10  # seconds between looks at which folders to watch
# A watched folder takes threads, and on Linux one of a user's 128 inotify instances. One watch over all agents
# would instead report each of our own writes.
MOST_AGENTS = 12
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
]


@dataclass
class ConfigSource:
    """The config file, and whether its last reading failed."""

    path: str
    load: Callable[[], Config]
    problem: Problem | None = None

    def __post_init__(self) -> None:
        self._read = self._seen = fingerprint(self.path)

    def edited(self) -> bool:
        """Whether it has changed and then rested for a poll. An editor may save in several steps."""
        earlier, self._seen = self._seen, fingerprint(self.path)
        return self._read != self._seen == earlier

    def is_unread(self) -> bool:
        return self._read != fingerprint(self.path)

    def reload(self) -> Config | None:
        self._read = fingerprint(self.path)
        try:
            config = self.load()
        except Refused as error:
            self.problem = Problem(f"the config was not reloaded, and the old one holds: {error}")
            log.error(str(self.problem))
            return None
        self.problem = None
        log.info(f"config reloaded from {self.path}")
        return config


class _Settled(events.FileSystemEventHandler):
    """Calls back once after a burst of changes to the paths that matter."""

    def __init__(self, matters: Callable[[str], bool], then: Step) -> None:
        self._matters, self._then = matters, then
        self._last_at = 0.0
        self._waiting = threading.Lock()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if any(self._matters(os.fsdecode(path)) for path in (event.src_path, event.dest_path) if path):
            self._last_at = time.monotonic()
            if self._waiting.acquire(blocking=False):
                threading.Thread(target=self._wait, daemon=True).start()

    def _wait(self) -> None:
        while (left := self._last_at + SETTLE - time.monotonic()) > 0:
            time.sleep(left)
        self._waiting.release()
        self._then()


class FileEvents:
    """The watched folders. `post` hands a step to the thread that owns the state."""

    def __init__(self, fleet: Fleet, source: ConfigSource, post: Callable[[Step], None], reload: Step) -> None:
        self._fleet, self._writer = fleet, fleet.writer
        self._source, self._post, self._reload = source, post, reload
        self._observer = Observer()
        self._observer.start()
        self._watches: dict[tuple[str, int], ObservedWatch | None] = {}  # by path and inode; None if it was refused
        self._agents: list[str] = []
        self._review_at = 0.0

    def tick(self) -> None:
        if time.monotonic() < self._review_at:
            return
        self._review_at = time.monotonic() + REVIEW_EVERY
        wanted = {}
        for folder, handler in self._handlers().items():
            with suppress(OSError):  # not there yet
                wanted[folder, os.stat(folder).st_ino] = handler
        for key in self._watches.keys() - wanted.keys():
            if watch := self._watches.pop(key):
                with suppress(KeyError, OSError):  # it ended with its folder
                    self._observer.unschedule(watch)
        for key in wanted.keys() - self._watches.keys():
            self._watches[key] = self._watch(key[0], wanted[key])

    def _watch(self, folder: str, handler: _Settled) -> ObservedWatch | None:
        recursive = folder == vault_folder(self._writer.home)
        try:
            return self._observer.schedule(handler, folder, recursive=recursive, event_filter=_CHANGES)
        except OSError as error:
            log.warning(f"changes in {folder} are found only by looking: {error}")
            return None

    def _handlers(self) -> dict[str, _Settled]:
        home, config = self._writer.home, os.path.realpath(self._source.path)
        memory = _Settled(lambda path: path.lower().endswith(".md"), partial(self._post, self._memory_changed))
        handlers = {
            os.path.dirname(config): _Settled(lambda path: path == config, partial(self._post, self._config_changed)),
            vault_folder(home): memory,
            os.path.join(home, "charters"): memory,
        }
        for name in self._latest_agents():
            store = self._writer.stores[name]
            folder = os.path.join(store.folder, PENDING)
            if os.path.isdir(store.folder):
                with suppress(OSError):
                    make_folder(folder)
            handlers[folder] = _Settled(os.path.exists, partial(self._post, partial(self._note_dropped, name)))
            if (agent := self._fleet.agents.get(name)) and (folder := _transcripts_folder(agent)):
                handlers.setdefault(folder, _Settled(bool, partial(self._post, partial(self._transcript_grew, folder))))
        return handlers

    def _latest_agents(self) -> list[str]:
        """Those most recently at work. One that is watched already has a minute's advantage, so that few change."""
        stores = self._writer.stores

        def recency(name: str) -> float:
            return stores[name].journal.state.written_at + (60 if name in self._agents else 0)

        self._agents = sorted(stores, key=recency, reverse=True)[:MOST_AGENTS]
        return self._agents

    def _config_changed(self) -> None:
        if self._source.is_unread():
            self._reload()

    def _memory_changed(self) -> None:
        self._writer.lasting_cache.forget()
        for store in self._writer.stores.values():
            store.refresh()

    def _note_dropped(self, name: str) -> None:
        with suppress(Refused, OSError):  # its files stay, and `status` tells of a write that failed
            self._writer.apply_notes([name], time.time(), may_be_unfinished=True)

    def _transcript_grew(self, folder: str) -> None:
        for agent in list(self._fleet.agents.values()):
            if agent.follower and _transcripts_folder(agent) == folder:
                agent.follower.advance()


def _transcripts_folder(agent: Agent) -> str:
    bound = agent.follower.bound if agent.follower else None
    return os.path.dirname(bound.path) if bound else ""
