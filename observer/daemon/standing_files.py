"""Keeps the handshake in the standing file of each program that reads one."""

from __future__ import annotations

import os
from collections import defaultdict
from contextlib import suppress

from observer.base.errors import Refused
from observer.daemon.agents.watcher import Watcher
from observer.daemon.faults import describe
from observer.delivery import standing_file
from observer.delivery.settings.changes import connection
from observer.delivery.settings.connector import Connector
from observer.programs.registry import connectors
from observer.state.records import Delivery
from observer.state.rows import delivery_row


class StandingFiles:
    """The writer of standing files. It rewrites one only when a request, a rule, a loss of context or a reader calls for it."""

    def __init__(self) -> None:
        self._standing: dict[str, tuple[object, ...]] = {}  # by path: what its text was made for

    def update(self, watchers: list[Watcher], now: float) -> None:
        readers: dict[str, list[Watcher]] = defaultdict(list)
        for watcher in watchers:
            if (connector := _connector_of(watcher)) and connector.standing_file:
                readers[os.path.join(watcher.seat.folder, connector.standing_file)].append(watcher)
        for path, sharing in readers.items():
            try:
                self._update_one(path, sharing, now)
            except Exception as error:  # one agent's fault must not stop the others
                sharing[0].store.warn("standing", f"cannot write {path}: {describe(error)}")

    def _update_one(self, path: str, sharing: list[Watcher], now: float) -> None:
        store, seat = sharing[0].store, sharing[0].seat
        checksum = standing_file.made_for(store.journal.state.capsule(seat.project), store.rules(seat.project))
        made_for = store.name, seat.pid, checksum, len(sharing)
        if self._standing.get(path) != made_for:
            self._write_standing(path, sharing[0], checksum, len(sharing) > 1, now)
            self._standing[path] = made_for

    def _write_standing(self, path: str, watcher: Watcher, checksum: str, shared: bool, now: float) -> None:
        store, seat, connector = watcher.store, watcher.seat, _connector_of(watcher)
        with suppress(Refused):
            if not os.path.exists(path) and connector and connection(connector) != "connected":
                return
        store.warn("standing", f"several agents read {path}, so it holds nobody's handshake" if shared else None)
        last = store.journal.state.delivered
        if path not in self._standing and last and (last.pid, last.session) == (seat.pid, checksum) and not shared:
            return  # the daemon was restarted, and nothing else happened
        text = standing_file.NOBODYS if shared else store.warm_start(seat.project, now)
        standing_file.keep(*os.path.split(path), connector.escape(text) if connector else text)
        if not shared:
            store.journal.record(delivery_row(Delivery(now, "file", len(text), seat.pid, checksum)))


def _connector_of(watcher: Watcher) -> Connector | None:
    process = watcher.sample.occupant.agent
    return connectors().get(process.program) if process else None
