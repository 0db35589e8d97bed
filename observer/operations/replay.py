"""The pipeline over a recording, transcripts or both, in virtual time. Nothing is stored."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import msgspec

from observer.agents.pipeline import Pipeline
from observer.config.cues import Cues
from observer.config.schema import Config, all_profiles, profile_named
from observer.extraction.classifier import Classifier
from observer.handshake.budget import Budget
from observer.handshake.render import render_handshake
from observer.programs.registry import read_whole, reader_for
from observer.sources.recordings.cast import Cast
from observer.sources.recordings.playback import screens
from observer.sources.transcripts.reader import BATCH_ITEMS, Began, Happened, Item, Reader, redated
from observer.state.records import AgentState, Seat
from observer.store.journal import Journal
from triggers.episodes import Episode
from triggers.view import recognise

NAME = "replay"


@dataclass(frozen=True)
class Replayed:
    """What a replay found."""

    episodes: list[Episode]  # their times count from the recording's start
    handshake: str
    odd_rows: dict[Path, int]  # how many were skipped, by transcript


class _Run:
    """One replay in progress: its pipeline, its clock and the episodes so far."""

    def __init__(self, pipeline: Pipeline, items: Iterator[Item]) -> None:
        self.pipeline = pipeline
        self.now = 0.0
        self.episodes: dict[tuple[str, float], Episode] = {}
        self._items = items
        self._next = next(items, None)

    def read_transcript_until(self, moment: float) -> None:
        while self._next and self._next.at <= moment:
            due: list[Item] = []
            while self._next and self._next.at <= moment and len(due) < BATCH_ITEMS:
                due.append(self._next)
                self._next = next(self._items, None)
            self.now = max(self.now, due[-1].at)
            self.pipeline.take(due, self.now)
            self.collect()

    def play(self, cast: Cast, start: float) -> None:
        config = self.pipeline.config
        for offset, screen in screens(cast, config.interval, config.tmux):
            self.now = start + offset
            if screen:
                self.pipeline.see(screen, self.now)
            else:
                self.pipeline.tick(self.now)
            self.read_transcript_until(self.now)
            self.pipeline.check_stall(self.now, bool(self.pipeline.look and self.pipeline.look.view.busy))
            self.collect()

    def collect(self) -> None:
        for row in self.pipeline.journal.take_unsaved():
            if episode := row.data.episode:
                self.episodes[episode.kind, episode.at] = episode


def replay(cast_path: Path | None, config: Config, transcripts: Sequence[Path] = ()) -> Replayed:
    cast = Cast(cast_path) if cast_path else None
    readers = [reader_for(path, config.profile) for path in transcripts]
    odd_rows: dict[Path, int] = {}
    items = _in_order(readers, transcripts, odd_rows, with_episodes=not cast)
    first = next(items, None)
    start = (cast.timestamp if cast else None) or (first.at if first else time.time())
    name = config.profile or (readers[0].program if readers else _recognised(cast, config))
    pipeline = _pipeline(AgentState(NAME), name, config, watching_since=start if cast else 0)
    folder = first.folder if isinstance(first, Began) else None
    pipeline.sit(Seat(program=name, project=folder or ".", session=NAME), start, running=True)
    if first is not None:
        pipeline.transcript_known()
    run = _Run(pipeline, chain([first] if first else [], items))
    if cast:
        run.play(cast, start)
    run.read_transcript_until(math.inf)
    pipeline.take_last_words()
    episodes = [_from_start(episode, start) for episode in run.episodes.values()]
    handshake = render_handshake(NAME, pipeline.journal.capsule, run.now, Budget.of(config.handshake_size))
    return Replayed(episodes, handshake, odd_rows)


def take_in(items: Iterator[Item], state: AgentState, seat: Seat, config: Config) -> AgentState:
    """The state after a transcript's items."""
    pipeline = _pipeline(state, seat.program, config)
    first = list(islice(items, 1))
    pipeline.sit(seat, first[0].at if first else time.time(), running=True)
    pipeline.transcript_known()
    _Run(pipeline, chain(first, items)).read_transcript_until(math.inf)
    return pipeline.journal.state


def _pipeline(state: AgentState, program: str, config: Config, watching_since: float = 0) -> Pipeline:
    profile = profile_named(config, program)
    return Pipeline(Journal(state), profile, config, Classifier(Cues(config.cues)), watching_since=watching_since)


def _in_order(
    readers: Sequence[Reader], paths: Sequence[Path], odd_rows: dict[Path, int], with_episodes: bool
) -> Iterator[Item]:
    """One transcript after another, by their start. What a resumed session copied from the last one is left out."""
    opened = []
    for reader, path in zip(readers, paths, strict=True):
        items = redated(read_whole(reader, path, odd_rows), time.time())
        if first := next(items, None):
            opened.append((first, items, reader))
    latest = -math.inf
    for first, items, reader in sorted(opened, key=lambda each: each[0].at):
        known = latest
        for item in chain([first], items):
            untimed = isinstance(item, Happened) and reader.shared_file and not with_episodes
            if item.at > known and not untimed:
                latest = max(latest, item.at)
                yield item


def _recognised(cast: Cast | None, config: Config) -> str:
    profiles = all_profiles(config).values()
    shown = (screen for _, screen in screens(cast, config.interval, config.tmux) if screen) if cast else ()
    return next((profile.name for screen in shown if (profile := recognise(profiles, screen))), "generic")


def _from_start(episode: Episode, start: float) -> Episode:
    until = None if episode.until is None else round(episode.until - start, 3)
    return msgspec.structs.replace(episode, at=round(episode.at - start, 3), until=until)
