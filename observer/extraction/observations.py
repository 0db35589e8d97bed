"""What a source saw, in terms that belong to no one program. Screens and transcripts both speak them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from observer.state.records import Prompter

TodoState = Literal["open", "active", "done", "dropped"]


@dataclass(frozen=True)
class UserSaid:
    at: float
    text: str


@dataclass(frozen=True)
class Prompted:
    """A prompt that is not the user's: a scheduled one, another agent's message or a hook's text."""

    at: float
    by: Prompter


@dataclass(frozen=True)
class AgentSaid:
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
    at: float
    command: str
    output: str = ""
    failed: bool | None = None  # None: the source does not say


@dataclass(frozen=True)
class Edited:
    at: float
    path: str


@dataclass(frozen=True)
class Committed:
    at: float
    subject: str
    sha: str = ""


@dataclass(frozen=True)
class TodoList:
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
    at: float
    command: str


@dataclass(frozen=True)
class Interrupted:
    at: float


@dataclass(frozen=True)
class Rewound:
    """The user took back everything from `since` on."""

    at: float
    since: float


@dataclass(frozen=True)
class Disowned:
    """The message at `said_at` has turned out not to be the user's."""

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
    at: float
    path: str


@dataclass(frozen=True)
class CommitUndone:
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
