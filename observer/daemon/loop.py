"""The daemon. One thread owns the state; slow work runs in the background and posts its results."""

from __future__ import annotations

import gc
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import msgspec

from observer import __version__
from observer.base.errors import BadUsage, Problem, Refused, cause_of
from observer.base.files import storable
from observer.daemon.agent import Agent
from observer.daemon.auto_typing import AutoTyper
from observer.daemon.continued_work import take_up_unhooked
from observer.daemon.delivery_check import DeliveryCheck
from observer.daemon.faults import NO_AGENT, describe, log
from observer.daemon.file_events import ConfigSource, FileEvents
from observer.daemon.fleet import Fleet
from observer.daemon.hook_handler import HookHandler
from observer.daemon.housekeeping import Housekeeping
from observer.daemon.live_status import live_status
from observer.daemon.notifier import Notifier
from observer.daemon.paneless import Paneless
from observer.daemon.poll_scheduler import PollScheduler
from observer.daemon.sd_notify import SdNotifier
from observer.daemon.server import Reply, Server
from observer.daemon.standing_files import StandingFiles
from observer.daemon.step_queue import StepQueue
from observer.daemon.upgrades import START_AGAIN, Upgrades
from observer.delivery.hook.parts import Handouts
from observer.memory.lost import LossWatch
from observer.operations.status import status_line
from observer.service import launchd
from observer.service.manager import start_restore
from observer.state.records import Row
from observer.store.locks import DAEMON, WRITER, Lock
from observer.writer import requests
from observer.writer.agent_store import AgentStore
from observer.writer.writer import Writer

T = TypeVar("T")
LAST_POLL_TIMEOUT = 1.5
WORKERS = 16


class _Displaced(Refused):
    """Another daemon has the state folder."""


