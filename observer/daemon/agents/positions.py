"""Records where each agent's pane is in tmux, since `restore` needs the last position."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from msgspec.structs import replace

from observer.daemon.agents.watcher import Watcher
from observer.redaction.masking import redact
from observer.sources.tmux.panes import Pane
from observer.state.records import Data, Row, Seat, stamp

AT_REST = 2.0  # seconds for which a layout must last, so that a drag is one row


def positioned(seat: Seat, pane: Pane) -> Seat:
    return replace(
        seat,
        tmux_session=redact(pane.session),
        window=pane.window_index,
        pane_index=pane.pane_index,
        window_name=redact(pane.window_name) if pane.named else "",
        layout=pane.layout,
    )


class Positions:
    """Follows panes as they are renumbered, renamed and resized."""

    def __init__(self) -> None:
        self._resized: WeakKeyDictionary[Watcher, tuple[str, float]] = WeakKeyDictionary()  # to what, and when

    def unsettled(self) -> list[Watcher]:
        return list(self._resized)

    def follow(self, watcher: Watcher, pane: Pane, now: float) -> None:
        seat, moved = watcher.seat, positioned(watcher.seat, pane)
        layout, since = self._resized.pop(watcher, ("", now))
        if moved == seat:
            return
        if replace(moved, layout=seat.layout) == seat:
            since = since if layout == pane.layout else now
            if 0 <= now - since < AT_REST:
                self._resized[watcher] = pane.layout, since
                return
        event = f"Its pane is now {moved.tmux_session}:{moved.window}.{moved.pane_index}, {pane.width}x{pane.height}."
        watcher.store.journal.record(Row(timestamp=stamp(now), event=event, data=Data(seat=moved)))
