"""Claude Code's tool calls: how each begins, and how it ends."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from observer.extraction import observations as seen
from observer.programs.claude import jobs, wording
from observer.redaction.masking import redact
from observer.sources.transcripts import arguments, reader
from observer.sources.transcripts.arguments import brief, mapping, mappings, string
from observer.sources.transcripts.reader import Item, Json, Parser, text_of

MOST_OPEN_CALLS = 256
_SHELLS = ("Bash", "PowerShell")
_AGENTS = ("Task", "Agent")
_EDITS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_POLLS = ("BashOutput", "TaskOutput", "AgentOutputTool")
_STOPS = ("KillShell", "KillBash", "TaskStop")
# The arguments that name what a tool works on, of which the first that is given counts.
_SUBJECTS = {
    **dict.fromkeys((*_EDITS, "Read"), ("file_path", "notebook_path")),
    **dict.fromkeys((*_POLLS, *_STOPS), ("task_id", "shell_id", "bash_id", "agentId")),
    **dict.fromkeys(_AGENTS, ("description", "subagent_type")),
    "TaskCreate": ("subject",),
    "TaskUpdate": ("taskId",),
    "SendMessage": ("summary", "to", "recipient"),
    "ExitPlanMode": (),
}
_STATES: dict[str, seen.TodoState] = {
    "pending": "open",
    "in_progress": "active",
    "completed": "done",
    "deleted": "dropped",
}
_WRAPPER = re.compile(
    r"\A(?:Error: )?Exit code -?\d+$|\A\(\w+ completed with no output\)$|\A<identical to result .*>$"
    r"|</?tool_use_error>|^Shell cwd was reset to .*\Z"
    r"|\A<persisted-output>\n.*\n\nPreview .*|(?:^\.\.\.\n)?</persisted-output>\Z",
    re.MULTILINE,
)
_REFUSED = "The user doesn't want to"
_ANSWER = re.compile(r'"(.+?)"="(.*?)"(?=, "|\. You can|\.?$)', re.DOTALL)
_AFTER_ANSWERS = re.compile(r"\. (?:You can now continue with|Read the answers carefully)")
# After a preview, which the agent wrote, the user's words cannot be told from it.
_NOTES = re.compile(r'(?:"[^"]*"|\(no option selected\)) (?:user )?notes: (.+)', re.DOTALL)


@dataclass(frozen=True)
class _Result:
    """A call and what it returned."""

    tool: str
    about: str
    kept: Json  # what else the result needs of the call
    text: str
    details: Json


def called(parser: Parser, call: Json) -> Iterator[Item]:
    """The items for a `tool_use` block. A todo list or a plan stands from here, whatever becomes of the call."""
    tool = string(call.get("name")) or "tool"
    given = mapping(call.get("input"))
    about = _about(tool, given)
    kept: Json = {}
    yield seen.ToolStarted(parser.at, about, "" if tool in _SHELLS else tool)
    if tool == "TodoWrite" and (listed := _todo_list(parser.at, given.get("todos"))):
        kept = {"told": True}
        yield listed
    elif tool == "ExitPlanMode" and (plan := string(given.get("plan"))):
        kept = {"planned": True}
        yield seen.Planned(parser.at, plan)
    elif tool in ("CronCreate", "ScheduleWakeup"):
        parser.remember("scheduled", reader.checksum(string(given.get("prompt"))), True, 8)
    elif tool == "TaskUpdate":
        kept = {name: brief(given.get(name)) for name in ("subject", "status")}
    parser.remember("calls", string(call.get("id"))[-12:], [tool, about, kept], MOST_OPEN_CALLS)


def returned(parser: Parser, block: Json, details: Json) -> Iterator[Item]:
    """The items for a `tool_result` block. `details` is the row's `toolUseResult`."""
    tool, about, *more = parser.recall("calls", string(block.get("tool_use_id"))[-12:], forget=True) or ("", "")
    result = _Result(tool, about, more[0] if more else {}, text_of(block.get("content")), details)
    if block.get("is_error"):
        yield from _failed(parser.at, result)
    elif tool and not result.kept.get("told"):
        special = list(_RESULTS[tool](parser, result)) if tool in _RESULTS else []
        yield from special or [seen.ToolUsed(parser.at, tool, about)]


def _about(tool: str, given: Json) -> str:
    if tool in _SHELLS:
        return reader.kept_command(string(given.get("command")))
    if tool not in _SUBJECTS:
        return arguments.about(given)
    subject = next(filter(None, (string(given.get(name)) for name in _SUBJECTS[tool])), "")
    return redact(subject[:1000]) if tool in (*_EDITS, "Read") else brief(subject)


def _todo_list(at: float, todos: object) -> seen.TodoList | None:
    listed = [(string(todo.get("content")), _STATES.get(string(todo.get("status")))) for todo in mappings(todos)]
    items = tuple((text, state) for text, state in listed if text and state)
    return seen.TodoList(at, items) if items or todos == [] else None


def _output(text: str) -> str:
    return _WRAPPER.sub("", reader.ends_of(wording.without_additions(text))).strip("\n")


