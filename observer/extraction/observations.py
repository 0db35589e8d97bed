"""What a source saw, in terms that belong to no one program. Screens and transcripts both speak them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from observer.state.records import Prompter
from observer.state.tags import ChildState

TodoState = Literal["open", "active", "done", "dropped"]


@dataclass(frozen=True)
class Observation:
    """Something that was seen, with the time at which it happened."""

    at: float


@dataclass(frozen=True)
class UserSaid(Observation):
    """A message that the user typed."""

    text: str


@dataclass(frozen=True)
class PlanGiven(Observation):
    """An approved plan that the program sends as the prompt, without the program's own words around it."""

    text: str


@dataclass(frozen=True)
class Prompted(Observation):
    """A prompt that is not the user's: a scheduled one, another agent's message or a hook's text."""

    by: Prompter


@dataclass(frozen=True)
class AgentSaid(Observation):
    """A message of the agent's, in the middle of a turn or at its end."""

    text: str
    closes_turn: bool = False


@dataclass(frozen=True)
class ScreenShowed(Observation):
    """Prose whose speaker is unknown."""

    text: str
    looks_typed: bool = False


@dataclass(frozen=True)
class ToolRan(Observation):
    """A shell command that has returned."""

    command: str
    output: str = ""
    failed: bool | None = None  # None: the source does not say


@dataclass(frozen=True)
class ToolUsed(Observation):
    """Any other tool call that has returned, or an edit or a read that failed. What it returned is never kept."""

    tool: str
    about: str = ""  # what it was given: a pattern and its folder, an address, a query
    failed: bool = False


@dataclass(frozen=True)
class FileRead(Observation):
    """A file that the agent has read."""

    path: str
    content: int | None = field(default=None, compare=False)  # a hash of what it was shown, where that is known


@dataclass(frozen=True)
class SubagentReported(Observation):
    """What a subagent handed back."""

    about: str  # its job, in a few words
    report: str
    id: str = ""
    failed: bool = False


@dataclass(frozen=True)
class SubagentWorked(Observation):
    """What a piece of a subagent's own transcript shows. An empty text leaves what was known."""

    id: str
    transcript: str
    state: ChildState = "working"
    brief: str = ""
    words: str = ""
    files: tuple[str, ...] = ()  # that it wrote


@dataclass(frozen=True)
class Edited(Observation):
    """A successful change to a file."""

    path: str
    after_reply: bool = False  # the program applies it once the reply is in, so the turn does not go on


@dataclass(frozen=True)
class Committed(Observation):
    """A commit that the program itself reports."""

    subject: str
    sha: str = ""


@dataclass(frozen=True)
class TodoList(Observation):
    """The agent's todo list, or a change to it."""

    items: tuple[tuple[str, TodoState], ...]
    partial: bool = False  # items that it does not name stay as they were
    numbers: tuple[str, ...] = ()  # by which the agent's tools know the items, if they have any


@dataclass(frozen=True)
class UserAnswered(Observation):
    """The user's answer to a question that the agent put in a dialog."""

    question: str
    answer: str


@dataclass(frozen=True)
class ToolStarted(Observation):
    """A tool call that has begun."""

    about: str  # the shell command, or what the tool was given
    tool: str = ""  # none for a shell command


@dataclass(frozen=True)
class Interrupted(Observation):
    """The user's interruption of a turn."""


@dataclass(frozen=True)
class Rewound(Observation):
    """A rewind, by which the user took back everything from `since` on."""

    since: float


@dataclass(frozen=True)
class Disowned(Observation):
    """Word that the message at `said_at` was not the user's after all."""

    said_at: float


@dataclass(frozen=True)
class Job(Observation):
    """A command or a helper that runs in the background."""

    id: str
    about: str
    running: bool
    detached: bool = True  # else it merely outlasted its tool call, and nothing may ever say that it ended
    is_subagent: bool = False


@dataclass(frozen=True)
class Planned(Observation):
    """A plan that the agent has put forward."""

    text: str


@dataclass(frozen=True)
class PlanApproved(Observation):
    """A plan that the user has approved, by the path of its file."""

    path: str


@dataclass(frozen=True)
class OnBranch(Observation):
    """The git branch that the program says it works on."""

    name: str


@dataclass(frozen=True)
class CommitUndone(Observation):
    """A commit that the program has taken back."""

    sha: str


Message = UserSaid | PlanGiven | Prompted | UserAnswered | AgentSaid | Planned | ScreenShowed | Interrupted | Rewound
ToolResult = ToolRan | ToolUsed | FileRead | Edited
ToolCall = ToolStarted | ToolResult
