"""Schedules the polls: at most one in flight for each tmux socket."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial

from observer.base.errors import BadUsage, Problem
from observer.base.tmux import Tmux, TmuxError
from observer.daemon.faults import describe, log
from observer.daemon.fleet import Fleet
from observer.daemon.paneless import Paneless
from observer.daemon.seating import Seating
from observer.daemon.step_queue import RunInBackground
from observer.sources.tmux.poller import Poll, Poller
from observer.sources.tmux.servers import sockets_of

_EMPTY = "empty socket"
SLOW_AFTER = 0.5
STUCK_AFTER = 60  # seconds; every tmux call times out long before


@dataclass
class _Socket:
    """One tmux socket: its poller, and the state of its polls."""

    poller: Poller
    seating: Seating
    in_flight_since: float | None = None
    polls: int = 0
    problem: Problem | None = None
    rescan: frozenset[int] = frozenset()
    waiting: list[Callable[[], None]] = field(default_factory=list)  # for a poll that has not begun yet


class PollScheduler:
    """Starts the polls in the background, and hands their results to the fleet."""

    def __init__(
        self, fleet: Fleet, paneless: Paneless, in_background: RunInBackground, after_each: Callable[[], None]
    ) -> None:
        self._fleet, self._in_background, self._after_each = fleet, in_background, after_each
        self._paneless = paneless
        self.sockets: dict[str, _Socket] = {}
        self.configure()

    def configure(self) -> None:
        config, profiles, before = self._fleet.config, self._fleet.profiles, self.sockets
        self.sockets = {
            path: before.get(path)
            or _Socket(Poller(Tmux(path, config.tmux), config, profiles), Seating(self._fleet, self._paneless, path))
            for path in sockets_of(config)
        }
        for path, socket in before.items():
            socket.poller.next_settings = config, profiles
            if path not in self.sockets:
                socket.seating.release_all(time.time())

    @property
    def problems(self) -> list[Problem]:
        """What is wrong with the sockets. An empty one counts only if the config asks for it, and no agent is outside tmux."""
        config = self._fleet.config
        problems = [socket.problem for socket in self.sockets.values() if socket.problem]
        asked_for = config.targets or config.sockets or config.socket_names
        if asked_for and not any(not agent.pane for agent in self._fleet.agents.values()):
            return problems
        return [problem for problem in problems if problem.cause != _EMPTY]

    @property
    def stuck(self) -> bool:
        now = time.monotonic()
        return any(now - (socket.in_flight_since or now) > STUCK_AFTER for socket in self.sockets.values())

    def tick(self) -> None:
        for socket in self.sockets.values():
            self._poll(socket)

    def after_poll(self, then: Callable[[], None], rescan: frozenset[int] = frozenset()) -> None:
        """Runs `then` once every socket has been polled afresh. One that is known to be in trouble is not waited for."""
        now = time.monotonic()
        left = {
            path
            for path, socket in self.sockets.items()
            if not (socket.problem and now - (socket.in_flight_since or now) > SLOW_AFTER)
        }

        def one_done(path: str) -> None:
            left.discard(path)
            if not left:
                then()

        if not left:
            then()
        for path in list(left):
            socket = self.sockets[path]
            socket.rescan |= rescan
            socket.waiting.append(partial(one_done, path))
            self._poll(socket)

    def _poll(self, socket: _Socket) -> None:
        if not socket.in_flight_since:
            socket.in_flight_since = time.monotonic()
            waiting = socket.waiting
            socket.waiting = []
            rescan, socket.rescan = socket.rescan, frozenset()
            self._in_background(partial(socket.poller.poll, rescan=rescan), partial(self._polled, socket, waiting))

    def _polled(self, socket: _Socket, waiting: list[Callable[[], None]], result: Future[Poll]) -> None:
        socket.in_flight_since, path, problem = None, socket.poller.tmux.socket, None
        try:
            poll = result.result()
        except Exception as error:  # the next poll may well succeed
            problem = Problem.of(error if isinstance(error, TmuxError) else f"polling {path} failed: {describe(error)}")
        else:
            if socket.polls == 0:
                self._require_one_agent(poll)
            socket.polls += 1
            if not (poll.server or poll.present):
                problem = Problem(f"nothing to watch on {path} yet: no tmux server, or no pane matches", cause=_EMPTY)
            if self.sockets.get(path) is socket:
                with self._fleet.faults.guard(f"reading the panes of {path}"):
                    socket.seating.take(poll, time.time())
        if problem != socket.problem:
            if problem:
                log.warning(str(problem))
            else:
                log.info(f"tmux answers at {path}")
            socket.problem = problem
        self._after_each()
        for then in waiting:
            with self._fleet.faults.guard("answering after a poll"):
                then()
        if socket.waiting:
            self._poll(socket)

    def _require_one_agent(self, poll: Poll) -> None:
        config = self._fleet.config
        panes = [sample.pane.id for sample in poll.samples if sample.occupant.agent and sample.target in config.targets]
        if (config.name or config.handshake) and len(panes) > 1:
            raise BadUsage(
                f"--name and --handshake need a target that matches one agent; give -t one of {', '.join(panes)}"
            )
