"""Screens and transcripts in, ledger rows out, for one agent. `watch` and `replay` both run this."""

from __future__ import annotations

import dataclasses
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby

import msgspec

from observer.agents.moving import move_rows
from observer.agents.stuck import LoopFinder, StallFinder, signs_on, sleeps_for, stall_in_words
from observer.base.ours import MARKER
from observer.base.paths import digest
from observer.config.schema import Config
from observer.extraction.classifier import Classifier
from observer.extraction.draft import Draft
from observer.extraction.extract import by_turn, extract
from observer.extraction.observations import (
    AgentSaid,
    Interrupted,
    Observation,
    ScreenShowed,
    TodoList,
    ToolResult,
    UserSaid,
)
from observer.redaction.masking import redact
from observer.sources.screen import observations_in, todo_list
from observer.sources.transcripts.binding import OWN_START, prompt_key
from observer.sources.transcripts.reader import Batch, Began, Happened, Item, is_ahead, quotas, redated, spent_until
from observer.state.forgetting import is_forgotten
from observer.state.records import Data, Quota, Row, Seat, Source, stamp
from observer.state.rows import episode_row, facts_row
from observer.store.journal import Journal
from triggers.causes import NO_CREDIT, cause_of
from triggers.detector import QUIT_RULE, Detector, Look, Position
from triggers.episodes import TRANSCRIPT_RULE, Change
from triggers.kinds import EPISODE_KINDS, ERRORS, SESSION_ENDS, TRIGGERS, Kind
from triggers.profile import Profile
from triggers.signals import is_dismissed, signal_in
from triggers.view import Region, Screen, only_ticked

NEAR_TURN_LIMIT = 0.9
TURN_LIMIT_RULE, STILL_RULE, LOOP_RULE = "turn-limit", "no-sign-of-life", "repetition"
SCREEN_LAG = 5.0  # seconds for which an episode in the transcript waits to be seen on the screen instead
RECENT_MESSAGES, LONGEST_MESSAGE = 30, 4000


