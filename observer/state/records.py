"""The stored records: ledger rows, and the capsule that they fold into. `docs/formats.md` describes them."""

from __future__ import annotations

from datetime import UTC, datetime
from operator import attrgetter
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from observer.base.paths import digest
from observer.state import tags
from observer.state.fact_kinds import FACT_KINDS, FactKind
from observer.state.tags import Tag
from observer.text.abridging import DEFAULT_WEIGHT
from observer.text.words import one_line
from triggers.detector import Position
from triggers.episodes import Episode
from triggers.kinds import Kind

FORMAT = 3  # of the ledger and the snapshot
MOST_CHILDREN = 64  # subagents whose transcripts are followed
_AT = attrgetter("at")

Time = Annotated[float, msgspec.Meta(ge=-6e10, le=2.5e11)]  # seconds since 1970, as far as a date can show them
EventCode = Literal["BOOT", "STATE_CHANGE", "LOCK_SET", "LOCK_RELEASE", "DECISION", "ERROR", "HEARTBEAT", "COMMIT"]
Source = Literal["screen", "transcript", "git", "note"]
ActKind = Literal["reanchor", "resume", "reboot", "fallback", "return", "nudge"]
REBOOTS: tuple[ActKind, ...] = ("reboot", "fallback", "return")  # a person's, and the autopilot's two
Occasion = Literal[
    "start",  # after a kill, a limit, a ceiling or a reboot, or in another program
    "compaction",
    "new_work",  # after a clear or a quit at the end of a turn, or idle days
    "carry_on",  # the first prompt of new work asks for the earlier work after all
    "resume",  # of its own conversation
    "subagent",
    "running",  # nothing was lost
]
Speaker = Literal["user", "agent", "screen", "observer"]
Prompter = Literal["user", tags.Automatic]

REPORT_LEAD = 1.0  # seconds by which a report may reach the lead before the subagent's last row is written


class Fact(Struct, frozen=True, omit_defaults=True):
    """One thing that is known of the work, with who said it and when. Ledger rows add and retire facts by their id."""

    id: str
    kind: FactKind
    text: str
    at: Time  # when it was said, which may be long before it was read
    speaker: Speaker
    source: Source
    session: str = ""
    turn: int = 0
    tag: Tag = ""
    detail: str = ""  # our own remark, shown after the words
    count: int = 0
    why: str = ""
    rejected: str = ""
    weights: tuple[int, ...] = ()  # of a message's passages; see `text/abridging.py`
    key: str = ""  # its handle: a job's id, a todo's number, a command's first words, a condition's name
    whole: str = ""  # a message as it was sent, where the text has less. Only the ledger keeps this
    path: str = ""  # of a subagent's transcript
    settled: bool = False  # this edit was committed or undone, whoever has changed the file since

    @property
    def weight(self) -> int:
        return max(self.weights, default=DEFAULT_WEIGHT)


def fact_id(kind: str, text: str) -> str:
    """The id of a fact, which the same words have in any case and spacing."""
    return digest(f"{kind} {one_line(text).lower().rstrip('.')}")[:12]


class Counters(Struct, omit_defaults=True):
    """A capsule's running counts, and where its latest turn stands."""

    turn: int = 0  # prompts, over all sessions
    session_turn: int = 0
    prompter: Prompter = "user"  # who set the agent to work last
    answered: bool = True  # the last turn has ended


class Origin(Struct, frozen=True, omit_defaults=True):
    """How an agent's process was started. In one that is stored, a word that may be a secret is masked."""

    program: str = ""  # by its process, whichever profile reads its screen
    command: tuple[str, ...] = ()
    wrapper: tuple[str, ...] = ()  # what the user ran, where that started the program in turn
    overwritten: bool = False  # a new title has taken the place of some of those words
    confined: tuple[str, ...] = ()  # the ways in which the system holds it tighter than its tmux server
    setup: tuple[tuple[str, str], ...] = ()  # its priority, limits, umask and redirections, where a new pane's differ
    names: tuple[str, ...] = ()  # of all its variables
    variables: tuple[tuple[str, str], ...] = ()  # those that are stored with their values
    withheld: tuple[str, ...] = ()  # the names of those that may hold secrets
    key_marks: tuple[tuple[str, str], ...] = ()  # for each secret of its own, enough to tell it from another


