"""Follows the screen of an unknown program by what changes: which paragraphs are new, and whether work follows them."""

from __future__ import annotations

import re
import zlib
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from triggers.blocks import Block
from triggers.episodes import Tracker
from triggers.kinds import ERRORS
from triggers.novelty import KEY_LENGTH, REMEMBERED, Seen, squashed
from triggers.profile import Profile
from triggers.signals import Signal, region_of, signal_in
from triggers.view import WORK, View

PASSED_ON = ("prompt", "prose", "activity")
SUMMARY_TIME = 5  # seconds after a compaction in which its summary and its closing row may still be drawn
_FIGURES = re.compile(r"[\d\W]+")


class _Texts:
    """The latest texts. A part of one is known too, so a paragraph stays known when it is rewrapped or half scrolled off."""

    def __init__(self) -> None:
        self._texts: deque[str] = deque(maxlen=4 * REMEMBERED)

    def __contains__(self, text: str) -> bool:
        if len(text) < KEY_LENGTH // 2:
            return text in self._texts
        return any(text in known for known in reversed(self._texts))

    def add(self, text: str) -> None:
        if text in self._texts:
            self._texts.remove(text)
        self._texts.append(text)


class _Doubt(NamedTuple):
    """A new error message. It may yet turn out to be a tool's output, which the agent goes on from."""

    signal: Signal
    key: str


@dataclass
class Changes:
    """What one pane has shown so far."""

    passed_on: list[Seen]  # outlives the daemon, so that a restart quotes nothing twice
    _shown: _Texts = field(default_factory=_Texts)
    _typed: _Texts = field(default_factory=_Texts)
    _quoted: _Texts = field(default_factory=_Texts)
    _notices: _Texts = field(default_factory=_Texts)
    _last_screen: set[str] = field(default_factory=set)
    _doubts: list[_Doubt] = field(default_factory=list)
    unsettled: bool = False

    def follow(self, profile: Profile, view: View, tracker: Tracker, now: float, first_look: bool) -> None:
        """Tells the tracker, in order, of new work and of the program's own new messages."""
        self._mark_typed(view)
        blocks = view.blocks
        new = [block for block in blocks if block.role != "notice" and squashed(block.text) not in self._shown]
        self._resolve_doubts(view, new, tracker)
        self._report(profile, blocks, new, tracker, now, first_look)
        for block in blocks:
            self._shown.add(squashed(block.text))
        self.unsettled = bool(self._doubts)

    def _report(
        self, profile: Profile, blocks: list[Block], new: list[Block], tracker: Tracker, now: float, first_look: bool
    ) -> None:
        work = [block.row for block in new if block.role in WORK]
        notices = [block for block in blocks if block.role == "notice"]
        signals = {block.row: signal for block in notices if (signal := signal_in(profile, region_of(block)))}
        new_rows = {block.row for block in [*new, *self._new_notices(blocks)]}
        just_compacted = "compaction" not in tracker.open and tracker.seen_since("compaction", now - SUMMARY_TIME)
        for index, block in enumerate(blocks):
            signal = signals.get(block.row)
            if block.row not in new_rows:
                continue
            if block.role in ("prompt", "command"):
                tracker.prompted()
                just_compacted = False
            elif block.role in WORK and not _stands_above(block, signals, new_rows):
                tracker.worked(spoke=block.role == "prose")
            elif signal and not (just_compacted and signal.rule.kind == "compaction"):
                worked_on = max(work, default=block.row) > block.row
                if signal.rule.lasting or not (first_look and worked_on):
                    self._weigh(signal, block, blocks[index + 1 :], worked_on, tracker)

    def finished(self, view: View, last: bool) -> list[Block]:
        """The paragraphs to quote: those that have stayed for a poll, or that have something new under them."""
        texts = [squashed(block.text) for block in view.blocks]
        newest = max((index for index, text in enumerate(texts) if text not in self._last_screen), default=-1)
        known = {seen.key for seen in self.passed_on}
        ready = []
        for index, (block, text) in enumerate(zip(view.blocks, texts, strict=True)):
            key = zlib.crc32(text.encode())
            if block.role not in PASSED_ON or key in known or text in self._quoted:
                continue
            if index == newest and not last:
                self.unsettled = True
                continue
            self._quoted.add(text)
            self.passed_on.append(Seen(key, block.role == "prompt", block.role != "activity"))
            ready.append(block)
        del self.passed_on[:-REMEMBERED]
        self._last_screen = set(texts)
        return ready

    def _mark_typed(self, view: View) -> None:
        """Marks as prompts the paragraphs whose words stood in the input box earlier."""
        for block in view.blocks:
            start = squashed(block.text)[:KEY_LENGTH]
            if block.role in ("prose", "notice") and start in self._typed:
                block.role = "prompt"
        if view.input:
            self._typed.add(squashed(view.input))

    def _new_notices(self, blocks: list[Block]) -> list[Block]:
        """The notices not seen before. One may be printed again, so it is known by its words and the speech above it."""
        new = []
        above = ""
        has_speech = any(block.role in ("prompt", "prose") for block in blocks)
        for block in blocks:
            if block.role in ("prompt", "prose"):
                above = squashed(block.text)[-KEY_LENGTH:]
            elif block.role == "notice":
                placed = f"{above}\n{_key(block):{KEY_LENGTH}}"
                # What stood above it, and may have made it a quotation, can have scrolled off.
                is_old = has_speech and not above and squashed(block.text) in self._shown
                if placed not in self._notices and not is_old:
                    new.append(block)
                self._notices.add(placed)
        return new

    def _weigh(self, signal: Signal, block: Block, under: list[Block], worked_on: bool, tracker: Tracker) -> None:
        """Reports a new message, or holds an error in doubt until the next poll."""
        following = next((each.role for each in under if each.role in (*PASSED_ON, "command")), None)
        ended_the_turn = following in ("prompt", "command")
        if signal.rule.kind not in ERRORS or ended_the_turn:
            tracker.notice(signal)
        elif not worked_on:
            self._doubts.append(_Doubt(signal, _key(block)))

    def _resolve_doubts(self, view: View, new: list[Block], tracker: Tracker) -> None:
        """Reports each error that has lasted a poll with no work under it, or has been redrawn, as output never is."""
        doubts, self._doubts = self._doubts, []
        for doubt in doubts:
            rows = [block.row for block in view.blocks if block.role == "notice" and _key(block) == doubt.key]
            under = [block for block in new if rows and block.row > rows[-1] and block.role in PASSED_ON]
            if not under or under[0].role == "prompt" or "retry" in doubt.key.lower():
                tracker.notice(doubt.signal)


def _key(notice: Block) -> str:
    """What a notice is known by: its start without figures, since a countdown is redrawn in place."""
    return _FIGURES.sub("", notice.parts[0][1])[:KEY_LENGTH]


def _stands_above(block: Block, signals: dict[int, Signal], new_rows: set[int]) -> bool:
    """Whether an older error stands under a block, which is then a redrawn row and no proof of recovery."""
    errors = [row for row, signal in signals.items() if signal.rule.kind != "compaction"]
    return any(row > block.row and row not in new_rows for row in errors)