class Daemon:
    """The main loop: it polls, applies requests and saves, one step at a time."""

    def __init__(self, home: str, source: ConfigSource) -> None:
        self.home = home
        self._source = source
        config = source.load()
        self._steps_due = StepQueue()
        for number, step in (
            (signal.SIGTERM, self._begin_stop),
            (signal.SIGINT, self._begin_stop),
            (signal.SIGHUP, self._reload),
        ):
            signal.signal(number, partial(self._signalled, step))
        self._sd_notifier, self._locks = SdNotifier(), (Lock(home, DAEMON), Lock(home, WRITER))
        self._take_locks()
        # Polls have threads of their own, so that no number of slow probes or transcripts delays one.
        self._workers = ThreadPoolExecutor(WORKERS, "background")
        self._pollers = ThreadPoolExecutor(WORKERS, "poll")
        self.fleet = Fleet(Writer(home, config), self.in_background)
        self.paneless = Paneless(self.fleet)
        self._poll_scheduler = PollScheduler(
            self.fleet, self.paneless, partial(self._in_background, self._pollers), self._after_each_poll
        )
        self._notifier = Notifier(self.fleet, self._steps_due.put)
        self.handouts = Handouts()
        self._standing_files = StandingFiles(self.fleet)
        self.fleet.listen("acting for it", AutoTyper(self.fleet, self.in_background).act_for)
        self.fleet.listen("checking its deliveries", DeliveryCheck(time.time()).check)
        self.fleet.listen("notifying", self._notifier.follow_turns)
        self.fleet.listen(
            "taking up the session that it continues",
            partial(take_up_unhooked, self.fleet, self.handouts, self.in_background),
        )
        self._housekeeping = Housekeeping(self.fleet)
        self._file_events = FileEvents(self.fleet, source, self._steps_due.put, self._reload)
        supervised = self._sd_notifier.is_heard or os.environ.get("XPC_SERVICE_NAME") == launchd.LABEL
        self._upgrades = Upgrades(source.path, self.in_background, self._begin_restart if supervised else None)
        self._exit_code = 0
        self._loss_watch = LossWatch(home)
        self._waits: list[tuple[float, Callable[[], bool], Callable[[], None]]] = []
        self._server = Server(home, self._deliver)
        self._stop_by: float | None = None
        self._due = time.monotonic()

    def _signalled(self, step: Callable[[], None], *_: object) -> None:
        self._steps_due.put(step)

    def _take_locks(self) -> None:
        daemon, writer = self._locks
        if not (daemon.intact or daemon.take()):
            fix = "stop it, or set another TMBRIDGE_HOME"
            raise _Displaced(f"another daemon (pid {daemon.holder()}) is watching for {self.home}; {fix}")
        if not writer.intact:
            writer.take(wait=True)  # a command holds it only for one request

    def run(self) -> int:
        """Runs until it is told to stop, and returns the exit code."""
        sockets = ", ".join(self._poll_scheduler.sockets)
        log.info(f"tmbridge {__version__} (pid {os.getpid()}) is watching {sockets}, with its state in {self.home}")
        gc.freeze()  # what start-up made stays for life, and need not be walked again
        gc.set_threshold(20_000)
        self._sd_notifier.say("READY=1")
        if self.fleet.config.restore_on_start:
            self._guarded(self._restore_agents)
        try:
            while self._stop_by is None or time.monotonic() < self._stop_by:
                if (now := time.monotonic()) >= self._due and self._stop_by is None:
                    interval = self.fleet.config.interval
                    self._due = self._due + interval if self._due + interval > now else now + interval  # no backlog
                    self._guarded(self._tick)
                self._sd_notifier.feed(healthy=not self._poll_scheduler.stuck)
                wake = min([self._stop_by or self._due, self._sd_notifier.due, *(until for until, _, _ in self._waits)])
                if step := self._steps_due.take(wake - time.monotonic()):
                    self._guarded(step)
                self._end_waits()
                if self._steps_due.empty():
                    self._guarded(self._flush)
        finally:
            self._shut_down()
        return self._exit_code

    def _restore_agents(self) -> None:
        path = self._source.path
        child = start_restore(["--config", os.path.abspath(path)] if os.path.exists(path) else [])
        threading.Thread(target=child.wait, daemon=True).start()  # so that it leaves no zombie

    def _in_background(
        self, pool: ThreadPoolExecutor, work: Callable[[], T], then: Callable[[Future[T]], None]
    ) -> None:
        pool.submit(work).add_done_callback(lambda future: self._steps_due.put(partial(then, future)))

    def in_background(self, work: Callable[[], T], then: Callable[[Future[T]], None]) -> None:
        self._in_background(self._workers, work, then)

    def after_poll(self, then: Callable[[], None], rescan: frozenset[int] = frozenset()) -> None:
        self._poll_scheduler.after_poll(then, rescan)

    def when(self, condition: Callable[[], bool], then: Callable[[], None], timeout: float) -> None:
        """Runs `then` once the condition holds, or the time-out has passed."""
        self._waits.append((time.monotonic() + timeout, condition, then))

    def _end_waits(self) -> None:
        waits, self._waits = self._waits, []
        for until, condition, then in waits:
            self._guarded(partial(self._end_wait, until, condition, then))

    def _end_wait(self, until: float, condition: Callable[[], bool], then: Callable[[], None]) -> None:
        if condition() or time.monotonic() >= until:
            then()
        else:
            self._waits.append((until, condition, then))

    def _guarded(self, step: Callable[[], None]) -> None:
        try:
            step()
        except (BadUsage, _Displaced):
            raise
        except Exception as error:  # one source's fault must not stop the others
            self.fleet.faults.add("a step of the daemon", NO_AGENT, error)

    def _tick(self) -> None:
        self._poll_scheduler.tick()
        self.paneless.tick(time.time())
        self.fleet.tick()
        self._restore_locks_and_socket()
        if self._source.edited():
            self._reload()
        with self.fleet.faults.guard("upkeep"):
            self._housekeeping.tick(time.time())
        with self.fleet.faults.guard("watching files"):
            self._file_events.tick()
        self._upgrades.tick()
        with suppress(OSError):  # tried again at the next poll
            for warning in self._loss_watch.look():
                log.error(str(warning))
                self.fleet.writer.lasting_cache.forget()
                self.fleet.files_vanished()

    def _restore_locks_and_socket(self) -> None:
        """Makes them again if the state folder, or the socket under /tmp, was deleted while we run."""
        with suppress(OSError):  # tried again at the next poll
            if not all(lock.intact for lock in self._locks):
                self._take_locks()
                log.warning(f"the state folder {self.home} was deleted, and is being made again")
                self._loss_watch.folder_was_deleted = True
                self.fleet.files_vanished()
            if not self._server.intact:
                self._server.close()
                self._server = Server(self.home, self._deliver)

    def _reload(self) -> None:
        if config := self._source.reload():
            self.fleet.configure(config)
            self._poll_scheduler.configure()
            self.paneless.release_excluded(time.time())
            self._due = time.monotonic()

    def _after_each_poll(self) -> None:
        guard = self.fleet.faults.guard
        with guard("saving"):
            self._flush(polled=True)
        self.fleet.tell_listeners(time.time())
        self.fleet.for_each("following its quotas", self._notifier.follow_quotas)
        with guard("notifying"):
            self._notifier.tell_failed_reboots(time.time())

    def _flush(self, polled: bool = False) -> None:
        """Saves each agent that has changed. A poll may have found another reader of a standing file."""
        busy = [store for store in self.fleet.writer.stores.values() if store.has_work]
        now = time.time()
        if busy:
            self._restore_locks_and_socket()
        if busy or polled:
            with self.fleet.faults.guard("writing the standing files"):
                self._standing_files.update(now)
        for store in busy:
            self._save(store, now)
            if (agent := self.fleet.agents.get(store.name)) and store.saved:
                self.fleet.changed(agent)
            for row in store.take_saved():
                with self.fleet.faults.guard("announcing an event", store.name):
                    self._announce(row, store, agent, now)

    def _save(self, store: AgentStore, now: float) -> None:
        failing = "write" in store.warnings
        try:
            if store.has_work and not store.flush(now) and not failing:
                log.error(f"{store.name}: {store.warnings['write']}")
        except Exception as error:
            store.warnings["write"] = Problem(f"saving failed ({describe(error)})", "it is retried at each poll")
            self.fleet.faults.log_once("saving", store.name, error)

    def _announce(self, row: Row, store: AgentStore, agent: Agent | None, now: float) -> None:
        if row.episode:
            self._notifier.episode_opened(store, row)
        data = row.data
        if data.episode or data.act or data.delivery or data.manifest or row.event_code in ("BOOT", "ERROR", "COMMIT"):
            log.info(f"{store.name}: {row.event}")
            if agent and agent.pane:
                agent.pane.mark(row.event, now)

    def _deliver(self, request: Any, reply: Reply) -> None:
        self._steps_due.put(partial(self._answering, partial(self._handle, request, reply), reply))

    def _answering(self, step: Callable[[], None], reply: Reply) -> None:
        """Takes a request's step, and answers with the cause if it fails."""
        try:
            step()
        except Exception as error:
            reply({"error": storable(cause_of(error))})
            cause = error.__cause__ or error
            if isinstance(cause, Exception) and not isinstance(cause, Refused | OSError):
                self.fleet.faults.log_once("a request", NO_AGENT, cause)

    def _handle(self, request: requests.Request | requests.Hook | requests.Status, reply: Reply) -> None:
        if isinstance(request, requests.Status):
            problems = [*self._poll_scheduler.problems, *filter(None, [self._source.problem])]
            report = live_status(self.fleet, problems, request, self._upgrades.replaced)
            reply(status_line(report) if request.line else msgspec.to_builtins(report, enc_hook=vars))
        elif isinstance(request, requests.Hook):
            HookHandler(self, request, reply).begin()
        elif isinstance(request, requests.Flush):
            self.after_poll(partial(self._answering, partial(self._apply, request, reply), reply))
        else:
            self._apply(request, reply)

    def _apply(self, request: requests.Request, reply: Reply) -> None:
        if requests.needs_its_sender(request) and not reply.awaited:
            return
        try:
            answer = self.fleet.writer.apply(request, time.time())
        finally:
            if isinstance(request, requests.Forget | requests.Rename):  # one that failed may have moved files too
                self.fleet.corrected()
        reply(answer)

    def _begin_restart(self) -> None:
        if self._stop_by is None:
            log.info("the installation has changed; saving, so that the service starts the new one")
            self._exit_code = START_AGAIN
            self._begin_stop()

    def _begin_stop(self) -> None:
        if self._stop_by is None:
            self._sd_notifier.say("STOPPING=1")
            self._stop_by = time.monotonic() + LAST_POLL_TIMEOUT
            self.after_poll(self._stop_now)

    def _stop_now(self) -> None:
        self._stop_by = time.monotonic()

    def _shut_down(self) -> None:
        if self._locks[0].intact:
            self._guarded(self._flush)
            if self._exit_code != START_AGAIN:
                self._guarded(self._standing_files.withdraw_all)
            for store in self.fleet.writer.stores.values():
                try:
                    store.checkpoint()
                except Exception as error:
                    log.error(f"{store.name}: no snapshot was saved ({describe(error)}); the ledger is whole")
        self._server.close()
        for pool in (self._workers, self._pollers):
            pool.shutdown(wait=False, cancel_futures=True)
        for lock in self._locks:
            lock.release()
        log.info("stopped")