class Seat(Struct, frozen=True, omit_defaults=True):
    """Where an agent runs, or last ran: its project, its process, and its pane if it has one."""

    program: str
    project: str
    session: str  # one run of the program
    socket: str = ""
    server: str = ""  # the pid and start time of its tmux server, or with no pane of its program's shared server
    pane: str = ""
    tmux_session: str = ""
    pid: int = 0
    started: Time = 0
    remote: bool = False
    folder: str = ""
    window: str = ""  # its index; with the pane's, the position that outlives a tmux server
    pane_index: str = ""
    window_name: str = ""  # empty where tmux names it automatically
    layout: str = ""  # of its window, as tmux writes it
    origin: Origin = Origin()
    one_off: bool = False  # it was started to do one job and end

    @property
    def runs(self) -> str:
        """The program that its process is."""
        return self.origin.program or self.program


class Cursor(Struct, omit_defaults=True):
    """A position in a transcript: how far it has been read."""

    path: str
    session: str = ""
    offset: int = 0
    mark: int = 0  # a checksum of the file's start and of the bytes before the offset
    at: Time = 0
    known_until: Time = 0  # rows up to this time were taken in from an earlier copy
    memory: dict[str, Any] = {}


class Tombstone(Struct, frozen=True):
    """What is kept of a forgotten text: enough to know it again, and not to read it."""

    length: int
    checksum: int
    at: Time
    purged: bool = False


class Delivery(Struct, frozen=True, omit_defaults=True):
    """A warm start, or a pointer to one, that reached an agent."""

    at: Time
    route: Literal["hook", "file", "pointer", "typed"]
    size: int
    pid: int = 0
    session: str = ""  # the program's id for it; for a file, a checksum of what it was written for
    occasion: Occasion = "start"
    program: str = ""
    turn: int = 0  # the last that it told of


class Act(Struct, frozen=True, omit_defaults=True):
    """Something that we did to an agent: a reboot, or typing that nobody asked for just then."""

    kind: ActKind
    at: Time
    fault: str = ""


class Handover(Struct, frozen=True, omit_defaults=True):
    """The program that an agent has left for another, and what it takes to return to it."""

    seat: Seat
    at: Time
    conversation: Cursor | None = None
    until: Time = 0  # when its limit resets
    automatic: bool = False


class Noted(Struct, frozen=True, omit_defaults=True):
    """The mark of a row that records a note. The note is the row's first fact."""

    file: str = ""  # the identity of its file in `pending/`
    head: str = ""  # the project's commit when it was written
    closes: str = ""  # the banked backlog item that it finishes, as a path in the vault
    filing: dict[str, str] = {}


class Unbanked(Struct, frozen=True, omit_defaults=True):
    """A note that waits for a person's verdict at the bank."""

    fact: Fact
    project: str
    filing: dict[str, str] = {}


class Banked(Struct, frozen=True, omit_defaults=True):
    """What one run of the bank dealt with."""

    notes: list[str] = []  # the ids of those that were accepted or dropped
    observed: list[str] = []  # likewise
    pruned: list[str] = []  # paths in the vault that were retired or confirmed


class Claim(Struct, frozen=True, omit_defaults=True):
    """A file or folder that one agent has taken for itself."""

    path: str
    project: str
    at: Time
    pid: int = 0  # of the agent program that asked


class Fingerprints(Struct, frozen=True, omit_defaults=True):
    """The content of a project's protected files. A file that could not be read has an empty digest."""

    at: Time
    globs: tuple[str, ...] = ()
    digests: dict[str, str] = {}


class Released(Struct, frozen=True, omit_defaults=True):
    """Claims that were given up."""

    paths: list[str]
    left: dict[str, str] = {}  # the digest of each protected file among them, as it was left


class Quota(Struct, frozen=True):
    """How much of one window of an account's allowance was used, when its program last said so."""

    minutes: int  # the window's length, which tells it from the others
    used: int  # percent
    resets_at: Time
    at: Time


