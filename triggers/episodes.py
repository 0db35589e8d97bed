"""Turns signals into episodes, each reported once."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from triggers.kinds import EPISODE_KINDS, ERRORS, SESSION_ENDS, Kind
from triggers.resets import reset_time
from triggers.signals import Signal

TRANSCRIPT_RULE = "transcript"
RESET_JITTER = 90  # seconds by which a countdown's target may wander


class Episode(Struct, frozen=True, omit_defaults=True):
    """One whole incident, such as a rate limit with all its retries. It has no `until` while it lasts."""

    kind: Kind
    at: float
    rule: str
    until: float | None = None
    resets_at: str | None = None
    lasting: bool = False
    text: str = ""  # the server's or the program's own words
    login: bool = False  # an `api_error` that only signing in again can end
    failed: bool = False  # a `compaction` that left the context as it was


class Change(Struct, frozen=True):
    """The opening or the end of an episode, or news about an open one."""

    episode: Episode
    opened: bool = False  # otherwise it ended, or its reset time or its cause became known


class Carry(Struct, omit_defaults=True):
    """What a restarted tracker needs, besides its open episodes, so as not to repeat one."""

    compacted: bool = False  # a compaction was reported, and nothing has happened since
    stale_gauge: str = ""  # a warning that outlived the context that it described


@dataclass
class Tracker:
    """The open episodes of one agent.

    For a screen, call `begin`, then report what was seen in the order in which it stands, then `finish`.
    """

    open: dict[Kind, Episode] = field(default_factory=dict)
    carry: Carry = field(default_factory=Carry)
    quiet: float = 0
    context_used: int | None = None
    last_seen: dict[Kind, float] = field(default_factory=dict)
    compaction_done_at: float = 0  # of the latest that is known not to have failed or been cancelled
    _spent_until: float = 0
    _now: float = 0
    _changes: list[Change] = field(default_factory=list)
    _live: list[Signal] = field(default_factory=list)
    _compactions: list[Signal] = field(default_factory=list)
    _showing_since: dict[str, float] = field(default_factory=dict)
    _question: str = ""
    _ceiling_doubted: bool = False
    _still_full: bool = False  # this screen's newest word on the context is that it is full

    def begin(self, now: float, live: list[Signal]) -> None:
        self._now = now
        self._live = live
        self._compactions = []
        self._still_full = False

    def prompted(self) -> None:
        """Notes a new prompt, after which a compaction or an error is another one."""
        if not self._compactions:
            self.carry.compacted = False
        if self.quiet:
            self.last_seen.clear()

    def worked(self, spoke: bool = True, failed_again: bool = False) -> None:
        """Closes the episodes that work ends.

        Only new work proves recovery. A tool's row may merely have been redrawn as a retry goes on or gives up.
        """
        if not self._compactions:
            self.carry.compacted = False
        if spoke or not (failed_again or self._showing(*ERRORS)):
            self.close(*ERRORS)
        if spoke or not self._showing("waiting"):
            self.close("waiting")
        if (ceiling := self.open.get("ceiling")) and not ceiling.lasting and not self._showing("ceiling"):
            self.close("ceiling")

    def notice(self, signal: Signal) -> None:
        """Takes in a message that the program has newly printed."""
        if signal.rule.kind in ("ceiling", "compaction"):
            self._still_full = signal.rule.kind == "ceiling"
        if signal.rule.kind in SESSION_ENDS:
            self.session_over(signal.rule.kind, signal.rule.id)
        elif signal.rule.kind != "compaction":
            self._raise(signal)
        elif "compaction" in self.open or not self.carry.compacted:
            self._compactions.append(signal)
            self._raise(signal)

    def session_over(self, kind: Kind, rule: str) -> None:
        """Opens a reset or an exit, which ends every other episode."""
        self.close(*self.open)
        self.carry = Carry(stale_gauge=next((s.matched for s in self._showing("ceiling")), ""))
        self.context_used = None
        self._start(kind, rule)
        if kind == "reset":
            self.close("reset")

    def recorded(self, kind: Kind, at: float, text: str, login: bool = False) -> list[Change]:
        """Takes in an episode that the program wrote into its transcript."""
        self.begin(at, [])
        if kind == "reset":
            self.session_over(kind, TRANSCRIPT_RULE)
        elif self._takes_over(kind, login):
            resets_at = (self._known_reset(at) or reset_time(text, at)) if kind == "rate_limit" else None
            lasting = kind == "ceiling" and "turns" in text
            self._start(kind, TRANSCRIPT_RULE, resets_at, lasting, text, login)
        if kind == "compaction":
            self.close("compaction")
            # A stop that the screen showed after it means that it did not make enough room.
            if (ceiling := self.open.get("ceiling")) and (ceiling.lasting or ceiling.at <= at):
                self.close("ceiling")
            self.carry.compacted = True
            self.context_used = None
            self.compaction_done_at = at
        return self.take_changes()

    def recorded_failed_compaction(self, at: float) -> list[Change]:
        """Takes in a compaction that the transcript says has failed. It ends no ceiling."""
        self.begin(at, [])
        self._start("compaction", TRANSCRIPT_RULE)
        self._end_compaction(failed=True)
        return self.take_changes()

    def add_recorded_cause(self, kind: Kind, at: float, text: str, login: bool) -> list[Change]:
        """Adds to an open episode what the transcript knows and the screen did not show: a lost login or a reset time."""
        episode = self.open.get(kind)
        if episode and login and not episode.login:
            self._update(episode, text=text, login=True)
        elif episode and kind == "rate_limit" and not episode.resets_at:
            self._update(episode, resets_at=reset_time(text, at))
        return self.take_changes()

    def recorded_work(self, at: float) -> list[Change]:
        """Takes in work that only the transcript shows. It ends the episodes that work ends."""
        self.begin(at, [])
        self.worked()
        return self.take_changes()

    def limit_neared(self, now: float, rule: str) -> list[Change]:
        """Opens a ceiling that was counted, not shown. It lasts until the session ends or is compacted."""
        self.begin(now, [])
        self._start("ceiling", rule, lasting=True)
        return self.take_changes()

    def judged(self, kind: Kind, holds: bool, now: float, rule: str, text: str = "") -> list[Change]:
        """Opens or ends an episode that no screen's rule shows."""
        self.begin(now, [])
        if holds:
            self._start(kind, rule, text=text)
        else:
            self.close(kind)
        return self.take_changes()

    def seen_since(self, kind: Kind, moment: float) -> bool:
        return kind in self.last_seen and self.last_seen[kind] >= moment

    def set_context_used(self, percent: int) -> None:
        self.context_used = percent

    def set_spent_until(self, moment: float) -> list[Change]:
        """Sets when the account's own figures say that work can go on, or 0. That outranks the time in a message."""
        self._spent_until = moment
        if (limit := self.open.get("rate_limit")) and (resets_at := self._known_reset(limit.at)):
            self._update(limit, resets_at=resets_at)
        return self.take_changes()

    def _known_reset(self, at: float) -> str | None:
        return datetime.fromtimestamp(self._spent_until).astimezone().isoformat() if self._spent_until > at else None

    def finish(self) -> list[Change]:
        self._follow_live_rows()
        self._follow_compaction()
        return self.take_changes()

    def take_changes(self) -> list[Change]:
        changes, self._changes = self._changes, []
        return changes

    def _start(
        self,
        kind: Kind,
        rule: str,
        resets_at: str | None = None,
        lasting: bool = False,
        text: str = "",
        login: bool = False,
    ) -> None:
        if kind not in self.open:
            text = text if EPISODE_KINDS[kind].keeps_text else ""
            self.open[kind] = Episode(kind, self._now, rule, None, resets_at, lasting, text, login)
            self._changes.append(Change(self.open[kind], opened=True))
        self.last_seen[kind] = self._now

    def close(self, *kinds: Kind) -> None:
        for kind in kinds:
            if episode := self.open.pop(kind, None):
                self._changes.append(Change(replace(episode, until=max(self._now, episode.at))))
                self.last_seen[kind] = self._now

    def _showing(self, *kinds: Kind) -> list[Signal]:
        return [signal for signal in self._live if signal.rule.kind in kinds and signal.alarming]

    def _update(self, episode: Episode, **news: object) -> None:
        updated = replace(episode, **news)
        if updated != episode:
            self.open[episode.kind] = updated
            self._changes.append(Change(updated))

    def _takes_over(self, kind: Kind, login: bool) -> bool:
        """Closes the error that this one replaces, and says whether this one may open. One is open at a time.

        A plain error under a limit is the same retry loop, which does not always name its cause.
        """
        if kind == "rate_limit":
            self.close("api_error")
        elif login:
            self.close("rate_limit")
        return not (kind == "api_error" and "rate_limit" in self.open)

    def _raise(self, signal: Signal) -> None:
        """Opens the signal's episode, or brings the open one up to date."""
        kind, login = signal.rule.kind, signal.rule.login
        if kind not in self.open and self._now - self.last_seen.get(kind, -self.quiet) < self.quiet:
            self.last_seen[kind] = self._now
            return
        if not self._takes_over(kind, login):
            return
        resets_at = None
        if kind == "rate_limit":
            resets_at = next(filter(None, (reset_time(text, self._now) for text in signal.region.readings)), None)
            resets_at = self._known_reset(self._now) or resets_at
        lasting = signal.rule.lasting or (kind == "ceiling" and signal.region.zone == "footer")
        self._start(kind, signal.rule.id, resets_at, lasting, signal.text, login)
        episode = self.open[kind]
        printed = signal.region.zone == "notice"
        news: dict[str, object] = {}
        if resets_at and _moved(episode.resets_at, resets_at, self._now, printed):
            news["resets_at"] = resets_at
        # A live row changes with every second of its countdown, so only a printed message replaces the words.
        if kind in ERRORS and (printed or (login and not episode.login)):
            news.update(text=signal.text, login=login)
        self._update(episode, **news)

    def _follow_live_rows(self) -> None:
        self._showing_since = {s.rule.id: self._showing_since.get(s.rule.id, self._now) for s in self._live}
        question = next((signal.matched for signal in self._showing("waiting")), "")
        if not question or (self._question and question != self._question):
            self.close("waiting")
        self._question = question
        gauges = [signal for signal in self._live if signal.rule.kind == "ceiling"]
        if gauges and all(signal.matched != self.carry.stale_gauge for signal in gauges):
            self.carry.stale_gauge = ""
        for signal in self._live:
            if signal.rule.kind == "ceiling":
                if signal.matched == self.carry.stale_gauge:
                    continue
                self._read_gauge(signal)
            if signal.alarming and self._now - self._showing_since[signal.rule.id] >= signal.rule.delay:
                self._raise(signal)

    def _read_gauge(self, signal: Signal) -> None:
        if signal.used is not None:
            self.context_used = signal.used
        ceiling = self.open.get("ceiling")
        if ceiling and ceiling.rule == signal.rule.id and not self._showing("ceiling"):
            self.close("ceiling")

    def _end_compaction(self, failed: bool) -> None:
        self.open["compaction"] = replace(self.open["compaction"], failed=failed)
        self.close("compaction")

    def _follow_compaction(self) -> None:
        outcomes = {signal.rule.outcome for signal in self._compactions}
        # While its request is retried, the retry row stands in the compaction's place.
        running = self._showing("compaction") or (not outcomes and self._showing(*ERRORS)) or outcomes == {None}
        if "compaction" in self.open and not running:
            self._end_compaction(failed="failed" in outcomes)
            self.carry.compacted = True
            self._ceiling_doubted = "failed" not in outcomes and not self._still_full
            if "done" in outcomes and "failed" not in outcomes:
                self.compaction_done_at = self._now
                self.carry.stale_gauge = next((signal.matched for signal in self._showing("ceiling")), "")
                self.close(*ERRORS)
        warned = any(signal.matched != self.carry.stale_gauge for signal in self._showing("ceiling"))
        if self._ceiling_doubted and not warned:
            self._ceiling_doubted = False
            self.context_used = None
            self.close("ceiling")


def _moved(known: str | None, new: str, now: float, newly_printed: bool) -> bool:
    """Whether a limit's reset time has really changed."""
    if known is None:
        return True
    before, after = datetime.fromisoformat(known).timestamp(), datetime.fromisoformat(new).timestamp()
    # A live "resets 3pm" that is still there at 3:05 does not mean tomorrow.
    rolled_over = before < now and not newly_printed and abs(after - before - 86400) <= 3600
    return abs(after - before) > RESET_JITTER and not rolled_over
