"""Follows one pane from screen to screen: what is new in the conversation, and which episodes open and end."""

from __future__ import annotations

from dataclasses import dataclass, field

import msgspec

from triggers.blocks import Block
from triggers.changes import Changes
from triggers.episodes import Carry, Change, Episode, Tracker
from triggers.kinds import ERRORS
from triggers.novelty import SPEECH, News, Seen, compare, squashed
from triggers.profile import Profile
from triggers.signals import Signal, region_of, signal_in, standing_warning, unknown_stop
from triggers.view import WORK, Screen, View, read_view

CARRIED_ROWS = 200  # of a block whose start has scrolled off
STORED_BLOCKS = 40
START_UP = 15  # seconds for which a new process may still show the screen that the last one left
QUIT_RULE = "quit"  # an exit that the user asked for
_TURN_BOUNDS = ("user", "command", "turn_end")
_TYPED = ("user", "command", "prompt")


class Position(msgspec.Struct):
    """Where a detector stands, to be stored with the rows that it caused."""

    seen: list[Seen] = msgspec.field(default_factory=list)
    carry: Carry = msgspec.field(default_factory=Carry)


class Finished(msgspec.Struct, frozen=True):
    """A block that has stopped changing."""

    block: Block
    closes_turn: bool


@dataclass
class Look:
    """What one screen showed."""

    view: View
    changes: list[Change] = field(default_factory=list)
    finished: list[Finished] = field(default_factory=list)
    held: bool = False  # the conversation is hidden or scrolled back, so the last state stands
    unsettled: bool = False  # another look will tell more, even if the screen stays as it is


