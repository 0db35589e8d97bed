"""The values of `Fact.tag`, which sorts a fact within its kind. They are stored, so none may be renamed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

# Of a `prompt`, and of the `task` that it set.
Role = Literal[
    "request",
    "plan",  # a request that is an approved plan
    "answer",  # a bare go-ahead or choice
    "remark",  # only thanks, a rule or something put off
]
Automatic = Literal["schedule", "agent", "hook", "script"]  # what sent a prompt that is not the user's
# `finished` closes its turn, and says that all is done.
ReplyTag = Literal["passing", "plan", "closing", "finished"] | Automatic
NoteKind = Literal[
    "task", "decision", "state", "open", "done", "next", "rule", "lesson", "backlog", "reference", "charter", "memory"
]
TodoTag = Literal["open", "active"]
ChildState = Literal["working", "returned", "over"]  # `over`: its lead expects nothing more of it
FileState = Literal["uncommitted", "committed", "now the same as HEAD", ""]
Outcome = Literal["passed", "failed", "ok", ""]  # of a `call`, a `check` or a `report`; `ok` is only an exit code
OtherTag = Literal[
    "commit", "todo",  # of something `done`
    "dialog",  # of a `decision`
    "interrupted",  # of `doing`
    "attached",  # of a `job` that ends with its turn
    "typed",  # of `screen`
]  # fmt: skip

if TYPE_CHECKING:
    Tag = Role | ReplyTag | NoteKind | TodoTag | ChildState | FileState | Outcome | OtherTag
else:
    Tag = str  # an earlier format's tags still decode

CLOSING: tuple[ReplyTag, ...] = ("closing", "finished")
UNCOMMITTED: FileState = "uncommitted"
COMMITTED: FileState = "committed"
UNDONE: FileState = "now the same as HEAD"
