"""What a source saw, in terms that belong to no one program. Screens and transcripts both speak them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from observer.state.records import Prompter

TodoState = Literal["open", "active", "done", "dropped"]


@dataclass(frozen=True)
class UserSaid:
    """A message that the user typed."""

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
    """A tool call that has returned. Only a shell command has a `command`."""

    at: float
    command: str
    output: str = ""
    failed: bool | None = None  # None: the source does not say


@dataclass(frozen=True)
class Edited:
    """A successful change to a file."""

    at: float
    path: str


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
    command: str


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


@dataclass(frozen=True)
class PlanApproved:
    """A plan that the user has approved, by the path of its file."""

    at: float
    path: str


@dataclass(frozen=True)
class CommitUndone:
    """A commit that the program has taken back."""

    at: float
    sha: str


Observation = (
    UserSaid
    | Prompted
    | UserAnswered
    | AgentSaid
    | ScreenShowed
    | Interrupted
    | Rewound
    | Disowned
    | ToolStarted
    | ToolRan
    | Job
    | Edited
    | Committed
    | CommitUndone
    | TodoList
    | PlanApproved
)
