"""Polls one tmux server: lists its panes, then captures only those that changed and are wanted."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from observer.base.lineage import INTERPRETER
from observer.base.project import project_of
from observer.base.tmux import NoServer, Tmux
from observer.config import matching
from observer.config.schema import Config
from observer.redaction.masking import ScreenRedactor
from observer.sources.processes import Occupant, ProcessTable, is_alive
from observer.sources.project_files import DotenvFiles
from observer.sources.tmux import panes
from observer.sources.tmux.panes import DEEPEST, Capture, Pane, Scrollback
from triggers.profile import Profile
from triggers.view import Screen

SWEEP_POLLS = 60  # some changes show in no listed field, so every pane is looked at once in this many polls
SWEEP_SHARES = 6  # in few batches, so that most idle polls are one call
STARTING, RESCAN_WHILE_STARTING = 20, 0.5  # seconds
RESCAN_SECONDS = 10  # a wrapper script can start an agent without the pane's command changing
LONGEST_ROW = 2000
BUSY_FOR = 10  # seconds after its last output for which a pane is captured along with the listing
EXPECTED_SCROLL = 48  # rows; a pane that scrolled further is captured again


@dataclass(frozen=True)
class Sample:
    """What one poll found in one pane."""

    pane: Pane
    occupant: Occupant
    target: str | None  # the one that matched
    folder: str
    screen: Screen | None  # with its secrets redacted; None for a pane that is not watched
    lost_lines: bool = False
    wanted: bool = True  # False with a screen: this is the last look at it


@dataclass
class Poll:
    """The result of one poll of a server: the panes that are there, and samples of those that changed."""

    server: str | None = None  # None: there is no server
    present: frozenset[str] = frozenset()
    samples: list[Sample] = field(default_factory=list)
    passed_over: frozenset[str] = frozenset()  # panes that were followed until now, and are still there
    faults: dict[str, Exception] = field(default_factory=dict)  # by pane


@dataclass
class _Followed:
    """What the poller remembers of a pane between polls."""

    pane: Pane
    target: str | None = None
    occupant: Occupant = field(default_factory=Occupant)
    scanned: tuple[int, str] = (0, "")  # the pane's pid and command when its processes were walked
    scanned_at: float = 0
    command_since: float = 0  # when that pid and command were first seen
    had_output: bool = False  # since that walk, with no agent to account for it
    wanted: bool = False
    scrollback: Scrollback = field(default_factory=Scrollback)
    redactor: ScreenRedactor = field(default_factory=ScreenRedactor)
    dotenv: DotenvFiles = field(default_factory=DotenvFiles)


class Poller:
    """The poller of one server. It runs off the thread that owns the state, one poll at a time, and shares nothing."""

    def __init__(self, tmux: Tmux, config: Config, profiles: dict[str, Profile]) -> None:
        self.tmux = tmux
        self._configure(config, profiles)
        self.next_settings: tuple[Config, dict[str, Profile]] | None = None  # taken up when the next poll begins
        self._followed: dict[str, _Followed] = {}
        self._server: str | None = None
        self._since = self._polls = 0
        self._faults: dict[str, Exception] = {}

    def _configure(self, config: Config, profiles: dict[str, Profile]) -> None:
        self.tmux = Tmux(self.tmux.socket, config.tmux)
        self._config = config
        self._profiles = profiles
        self._named = [agent.target for agent in config.agents.values() if agent.target]
        self._parsed: dict[str, tuple[Pane, str | None] | None] = {}

    def poll(self, everything: bool = False, rescan: frozenset[int] = frozenset()) -> Poll:
        """Polls once. A pane whose pid is in `rescan` has an agent, whatever was found there before."""
        began = int(time.time())
        self._faults = {}
        before = self._followed.keys()
        if settings := self.next_settings:
            self.next_settings = None
            everything = True
            self._configure(*settings)
        if rescan:
            self._ask_for_scans(rescan)
        try:
            expected = self._expected_depths(began)
            rows, early = panes.list_and_capture(self.tmux, dict(expected))
            listed = self._list(rows)
            changed = self._changed(listed, everything or began < self._since)  # the clock may have been set back
            samples = self._sample(changed, {pane: (expected[pane], early[pane]) for pane in early})
        except NoServer:
            self._server = None
            self._followed = {}
            return Poll()
        self._since = began
        self._polls += 1
        dropped = before - listed.keys()
        there = {row.partition("\t")[0] for row in self._parsed} if dropped else set()
        return Poll(self._server, frozenset(listed), samples, frozenset(dropped & there), self._faults)

    def _ask_for_scans(self, pids: frozenset[int]) -> None:
        for followed in self._followed.values():
            agent = followed.occupant.agent
            if followed.pane.pid in pids and not (agent and agent.pid in pids):
                followed.scanned = (0, "")

    def _expected_depths(self, now: int) -> dict[str, int]:
        """How deep to capture the panes that will probably have changed again, and those whose turn it is in the sweep."""
        return {
            pane: followed.scrollback.depth(followed.pane.history + EXPECTED_SCROLL)
            for number, (pane, followed) in enumerate(self._followed.items())
            if followed.wanted and (now - followed.pane.activity <= BUSY_FOR or self._is_swept(number))
        }

    def _is_swept(self, number: int) -> bool:
        return (number % SWEEP_SHARES * (SWEEP_POLLS // SWEEP_SHARES) + self._polls) % SWEEP_POLLS == 0

    def _list(self, rows: list[str]) -> dict[str, tuple[Pane, str | None]]:
        known = self._parsed
        self._parsed = {row: known[row] if row in known else self._admit(row) for row in rows}
        listed: dict[str, tuple[Pane, str | None]] = {}
        for entry in self._parsed.values():
            if entry and (entry[0].id not in listed or (entry[1] and not listed[entry[0].id][1])):
                listed[entry[0].id] = entry
        return listed

    def _admit(self, row: str) -> tuple[Pane, str | None] | None:
        pane = panes.parse_pane(row)
        config = self._config
        if config.ignore.covers_session(pane.session):
            return None
        place = pane.id, pane.session, (pane.window_index, pane.window_name), pane.pane_index
        target = next(
            (target for target in (*self._named, *config.targets) if matching.matches_target(target, *place)), None
        )
        return (pane, target) if target or not config.targets else None

    def _changed(self, listed: dict[str, tuple[Pane, str | None]], everything: bool) -> list[_Followed]:
        server = next((pane.server for pane, _ in listed.values()), self._server)
        known = self._followed if server == self._server else {}
        self._server = server
        self._followed = {}
        changed = []
        now = time.monotonic()
        for number, (pane, target) in enumerate(listed.values()):
            followed = known.get(pane.id)
            if followed is None:
                followed = _Followed(pane, target, wanted=target is not None)
                changed.append(followed)
            elif (
                everything
                or self._is_swept(number)
                or pane.activity >= self._since
                or pane != followed.pane
                or _is_gone(followed)
                or not followed.scanned[1]
                or _is_owed_a_scan(followed, now)
            ):
                followed.pane = pane
                followed.target = target
                changed.append(followed)
            self._followed[pane.id] = followed
        return changed

    def _sample(self, changed: list[_Followed], early: dict[str, tuple[int, Capture]]) -> list[Sample]:
        depths = {f.pane.id: f.scrollback.depth(f.pane.history) if f.wanted else None for f in changed}
        captures = self._capture(changed, depths, early)
        changed = [followed for followed in changed if followed.pane.id in captures]
        self._scan(changed, captures)
        scrolled: dict[str, tuple[list[str], bool]] = {}
        for _ in range(2):
            again: dict[str, int | None] = {}
            for followed in changed:
                pane = followed.pane
                depth = depths[followed.pane.id]
                if pane.id in scrolled or pane.id not in captures:
                    continue
                if depth is None and followed.wanted:
                    again[pane.id] = followed.scrollback.depth(pane.history)
                elif depth is not None and (lines := followed.scrollback.advance(captures[pane.id], depth)):
                    scrolled[pane.id] = lines
                elif depth is not None:
                    again[pane.id] = DEEPEST
            fresh = panes.capture(self.tmux, again)
            captures = {pane: capture for pane, capture in captures.items() if pane not in again} | fresh
            depths |= again
        samples = []
        for followed in (each for each in changed if each.pane.id in captures):
            try:
                samples.append(_sample(followed, captures[followed.pane.id], scrolled.get(followed.pane.id)))
            except Exception as error:  # one pane's fault must not blind the others
                self._faults[followed.pane.id] = error
        return samples

    def _capture(
        self, changed: list[_Followed], depths: dict[str, int | None], early: dict[str, tuple[int, Capture]]
    ) -> dict[str, Capture]:
        """Captures the panes.

        One that came with the listing is used if it is deep enough, and its depth goes into `depths`.
        """
        captures = {}
        for pane in (followed.pane.id for followed in changed if followed.scrollback.size is not None):
            if pane in early and (needed := depths[pane]) and needed <= early[pane][0]:
                depths[pane], captures[pane] = early[pane]
        return captures | panes.capture(self.tmux, {pane: depths[pane] for pane in depths if pane not in captures})

    def _scan(self, changed: list[_Followed], captures: dict[str, Capture]) -> None:
        table = cache(ProcessTable)
        now = time.monotonic()
        for followed in changed:
            try:
                self._scan_one(followed, captures[followed.pane.id], table, now)
            except Exception as error:  # its last occupant stands
                self._faults[followed.pane.id] = error

    def _scan_one(self, followed: _Followed, capture: Capture, table: Callable[[], ProcessTable], now: float) -> None:
        agent = followed.occupant.agent
        signature = followed.pane.pid, capture.command or "?"
        if self._needs_scan(followed, signature, now):
            if signature != followed.scanned:
                followed.command_since = now
            root = 0 if followed.pane.dead else followed.pane.pid
            followed.occupant = table().occupant(root, self._profiles.values())
            # The command may still have been that of an agent that just ended, and its successor's is the same.
            followed.scanned = (0, "") if agent and not followed.occupant.agent else signature
            followed.scanned_at = now
            followed.had_output = False
            if found := followed.occupant.agent:
                followed.dotenv = DotenvFiles(found.folder, project_of(found.folder or "/"))
        followed.dotenv.learn()
        is_of_interest = bool(followed.target or followed.occupant.agent or followed.occupant.remote)
        followed.wanted = is_of_interest and not self._config.ignore.covers_folder(_folder_of(followed, capture))
        if not followed.wanted and not capture.rows:
            followed.scrollback = Scrollback()

    def _needs_scan(self, followed: _Followed, signature: tuple[int, str], now: float) -> bool:
        """Whether the pane's processes must be walked. An agent that is found still alive counts as scanned now."""
        agent = followed.occupant.agent
        if not agent:
            followed.had_output |= followed.pane.activity >= self._since
            return signature != followed.scanned or _is_owed_a_scan(followed, now)
        if _is_gone(followed) or followed.scanned[0] != followed.pane.pid:
            return True
        if signature != followed.scanned or now - followed.scanned_at > RESCAN_SECONDS:
            if not is_alive(agent.pid, agent.started):
                return True
            followed.scanned = signature
            followed.scanned_at = now
        return False


