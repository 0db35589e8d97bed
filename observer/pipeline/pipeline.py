"""Screens and transcripts in, ledger rows out, for one agent. `watch` and `replay` both run this."""

from __future__ import annotations

import dataclasses
import math
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby

import msgspec

from observer.base.marker import MARKER
from observer.base.paths import digest
from observer.base.redact import redact
from observer.config.schema import Config
from observer.extraction.classifier import Classifier
from observer.extraction.draft import Draft
from observer.extraction.extract import by_turn, extract
from observer.extraction.observations import AgentSaid, Edited, Observation, TodoList, ToolRan, UserSaid
from observer.sources.screen import observations_in, todo_list
from observer.sources.transcripts.binding import prompt_key
from observer.sources.transcripts.reader import Batch, Began, Happened, Item
from observer.state.fold import SESSION_ENDS
from observer.state.forgetting import is_forgotten
from observer.state.records import Data, Row, Seat, Source, stamp
from observer.state.rows import episode_row, facts_row
from observer.writer.journal import Journal
from triggers.detector import QUIT_RULE, Detector, Look, Position
from triggers.episodes import Change
from triggers.profile import TRIGGERS, Profile
from triggers.view import Screen

NEAR_TURN_LIMIT = 0.9
TURN_LIMIT_RULE = "turn-limit"
SCREEN_LAG = 5.0  # seconds for which an episode in the transcript waits to be seen on the screen instead
RECENT_MESSAGES, LONGEST_MESSAGE = 30, 4000


