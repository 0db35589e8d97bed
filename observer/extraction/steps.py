"""Takes in what the agent does in a turn: its tool calls with how they ended, its todo list and its subagents."""

from __future__ import annotations

import posixpath
import re

from msgspec.structs import replace

from observer.base.project import is_inside
from observer.extraction import observations, surroundings
from observer.extraction.draft import Draft
from observer.extraction.replies import passages_of
from observer.redaction.masking import printable
from observer.state.fact_kinds import FactKind
from observer.state.records import Fact, fact_id
from observer.state.tags import Outcome
from observer.text.abridging import ends
from observer.text.shell import commands_in
from observer.text.words import clip, one_line

LONGEST_CALL, LONGEST_OUTPUT, STORED_REPORT = 360, 400, 2500
_FAILURE = re.compile(
    r"^(?:FAIL(?:ED)?\b|ERROR\b|--- FAIL|\w*Error\b|error(?:\[\w+\])?:).*|^.*\b[1-9]\d* (?:failed|errors?)\b.*", re.M
)
_ERROR_LINE = re.compile(r"(?im)^.*\berror\b")
_SUCCESS = re.compile(r"^(?:OK|PASS|ok\s).*|^.*\b\d+ passed\b.*", re.MULTILINE)
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_NOISE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|([-=_*#─━.])\1{3,}")


def started(draft: Draft, call: observations.ToolStarted) -> None:
    draft.add("doing", _about(draft, call.about), "observer", key=call.tool)


def file_used(draft: Draft, kind: FactKind, path: str) -> None:
    """Takes in an edit, whose kind is `file`, or a `read`."""
    _returned(draft, path)
    _tally_file(draft, kind, path)


def tool_used(draft: Draft, call: observations.ToolUsed) -> None:
    _returned(draft, call.about)
    fact = draft.fact("call", _about(draft, call.about), "observer", _failed_or_not(call.failed), key=call.tool)
    _tally_call(draft, fact)


def command_ran(draft: Draft, call: observations.ToolRan) -> None:
    """Takes in a command line: the files that it read or wrote, the call itself, and each check in it."""
    _returned(draft, call.command)
    surroundings.command_ran(draft, call)
    commands = commands_in(call.command)
    if not call.failed:
        for command in commands:
            for path in command.files_read:
                _tally_file(draft, "read", path)
            if command.file_written:
                _tally_file(draft, "file", command.file_written)
        if all(command.files_read or command.piped for command in commands):
            return
    output = "" if any(command.prints_content for command in commands) else _NOISE.sub("", call.output)
    checks = {command.name: command for command in commands if not command.is_plumbing}
    had_verdict = any(fact.key in checks and fact.tag in ("passed", "failed") for fact in draft.of("check"))
    found_nothing = not call.output and all(command.prints_content or command.piped for command in commands)
    outcome = _outcome(call, output, had_verdict) if checks else _failed_or_not(call.failed and not found_nothing)
    fact = draft.fact("call", _about(draft, call.command), "observer", outcome, _end_of(output, outcome))
    _tally_call(draft, fact)
    for name, command in checks.items():
        # Of several in one line, any may have failed, and the end of the output is the last one's.
        text = fact.text if len(checks) > 1 and outcome == "failed" else _about(draft, command.text)
        detail = fact.detail if outcome == "failed" or name == list(checks)[-1] else ""
        check = draft.fact("check", text, "observer", outcome, detail, name)
        draft.tally(replace(check, id=fact_id("check", check.key)))


def subagent_reported(draft: Draft, report: observations.SubagentReported) -> None:
    _returned(draft, report.about)
    passages = passages_of(draft.classifier, draft.cleaned(report.report))
    message = draft.message("report", passages, STORED_REPORT, "observer", _failed_or_not(report.failed))
    about = draft.fact("report", report.about, "observer", key=report.id)
    draft.put(replace(message, detail=clip(about.text, 100), key=about.key))


def subagent_worked(draft: Draft, child: observations.SubagentWorked) -> None:
    """Updates a subagent's record. Its words are never the user's or the lead's, and it does not move the lead's turn."""
    for path in child.files:
        _tally_file(draft, "file", path)
    fact = draft.fact("child", child.brief, "observer", child.state, child.words, child.id)
    fact = replace(fact, id=fact_id("child", child.transcript), path=draft.cleaned(child.transcript))
    if known := next((each for each in draft.of("child") if each.id == fact.id), None):
        fact = replace(fact, text=known.text or fact.text, detail=fact.detail or known.detail)
    draft.put(fact)


def job_changed(draft: Draft, job: observations.Job) -> None:
    _returned(draft, job.about)
    known = [fact for fact in draft.of("job") if fact.key == job.id]
    draft.retire(known)
    if job.running:
        fact = draft.fact("job", _about(draft, job.about), "observer", "" if job.detached else "attached", key=job.id)
        draft.put(replace(fact, id=fact_id("job", fact.key), detail="subagent" if job.is_subagent else ""))


def todo_list(draft: Draft, todos: observations.TodoList) -> None:
    known = draft.of("todo")
    listed = [draft.fact("todo", text, "agent").text for text, _ in todos.items]
    numbers = todos.numbers or [""] * len(listed)
    if not todos.partial:
        draft.retire(known)
    elif draft.source == "screen" and any(state == "active" for _, state in todos.items):
        # Only one item is active at a time, so the one that was has been dealt with or put back.
        draft.retire(fact for fact in known if fact.tag == "active")
    done = {fact.text: fact for fact in draft.of("done")}
    for text, (_, state), number in zip(listed, todos.items, numbers, strict=False):
        draft.retire(fact for fact in known if fact.text == text or (number and fact.key == number))
        if state in ("open", "active"):
            if text in done:
                draft.retire([done[text]])
            draft.add("todo", text, "agent", state, key=number)
        elif state == "done" and text not in done:
            draft.add("done", text, "agent", "todo")


def shows_failure(output: str) -> bool:
    return bool(_FAILURE.search(output))


def has_verdict(output: str) -> bool:
    """Whether a command's output says how tests or a build ended."""
    return bool(_FAILURE.search(output) or _SUCCESS.search(output))


def _returned(draft: Draft, about: str) -> None:
    """Retires the running call that has returned. If it cannot be told from those made with it, they all go."""
    running = draft.of("doing")
    if len(running) > 1:
        text = draft.fact("doing", _about(draft, about), "observer").text
        running = [fact for fact in running if fact.text == text] or running
    draft.retire(running)


def _about(draft: Draft, text: str) -> str:
    """A call's text on one line, and without the project's own folder."""
    text = one_line(draft.cleaned(text))
    if draft.project.startswith("/") and len(draft.project) > 1:
        text = text.removeprefix(f"cd {draft.project} && ").replace(f" {draft.project}/", " ")
        text = text.removeprefix(f"{draft.project}/")
    return ends(text, LONGEST_CALL)


def _tally_file(draft: Draft, kind: FactKind, path: str) -> None:
    path = posixpath.normpath(path)
    if draft.project.startswith("/") and is_inside(path, draft.project):
        path = posixpath.relpath(path, draft.project)
    draft.tally(draft.fact(kind, path, "observer"))


def _tally_call(draft: Draft, call: Fact) -> None:
    draft.tally(replace(call, id=fact_id(f"call {call.key}", call.text)))


def _failed_or_not(failed: bool | None) -> Outcome:
    return "failed" if failed else ""


def _outcome(call: observations.ToolRan, output: str, had_verdict: bool) -> Outcome:
    """How a command ended. A pipe or a later command hides the exit code, and then only the output's verdict counts."""
    hidden = call.failed is None or bool(re.search(r"[|;\n]", call.command.strip()))
    if call.failed or (hidden and _FAILURE.search(output)):
        return "failed"
    if _SUCCESS.search(output) or (had_verdict and not hidden):
        return "passed"
    return "" if hidden else "ok"


def _end_of(output: str, outcome: Outcome) -> str:
    """The start and the end of what a command printed. Its first error takes the place of the start."""
    if outcome == "passed":
        lines = output.strip().splitlines()
        verdict = max((place for place, line in enumerate(lines) if _SUCCESS.match(line)), default=len(lines) - 1)
        output = "\n".join(lines[max(verdict - 1, 0) : verdict + 1])
    elif failure := _FAILURE.search(output) or (outcome == "failed" and _ERROR_LINE.search(output)):
        output = output[failure.start() :]
    elif outcome != "failed" and len(output) > LONGEST_OUTPUT and _JSON.match(output):
        return ""  # its ends say nothing
    return ends(printable(one_line(output)), LONGEST_OUTPUT)