def _is_owed_a_scan(followed: _Followed, now: float) -> bool:
    """Whether a pane with output and no agent is due another scan.

    An interpreter that has just started may be a launcher, which becomes the agent under the same name.
    """
    is_starting = now - followed.command_since < STARTING and INTERPRETER.match(followed.scanned[1])
    pause = RESCAN_WHILE_STARTING if is_starting else RESCAN_SECONDS
    return followed.had_output and now - followed.scanned_at > pause


def _is_gone(followed: _Followed) -> bool:
    if followed.occupant.agent:
        try:
            os.kill(followed.occupant.agent.pid, 0)
        except ProcessLookupError:
            return True
        except PermissionError:
            pass
    return False


def _folder_of(followed: _Followed, capture: Capture) -> str:
    agent = followed.occupant.agent
    return agent.folder if agent and agent.folder else capture.folder


def _sample(followed: _Followed, capture: Capture, scrolled: tuple[list[str], bool] | None) -> Sample:
    screen = None
    lost = False
    if scrolled is not None:
        lines, lost = scrolled
        redacted = [row[:LONGEST_ROW] for row in followed.redactor.redact_rows(lines + capture.rows, capture.width)]
        screen = Screen(redacted[len(lines) :], capture.width, capture.alternate, redacted[: len(lines)])
    folder = _folder_of(followed, capture)
    return Sample(followed.pane, followed.occupant, followed.target, folder, screen, lost, followed.wanted)