class Detector:
    """Reads one pane's screens in order, and reports what it finds to its episode tracker."""

    def __init__(
        self,
        profile: Profile,
        position: Position | None = None,
        ongoing: tuple[Episode, ...] = (),
        sees_process: bool = False,
    ) -> None:
        position = position or Position()
        self.profile = profile
        self.tracker = Tracker({episode.kind: episode for episode in ongoing}, position.carry, profile.quiet)
        self.sees_process = sees_process  # then the screen is not asked whether the program has ended
        self._seen = position.seen
        self._changes = Changes(self._seen)
        self._above: list[str] = []
        self._body: list[str] = []
        self._first_look = True
        self._in_conversation = self._bare_banner = False
        self._starting_until = 0.0

    @property
    def position(self) -> Position:
        return Position(self._seen[-STORED_BLOCKS:], self.tracker.carry)

    @property
    def has_exited(self) -> bool:
        return "exit" in self.tracker.open

    @property
    def context_used(self) -> int | None:
        return self.tracker.context_used

    @property
    def compacting_since(self) -> float | None:
        compaction = self.tracker.open.get("compaction")
        return compaction.at if compaction else None

    def use_profile(self, profile: Profile) -> None:
        self.profile = profile
        self.tracker.quiet = profile.quiet

    def started(self, now: float) -> list[Change]:
        """Notes that the program has started, which ends an exit. What it draws first may be an old conversation."""
        self._first_look = True
        self._in_conversation = False
        self._starting_until = now + START_UP
        self.tracker.begin(now, [])
        self.tracker.close("exit")
        return self.tracker.take_changes()

    def exited(self, now: float, rule: str) -> list[Change]:
        if not self.has_exited:
            self.tracker.begin(now, [])
            self.tracker.session_over("exit", rule)
        return self.tracker.take_changes()

    def look(self, screen: Screen, now: float, last: bool = False) -> Look:
        """Reads one screen for its new blocks and its episodes.

        `last` says that the program is gone, so that nothing on this screen will grow any more.
        """
        view = self._read(screen)
        look = Look(view)
        if self.has_exited and _shows_running_program(view):
            look.changes += self.started(now)
        if self.profile.knows_layout:
            live = self._follow_blocks(look, screen, now, last)
        else:
            live = self._follow_changes(look, now, last)
        look.unsettled |= any(signal.rule.delay for signal in live) or "compaction" in self.tracker.open
        return look

    def _follow_blocks(self, look: Look, screen: Screen, now: float, last: bool) -> list[Signal]:
        """Fills in the look at a program whose layout is known, and returns its live signals."""
        view, tracker = look.view, self.tracker
        gone = self.has_exited
        news = self._news(view, screen)
        look.held = news is None
        live = self._live_signals(view, look.held)
        tracker.begin(now, live)
        if news and not gone:
            self._count(news, now)
            self._settle(news, look, last or bool(view.ended))
        if news or live or (view.recognised and not view.viewer):
            look.changes += tracker.finish()
        if view.ended and not gone and not self.sees_process:
            tracker.session_over("exit", QUIT_RULE if view.ended == "quit" else "killed")
            look.changes += tracker.take_changes()
        look.unsettled |= self._bare_banner
        return live

    def _follow_changes(self, look: Look, now: float, last: bool) -> list[Signal]:
        """The same where the layout is unknown. No screen is held back as a menu or a viewer."""
        view = look.view
        live = self._live_signals(view, held=False)
        self.tracker.begin(now, live)
        if not self.has_exited:
            self._changes.follow(self.profile, view, self.tracker, now, self._first_look)
            look.finished = [Finished(block, closes_turn=False) for block in self._changes.finished(view, last)]
            self._first_look = self._first_look and not view.blocks
        look.changes += self.tracker.finish()
        look.unsettled = self._changes.unsettled
        return live

    def _live_signals(self, view: View, held: bool) -> list[Signal]:
        """What the live rows, the footer and any dialog show just now."""
        gone = self.has_exited
        regions = [region for region in view.live if region.zone == "tail" or not (view.ended or gone)]
        signals = [signal_in(self.profile, region) for region in regions]
        if not gone and (view.dialog or not held):
            signals.append(unknown_stop(self.profile, view))
        return [signal for signal in signals if signal]

    def _news(self, view: View, screen: Screen) -> News | None:
        """What is new in the conversation, or None while it is hidden or scrolled back."""
        if not view.recognised or view.viewer:
            return None
        news = compare(self._seen, view, screen.alternate)
        return None if news.scrolled_back else news

    def _read(self, screen: Screen) -> View:
        """The screen's view, with the start of a block that has scrolled off."""
        if screen.alternate:
            view = read_view(self.profile, screen)
            if not view.recognised:
                return view
            shift = _shift(self._body, view.body)
            self._above = [] if shift is None else self._above + self._body[:shift]
            self._body = view.body
            if self._above and not (view.blocks and view.blocks[0].row <= 0):
                view = read_view(self.profile, screen, self._above)
        else:
            self._above += screen.scrolled
            view = read_view(self.profile, screen, self._above)
        if self._above:
            self._above = self._above[self._first_to_carry(view) :]
        return view

    def _first_to_carry(self, view: View) -> int:
        """The row above the screen from which the next look reads again: where the last block up there starts."""
        above = [block for block in view.blocks if block.row < 0] if view.recognised else []
        if not self.profile.knows_layout:
            # A paragraph's role follows from those above it, back to the last speech.
            above = [block for block in above if block.role in SPEECH][-2:-1]
        elif self.profile.layout.input_hides == "when_busy":
            # Such a program marks nothing: a row's speaker follows from the last prompt.
            above = [block for block in above if block.role in _TURN_BOUNDS] or above
        return max(above[-1].row - 1, -CARRIED_ROWS) if above else -CARRIED_ROWS

    def _count(self, news: News, now: float) -> None:
        """Tells the tracker of a clear and of each new block, and notes whether a conversation has begun."""
        if self._was_cleared(news):
            if now >= self._starting_until:
                self.tracker.session_over("reset", "banner")
            self._first_look = True
            self._in_conversation = False
        if any(block.role in SPEECH for block in news.fresh):
            self._starting_until = 0
        self._report_fresh(news)
        if any(seen.speech for _, seen in news.entries):
            self._first_look = False
            self._in_conversation |= any(seen.speech for _, seen in news.entries[news.last_banner or 0 :])

    def _report_fresh(self, news: News) -> None:
        """Tells the tracker of each new block, in order."""
        tracker, fresh = self.tracker, news.fresh
        signals = {id(b): signal_in(self.profile, region_of(b)) for b in fresh if b.role == "notice"}
        # At a first look nothing is known to be new, so only what has no later work under it counts.
        worked = [index for index, block in enumerate(fresh) if block.role in WORK]
        history = worked[-1] if worked and self._first_look and not news.overlap else 0
        warning = standing_warning([signals.get(id(block)) for block in fresh[:history]])
        if warning and not any(block.role == "banner" for block in fresh[1:history]):
            tracker.notice(warning)
        prompted = any(block.role in _TYPED for block in fresh)
        failed_again = not prompted and any(signal and signal.rule.kind in ERRORS for signal in signals.values())
        for block in fresh[history:]:
            if block.role in WORK:
                tracker.worked(spoke=block.role in ("agent", "prose"), failed_again=failed_again)
            elif block.role in _TYPED:
                tracker.prompted()
            elif signal := signals.get(id(block)):
                tracker.notice(signal)

    def _was_cleared(self, news: News) -> bool:
        """Whether a banner shows a clear.

        A redraw or a resume also starts with a bare banner, so one counts only if it stays bare or gets a new prompt.
        """
        suspected, self._bare_banner = self._bare_banner, False
        if (banner := news.last_banner) is None:
            return suspected and not news.overlap
        if not ((suspected or news.restarted) and self._in_conversation and self.profile.layout.banner_on_clear):
            return False
        under = [block for block, _ in news.entries[banner + 1 :]]
        if "compaction" in self.tracker.open or self._shows_compaction(under):
            return False
        fresh = {id(block) for block in news.fresh}
        if any(block.role in SPEECH and id(block) not in fresh for block in under):
            return False
        self._bare_banner = not (suspected or any(block.role == "user" for block in under))
        return not self._bare_banner

    def _shows_compaction(self, blocks: list[Block]) -> bool:
        signals = (signal_in(self.profile, region_of(block)) for block in blocks if block.role == "notice")
        return any(signal and signal.rule.kind == "compaction" for signal in signals)

    def _settle(self, news: News, look: Look, last: bool) -> None:
        """Adds the finished blocks to the look: another follows, the agent is idle, or it has not changed for a poll."""
        idle = not look.view.busy and not look.view.dialog and self.profile.layout.input_hides != "unknown"
        spoken = [(block, seen) for block, seen in news.entries if block.role != "notice"]
        for index, (block, seen) in enumerate(spoken):
            size = len(squashed(block.text)) + len(squashed(block.output))
            following = spoken[index + 1][0].role if index + 1 < len(spoken) else None
            steady = seen.size == size
            seen.size = size
            if size <= seen.reported or (seen.reported and block.role not in ("agent", "prose", "tool")):
                continue
            if following or idle or last or steady or block.role in ("user", "command"):
                seen.reported = size
                closes_turn = following in _TURN_BOUNDS or (following is None and idle)
                look.finished.append(Finished(block, closes_turn))
            else:
                look.unsettled = True


def _shows_running_program(view: View) -> bool:
    return bool(view.recognised and not view.ended and (view.input is not None or view.dialog))


def _shift(before: list[str], after: list[str]) -> int | None:
    """By how many rows a screen with no scrollback has moved up, or None if the two do not overlap."""
    top = next((index for index, row in enumerate(after) if len(row) > 12), None)
    if top is None:
        return None
    for shift in range(len(before) - top):
        span = min(4, len(before) - shift - top - 1)
        if span > 0 and before[shift : shift + top + span] == after[: top + span]:
            return shift
    return None
