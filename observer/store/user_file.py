"""Decides when the block in a user's own file is rewritten, so that a save in progress is never cut off."""

from __future__ import annotations

import os
import time

from observer.base.files import ChangedMeanwhile, fingerprint, make_folder, read_if_there, write_atomic
from observer.base.paths import ASIDE, digest
from observer.store.marked_block import keep_block

SAVE_TAKES = 1.0  # seconds for which an editor may leave its file empty, half written or moved away


class UserFile:
    """A file of the user's in which we keep a block."""

    def __init__(self, path: str, agent_folder: str) -> None:
        self.path = path
        self._folder = agent_folder
        self._record = os.path.join(agent_folder, f"block-{digest(path)}.md")
        self._text: str | None = None
        self._as_we_left_it: tuple[int, ...] | None = None
        self._missing_since: float | None = None
        self._growing: tuple[float, int, int] | None = None  # since when, and its inode and size when last seen

    def keep(self, text: str, now: float) -> str | None:
        """Returns where an edited file was kept, if its block had to be restored. Call it again at each poll."""
        found = fingerprint(self.path)
        if self._may_be_mid_save(found, now) or (found and (text, found) == (self._text, self._as_we_left_it)):
            return None
        # Both the old and the new text are noted first, so a kill between the two writes is not taken for an edit.
        written = [part for part in (read_if_there(self._record) or b"").decode(errors="replace").split("\f") if part]
        if written and text not in written:
            write_atomic(self._record, "\f".join([*written[-2:], text]))
        name = f"edited-block-{time.strftime('%Y%m%dT%H%M%S', time.gmtime(now))}-{os.urandom(2).hex()}.md"
        aside = os.path.join(self._folder, ASIDE, name)
        make_folder(self._folder)
        try:
            merged = keep_block(self.path, text, written, aside)
        except ChangedMeanwhile:
            return None
        if written != [text]:
            write_atomic(self._record, text)
        self._growing = None
        found = fingerprint(self.path)  # before the reading, so that no edit can pass for ours
        if (read_if_there(self.path) or b"").startswith(merged.content):
            self._text = text
            self._as_we_left_it = found
        return aside if merged.disturbed else None

    def _may_be_mid_save(self, found: tuple[int, ...] | None, now: float) -> bool:
        if found:
            self._missing_since = None
            if found == self._as_we_left_it or abs(now - found[-1] / 1e9) >= SAVE_TAKES:
                self._growing = None
                return False
            return not self._is_appended_to(found[0], found[1], now)
        if self._missing_since is None:
            self._missing_since = now
        return self._as_we_left_it is not None and abs(now - self._missing_since) < SAVE_TAKES

    def _is_appended_to(self, inode: int, size: int, now: float) -> bool:
        """Whether it has only grown, for longer than a save takes. Such a file may never come to rest."""
        since, last_inode, last_size = self._growing or (now, inode, size)
        if inode != last_inode or size < last_size:
            since = now
        self._growing = since, inode, size
        return abs(now - since) >= SAVE_TAKES