class Data(Struct, omit_defaults=True):
    """The typed part of a ledger row, which is all that the fold reads."""

    add: list[Fact] = []
    retire: list[str] = []
    over_cap: dict[str, Time] = {}  # rules that made room for newer ones: by id, when each was said
    counters: Counters | None = None
    episode: Episode | None = None
    seat: Seat | None = None
    screen: Position | None = None
    transcript: Cursor | None = None
    child: Cursor | None = None  # in a subagent's transcript
    tombstone: Tombstone | None = None
    delivery: Delivery | None = None
    rules_given: dict[str, str] | None = None  # the vault's rules that it now has: by path, a checksum of the words
    quota: Quota | None = None  # one that is nearly spent
    shared: dict[str, list[int]] = {}  # files that it was told others edit too: by path, the pids of all who do
    dropped_rule: str = ""  # the id of one that no longer waits for the bank
    act: Act | None = None
    handover: Handover | None = None
    owed: str = ""  # a carry-on that is to be typed
    note: Noted | None = None
    claimed: list[Claim] = []
    fingerprints: Fingerprints | None = None
    released: Released | None = None
    manifest: bool = False
    dismissed: bool = False  # out of `status` and `restore`, until it runs again
    went_down: bool | None = None  # whether its end counts as that of its tmux server or the machine
    banked: Banked | None = None
    imported: list[str] = []  # what this row was known by in a chat agent's ledger
    clock_set_back: bool = False  # whatever seems to lie after this row is taken to have come just before it
    restored: AgentState | None = None  # the whole state, where the rows before it were lost
    request: str = ""  # the id of the request that this row answers
    more: bool = False  # the append goes on in the next row


class Row(Struct, kw_only=True):
    """One line of an agent's ledger."""

    v: int = FORMAT
    seq: int = 0
    timestamp: str
    event_code: EventCode = "STATE_CHANGE"
    event: str
    importance: Literal["standard", "high"] = "standard"
    needs_operator: str | None = None
    open_items: list[str] = []
    episode: Kind | UnsetType = UNSET
    project: str = ""
    session: str = ""
    source: Source = "screen"
    author: str = "observer"
    data: Data = msgspec.field(default_factory=Data)


class Reason(Struct, frozen=True, omit_defaults=True):
    """The latest loss of context, or threat of one."""

    kind: Kind
    at: Time
    turn: int
    session_turn: int
    until: Time | None = None
    deliberate: bool = False  # a clear or a clean quit
    rebooted: bool = False
    failed: bool = False  # a compaction that left the context as it was
    after: Kind | None = None  # a trigger in the same turn, before the session ended


class Capsule(Struct, omit_defaults=True):
    """The current state of one agent in one project: the facts that a handshake is rendered from."""

    project: str
    seq: int = 0
    updated: Time = 0
    session: str = ""
    facts: dict[str, Fact] = {}
    counters: Counters = msgspec.field(default_factory=Counters)
    reason: Reason | None = None
    episode_counts: dict[Kind, int] = {}  # in the latest session
    clears: list[float] = []  # when the user cleared the conversation, the latest few
    compactions: list[float] = []  # when the latest few began
    known_head: str = ""  # the project's commit when the work was last described
    noted_head: str = ""  # and when the last note was written
    noted_at: Time = 0
    loop: Episode | None = None  # the latest that the agent went round in
    over_cap: dict[str, Time] = {}  # rules that still hold, and that only the ledger has room for

    def of(self, *kinds: FactKind) -> list[Fact]:
        """The facts of these kinds, oldest first."""
        return sorted([fact for fact in self.facts.values() if fact.kind in kinds], key=_AT)

    def newest(self, *kinds: FactKind) -> Fact | None:
        found = self.of(*kinds)
        return found[-1] if found else None

    def open_since(self) -> float:
        """When the agent last closed a turn, or the user cleared it. What came after that is the work in hand."""
        closed = (fact.at for fact in self.facts.values() if fact.kind == "reply" and fact.tag in tags.CLOSING)
        return max([*closed, *self.clears], default=0)

    def notes(self, *kinds: str) -> list[Fact]:
        """The notes of these kinds, oldest first."""
        return [fact for fact in self.of("note") if fact.tag in kinds]