class Pipeline:
    """Turns one agent's screens and transcript into rows, and decides from which of the two facts are taken."""

    def __init__(
        self,
        journal: Journal,
        profile: Profile,
        config: Config,
        classifier: Classifier,
        sees_process: bool = False,
        watching_since: float = 0.0,
        has_screen: bool = True,
    ) -> None:
        self.journal, self.config, self.classifier = journal, config, classifier
        state = journal.state
        self.detector = Detector(profile, state.screen, tuple(state.episodes.values()), sees_process)
        self.look: Look | None = None
        self.screen: Screen | None = None
        self._has_screen = self._extracts_screen = has_screen
        self._has_screens_reading = False  # facts from the screen, which a transcript's next words replace
        self._held_back: list[Observation] | None = None  # of the screen, until it is known whether they are news
        self.conversation: deque[UserSaid | AgentSaid] = deque(maxlen=RECENT_MESSAGES)
        self.prompt_keys: deque[str] = deque(maxlen=3)
        self.prompts_shown = self.prompts_not_in_transcript = self.clears = self.triggers = 0
        self.watching_since = watching_since
        self.quotas: list[Quota] = []
        self._last_words: AgentSaid | None = None
        self._pending_episodes: list[Happened] = []
        self._todos: TodoList | None = None
        self._hung_reported = False
        loop = state.episodes.get("looping")
        self._loops, self._stalls = LoopFinder(loop.text if loop else ""), StallFinder()

    @property
    def extracts_screen(self) -> bool:
        """Whether facts come from the screen: until a transcript speaks, and again if it fails."""
        return self._extracts_screen

    @property
    def needs_tick(self) -> bool:
        """Whether there is work to do even if the screen stays as it is."""
        return bool(self._pending_episodes or (self.look and self.look.unsettled))

    def configure(self, profile: Profile, config: Config, classifier: Classifier) -> None:
        self.config, self.classifier = config, classifier
        self.detector.use_profile(profile)

    def forget_conversation(self) -> None:
        self.conversation.clear()

    def transcript_known(self) -> None:
        """Stops taking facts from the screen, since a transcript is known to hold this conversation."""
        self._extracts_screen = False

    def hold_back_screen(self) -> None:
        """Keeps what the screen shows aside for now. A run that resumes a known conversation draws that again."""
        self._held_back = []

    def release_screen(self) -> None:
        """Takes in what was kept aside, unless a transcript has proved to hold it."""
        held, self._held_back = self._held_back, None
        if held:
            self._take_from_screen(held)

    def _take_from_screen(self, observations: list[Observation]) -> None:
        if self._held_back is not None:
            self._held_back += observations
        elif self._extracts_screen:
            self.observe(observations, "screen")
            self._has_screens_reading = True

    def transcript_lost(self) -> None:
        """Takes facts from the screen again, since no transcript is bound or can be used."""
        self._extracts_screen = self._has_screen

    def sit(self, seat: Seat, now: float, running: bool) -> None:
        """Records a new run of a program, or a pane in which one is expected."""
        where = f"{seat.tmux_session} ({seat.pane})" if seat.pane else seat.folder or "a recording"
        program = f"{seat.program} (remote)" if seat.remote else seat.program
        event = f"Watching {program} in {where}."
        counters = msgspec.structs.replace(self.journal.state.capsule(seat.project).counters, session_turn=0)
        self.journal.record(
            Row(timestamp=stamp(now), event_code="BOOT", event=event, data=Data(seat=seat, counters=counters))
        )
        if running:
            self._record(self.detector.started(now))

    def reseat(self, seat: Seat, now: float, event: str) -> None:
        """Records news of the same run's seat."""
        self.journal.record(Row(timestamp=stamp(now), event=event, data=Data(seat=seat)))

    def move(self, seat: Seat, now: float) -> None:
        """Records that the same run works in another folder."""
        for row in move_rows(self.journal.state, seat, now):
            self.journal.record(row)

    def resume(self, now: float) -> None:
        """Records that a program has shown itself in a pane that had none."""
        if self.detector.has_exited:
            self._record(self.detector.started(now))
        elif self.journal.state.dismissed:
            self.journal.record(Row(timestamp=stamp(now), event_code="BOOT", event="A program has shown itself."))

    def see(self, screen: Screen, now: float, last: bool = False) -> Look:
        if self.look and not last and self._only_ticked(screen):
            self.screen, self.look = screen, Look(self.look.view)
            return self.look
        before = self.journal.state.seq
        self.screen, self.look = screen, (look := self.detector.look(screen, now, last))
        # A clear comes before the words that follow it on the screen; any other episode after those above it.
        early = next(
            (i + 1 for i, c in enumerate(look.changes) if c.episode.until and c.episode.kind in SESSION_ENDS), 0
        )
        self._record(look.changes[:early])
        self._take_from_screen(self._observations(look, now))
        self._record(look.changes[early:])
        self._settle(now, before)
        return look

    def _only_ticked(self, screen: Screen) -> bool:
        """Whether a busy agent's screen is the last one but for its spinner and clock, with nothing waiting on it."""
        look, before = self.look, self.screen
        if not (look and before and look.view.busy) or look.held or self.needs_tick or self.detector.tracker.open:
            return False
        return only_ticked(before, screen, len(look.view.body))

    def tick(self, now: float) -> None:
        """Does what is due in a poll in which the screen did not change."""
        if self.screen and self.look and self.look.unsettled:
            self.see(dataclasses.replace(self.screen, scrolled=[]), now)
        elif self._pending_episodes:
            self._settle(now, self.journal.state.seq)

    def leave(self, now: float, rule: str, screen: Screen | None = None) -> None:
        """Records the program's end. Its last screen may hold words that were still streaming."""
        before = self.journal.state.seq
        if screen := screen or (self.screen and dataclasses.replace(self.screen, scrolled=[])):
            rule = QUIT_RULE if self.see(screen, now, last=True).view.ended == "quit" else rule
        self._record(self.detector.exited(now, rule))
        self._keep_position(before)

    def told_waiting(self, waiting: bool, now: float) -> None:
        """Opens or ends `waiting`, as the program's own record says."""
        self._record(self.detector.tracker.judged("waiting", waiting, now, TRANSCRIPT_RULE), "transcript")

    def check_stall(self, now: float, busy: bool, has_life: Callable[[], bool] = bool) -> None:
        """Opens or ends `stalled`, at every poll. `has_life` says whether a subagent or a child process has worked."""
        tracker, stalls, limit = self.detector.tracker, self._stalls, self.config.stall_after
        if not busy or any(EPISODE_KINDS[kind].halts_turn for kind in tracker.open):
            stalls.moved(now)
        elif (still_for := stalls.still_for(now, self._signs, limit, self.config.interval, has_life)) >= limit:
            calls = self.journal.capsule.of("doing")
            if still_for >= limit + sleeps_for(calls):
                self._record(tracker.judged("stalled", True, now, STILL_RULE, stall_in_words(calls, still_for)))
                stalls.has_moved = False
        if stalls.has_moved and "stalled" in tracker.open:
            self._record(tracker.judged("stalled", False, now, STILL_RULE))

    def _signs(self) -> int:
        return signs_on(self.screen.rows, len(self.look.view.body)) if self.screen and self.look else 0

    def _check_loop(self, at: float, source: Source) -> None:
        tracker, loop = self.detector.tracker, self._loops.loop
        if bool(loop) != ("looping" in tracker.open) and not self.detector.has_exited:
            self._record(tracker.judged("looping", bool(loop), at, LOOP_RULE, loop), source)

    def take_last_words(self) -> None:
        """Takes from the screen a reply that a kill cut off, which never reached the transcript."""
        words, self._last_words = self._last_words, None
        if words and not self._extracts_screen:
            replies = [message.text for message in self.conversation if isinstance(message, AgentSaid)]
            if all(self.classifier.share(words.text[:500], reply) < 0.8 for reply in replies[-3:]):
                self.observe([words], "screen")

    def take_batch(self, batch: Batch, now: float) -> None:
        """Takes in a piece of the transcript. Its position goes into the same append as its rows."""
        before, cursor = self.journal.state.seq, batch.cursor
        items = [item for item in batch.items if not self._is_forgotten_for_good(item, now)]
        # While catching up, what is read next may be older than now.
        latest = max((item.at for item in items if not is_ahead(item.at, now)), default=now)
        items = list(redated(items, now, latest + 0.1 if batch.more else now))
        if is_ahead(cursor.at, now):
            cursor.at = items[-1].at if items else now
        floor, seat = cursor.known_until, self.journal.state.seat
        if batch.shared and seat:
            floor = max(floor, seat.started - OWN_START)
        if not batch.more:
            self.quotas = quotas(cursor) or self.quotas  # they are the account's, and so outlast a clear
            self._record(self.detector.tracker.set_spent_until(spent_until(cursor)), "transcript")
        self.take([item for item in items if item.at > floor], now)
        if batch.context_used is not None:
            self.detector.tracker.set_context_used(batch.context_used)
        if self.journal.state.seq > before:
            self.journal.attach_cursor(cursor)

    def _is_forgotten_for_good(self, item: Item, now: float) -> bool:
        """Whether it holds forgotten words under a date in the future, which is no proof that they were said again."""
        if not (isinstance(item, UserSaid | AgentSaid) and is_ahead(item.at, now)):
            return False
        return is_forgotten(item.text, 0, [stone for stone in self.journal.state.tombstones if stone.length])

    def take(self, items: list[Item], now: float) -> None:
        if items:
            self._stalls.moved(now)
        said = [item for item in items if isinstance(item, UserSaid | AgentSaid)]
        if said and (self._extracts_screen or self._has_screens_reading):
            self._replace_screens_reading(said[0].at - SCREEN_LAG, now)
        for _, group in groupby(items, lambda item: id(item) if isinstance(item, Began | Happened) else 0):
            run = list(group)
            observations = [item for item in run if not isinstance(item, Began | Happened)]
            if isinstance(run[0], Began):
                self._begin_session(run[0], now)
            elif isinstance(run[0], Happened):
                if run[0].at >= self.watching_since:
                    self._pending_episodes.append(run[0])
            elif any(isinstance(item, UserSaid) for item in run):
                self.prompts_not_in_transcript = 0
            self._count_work(observations)
            self.observe(observations, "transcript")
        self._settle(now, self.journal.state.seq)

    def observe(self, observations: Iterable[Observation], source: Source) -> None:
        for group in by_turn(observations):
            with self.drafting(source, group[-1].at) as draft:
                for observation in group:
                    extract(draft, observation, self.config.ignore_prompts)
            for each in group:
                if each.at >= self.watching_since:
                    self._loops.take(each)
                    self._check_loop(each.at, source)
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
        """Retires what the screen has given since a moment, because a transcript has the same."""
        self._extracts_screen = self._has_screens_reading = False
        self.conversation.clear()
        with self.drafting("transcript", now + 1) as draft:
            read = [fact for fact in draft.all() if fact.source == "screen" and fact.at >= since]
            draft.retire(read)
            for rule in (fact for fact in read if fact.kind == "rule" and fact.count > 1):  # it was said before, too
                draft.amend(msgspec.structs.replace(rule, count=rule.count - 1, source="transcript", at=since))
            if read:
                draft.counters.turn -= sum(fact.kind == "prompt" or fact.tag == "typed" for fact in read)
                draft.counters.session_turn = 0

    def _begin_session(self, began: Began, now: float) -> None:
        seat = self.journal.state.seat
        if seat and began.session and seat.session != began.session:
            counters = msgspec.structs.replace(self.journal.capsule.counters, session_turn=0)
            data = Data(seat=msgspec.structs.replace(seat, session=redact(began.session)), counters=counters)
            self.journal.record(
                Row(timestamp=stamp(now), event="Reading the session's transcript.", source="transcript", data=data)
            )

    def _count_work(self, observations: list[Observation]) -> None:
        """Ends the episodes that the transcript's work ends, if the screen cannot be read or never showed them."""
        # With no screen, a dialog is told of at once, and the rows that led to it are read afterwards.
        dialog = None if self._has_screen else self.detector.tracker.open.get("waiting")
        recent = [item for item in observations if item.at >= (dialog.at if dialog else self.watching_since)]
        work = [item.at for item in recent if isinstance(item, AgentSaid | ToolResult)]
        if dialog and any(isinstance(item, Interrupted | UserSaid) for item in recent):
            self.told_waiting(False, recent[-1].at)
        if not work:
            return
        tracker = self.detector.tracker
        if not self._screen_is_read or any(episode.kind in ERRORS for episode in self._pending_episodes):
            self._record_pending_episodes(math.inf)
        unshown = [episode for episode in tracker.open.values() if episode.rule == TRANSCRIPT_RULE]
        if not self._screen_is_read or any(episode.kind in ERRORS and episode.at <= work[-1] for episode in unshown):
            self._record(tracker.recorded_work(work[0]), "transcript")

    @property
    def _screen_is_read(self) -> bool:
        return bool(self.look and self.look.view.recognised)

    def _observations(self, look: Look, now: float) -> list[Observation]:
        actions = self.detector.profile.actions
        found = list(observations_in(look.finished, actions, now))
        for observation in found:
            if isinstance(observation, UserSaid) and not observation.text.startswith(MARKER):
                self.prompt_keys.append(prompt_key(observation.text))
                self.prompts_shown += 1
                self.prompts_not_in_transcript += 1
            elif isinstance(observation, ScreenShowed) and observation.looks_typed:
                # It is no order, but it can tell this pane's transcript from the others.
                self.prompt_keys.append(prompt_key(observation.text))
                self.prompts_shown += 1
            if isinstance(observation, UserSaid | AgentSaid):
                self._last_words = observation if isinstance(observation, AgentSaid) else None
        todos = (
            todo_list(look.view.todo, actions, now)
            if look.view.todo and self._extracts_screen and not look.held
            else None
        )
        if todos and not (self._todos and self._todos.items == todos.items):
            self._todos = todos
            found.append(todos)
        return found

    def _record(self, changes: list[Change], source: Source = "screen") -> None:
        for change in changes:
            row = episode_row(change, source)
            seat = self.journal.state.seat
            kind = change.episode.kind
            if change.opened and kind in TRIGGERS:
                self.triggers += 1
            if change.opened and kind == "reset":
                self.clears += 1
                self.prompt_keys.clear()
            if seat and kind in SESSION_ENDS and change.episode.until is not None and self._extracts_screen:
                row.data.seat = msgspec.structs.replace(seat, session=digest(f"{seat.session} {row.timestamp}")[:12])
                row.data.counters = msgspec.structs.replace(self.journal.capsule.counters, session_turn=0)
            self.journal.record(row)
            if change.opened and kind in SESSION_ENDS:
                self._loops.start_over()
            elif kind == "compaction" and change.episode.until:
                self._loops.compacted()
                self._check_loop(change.episode.until, source)

    def _settle(self, now: float, seq_before: int) -> None:
        self._record_pending_episodes(now - SCREEN_LAG if self._screen_is_read else math.inf)
        self._check_limits(now)
        self._keep_position(seq_before)

    def _record_pending_episodes(self, until: float) -> None:
        while self._pending_episodes and self._pending_episodes[0].at <= until:
            self._record(self._changes_from(self._pending_episodes.pop(0)), "transcript")

    def _changes_from(self, happened: Happened) -> list[Change]:
        """What an episode in the transcript changes. One that the screen shows too counts once."""
        tracker, profile = self.detector.tracker, self.detector.profile
        kind = happened.kind
        text = " ".join(happened.text.split())
        login = happened.login
        signal = signal_in(profile, Region("notice", 0, (text,))) if text else None
        if kind == "api_error":
            # A limit, an overflow and a lost login are told apart by the same words as on the screen.
            rule = signal.rule if signal and signal.rule.kind in (*ERRORS, "ceiling") else cause_of(text)
            if login and cause_of(text) is NO_CREDIT:
                kind, login = "rate_limit", False
            elif rule and not login:
                kind, login = rule.kind, rule.login
            elif not login and is_dismissed(profile, text):
                return []
        if self.look and tracker.seen_since(kind, happened.at - SCREEN_LAG):
            return tracker.add_recorded_cause(kind, happened.at, text, login)
        if self._screen_is_read and kind != "compaction" and self._screen_knows_better(kind, happened.at):
            return []
        if kind == "compaction" and signal and signal.rule.outcome == "failed":
            return tracker.recorded_failed_compaction(happened.at)
        return tracker.recorded(kind, happened.at, text, login)

    def _screen_knows_better(self, kind: Kind, at: float) -> bool:
        """Whether the screen has the last word: it shows every clear, this error as a limit, or what has ended it since."""
        tracker = self.detector.tracker
        lag = SCREEN_LAG if "rate_limit" in tracker.open else 0  # a limit that had ended is another matter
        if kind == "reset" or (kind == "api_error" and tracker.seen_since("rate_limit", at - lag)):
            return True
        return tracker.compaction_done_at >= at or tracker.seen_since("reset", at) or tracker.seen_since("exit", at)

    def _check_limits(self, now: float) -> None:
        tracker, capsule = self.detector.tracker, self.journal.capsule
        limit = self.config.agent(self.journal.state.name).turn_limit or self.config.turn_limit
        counters, reason = capsule.counters, capsule.reason
        if (
            limit
            and counters.session_turn >= (near := math.ceil(limit * NEAR_TURN_LIMIT))
            and not self.detector.has_exited
        ):
            same_session = reason and counters.turn - reason.turn == counters.session_turn - reason.session_turn
            if not (reason and same_session and reason.session_turn >= near):
                self._record(tracker.limit_neared(now, TURN_LIMIT_RULE))
        hung = self.hung_for(now)
        if hung and not self._hung_reported:
            event = f"The compaction has lasted {hung:.0f} s, and may be hung."
            self.journal.record(Row(timestamp=stamp(now), event_code="ERROR", event=event, needs_operator="CHECK"))
        self._hung_reported = bool(hung)

    def hung_for(self, now: float) -> float:
        since = self.detector.compacting_since
        if since is None or now - since <= self.config.compaction_limit:
            return 0
        return now - since

    def _keep_position(self, seq_before: int) -> None:
        """Puts the screen's position into the same append as the rows that it accounts for."""
        if self.journal.state.seq > seq_before or (self.journal.unsaved and not self._extracts_screen):
            position = msgspec.json.decode(msgspec.json.encode(self.detector.position), type=Position)
            self.journal.attach_position(position)
