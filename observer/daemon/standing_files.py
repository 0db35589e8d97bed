"""Keeps the handshake in the standing file of each program that reads one."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Set

from observer.base.errors import Problem, Refused
from observer.base.project import is_inside, repository_of
from observer.base.seats import SeatSummary
from observer.daemon.agent import Agent
from observer.daemon.faults import describe
from observer.daemon.fleet import Fleet
from observer.delivery import standing_file
from observer.delivery.settings.changes import connection
from observer.delivery.settings.connector import Connector
from observer.programs.registry import connectors
from observer.sources.processes import Neighbour, is_alive, runs_inside
from observer.state.records import Delivery
from observer.state.rows import delivery_row


class StandingFiles:
    """The writer of standing files. One holds a handshake only while its watched agent runs, and is its only reader.

    It is rewritten only when a request, a rule, a loss of context or a reader calls for it.
    """

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._standing: dict[str, tuple[object, ...]] = {}  # by path: what its text was made for
        # As the last daemon left them. An agent that still runs keeps its file, since its server may be slow to answer.
        self._inherited = [(path, seat) for seat in fleet.last_seats.values() if (path := _path_for(seat))]
        self._neighbours: dict[int, tuple[float, list[Neighbour]]] = {}  # by agent's pid, with when they were found

    def update(self, now: float) -> None:
        readers: dict[str, list[Agent]] = defaultdict(list)
        for agent in self._fleet.agents.values():
            if (connector := _connector_of(agent)) and connector.standing_file:
                readers[os.path.join(agent.seat.folder, connector.standing_file)].append(agent)
        for path, sharing in readers.items():
            try:
                self._update_one(path, sharing, now)
            except Exception as error:  # one agent's fault must not stop the others
                sharing[0].store.warn("standing", Problem(f"cannot write {path}: {describe(error)}"))
        self._withdraw(self._left_over(readers.keys()))

    def withdraw_all(self) -> None:
        """Empties every standing file. With no daemon, nobody would do that when its agent ends."""
        self._withdraw({*self._standing, *(path for path, _ in self._inherited)})

    def _left_over(self, in_use: Set[str]) -> set[str]:
        paths = {*self._standing, *(path for path, _ in self._inherited)}
        self._inherited = [
            (path, seat) for path, seat in self._inherited if path not in in_use and is_alive(seat.pid, seat.started)
        ]
        return paths - in_use - {path for path, _ in self._inherited}

    def _withdraw(self, paths: set[str]) -> None:
        for path in paths:
            with self._fleet.faults.guard(f"emptying {path}"):
                standing_file.withdraw(path)
                self._standing.pop(path, None)

    def _is_shared(self, sharing: list[Agent], connector: Connector, now: float) -> bool:
        """Whether another process of its program reads the file, watched or not. Its own launchers and children are none."""
        if len(sharing) > 1:
            return True
        seat, interval = sharing[0].seat, self._fleet.config.interval
        self._neighbours = {pid: found for pid, found in self._neighbours.items() if abs(now - found[0]) < interval}
        if seat.pid not in self._neighbours:
            self._neighbours[seat.pid] = now, runs_inside(seat.folder, self._fleet.profiles[connector.program])
        neighbours = self._neighbours[seat.pid][1]
        own = next((each.lineage for each in neighbours if each.pid == seat.pid), frozenset[int]())
        others = [each for each in neighbours if seat.pid not in each.lineage and each.pid not in own]
        return any(_reads_in(seat.folder, each, connector) for each in others)

    def _update_one(self, path: str, sharing: list[Agent], now: float) -> None:
        store = sharing[0].store
        seat = sharing[0].seat
        connector = _connector_of(sharing[0])
        assert connector
        checksum = standing_file.made_for(store.journal.state.capsule(seat.project), store.rules(seat.project))
        is_there = os.path.exists(path)  # if not, the search for other readers can wait
        made_for = store.name, seat.pid, checksum, is_there and self._is_shared(sharing, connector, now)
        if self._standing.get(path) != made_for:
            if is_there or _may_be_connected(connector):
                self._write_standing(path, sharing[0], checksum, self._is_shared(sharing, connector, now), now)
            self._standing[path] = made_for

    def _write_standing(self, path: str, agent: Agent, checksum: str, shared: bool, now: float) -> None:
        store = agent.store
        seat = agent.seat
        connector = _connector_of(agent)
        store.warn(
            "standing", Problem(f"several agents read {path}, so it holds nobody's handshake") if shared else None
        )
        last = store.journal.state.delivered
        unchanged = last and (last.pid, last.session) == (seat.pid, checksum) and not shared
        if path not in self._standing and unchanged and standing_file.holds_handshake(path):
            return  # the daemon was restarted, and nothing else happened
        text = standing_file.NOBODYS if shared else store.warm_start(seat.project, now)
        standing_file.keep(*os.path.split(path), connector.escape(text) if connector else text)
        if not shared:
            store.journal.record(delivery_row(Delivery(now, "file", len(text), seat.pid, checksum)))


def _may_be_connected(connector: Connector) -> bool:
    try:
        return connection(connector) == "connected"
    except Refused:
        return True  # its settings cannot be read by us, but perhaps by the program


def _connector_of(agent: Agent) -> Connector | None:
    process = agent.process
    return connectors().get(process.program) if process else None


def _path_for(seat: SeatSummary) -> str | None:
    connector = connectors().get(seat.runs or seat.program)
    if connector and connector.standing_file:
        return os.path.join(seat.folder or seat.project, connector.standing_file)
    return None


def _reads_in(folder: str, reader: Neighbour, connector: Connector) -> bool:
    if reader.folder == folder:
        return True
    top = repository_of(reader.folder) if connector.reads_folders_above else None
    return bool(top and is_inside(reader.folder, folder) and is_inside(folder, top))
