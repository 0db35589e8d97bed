"""The kinds of fact, in one table of how each is kept, moved, merged and shown.

To add one, put its name in `FactKind` and its row in `FACT_KINDS`. No column has a default.
Notes are capped and shown by their tag, in `notes.py`.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

FactKind = Literal[
    "prompt",  # what the user typed in one message
    "paste",  # the part of a message that may have been pasted
    "reply",  # an agent's message, in the middle of a turn or at its end
    "screen",  # a message whose speaker is unknown
    "call",  # a tool call that has returned, other than an edit or a read
    "report",  # what a subagent handed back
    "child",  # a subagent, by its own transcript: its brief, with its last words as the detail
    "task",  # the newest request
    "proposal",  # what that answers, if it is only a go-ahead or a choice
    "stopped",  # how a `state` note is shown
    "doing",  # a tool call that has not returned, or an interruption
    "offer",  # the question that closed the last reply
    "pending",
    "todo",
    "job",
    "plan",  # the file of an approved one
    "done",
    "rule",
    "decision",
    "file",  # one that was edited
    "read",  # one that was read
    "check",  # how often a command has run, and how it ended last
    "context",
    "condition",  # a probe that fails, or abnormal vitals
    "branch",
    "note",  # said on purpose, so extraction leaves it alone; its tag is the note's kind
]
Sort = Literal[
    "words",  # of the agent, or perhaps so: they show that it knew the checkout as it then was
    "step",  # a tool call that the handshake's conversation shows
    "tally",  # other bookkeeping of tool calls
    "ambient",  # of the surroundings, so its change does not count as work
    "other",
]


class Policy(NamedTuple):
    """What is decided for all facts of one kind."""

    label: str | None  # starts the sentence of a ledger row. With None, the fact never gives that sentence
    cap: int  # keeps the capsule from growing with the session. What falls out is still in the ledger
    life: int | None  # the turns after which it is retired
    sort: Sort
    # When the agent moves to another project, it stays with the checkout, goes with the work, or holds in both.
    move: Literal["stays", "goes", "both"]
    # When two agents are merged, the earlier one's join the later one's, give way to any newer, or end with a later turn.
    merge: Literal["join", "newer", "turn"]
    repeats: bool  # at the cap, one that was repeated outlasts one that was not
    rewound: bool  # rewinding the conversation takes it back
    searched: bool  # by `recall`
    counted: bool  # in the "(+2 more)" of a row's sentence
    logged: bool  # `log` lists it under its row


Y, N = True, False
# In the order in which a row's facts compete for its sentence.
FACT_KINDS: dict[FactKind, Policy] = {
    #                   label                cap  life  sort       move     merge    repeats rewound searched counted logged
    "task":      Policy("Task",              3,   None, "other",   "goes",  "newer", N,      Y,      Y,       Y,      Y),
    "rule":      Policy("Rule",              200, None, "other",   "both",  "join",  Y,      Y,      Y,       Y,      Y),
    "decision":  Policy("Decision",          24,  None, "other",   "both",  "join",  N,      Y,      Y,       Y,      Y),
    "done":      Policy("Done",              24,  None, "other",   "goes",  "join",  N,      Y,      Y,       Y,      Y),
    "pending":   Policy("Pending",           14,  None, "other",   "goes",  "join",  N,      Y,      Y,       Y,      Y),
    "prompt":    Policy("User",              150, None, "other",   "goes",  "join",  N,      Y,      Y,       N,      Y),
    "reply":     Policy("Agent",             160, None, "words",   "goes",  "join",  N,      Y,      Y,       Y,      Y),
    "todo":      Policy("Todo",              20,  None, "other",   "goes",  "newer", N,      Y,      Y,       Y,      Y),
    "file":      Policy("Edited",            60,  None, "step",    "stays", "join",  Y,      N,      Y,       Y,      Y),
    "report":    Policy("Subagent",          12,  None, "other",   "goes",  "join",  N,      Y,      Y,       Y,      Y),
    "call":      Policy("Ran",               120, None, "step",    "goes",  "join",  N,      Y,      N,       Y,      Y),
    "read":      Policy("Read",              40,  None, "step",    "stays", "join",  Y,      Y,      N,       Y,      Y),
    "doing":     Policy("Running",           6,   None, "tally",   "goes",  "turn",  N,      Y,      N,       Y,      Y),
    "job":       Policy("In the background", 8,   12,   "other",   "goes",  "join",  N,      Y,      Y,       Y,      Y),
    "child":     Policy("Subagent at work",  32,  None, "tally",   "goes",  "join",  N,      N,      N,       Y,      Y),
    "plan":      Policy("Plan",              3,   None, "other",   "goes",  "newer", N,      Y,      Y,       Y,      Y),
    "condition": Policy("Condition",         8,   None, "ambient", "stays", "newer", N,      N,      N,       Y,      Y),
    "branch":    Policy("Branch",            3,   None, "ambient", "stays", "newer", N,      N,      N,       Y,      Y),
    "screen":    Policy("Screen",            60,  None, "words",   "goes",  "join",  N,      Y,      Y,       Y,      Y),
    "paste":     Policy(None,                12,  None, "other",   "goes",  "join",  N,      Y,      N,       Y,      Y),
    "proposal":  Policy(None,                3,   None, "other",   "goes",  "turn",  N,      Y,      N,       N,      Y),
    "stopped":   Policy(None,                3,   None, "words",   "goes",  "join",  N,      Y,      Y,       Y,      N),
    "offer":     Policy(None,                3,   None, "other",   "goes",  "turn",  N,      Y,      Y,       Y,      N),
    "check":     Policy(None,                24,  None, "tally",   "stays", "join",  Y,      Y,      N,       N,      N),
    "context":   Policy(None,                8,   4,    "other",   "goes",  "newer", N,      Y,      Y,       Y,      Y),
    "note":      Policy(None,                3,   None, "other",   "goes",  "join",  N,      Y,      Y,       Y,      Y),
}  # fmt: skip

WORDS = tuple(kind for kind, policy in FACT_KINDS.items() if policy.sort == "words")
STEPS = tuple(kind for kind, policy in FACT_KINDS.items() if policy.sort == "step")
