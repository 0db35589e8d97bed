"""Types into an agent's pane: what we say, why it may be unsafe to, and the checks that come before each key."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

import psutil

from observer.base.errors import Refused
from observer.base.ours import MARKER
from observer.base.paths import WARM_START, agent_folder, project_folder
from observer.base.tmux import Tmux, TmuxError
from observer.redaction.masking import printable, redact
from observer.sources.processes import PROCESS_ERRORS, ProcessTable, is_alive
from observer.sources.tmux.panes import capture
from observer.state.records import AgentState, Delivery, Seat
from observer.store.locks import Lock
from observer.text.abridging import ends
from observer.text.words import clip, one_line
from observer.writer.agent_store import AgentStore
from triggers.kinds import ERRORS
from triggers.profile import Profile, Rule
from triggers.signals import region_of, signal_in
from triggers.view import Screen, View, read_view

HALF_TYPED = "the input box holds half-typed text"
_STYLE = re.compile(r"\x1b\[([\d;:]*)m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")
_COLOUR = re.compile(r"\b[345]8;(?:5;\d+|2;\d+;\d+;\d+)")
_OPEN_END = re.compile(r"[@$#]\S*$|\\$")  # there, Enter would pick a completion or begin a new line
LONGEST_PASTE = 450  # a program files a longer one as an attachment, which is not the user's own words
STEADY = 0.4  # seconds between two looks; programs also take an Enter that comes sooner as part of the paste
SCREEN_TIMEOUT = 4.0  # seconds for the screen to show what was typed
ENTER_TRIES = 4  # a program that is still starting drops Enter, or takes it as part of the paste
SYNCHRONIZED = "the window's panes are synchronized, so Enter would reach the others too"
SHELL = "the agent is not running, and a bare shell or another program has the pane"
AFTER_COMPACTION = "Your context was compacted."
AFTER_EARLY_STOP = (
    "You announced a next step and then stopped. Carry on with it, unless you need something from the user."
)
AFTER_LIMIT = "The limit should be over: carry on where you stopped."
AFTER_SERVER_FAULT = "The server's error may be over: carry on where you stopped."


def obstacle(profile: Profile, view: View, greyed: Sequence[str] = ()) -> str | None:
    """Why nothing may be typed, or None at an idle, empty prompt. `greyed` holds dim texts, such as a suggestion."""
    return obstacle_to_enter(profile, view) or half_typed(view, greyed)


def obstacle_to_fallback(profile: Profile, view: View, greyed: Sequence[str] = ()) -> str | None:
    """Why the program may not be ended, or None where it has stopped: at an empty prompt, or at its limit's menu.

    One that merely waits for the reset has stopped too.
    """
    live = [signal for region in view.live if (signal := signal_in(profile, region))]
    errors = [signal for signal in live if signal.rule.kind in ERRORS]
    menus = [signal for signal in errors if signal.region.zone == "dialog"]
    reasons = (
        (view.ended, "the agent has ended, and a bare shell has the pane"),
        (any(each not in menus and not each.rule.resumes_itself for each in errors), "the program is retrying"),
        (view.dialog and not menus, "a menu other than the limit's is open"),
        (view.viewer, "the program's view is scrolled back"),
        (view.busy and not menus, "the agent is busy"),
        (view.input is None and not menus, "no input box is recognised on the screen"),
    )
    return next((reason for holds, reason in reasons if holds), None) or half_typed(view, greyed)


def half_typed(view: View, greyed: Sequence[str]) -> str | None:
    if view.input and ("".join(view.input.split()) not in greyed or view.input.startswith("[")):
        return HALF_TYPED
    return None


def obstacle_to_enter(profile: Profile, view: View) -> str | None:
    live = [signal for region in view.live if (signal := signal_in(profile, region))]
    kinds = {signal.rule.kind for signal in live}
    reasons = (
        (view.ended, "the agent has ended, and a bare shell has the pane"),
        (view.dialog and "rate_limit" in kinds, "a limit menu is open"),
        (view.dialog and "waiting" in kinds, "a permission prompt or a question is open"),
        (view.dialog, "a menu is open"),
        ("compaction" in kinds, "a compaction is running"),
        (kinds.intersection(ERRORS) or _still_waits(profile, view), "the program says that it will continue by itself"),
        (view.viewer, "the program's view is scrolled back"),
        (view.starting, "the program is still starting"),
        (view.busy, "the agent is busy"),
        (view.input is None or profile.layout.input_hides == "unknown", "no input box is recognised on the screen"),
    )
    return next((reason for holds, reason in reasons if holds), None)


def promises_to_resume(profile: Profile, view: View) -> list[Rule]:
    """The rules by which the program says that it will go on unasked, in a live row or a notice that closes the turn."""
    closing = takewhile(lambda block: block.role in ("notice", "turn_end"), reversed(view.blocks))
    regions = [*view.live, *(region_of(block) for block in closing if block.role == "notice")]
    return [signal.rule for region in regions if (signal := signal_in(profile, region)) and signal.rule.resumes_itself]


def _still_waits(profile: Profile, view: View) -> bool:
    """Whether such a promise holds now. A resumed session draws an earlier process's notice again."""
    footer = " ".join(reading for region in view.live if region.zone == "footer" for reading in region.readings)
    return any(not rule.while_footer or rule.while_footer.search(footer) for rule in promises_to_resume(profile, view))