def _failed(at: float, result: _Result) -> Iterator[Item]:
    refused = result.text.startswith(_REFUSED)
    if result.tool in _SHELLS:
        yield seen.ToolRan(at, result.about, result.text.partition(". ")[0] if refused else _output(result.text), True)
    elif result.tool:
        yield seen.ToolUsed(at, result.tool, result.about, failed=True)
    if refused:
        yield seen.Interrupted(at)
        reason = wording.without_additions(result.text.partition("the user said:")[2])
        reason = reason.partition("\n\nNote: The user's")[0].strip()
        if reason and not reason.startswith("The user wants to clarify these questions"):
            yield seen.UserSaid(at, reason)


def _command(parser: Parser, result: _Result) -> Iterator[Item]:
    if job := string(result.details.get("backgroundTaskId")):
        yield from jobs.started(parser, job, result.about, is_command=True)
    else:
        yield seen.ToolRan(parser.at, result.about, _output(result.text), False)


def _subagent(parser: Parser, result: _Result) -> Iterator[Item]:
    details = result.details
    job = string(details.get("agentId"))
    if details.get("status") == "teammate_spawned":
        yield from jobs.started(parser, string(details.get("name")), result.about, is_command=False)
    elif details.get("isAsync"):
        yield from jobs.started(parser, job, result.about, is_command=False)
    else:
        report = jobs.report_in(wording.without_additions(result.text))
        yield seen.SubagentReported(parser.at, result.about, report, job)


def _edit(parser: Parser, result: _Result) -> Iterator[Item]:
    if result.about:
        yield seen.Edited(parser.at, result.about)


def _read(parser: Parser, result: _Result) -> Iterator[Item]:
    if result.about:
        yield seen.FileRead(parser.at, result.about, hash(result.text) if result.text else None)


def _poll(parser: Parser, result: _Result) -> Iterator[Item]:
    return jobs.polled(parser, result.about, result.text)


def _stop(parser: Parser, result: _Result) -> Iterator[Item]:
    yield seen.Job(parser.at, result.about, "", running=False)


def _task_created(parser: Parser, result: _Result) -> Iterator[Item]:
    named = re.search(r"#(\w+)", result.text)
    count = parser.memory["created"] = parser.memory.get("created", 0) + 1
    number = string(mapping(result.details.get("task")).get("id")) or (named[1] if named else str(count))
    if result.about:
        yield _task(parser, number, result.about, "open")


def _task_updated(parser: Parser, result: _Result) -> Iterator[Item]:
    number = result.about
    subject = result.kept.get("subject") or parser.recall("tasks", number)
    state = _STATES.get(result.kept.get("status", "")) or parser.recall("states", number)
    if subject and state:
        yield _task(parser, number, subject, state)


def _task(parser: Parser, number: str, subject: str, state: seen.TodoState) -> seen.TodoList:
    for table, value in (("tasks", subject), ("states", state)):
        # A finished task can be opened again, but is the first to make room.
        parser.recall(table, number, forget=True)
        if state in ("open", "active"):
            parser.remember(table, number, value, 60)
        else:
            parser.memory[table] = {number: value} | parser.memory.get(table, {})
    return seen.TodoList(parser.at, ((subject, state),), partial=True, numbers=(number,))


def _answers(parser: Parser, result: _Result) -> Iterator[Item]:
    answers = mapping(result.details.get("answers")) or dict(_ANSWER.findall(result.text))
    for question, answer in answers.items():
        chosen = ", ".join(map(string, answer)) if isinstance(answer, list) else string(answer)
        notes = _notes(result, question, answers)
        if notes.strip(" .") not in chosen:
            chosen = notes if chosen == "(notes only)" else f"{chosen}. {notes}"
        yield seen.UserAnswered(parser.at, question, chosen)


def _notes(result: _Result, question: str, questions: Iterable[str]) -> str:
    """What the user typed beside the options. Some rows have it only in the text for the model."""
    if notes := string(mapping(mapping(result.details.get("annotations")).get(question)).get("notes")):
        return notes
    answer = _AFTER_ANSWERS.split(result.text.partition(f'"{question}"=')[2])[0]
    for other in questions:
        answer = answer.partition(f', "{other}"=')[0]
    found = _NOTES.match(answer)
    return found[1] if found else ""


def _plan_approved(parser: Parser, result: _Result) -> Iterator[Item]:
    plan = string(result.details.get("plan"))
    if plan and (result.details.get("planWasEdited") or not result.kept.get("planned")):
        yield seen.Planned(parser.at, plan)
    saved = re.search(r"saved to: (\S+)", result.text)
    if path := string(result.details.get("filePath")) or (saved and saved[1]):
        yield seen.PlanApproved(parser.at, path)


# What a successful call gives. Where that is nothing, and for any other tool, it is a `ToolUsed`.
_RESULTS: dict[str, Callable[[Parser, _Result], Iterator[Item]]] = {
    **dict.fromkeys(_SHELLS, _command),
    **dict.fromkeys(_AGENTS, _subagent),
    **dict.fromkeys(_EDITS, _edit),
    **dict.fromkeys(_POLLS, _poll),
    **dict.fromkeys(_STOPS, _stop),
    "Read": _read,
    "TaskCreate": _task_created,
    "TaskUpdate": _task_updated,
    "AskUserQuestion": _answers,
    "ExitPlanMode": _plan_approved,
}
