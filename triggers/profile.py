"""The schema of a profile: one agent program's screen, as data. `docs/adding-a-program.md` explains it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
import yaml

from triggers.kinds import Kind
from triggers.pattern import Pattern

Role = Literal[
    "user",  # the user's own words
    "command",  # a slash command or shell escape that the user typed
    "agent",  # the model's prose
    "tool",  # a tool call
    "output",  # what the call or command above it printed
    "activity",  # work that the program shows folded
    "todo",
    "notice",  # the program's own message, which stays in the conversation
    "status",  # a live row, which vanishes when it no longer holds
    "banner",  # the start of a session
    "turn_end",
    "prompt",  # looks typed, but the speaker is unknown
    "prose",  # the speaker is unknown
    "chrome",
    "top",  # only for `after`: nothing is known above this row
]
Zone = Literal[
    "notice",
    "status",
    "footer",
    "dialog",
    "tail",
    # These three hold only what no rule knows as a notice or a dialog.
    "instead_of_reply",  # the notice that ended a turn in which the model did not have the last word
    "after_reply",  # the notice that ended a turn, under the model's words
    "blocking_dialog",  # a dialog that the user did not open
]

_FOLDER = Path(__file__).parent / "profiles"
BUILT_IN = tuple(sorted(path.stem for path in _FOLDER.glob("*.yaml")))


class Strict(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A record that refuses unknown keys."""


class BlockRule(Strict, frozen=True, kw_only=True):
    """How one kind of block starts and goes on."""

    role: Role
    start: Pattern  # what it consumes of the row is the marker, and is dropped
    more: Pattern | None = None  # a continuation row, likewise
    until: Pattern | None = None  # takes every row up to one that matches
    after: tuple[Role, ...] = ()
    paragraphs: bool = False  # may go on after a blank row
    wraps: Literal["words", "anywhere", "never"] = "words"
    prints_notices: bool = False  # its output is the program's own message, as under a slash command


class Rule(Strict, frozen=True, kw_only=True):
    """A text that, in the right part of the screen, marks an episode."""

    id: str
    kind: Kind
    match: Pattern
    zones: tuple[Zone, ...] = msgspec.field(default=("notice", "status"), name="in")
    unless: Pattern | None = None
    delay: float = 0  # a live row counts only once it has shown for this many seconds
    used_at_least: int = 0  # for a gauge, whose pattern has a group `used` or `left`
    outcome: Literal["done", "failed"] | None = None  # of a compaction
    lasting: bool = False  # a ceiling that further work does not end
    login: bool = False  # an `api_error` that only signing in again can end
    resumes_itself: bool = False  # the program says that it will go on unasked
    while_footer: Pattern | None = None  # that holds only while the footer shows this


class Relays(Strict, frozen=True, kw_only=True):
    """The messages that may be a server's words, though no rule knows them as an error."""

    match: Pattern
    zones: tuple[Zone, ...] = msgspec.field(default=("notice",), name="in")


class Sidebar(Strict, frozen=True, kw_only=True):
    """A column at the right edge that is cut off before reading."""

    when: Pattern
    columns: int


class Layout(Strict, frozen=True, kw_only=True):
    """Where the input box, dialogs and other fixed parts of the screen are."""

    input: Pattern | None = None  # the input box, with a group `text`
    input_hides: Literal["never", "when_busy", "unknown"] = "never"
    banner_on_clear: bool = True  # a banner with no conversation under it means that the session was cleared
    placeholder: Pattern | None = None
    turn_failed: Pattern | None = None  # a placeholder that says that the last turn failed
    dialog: Pattern | None = None
    dialog_top: Pattern | None = None
    busy: Pattern | None = None
    starting: Pattern | None = None  # its input box is drawn, and a dialog may still come
    viewer: Pattern | None = None  # the user is looking at older rows
    farewell: Pattern | None = None
    killed: Pattern | None = None
    trim: Pattern | None = None
    overlay: Pattern | None = None  # a toast's part of a row, with a group `text`
    pinned: Pattern | None = None  # a first row that does not belong to the rows under it
    sidebar: Sidebar | None = None