def greyed_texts(styled: str) -> list[str]:
    """The texts that are drawn dim, without white space. A program may draw its own cursor, in reverse, over the first one."""
    texts = []
    dim = False
    reverse = False
    cursor = ""
    for index, part in enumerate(_STYLE.split(styled)):
        if part is None:  # a link or a title, which sets no style
            continue
        if index % 2:
            for code in _COLOUR.sub("39", part).split(";"):
                dim = code == "2" or (dim and code not in ("", "0", "22"))
                reverse = code == "7" or (reverse and code not in ("", "0", "27"))
        elif part:
            if dim:
                first_line = part.partition("\n")[0]
                texts.append("".join((cursor + first_line).split()))
            cursor = part if reverse and len(part) == 1 else ""
    return texts


class Declined(Refused):
    """A refusal that came before anything was typed."""


def pointer(store: AgentStore, seat: Seat, lead: str, now: float) -> tuple[str, Delivery]:
    """The text that sends an agent to its warm start, and its record. A remote one gets the warm start itself."""
    if seat.remote:
        text = f"{store.warm_start(seat.project, now)}\n{lead}"
        return text, Delivery(now, "typed", len(text), seat.pid)
    path = os.path.join(project_folder(store.home, store.name, seat.project), WARM_START)
    text = f"{MARKER} {lead} Your handshake is in {path}; read it unless you have just been given it."
    return text, Delivery(now, "pointer", len(text), seat.pid)


