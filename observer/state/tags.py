"""The values of `Fact.tag`, which sorts a fact within its kind. They are stored, so none may be renamed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, cast

# Of a `prompt`, and of the `task` or `step` that it set.
Role = Literal[
    "request",  # asks for work, and stands on its own
    "step",  # asks for work, and leans on what came before
    "talk",  # a question or a statement that stands on its own
    "follow-up",  # one that leans on what came before
    "answer",  # a go-ahead, or a short answer to the agent's question
    "chore",  # an order to commit or push, or a question about progress
    "remark",  # only thanks, a rule, or something put off or taken back
]
Automatic = Literal["schedule", "agent", "hook", "script"]  # what sent a prompt that is not the user's
ReplyTag = (
    Literal["passing", "closing", "finished"] | Automatic
)  # `finished` closes its turn, and says that all is done
NoteKind = Literal[
    "task", "decision", "state", "open", "done", "next", "rule", "lesson", "backlog", "reference", "charter", "memory"
]
TodoTag = Literal["open", "active"]
FileState = Literal["uncommitted", "committed", "now the same as HEAD", ""]
OtherTag = Literal[
    "question", "report",  # of a `proposal`
    "deferred", "wish",  # of what the user put off
    "commit", "todo",  # of something `done`
    "passed", "failed",  # of a `check`
    "dialog",  # of a `decision`
    "failure",  # of `context`
    "interrupted",  # of `doing`
    "typed",  # of `screen`
]  # fmt: skip
FirstFormatTag = Literal["soft", "temporary", "withdrawal", "frustration", "pasted"]

if TYPE_CHECKING:
    Tag = Role | ReplyTag | NoteKind | TodoTag | FileState | OtherTag | FirstFormatTag
else:
    Tag = str  # decoding must also let a key through

UNCOMMITTED: FileState = "uncommitted"
COMMITTED: FileState = "committed"
UNDONE: FileState = "now the same as HEAD"


def key_as_tag(key: str) -> Tag:
    """A `job` stores its id in the tag's place, and a `condition` its name. `Fact.key` reads it back."""
    return cast("Tag", key)
