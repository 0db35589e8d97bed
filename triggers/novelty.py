"""Tells the blocks that are new from those seen before, through scrolling, folding, resizing and redraws."""

from __future__ import annotations

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

import msgspec

from triggers.blocks import Block
from triggers.view import View

REMEMBERED = 150
KEY_LENGTH = 32  # a block is known by its start, since its end may still be streaming
DISTINCTIVE = 24  # characters of speech that are unlikely to be said twice
SPEECH = frozenset({"user", "agent", "prompt", "prose"})
_CLOCK = re.compile(r"[·(] ?(?:\d+(?:\.\d)?[hms] ?)+(?!\w).*")


class Seen(msgspec.Struct, array_like=True):
    """The record of a block that was seen. It holds none of its text."""

    key: int
    typed: bool
    speech: bool
    size: int = 0
    reported: int = 0  # its size when it was last passed on as finished


@dataclass
class News:
    """The result of comparing a screen with the blocks seen before."""

    fresh: list[Block] = field(default_factory=list)  # first seen now
    entries: list[tuple[Block, Seen]] = field(default_factory=list)  # every block that is not mere history
    overlap: bool = False  # the screen still shows something that was seen before
    scrolled_back: bool = False
    restarted: bool = False  # a banner with no known conversation under it

    @property
    def last_banner(self) -> int | None:
        """Its place among the entries."""
        return max((place for place, (block, _) in enumerate(self.entries) if block.role == "banner"), default=None)


def squashed(text: str) -> str:
    return "".join(text.split())


def _entry(block: Block) -> Seen:
    text = block.text[: KEY_LENGTH * 4]
    if block.role in ("tool", "activity"):
        text = _CLOCK.sub("", text)  # a call that shows how long it has run is still the same call
    start = "banner" if block.role == "banner" else squashed(text)[:KEY_LENGTH]
    return Seen(zlib.crc32(start.encode()), block.role in ("user", "prompt"), block.role in SPEECH)


def _is_distinctive(block: Block) -> bool:
    return block.role in SPEECH and len(block.text) >= DISTINCTIVE


def compare(memory: list[Seen], view: View, alternate: bool) -> News:
    """Aligns the view with `memory`, and adds the new blocks to it."""
    blocks = [block for block in view.blocks if block.text or block.role == "banner"]
    entries = [_entry(block) for block in blocks]
    matched = _align(memory, entries, blocks)
    anchors = [index for index in matched if _is_distinctive(blocks[index])]
    if alternate and anchors and any(seen.typed for seen in memory[max(matched.values()) + 1 :]):
        # After a rewind the later turns are gone too, but then the agent is at work on a new prompt.
        prompted = any(entry.typed for entry in entries[max(matched) + 1 :])
        if not (prompted and view.busy):
            return News(scrolled_back=True)
        del memory[max(matched.values()) + 1 :]
    return _merge(memory, blocks, entries, matched, anchors, alternate)


def _merge(
    memory: list[Seen],
    blocks: list[Block],
    entries: list[Seen],
    matched: dict[int, int],
    anchors: list[int],
    alternate: bool,
) -> News:
    """Puts the unmatched blocks into `memory`, in order. `anchors` are the matched blocks that are distinctive."""
    news = News(overlap=bool(anchors))
    known = {seen.key for seen in memory}
    first, last = min(anchors, default=0), max(anchors, default=0)
    merged: list[Seen] = []
    waiting: list[Seen] = []
    taken = 0
    for index, (block, entry) in enumerate(zip(blocks, entries, strict=True)):
        if index in matched:
            position = matched[index]
            merged += [*memory[taken:position], *waiting, memory[position]]
            taken = position + 1
            waiting = []
            news.entries.append((block, memory[position]))
        elif index < first and (alternate or block.role != "notice" or first - index > 4):
            continue  # older than anything remembered
        elif not (index < last and _is_distinctive(block) and entry.key in known):
            waiting.append(entry)
            news.fresh.append(block)
            news.entries.append((block, entry))
            news.restarted = news.restarted or (block.role == "banner" and index >= last)
    memory[:] = _without_oldest([*merged, *memory[taken:], *waiting], news)
    return news


def _without_oldest(memory: list[Seen], news: News) -> list[Seen]:
    """The memory within its limit. What still shows goes last, or a changing row could push it out and fake a new session."""
    if (extra := len(memory) - REMEMBERED) <= 0:
        return memory
    showing = {id(seen) for _, seen in news.entries}
    dropped = set([id(seen) for seen in memory if id(seen) not in showing][:extra])
    return [seen for seen in memory if id(seen) not in dropped][-REMEMBERED:]


def _align(memory: list[Seen], entries: list[Seen], blocks: list[Block]) -> dict[int, int]:
    """For each block seen before, its place in memory."""
    old = [seen.key for seen in reversed(memory)]
    new = [entry.key for entry in entries]
    known = set(old)
    kept = len(new)
    while kept and new[kept - 1] not in known:
        kept -= 1
    runs: Sequence[tuple[int, int, int]] = [(0, len(new) - kept, kept)]  # mostly, blocks were just added below
    if old[:kept] != new[:kept][::-1]:
        # Memory runs backwards, so that of two equal runs the later one is taken.
        runs = SequenceMatcher(None, old, new[::-1], autojunk=False).get_matching_blocks()
    matched = {len(new) - 1 - b - k: len(old) - 1 - a - k for a, b, size in runs for k in range(size)}
    matched = _without_restarts(matched, memory, blocks)
    recent = matched and max(matched.values()) >= len(memory) - 3
    if recent or _same_session(matched, memory, blocks) or any(_is_distinctive(blocks[index]) for index in matched):
        return matched
    return {}


def _same_session(matched: dict[int, int], memory: list[Seen], blocks: list[Block]) -> bool:
    """Whether the banner and the last words are both still there, however short. The very last may have grown since."""
    last_words = [place for place, seen in enumerate(memory) if seen.speech][-2:]
    return bool({*last_words} & {*matched.values()}) and any(blocks[index].role == "banner" for index in matched)


def _without_restarts(matched: dict[int, int], memory: list[Seen], blocks: list[Block]) -> dict[int, int]:
    """Drops the matches from a banner on if the conversation that stood under it is gone: that banner is a new one."""
    spoken = [index for index in matched if blocks[index].role in SPEECH]
    for index, position in list(matched.items()):
        emptied = any(seen.speech for seen in memory[position:]) and not any(other > index for other in spoken)
        if blocks[index].role == "banner" and emptied:
            matched = {i: p for i, p in matched.items() if i < index}
    return matched