@dataclass(frozen=True)
class Keyboard:
    """The means of typing into one agent's pane, with the checks that come before each key."""

    tmux: Tmux
    seat: Seat
    profile: Profile

    def obstacle(self, find: Callable[[Profile, View, list[str]], str | None] = obstacle) -> str | None:
        try:
            view = self._view()
            styled = self.tmux.run("capture-pane", "-p", "-e", "-t", self.seat.pane) if view.input else ""
        except (Declined, TmuxError) as error:
            return str(error)
        return find(self.profile, view, greyed_texts(styled))

    def dialog(self) -> str:
        """The words of the dialog that is open, if any."""
        with suppress(Declined, TmuxError):
            view = self._view()
            rows = [region.readings[0] for region in view.live if region.zone == "dialog"] or ["?"] * bool(view.dialog)
            return redact(one_line(re.sub("[─-╿]", " ", printable(" ".join(rows)))))
        return ""

    def send(self, home: str, name: str, text: str) -> None:
        lock = Lock(agent_folder(home, name), "typing.lock")
        if not lock.take():
            raise Declined("another command is typing into this pane")
        try:
            # On one line, so that nothing is submitted even where the paste loses its brackets.
            self._send(one_line(printable(text)))
        except TmuxError as error:
            raise Refused(f"{error}; the text may still arrive, so look at the pane") from None
        finally:
            lock.release()

    def _send(self, text: str) -> None:
        for pause in (STEADY, 0):
            if reason := self.obstacle():
                raise Declined(reason)
            time.sleep(pause)
        buffer = f"tmbridge-{os.urandom(4).hex()}"
        pane = self.seat.pane
        before = self._view().input
        for index, piece in enumerate(pieces_to_paste(text)):
            if index and (reason := obstacle_to_enter(self.profile, self._view(unsent=True))):
                raise Refused(f"{reason}, so a part of the text stands unsent in the input box")
            self.tmux.run(
                "load-buffer", "-b", buffer, "-", ";", "paste-buffer", "-p", "-d", "-b", buffer, "-t", pane, stdin=piece
            )
            time.sleep(STEADY)
        if not self._comes_true(lambda view: view.input != before and _is_ours(view.input, text)):
            raise Refused("the text did not show alone in the input box, so Enter was not pressed; look at the pane")
        for _ in range(ENTER_TRIES):
            if reason := obstacle_to_enter(self.profile, self._view(unsent=True)):
                raise Refused(f"{reason}, so the text stands unsent in the input box")
            self.tmux.run("send-keys", "-t", pane, "Enter")
            if self._comes_true(lambda view: not _is_ours(view.input, text)):
                return
        raise Refused("the program did not take Enter, so the text stands unsent in the input box")

    def _comes_true(self, condition: Callable[[View], bool]) -> bool:
        give_up = time.monotonic() + SCREEN_TIMEOUT
        while not condition(self._view(unsent=True)):
            if time.monotonic() > give_up:
                return False
            time.sleep(0.1)
        return True

    def _view(self, unsent: bool = False) -> View:
        seat = self.seat
        refusal = Refused if unsent else Declined
        place = self.tmux.run("display", "-p", "-t", seat.pane, "#{pid}-#{start_time} #{pane_pid} #{synchronize-panes}")
        server, root, shared = [*place.split(), "", "", ""][:3]
        if server != seat.server or not (shown := capture(self.tmux, {seat.pane: 0}).get(seat.pane)):
            raise refusal("its pane is gone")
        if not (_is_running(seat) if seat.pid else not ProcessTable().occupant(int(root), ()).bare_shell):
            raise refusal(SHELL)
        if shown.in_mode:
            raise refusal("the pane is in copy mode")
        if shared == "1":
            raise refusal(SYNCHRONIZED)
        return read_view(self.profile, Screen(shown.rows, shown.width, shown.alternate))


def pieces_to_paste(text: str) -> list[str]:
    """A text in the pastes that make it arrive as if it had been typed."""
    if _OPEN_END.search(text):
        text += " "
    if text.startswith(MARKER):
        return [text]
    return [text[start : start + LONGEST_PASTE] for start in range(0, len(text), LONGEST_PASTE)]


def _is_running(seat: Seat) -> bool:
    """Whether the agent has the keyboard. After Ctrl-Z its process lives, but the shell has it."""
    with suppress(*PROCESS_ERRORS):
        return is_alive(seat.pid, seat.started) and psutil.Process(seat.pid).status() != psutil.STATUS_STOPPED
    return False


def _is_ours(shown: str | None, text: str) -> bool:
    """Whether an input box holds only our text. It may show just its end, wrap it, or fold it into `[Pasted …]`."""
    folded = bool(shown and shown.startswith("[") and shown.endswith("]") and shown.count("[") == 1)
    words = [word for word in (shown or "").split() if not word.endswith(">")]
    return folded or bool(words and "".join(words) in "".join(word for word in text.split() if not word.endswith(">")))


def lead_after_restart(carry_on: bool) -> str:
    return "You were restarted." + (" Carry on with the current task." if carry_on else " Wait for the user.")


def lead_after_return(state: AgentState) -> str:
    """What a program is told when it returns: its own conversation lacks what the stand-in has done."""
    if not (state.handover and state.seat):
        return lead_after_restart(True)
    capsule = state.capsule(state.seat.project)
    since = [fact for fact in capsule.of("task", "file", "done", "reply") if fact.at > state.handover.at]
    told = {
        "The user asked it": [f'"{clip(fact.text, 200)}"' for fact in since if fact.kind == "task"],
        "It edited": [clip(fact.text, 60) for fact in since if fact.kind == "file"][-6:],
        "It finished": [f'"{clip(fact.text, 60)}"' for fact in since if fact.kind == "done"][-3:],
        "It said last": [f'"{ends(one_line(fact.text), 300)}"' for fact in since if fact.kind == "reply"][-1:],
    }
    facts = " ".join(f"{label}: {', '.join(items)}." for label, items in told.items() if items)
    return (
        f"While you were away, {state.seat.runs} carried your work on. {facts or 'It did nothing that we saw.'}"
        " Do not do that again; carry on with whatever is left."
    )