class AgentState(Struct):
    """All that is known of one agent, as folded from its ledger."""

    name: str
    v: int = FORMAT
    seq: int = 0
    updated: Time = 0
    seat: Seat | None = None
    capsules: dict[str, Capsule] = {}
    episodes: dict[Kind, Episode] = {}  # the open ones
    screen: Position | None = None
    transcripts: dict[str, Cursor] = {}  # by project
    children: dict[str, Cursor] = {}  # in the subagents' transcripts, by path
    tombstones: list[Tombstone] = []
    requests: list[str] = []
    delivered: Delivery | None = None
    rules_given: dict[str, str] = {}
    quotas_neared: list[Quota] = []
    told_shared: dict[str, list[int]] = {}  # until its edit of the file is settled
    compacted_at: Time = 0
    cleared_at: Time = 0
    acts: list[Act] = []
    handover: Handover | None = None  # while another program stands in
    owed: str = ""  # a carry-on that has not been typed yet
    recent: list[Episode] = []
    written_at: Time = 0  # of the latest row, a heartbeat included
    folded: list[str] = []  # the latest files from `pending/`
    unbanked: dict[str, Unbanked] = {}
    reviewed: list[str] = []  # observed facts that a bank has dealt with
    closed: list[str] = []  # banked backlog items that are done, until a bank prunes them
    status_changed: bool = False  # an item was opened or a file claimed since the last bank
    manifest_at: Time = 0
    claims: dict[str, Claim] = {}  # by path
    fingerprints: dict[str, Fingerprints] = {}  # by project, from its first claim
    left: dict[str, tuple[float, str]] = {}  # when, and with what digest, it last released a protected file
    imported: set[str] = set()
    dismissed: bool = False
    went_down: bool = False
    last_seen: Time = 0  # the latest row before an end that no daemon watched
    losses: list[str] = []  # what the ledger was found to lack, until a row reports it
    reported_losses: list[str] = []

    @property
    def end(self) -> Episode | None:
        """How its last run ended, unless it runs again."""
        return self.episodes.get("exit")

    def keep_child(self, cursor: Cursor) -> None:
        """Records a position in a subagent's transcript. Only the latest subagents are kept."""
        others = [each for each in self.children.values() if each.path != cursor.path]
        self.children = {each.path: each for each in [*others, cursor][-MOST_CHILDREN:]}

    def capsule(self, project: str) -> Capsule:
        """A project's capsule, or an empty one that is not stored."""
        return self.capsules.get(project) or Capsule(project)

    def latest(self) -> Capsule | None:
        """The capsule of the project that the agent last worked in."""
        known = (capsule for capsule in self.capsules.values() if capsule.facts or capsule.counters.turn)
        return max(known, key=lambda capsule: capsule.updated, default=None)


def stamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")


def seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def check_times(episode: Episode) -> None:
    """Raises `ValueError` or `OverflowError` if damage has left it a time that cannot be shown."""
    stamp(episode.at)
    stamp(episode.until or 0)
    if episode.resets_at:
        stamp(seconds(episode.resets_at))


def stamp_in_seconds(at: float) -> str:
    return stamp(at)[:19] + "Z"


def day(at: float) -> str:
    return stamp(at)[:10]


def unreported(capsule: Capsule) -> list[Fact]:
    """The subagents that still work, or whose report has not come, in the session of the user's latest message."""
    reports = capsule.of("report")
    prompt = capsule.newest("prompt")
    reported_at = {report.key: report.at + REPORT_LEAD for report in reports}
    # The report of one that returned before this may have made room for newer ones.
    horizon = reports[0].at if len(reports) >= FACT_KINDS["report"].cap else 0
    return [
        child
        for child in capsule.of("child")
        if child.tag != "over"
        and child.at > max(reported_at.get(child.key, 0), horizon if child.tag == "returned" else 0)
        and (not prompt or child.session == prompt.session or child.at > prompt.at)
    ]
