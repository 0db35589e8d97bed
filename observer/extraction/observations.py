"""What a source saw, in terms that belong to no one program. Screens and transcripts both speak them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from observer.state.records import Prompter
from observer.state.tags import ChildState

TodoState = Literal["open", "active", "done", "dropped"]


@dataclass(frozen=True)
class UserSaid:
    """A message that the user typed."""

    at: float
    text: str


@dataclass(frozen=True)
class PlanGiven:
    """An approved plan that the program sends as the prompt, without the program's own words around it."""

    at: float
    text: str


@dataclass(frozen=True)
class Prompted:
    """A prompt that is not the user's: a scheduled one, another agent's message or a hook's text."""

    at: float
    by: Prompter


@dataclass(frozen=True)
class AgentSaid:
    """A message of the agent's, in the middle of a turn or at its end."""

    at: float
    text: str
    closes_turn: bool = False


@dataclass(frozen=True)
class ScreenShowed:
    """Prose whose speaker is unknown."""

    at: float
    text: str
    looks_typed: bool = False


@dataclass(frozen=True)
class ToolRan:
    """A shell command that has returned."""

    at: float
    command: str
    output: str = ""
    failed: bool | None = None  # None: the source does not say


@dataclass(frozen=True)
class ToolUsed:
    """Any other tool call that has returned, or an edit or a read that failed. What it returned is never kept."""

    at: float
    tool: str
    about: str = ""  # what it was given: a pattern and its folder, an address, a query
    failed: bool = False


@dataclass(frozen=True)
class FileRead:
    """A file that the agent has read."""

    at: float
    path: str
    content: int | None = field(default=None, compare=False)  # a hash of what it was shown, where that is known


@dataclass(frozen=True)
class SubagentReported:
    """What a subagent handed back."""

    at: float
    about: str  # its job, in a few words
    report: str
    id: str = ""
    failed: bool = False


@dataclass(frozen=True)
class SubagentWorked:
    """What a piece of a subagent's own transcript shows. An empty text leaves what was known."""

    at: float
    id: str
    transcript: str
    state: ChildState = "working"
    brief: str = ""
    words: str = ""
    files: tuple[str, ...] = ()  # that it wrote


@dataclass(frozen=True)
class Edited:
    """A successful change to a file."""

    at: float
    path: str
    after_reply: bool = False  # the program applies it once the reply is in, so the turn does not go on


@dataclass(frozen=True)
class Committed:
    """A commit that the program itself reports."""

    at: float
    subject: str
    sha: str = ""


@dataclass(frozen=True)
class TodoList:
    """The agent's todo list, or a change to it."""

    at: float
    items: tuple[tuple[str, TodoState], ...]
    partial: bool = False  # items that it does not name stay as they were
    numbers: tuple[str, ...] = ()  # by which the agent's tools know the items, if they have any


@dataclass(frozen=True)
class UserAnswered:
    """The user's answer to a question that the agent put in a dialog."""

    at: float
    question: str
    answer: str


@dataclass(frozen=True)
class ToolStarted:
    """A tool call that has begun."""

    at: float
    about: str  # the shell command, or what the tool was given
    tool: str = ""  # none for a shell command


@dataclass(frozen=True)
class Interrupted:
    """The user's interruption of a turn."""

    at: float


@dataclass(frozen=True)
class Rewound:
    """A rewind, by which the user took back everything from `since` on."""

    at: float
    since: float


@dataclass(frozen=True)
class Disowned:
    """Word that the message at `said_at` was not the user's after all."""

    at: float
    said_at: float


@dataclass(frozen=True)
class Job:
    """A command or a helper that runs in the background."""

    at: float
    id: str
    about: str
    running: bool
    detached: bool = True  # else it merely outlasted its tool call, and nothing may ever say that it ended
    is_subagent: bool = False


@dataclass(frozen=True)
class Planned:
    """A plan that the agent has put forward."""

    at: float
    text: str


@dataclass(frozen=True)
class PlanApproved:
    """A plan that the user has approved, by the path of its file."""

    at: float
    path: str


@dataclass(frozen=True)
class OnBranch:
    """The git branch that the program says it works on."""

    at: float
    name: str


@dataclass(frozen=True)
class CommitUndone:
    """A commit that the program has taken back."""

    at: float
    sha: str


Observation = (
    UserSaid
    | PlanGiven
    | Prompted
    | UserAnswered
    | AgentSaid
    | ScreenShowed
    | Interrupted
    | Rewound
    | Disowned
    | ToolStarted
    | ToolRan
    | ToolUsed
    | FileRead
    | SubagentReported
    | SubagentWorked
    | Job
    | Edited
    | Committed
    | CommitUndone
    | TodoList
    | Planned
    | PlanApproved
    | OnBranch
)
Message = UserSaid | PlanGiven | Prompted | UserAnswered | AgentSaid | Planned | ScreenShowed | Interrupted | Rewound
ToolResult = ToolRan | ToolUsed | FileRead | Edited
ToolCall = ToolStarted | ToolResult
