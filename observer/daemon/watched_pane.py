"""An agent's pane: it feeds screens to the pipeline and the capture log, and records where in tmux it lies."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import msgspec

from observer.agents.pipeline import Pipeline
from observer.base.errors import Problem
from observer.redaction.masking import redact
from observer.sources.tmux.panes import Pane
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
AT_REST = 2.0  # seconds for which a layout must last, so that a drag is one row


def positioned(seat: Seat, pane: Pane) -> Seat:
    return msgspec.structs.replace(
        seat,
        tmux_session=redact(pane.session),
        window=pane.window_index,
        pane_index=pane.pane_index,
        window_name=redact(pane.window_name) if pane.named else "",
        layout=pane.layout,
    )


class WatchedPane:
    """One pane's latest sample and its capture log. It warns when the screen cannot be read."""

    def __init__(self, store: AgentStore, pipeline: Pipeline, sample: Sample, now: float, is_empty: bool) -> None:
        self.store, self.pipeline, self.sample = store, pipeline, sample
        self.log = CaptureLog(store.folder)
        self.is_empty = is_empty  # no program has shown itself here
        self._blind_since: float | None = now
        self._ever_recognised = False
        self._row_held = False
        self._resized: tuple[str, float] | None = None  # to which layout, and when

    @property
    def seat(self) -> Seat:
        seat = self.store.journal.state.seat
        assert seat is not None
        return seat

    @property
    def needs_tick(self) -> bool:
        """Whether it has something to do even in a poll that brings no new screen."""
        return (
            self._row_held
            or self._resized is not None
            or "capture" in self.store.warnings
            or self.pipeline.needs_tick
            or (self._blind_since is not None and "screen" not in self.store.warnings and not self.is_empty)
        )

    @property
    def is_idle_shell(self) -> bool:
        return self.sample.occupant.bare_shell and (self.seat.program == "generic" or self.pipeline.detector.has_exited)

    @property
    def doing(self) -> str:
        view = self.pipeline.look.view if self.pipeline.look else None
        if self.is_empty:
            return "empty"
        if not (view and view.recognised):
            return "unknown"
        if view.dialog:
            return "waiting"
        return "busy" if view.busy else "idle"

    def reopen_log(self) -> None:
        self.log = CaptureLog(self.store.folder)

    def take_sample(self, sample: Sample, now: float) -> None:
        self._follow_position(sample.pane, now)
        self.see(sample, now)
        look = self.pipeline.look
        if self.is_empty and look and look.view.recognised and not (look.view.ended or self.is_idle_shell):
            self.is_empty = False
            self.pipeline.resume(now)

    def _follow_position(self, pane: Pane, now: float) -> None:
        """Records where the pane lies whenever that changes, for `restore`."""
        seat, moved = self.seat, positioned(self.seat, pane)
        (layout, since), self._resized = self._resized or ("", now), None
        if moved == seat:
            return
        if msgspec.structs.replace(moved, layout=seat.layout) == seat:
            since = since if layout == pane.layout else now
            if 0 <= now - since < AT_REST:
                self._resized = pane.layout, since
                return
        event = f"Its pane is now {moved.tmux_session}:{moved.window}.{moved.pane_index}, {pane.width}x{pane.height}."
        self.pipeline.reseat(moved, now, event)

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
        """Does what is due in a poll that has brought no new screen."""
        self._follow_position(self.sample.pane, now)
        if (screen := self.sample.screen) and (self._row_held or "capture" in self.store.warnings):
            self.see(replace(self.sample, screen=replace(screen, scrolled=[]), lost_lines=False), now)
        else:
            self.pipeline.tick(now)
            self._check_health(now)

    def end(self, now: float, rule: str, last: Sample | None) -> None:
        last = last and self._without_purged(last)
        if not self.is_empty:
            self.pipeline.leave(now, rule, last.screen if last else None)
            if last and rule != "unwatched":
                self._capture_last(last, now)

    def _capture_last(self, last: Sample, now: float) -> None:
        """Logs the last screen, unless it is a respawned pane's, or the one that a full-screen program has uncovered."""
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
            self.store.warn("capture", Problem(f"cannot write the screen copy: {error.strerror}"))

    def _check_health(self, now: float) -> None:
        profile, warn = self.pipeline.detector.profile, self.store.warn
        timeout = BLIND_LATER if self._ever_recognised else BLIND_AT_START
        running = not self.pipeline.detector.has_exited and profile.name != "generic"
        blind = running and self._blind_since is not None and now - self._blind_since > timeout
        fix = f"record it with `tmbridge explain -t {self.seat.pane} --save screen.cast`"
        unread = f"the {profile.name} profile does not recognise this screen, so episodes may be missed"
        warn("screen", Problem(unread, fix, "screen") if blind else None)
        limit = self.pipeline.config.compaction_limit
        hung = self.pipeline.hung_for(now)
        warn("hung", Problem(f"a compaction has lasted over {limit:g} s", "look at the pane") if hung else None)
        config = self.pipeline.config
        if config.patterns or config.profiles or config.secrets:
            patterns = [*config.secrets, *(pattern for _, pattern in patterns_in(profile))]
            slow = [pattern.source for pattern in patterns if pattern.too_slow]
            warn(
                "pattern",
                Problem(f"the pattern `{slow[0]}` was too slow and is switched off", "simplify it") if slow else None,
            )