class Pipeline:
    def __init__(self, journal: Journal, profile: Profile, config: Config, classifier: Classifier) -> None:
        self.journal, self.config, self.classifier = journal, config, classifier
        state = journal.state
        self.detector = Detector(profile, state.screen, tuple(state.episodes.values()))
        self.look: Look | None = None
        self.screen: Screen | None = None
        self.extracts_screen = True  # until a transcript speaks, and again if it fails
        self.conversation: deque[UserSaid | AgentSaid] = deque(maxlen=RECENT_MESSAGES)
        self.prompt_keys: deque[str] = deque(maxlen=3)
        self.prompts_shown = self.prompts_unheard = self.clears = self.triggers = 0
        self.watching_since = 0.0
        self._last_words: AgentSaid | None = None
        self._heard: list[Happened] = []
        self._todos: TodoList | None = None
        self._hung_reported = False

    @property
    def restless(self) -> bool:
        return bool(self._heard or (self.look and self.look.unsettled))

    def sit(self, seat: Seat, now: float, running: bool) -> None:
        """A new run of a program, or a pane in which one is expected."""
        where = f"{seat.tmux_session} ({seat.pane})" if seat.pane else "a recording"
        event = f"Watching {seat.program}{' (remote)' * seat.remote} in {where}."
        counters = msgspec.structs.replace(self.journal.state.capsule(seat.project).counters, session_turn=0)
        self.journal.record(
            Row(timestamp=stamp(now), event_code="BOOT", event=event, data=Data(seat=seat, counters=counters))
        )
        if running:
            self._record(self.detector.started(now))

    def reseat(self, seat: Seat, now: float) -> None:
        """The system reckons a process's start from the clock, so it moves when that is set."""
        self.journal.record(Row(timestamp=stamp(now), event="The clock was set.", data=Data(seat=seat)))

    def resume(self, now: float) -> None:
        """A program has shown itself in a pane that had none."""
        if "exit" in self.detector.tracker.open:
            self._record(self.detector.started(now))

    def see(self, screen: Screen, now: float, last: bool = False) -> Look:
        before = self.journal.state.seq
        self.screen, self.look = screen, (look := self.detector.look(screen, now, last))
        # A clear comes before the words that follow it on the screen; any other episode after those above it.
        early = next(
            (i + 1 for i, c in enumerate(look.changes) if c.episode.until and c.episode.kind in SESSION_ENDS), 0
        )
        self._record(look.changes[:early])
        observations = self._observations(look, now)
        if self.extracts_screen:
            self.observe(observations, "screen")
        self._record(look.changes[early:])
        self._settle(now, before)
        return look

    def tick(self, now: float) -> None:
        """A poll in which the screen did not change."""
        if self.screen and self.look and self.look.unsettled:
            self.see(dataclasses.replace(self.screen, scrolled=[]), now)
        elif self._heard:
            self._settle(now, self.journal.state.seq)

    def leave(self, now: float, rule: str, screen: Screen | None = None) -> None:
        """The program is gone. Its last screen may hold words that were still streaming."""
        before = self.journal.state.seq
        if screen := screen or (self.screen and dataclasses.replace(self.screen, scrolled=[])):
            rule = QUIT_RULE if self.see(screen, now, last=True).view.ended == "quit" else rule
        self._record(self.detector.exited(now, rule))
        self._keep_position(before)

    def take_last_words(self) -> None:
        """A reply that was cut off by a kill is on the screen, and never reached the transcript."""
        words, self._last_words = self._last_words, None
        if words and not self.extracts_screen:
            replies = [message.text for message in self.conversation if isinstance(message, AgentSaid)]
            if all(self.classifier.share(words.text[:500], reply) < 0.8 for reply in replies[-3:]):
                self.observe([words], "screen")

    def hear(self, batch: Batch, now: float) -> None:
        """Takes in a piece of the transcript. Its position goes into the same append as its rows."""
        before, cursor = self.journal.state.seq, batch.cursor
        self.take([item for item in batch.items if item.at > cursor.known_until], now)
        if batch.context_used is not None:
            self.detector.tracker.context_used = batch.context_used
        if self.journal.state.seq > before:
            row = self.journal.unsaved[-1]
            row.data.transcript = self.journal.state.transcripts[row.project] = cursor

    def take(self, items: list[Item], now: float) -> None:
        if self.extracts_screen and (said := [item for item in items if isinstance(item, UserSaid | AgentSaid)]):
            self._replace_screens_reading(said[0].at, now)
        for _, group in groupby(items, lambda item: id(item) if isinstance(item, Began | Happened) else 0):
            run = list(group)
            observations = [item for item in run if not isinstance(item, Began | Happened)]
            if isinstance(run[0], Began):
                self._begin_session(run[0], now)
            elif isinstance(run[0], Happened):
                self._heard += [run[0]] if run[0].at >= self.watching_since else []
            elif any(isinstance(item, UserSaid) for item in run):
                self.prompts_unheard = 0
            self._count_work(observations)
            self.observe(observations, "transcript")
        self._settle(now, self.journal.state.seq)

    def observe(self, observations: Iterable[Observation], source: Source) -> None:
        for group in by_turn(observations):
            with self.drafting(source, group[-1].at) as draft:
                for observation in group:
                    extract(draft, observation, self.config.ignore_prompts)
            for said in group:
                if isinstance(said, UserSaid | AgentSaid) and not is_forgotten(
                    said.text, said.at, self.journal.state.tombstones
                ):
                    self.conversation.append(dataclasses.replace(said, text=redact(said.text[:LONGEST_MESSAGE])))

    @contextmanager
    def drafting(self, source: Source, at: float, project: str | None = None) -> Iterator[Draft]:
        state = self.journal.state
        capsule = state.capsule(project) if project else self.journal.capsule
        draft = Draft(capsule, self.classifier, source, state.seat.session if state.seat else "", state.tombstones)
        draft.at = at
        yield draft
        if data := draft.changes():
            row = facts_row(data, at, source)
            row.project = capsule.project
            self.journal.record(row)

    def _replace_screens_reading(self, since: float, now: float) -> None:
        self.extracts_screen = False
        self.conversation.clear()
        with self.drafting("transcript", now + 1) as draft:
            read = [fact for fact in draft.all() if fact.source == "screen" and fact.at >= since - SCREEN_LAG]
            draft.retire(read)
            if read:
                draft.counters.turn -= sum(fact.kind == "prompt" or fact.tag == "typed" for fact in read)
                draft.counters.prompts, draft.counters.session_turn = [], 0

    def _begin_session(self, began: Began, now: float) -> None:
        seat = self.journal.state.seat
        if seat and began.session and seat.session != began.session:
            counters = msgspec.structs.replace(self.journal.capsule.counters, session_turn=0)
            data = Data(seat=msgspec.structs.replace(seat, session=redact(began.session)), counters=counters)
            self.journal.record(
                Row(timestamp=stamp(now), event="Reading the session's transcript.", source="transcript", data=data)
            )

    def _count_work(self, observations: list[Observation]) -> None:
        """Where the screen cannot be read, the transcript must say when an episode is over."""
        tracker = self.detector.tracker
        work = [
            item.at
            for item in observations
            if isinstance(item, AgentSaid | ToolRan | Edited) and item.at >= self.watching_since
        ]
        if work and not self._screen_is_read:
            self._raise_heard(math.inf)
            tracker.begin(work[0], [])
            tracker.worked()
            self._record(tracker.take_changes(), "transcript")

    @property
    def _screen_is_read(self) -> bool:
        return bool(self.look and self.look.view.recognised)

    def _observations(self, look: Look, now: float) -> list[Observation]:
        actions = self.detector.profile.actions
        found = list(observations_in(look.finished, actions, now))
        for observation in found:
            if isinstance(observation, UserSaid) and not observation.text.startswith(MARKER):
                self.prompt_keys.append(prompt_key(observation.text))
                self.prompts_shown, self.prompts_unheard = self.prompts_shown + 1, self.prompts_unheard + 1
            if isinstance(observation, UserSaid | AgentSaid):
                self._last_words = observation if isinstance(observation, AgentSaid) else None
        todos = todo_list(look.view.todo, actions, now) if look.view.todo and not look.held else None
        if todos and not (self._todos and self._todos.items == todos.items):
            self._todos = todos
            found.append(todos)
        return found

    def _record(self, changes: list[Change], source: Source = "screen") -> None:
        for change in changes:
            row, seat, kind = episode_row(change, source), self.journal.state.seat, change.episode.kind
            self.triggers += change.opened and kind in TRIGGERS
            if change.opened and kind == "reset":
                self.clears += 1
                self.prompt_keys.clear()
            if seat and kind in SESSION_ENDS and change.episode.until is not None and self.extracts_screen:
                row.data.seat = msgspec.structs.replace(seat, session=digest(f"{seat.session} {row.timestamp}")[:12])
                row.data.counters = msgspec.structs.replace(self.journal.capsule.counters, session_turn=0)
            self.journal.record(row)

    def _settle(self, now: float, seq_before: int) -> None:
        self._raise_heard(now - SCREEN_LAG if self._screen_is_read else math.inf)
        self._check_limits(now)
        self._keep_position(seq_before)

    def _raise_heard(self, until: float) -> None:
        """An episode counts once. A screen that is being read shows every error, but can hide a quick compaction."""
        while self._heard and self._heard[0].at <= until:
            heard, tracker = self._heard.pop(0), self.detector.tracker
            shown = tracker.last_seen.get(heard.kind, -math.inf) >= heard.at - SCREEN_LAG
            if not (self.look and shown) and (heard.kind == "compaction" or not self._screen_is_read):
                self._record(tracker.recorded(heard.kind, heard.at, heard.text), "transcript")

    def _check_limits(self, now: float) -> None:
        tracker, capsule = self.detector.tracker, self.journal.capsule
        limit = self.config.agent(self.journal.state.name).turn_limit or self.config.turn_limit
        counters, reason = capsule.counters, capsule.reason
        if (
            limit
            and counters.session_turn >= (near := math.ceil(limit * NEAR_TURN_LIMIT))
            and "exit" not in tracker.open
        ):
            same_session = reason and counters.turn - reason.turn == counters.session_turn - reason.session_turn
            if not (reason and same_session and reason.session_turn >= near):
                tracker.begin(now, [])
                tracker.start("ceiling", TURN_LIMIT_RULE, lasting=True)
                self._record(tracker.take_changes())
        hung = self.hung_for(now)
        if hung and not self._hung_reported:
            event = f"The compaction has lasted {hung:.0f} s, and may be hung."
            self.journal.record(Row(timestamp=stamp(now), event_code="ERROR", event=event, needs_operator="CHECK"))
        self._hung_reported = bool(hung)

    def hung_for(self, now: float) -> float:
        compaction = self.detector.tracker.open.get("compaction")
        return now - compaction.at if compaction and now - compaction.at > self.config.compaction_limit else 0

    def _keep_position(self, seq_before: int) -> None:
        """The position goes into the same append as the rows that it accounts for."""
        if self.journal.state.seq > seq_before or (self.journal.unsaved and not self.extracts_screen):
            position = msgspec.json.decode(msgspec.json.encode(self.detector.position), type=Position)
            self.journal.unsaved[-1].data.screen = self.journal.state.screen = position
