"""Follows one agent in one pane."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import msgspec

from observer.base.encoding import on_disk
from observer.base.project import project_of
from observer.daemon.agents.environment import EnvironmentMonitor
from observer.daemon.agents.transcript_follower import TranscriptFollower
from observer.daemon.agents.working_folder import working_folder
from observer.daemon.background import RunInBackground
from observer.pipeline.pipeline import Pipeline
from observer.programs.registry import readers
from observer.sources.dotenv import DotenvFiles
from observer.sources.tmux.poller import Sample
from observer.state.forgetting import without_purged
from observer.state.records import Seat
from observer.store.capture_log import CaptureLog
from observer.writer.agent_store import AgentStore
from triggers.detector import Look
from triggers.profile import patterns_in
from triggers.view import Screen

BLIND_AT_START = 20  # seconds for which a program may show something unknown before it counts as unrecognised
BLIND_LATER = 600  # once it has been recognised: pickers and viewers hide the input box


class Watcher:
    """One watched pane: it feeds screens to the pipeline and the capture log, and warns when it cannot read them."""

    def __init__(
        self,
        store: AgentStore,
        pipeline: Pipeline,
        sample: Sample,
        now: float,
        in_background: RunInBackground,
        placeholder: bool,
    ) -> None:
        self.store, self.pipeline, self.sample = store, pipeline, sample
        self._in_background = in_background
        self.follower: TranscriptFollower | None = None
        self.follow_folder(now)
        process, reader = sample.occupant.agent, readers().get(self.seat.program)
        if reader and process:
            process = replace(process, folder=on_disk(self.seat.folder) or process.folder)
            self.follower = TranscriptFollower(reader, process, store, pipeline, in_background)
        self.environment_monitor = EnvironmentMonitor(self.seat, store, pipeline, in_background)
        self.log = CaptureLog(store.folder)
        self.placeholder = placeholder  # only a target keeps it watched: no agent has shown itself here
        self._blind_since: float | None = now
        self._ever_recognised = False
        self._row_held = False
        self.saved_copy_given_at = 0.0

    @property
    def seat(self) -> Seat:
        seat = self.store.journal.state.seat
        assert seat is not None
        return seat

    @property
    def needs_tick(self) -> bool:
        """It has something to do even in a poll that brings no new screen."""
        return (
            self._row_held
            or "capture" in self.store.warnings
            or self.pipeline.needs_tick
            or (self._blind_since is not None and "screen" not in self.store.warnings and not self.placeholder)
        )

    @property
    def is_idle_shell(self) -> bool:
        return self.sample.occupant.bare_shell and (self.seat.program == "generic" or self.pipeline.detector.has_exited)

    @property
    def doing(self) -> str:
        view = self.pipeline.look.view if self.pipeline.look else None
        if self.placeholder:
            return "empty"
        if not (view and view.recognised):
            return "unknown"
        if view.dialog:
            return "waiting"
        return "busy" if view.busy else "idle"

    def hook_gave_up(self, now: float) -> None:
        """Its hook stopped waiting for us, and so has printed the saved warm start."""
        self.saved_copy_given_at = now

    def reopen_log(self) -> None:
        self.log = CaptureLog(self.store.folder)

    def corrected(self) -> None:
        """Drops what a rename or a purge has made out of date."""
        self.reopen_log()
        self.pipeline.forget_conversation()

    def take_sample(self, sample: Sample, now: float) -> None:
        """Reads a poll's sample. A placeholder becomes an agent once a program shows itself."""
        self.see(sample, now)
        self.follow_folder(now)
        look = self.pipeline.look
        if self.placeholder and look and look.view.recognised and not (look.view.ended or self.is_idle_shell):
            self.placeholder = False
            self.pipeline.resume(now)

    def follow_folder(self, now: float) -> None:
        """Moves the seat to where the agent works, if that has changed."""
        folder = working_folder(self.sample)
        if not folder or folder == self.seat.folder:
            return
        DotenvFiles(on_disk(folder)).learn()
        self.pipeline.move(msgspec.structs.replace(self.seat, folder=folder, project=project_of(folder)), now)
        self.environment_monitor = EnvironmentMonitor(self.seat, self.store, self.pipeline, self._in_background)
        if self.follower:
            self.follower.moved_to(on_disk(folder))

    def mark(self, text: str, now: float) -> None:
        with suppress(OSError):  # the next screen reports it
            self.log.mark(text, now)

    def see(self, sample: Sample, now: float) -> None:
        self.sample = sample = self._without_purged(sample)
        if not sample.screen:
            return
        same = sample.screen == self.pipeline.screen and not sample.screen.scrolled
        if same and not self.needs_tick and self._blind_since is None:
            return
        if self.is_idle_shell:
            self._capture(sample.screen, sample.screen.rows, now)  # a shell's output is nobody's state
            return
        look = self.pipeline.see(sample.screen, now)
        if look.view.recognised:
            self._blind_since, self._ever_recognised = None, True
        elif self._blind_since is None:
            self._blind_since = now
        self._capture(sample.screen, self._conversation(sample.screen, look), now)
        self._check_health(now)

    def _conversation(self, screen: Screen, look: Look) -> list[str] | None:
        hidden = look.held and (look.view.recognised or (screen.alternate and self._ever_recognised))
        return None if hidden else look.view.body

    def _without_purged(self, sample: Sample) -> Sample:
        screen, stones = sample.screen, self.store.journal.state.tombstones
        if not screen or not any(stone.purged for stone in stones):
            return sample
        rows, scrolled = (without_purged("\n".join(part), stones) for part in (screen.rows, screen.scrolled))
        return replace(sample, screen=replace(screen, rows=rows.split("\n"), scrolled=scrolled.splitlines()))

    def tick(self, now: float) -> None:
        if not self.needs_tick:
            return
        if (screen := self.sample.screen) and (self._row_held or "capture" in self.store.warnings):
            self.see(replace(self.sample, screen=replace(screen, scrolled=[]), lost_lines=False), now)
        else:
            self.pipeline.tick(now)
            self._check_health(now)

    def advance_background_work(self) -> None:
        if self.follower:
            self.follower.advance()
        if not self.placeholder:
            self.environment_monitor.advance()

    def leave(self, now: float, rule: str, last: Sample | None = None) -> None:
        last = last and self._without_purged(last)
        if not self.placeholder:
            self.pipeline.leave(now, rule, last.screen if last else None)
            if last and rule != "unwatched":
                self._capture_last(last, now)
        self.finish_log(now)
        if self.follower:
            self.follower.close()
        for cause in ("screen", "hung"):
            self.store.warn(cause, None)

    def _capture_last(self, last: Sample, now: float) -> None:
        """A respawned pane, or the main screen that a full-screen program uncovers, is not the agent's output."""
        before, screen, look = self.sample.screen, last.screen, self.pipeline.look
        if before and screen and look and (last.pane.pid, screen.alternate) == (self.sample.pane.pid, before.alternate):
            self.sample = last
            self._capture(screen, self._conversation(screen, look), now)

    def finish_log(self, now: float) -> None:
        with suppress(OSError):
            self.log.release(now)

    def _capture(self, screen: Screen, body: list[str] | None, now: float) -> None:
        try:
            if self.sample.lost_lines:
                self.log.mark("gap: lines scrolled past faster than they could be read", now)
            self._row_held = self.log.record(screen, body, now)
            self.store.warn("capture", None)
        except OSError as error:
            self.store.warn("capture", f"cannot write the screen copy: {error.strerror}")

    def _check_health(self, now: float) -> None:
        profile, warn = self.pipeline.detector.profile, self.store.warn
        timeout = BLIND_LATER if self._ever_recognised else BLIND_AT_START
        running = not self.pipeline.detector.has_exited and profile.name != "generic"
        blind = running and self._blind_since is not None and now - self._blind_since > timeout
        fix = f"episodes may be missed; record it with `tmbridge explain -t {self.seat.pane} --save screen.cast`"
        warn("screen", f"the {profile.name} profile does not recognise this screen, so {fix}" if blind else None)
        limit = self.pipeline.config.compaction_limit
        warn(
            "hung",
            f"a compaction has lasted over {limit:g} s; look at the pane" if self.pipeline.hung_for(now) else None,
        )
        config = self.pipeline.config
        if config.patterns or config.profiles or config.secrets:
            patterns = [*config.secrets, *(pattern for _, pattern in patterns_in(profile))]
            slow = [pattern.source for pattern in patterns if pattern.too_slow]
            warn("pattern", f"the pattern `{slow[0]}` was too slow and is switched off; simplify it" if slow else None)
