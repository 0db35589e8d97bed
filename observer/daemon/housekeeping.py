"""Periodic upkeep: heartbeats, ageing of handshakes, stray notes, and unloading stopped agents."""

from __future__ import annotations

import time
from contextlib import suppress

from observer.base.errors import Refused
from observer.daemon.fleet import Fleet
from observer.state.records import Row, stamp
from observer.store.agents import agent_names, agents_with_notes, is_dormant
from observer.writer.agent_store import AgentStore

EVERY = 30  # seconds
REFRESH_EVERY = 3600  # a handshake's wording depends on how long it has been idle
HEARTBEAT_EVERY = 6 * 3600
UNLOAD_AFTER = 300  # by then a stopped agent's transcript and helpers have come to an end
CLOCK_JUMP = 2
LOOKING_SHARE = 1 / 5000  # of the time, at most, goes to looking for notes


class Housekeeping:
    """The upkeep that runs beside the polls, each part at its own pace."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._swept = self._refreshed = 0.0  # at once: a kill may have left a handshake behind its ledger
        self._clock = time.time() - time.monotonic()
        self._look_for_notes_at = 0.0

    def tick(self, now: float) -> None:
        writer = self._fleet.writer
        earlier, self._clock = self._clock, now - time.monotonic()
        if earlier - self._clock > CLOCK_JUMP:
            for store in writer.stores.values():
                store.journal.follow_clock(now)
        for agent in self._fleet.agents.values():
            if agent.pane and agent.pane.log.is_behind:
                with suppress(OSError):  # the next screen reports it
                    agent.pane.log.catch_up(now)
        if time.monotonic() >= self._look_for_notes_at:
            self._apply_stray_notes(now)
        if abs(now - self._swept) < EVERY:
            return
        self._swept = now
        self._sweep(now)
        self._refresh_handshakes(now)

    def _sweep(self, now: float) -> None:
        writer = self._fleet.writer
        watched = self._fleet.agents
        for name, store in list(writer.stores.items()):
            with self._fleet.faults.guard("upkeep", name), suppress(OSError):
                quiet = now - store.journal.state.written_at
                if name in watched and quiet > HEARTBEAT_EVERY:
                    store.journal.record(Row(timestamp=stamp(now), event_code="HEARTBEAT", event="Still watching."))
                elif name not in watched and quiet > UNLOAD_AFTER and not store.has_unsaved:
                    writer.unload(name)

    def _refresh_handshakes(self, now: float) -> None:
        writer = self._fleet.writer
        if abs(now - self._refreshed) > REFRESH_EVERY:
            self._refreshed = now
            for name in agent_names(writer.home):
                # `status` names an agent that cannot be read
                with self._fleet.faults.guard("upkeep", name), suppress(Refused, OSError):
                    if name in writer.stores:
                        writer.stores[name].refresh()
                    elif not is_dormant(writer.home, name, now):
                        AgentStore(writer.home, name, writer.lasting_cache).flush(now)

    def _apply_stray_notes(self, now: float) -> None:
        """Applies the notes that neither `note` nor a file event told of, or that came while we were down."""
        writer, began = self._fleet.writer, time.thread_time()
        waiting = agents_with_notes(writer.home)
        self._look_for_notes_at = time.monotonic() + min((time.thread_time() - began) / LOOKING_SHARE, EVERY)
        for name in waiting:
            # Its files stay, and `status` tells of a write that failed.
            with self._fleet.faults.guard("upkeep", name), suppress(Refused, OSError):
                writer.apply_notes([name], now, may_be_unfinished=True)