class Actions(Strict, frozen=True, kw_only=True):
    """How tool calls and todo lists are shown."""

    edit: Pattern | None = None  # group `path`
    edits_follow_reply: bool = False  # the program applies them once the reply is in
    read: Pattern | None = None  # group `path`, which may list several with commas
    run: Pattern | None = None  # group `command`
    commit: Pattern | None = None  # groups `sha` and `subject`
    use: Pattern | None = None  # any other call: groups `tool` and `about`. By default, its first word and the rest
    users_own: Pattern | None = None  # a command that the user ran, drawn like a call
    pending: Pattern | None = None  # the call has not returned
    failed: Pattern | None = None
    todo: Pattern | None = None  # group `text`, and one of `done`, `active`, `open`
    todo_partial: Pattern | None = None


class Wording(Strict, frozen=True, kw_only=True):
    """How paragraphs are told apart where the layout is unknown. Most see a paragraph's marker, a space and its text."""

    prompt: Pattern
    command: Pattern  # a shell command that the user typed
    status: Pattern
    hint: Pattern  # advice on using the program; sees the text alone
    error: Pattern  # how an error message starts; sees the text alone
    notice: Pattern  # how any other message of the program starts
    talk: Pattern  # found in either of those, it shows that somebody is speaking after all
    tool: Pattern
    item: Pattern  # of a list in a reply
    checklist: Pattern  # an item that is worth quoting even from a tool's output


class LaunchSyntax(Strict, frozen=True, kw_only=True):
    """How to read the program's command line. A flag that is not listed takes one value."""

    drop: tuple[str, ...] = ()  # flags and subcommands that resume a session, give a first prompt or choose a folder
    resume: tuple[str, ...] = ()  # what follows the program's arguments to resume the session `{id}`
    attach: tuple[str, ...] = ()  # subcommands that show a session which is already running elsewhere
    one_off: tuple[str, ...] = ()  # flags and subcommands with which it does one job and ends
    interactive: tuple[str, ...] = ()  # if there are any, a bare prompt without one of these flags is a one-off too
    providers: tuple[str, ...] = ()  # as the variables that hold its model's key name them
    switches: tuple[str, ...] = ()
    lists: tuple[str, ...] = ()
    words: Literal["prompt", "paths", "folder"] = "prompt"  # what stands without a flag
    subcommand: str | None = None  # the one that starts a session; it is put first, since the flags are its own


class Profile(Strict, frozen=True, kw_only=True):
    """One agent program: how to know its process, and how to read its screen."""

    name: str
    version: Literal[1] = 1
    process: Pattern | None = None  # the program, or the script that an interpreter runs
    other_commands: tuple[str, ...] = ()  # subcommands and flags with which it is something else, such as a server
    not_agent: Pattern | None = None  # likewise, as a pattern for the start of its arguments
    shared_server: Pattern | None = None  # the arguments with which it runs the turns of many panes
    session_variable: str | None = None  # in which that server gives a command its session's id
    variables: tuple[str, ...] = ()  # those of its environment that its reader or its connector needs
    agent_flag: str | None = None
    launch: LaunchSyntax = msgspec.field(default_factory=LaunchSyntax)
    signature: Pattern | None = None  # tells this program's screen from the others'
    quiet: float = 0  # seconds after an episode in which more of its kind is the same incident
    layout: Layout = msgspec.field(default_factory=Layout)
    blocks: tuple[BlockRule, ...] = ()
    wording: Wording | None = None  # stands in for `blocks` where there are none
    actions: Actions = msgspec.field(default_factory=Actions)
    relays: Relays | None = None
    rules: tuple[Rule, ...] = ()

    @property
    def knows_layout(self) -> bool:
        return bool(self.blocks) or self.wording is None


@cache
def built_in(name: str) -> Profile:
    return read_profile(_FOLDER / f"{name}.yaml")


def read_profile(path: Path) -> Profile:
    text = path.read_text(encoding="utf-8")
    data = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return msgspec.convert(data, Profile, dec_hook=lambda _, source: Pattern(source))


def patterns_in(value: object, place: str = "") -> Iterator[tuple[str, Pattern]]:
    """Every pattern inside a record, with its place."""
    if isinstance(value, Pattern):
        yield place, value
    elif isinstance(value, msgspec.Struct):
        yield from patterns_in(msgspec.structs.asdict(value), place)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from patterns_in(item, f"{place}.{key}".lstrip("."))
    elif isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from patterns_in(item, f"{place}[{index}]")
