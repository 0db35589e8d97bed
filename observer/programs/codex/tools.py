"""Codex's tool calls, made directly or from a script.

A call is remembered as its steps: one, or as many as its script has. A step ends once, at the first row that tells how:
an event of its own, which only some versions write, or else the call's output.

A command that outlasts its call becomes a job, which the agent polls. The parser's memory holds:

- `steps`: the open calls' steps, by the call's key
- `running`: each job's command, and the end of its output
- `awaited`: the job that is being polled, and has printed nothing since
- `unsure`: the jobs whose polls could not say whether they had ended
- `told`: the keys of what has ended, so that a second row about it adds nothing
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from observer.extraction import observations as seen
from observer.programs.codex import results, script, subagents
from observer.programs.codex.results import Result
from observer.redaction.masking import redact
from observer.sources.transcripts import arguments, reader
from observer.sources.transcripts.arguments import brief, mapping, mappings, string
from observer.sources.transcripts.reader import Item, Json, Parser, text_of

MOST_OPEN_CALLS = 256
KEPT_TAIL = 600  # characters of a running command's output, since its last poll is often empty
SHELL, PATCH, POLL = "", "apply_patch", "write_stdin"
_SAME_COMMAND = "poll"
_SHELLS = ("shell", "shell_command", "exec_command", "container.exec", "local_shell")
_PATCHED = re.compile(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): ([^\n\\]+)")
_BEGIN_PATCH = "*** Begin Patch"
_PATCH_BY_SHELL = re.compile(rf"(?s)apply_?patch.*{re.escape(_BEGIN_PATCH)}")

Step = Json  # `tool`, `about`, and what else its result needs


def called(parser: Parser, call: Json) -> Iterator[Item]:
    """The items for a call's start, which for a script is the start of each call in it."""
    name = string(call.get("name")) or string(call.get("type")).removesuffix("_call")
    source = call.get("input") or call.get("arguments") or call.get("action")
    given = reader.object_in(string(source)) or source
    key = _key(call)
    if name == "wait" and (cell := string(mapping(given).get("cell_id"))):
        _open(parser, key, parser.recall("steps", f"cell {cell}", forget=True) or [])
        return
    if string(call.get("namespace")).startswith("mcp__"):
        name = f"{call['namespace'].rstrip('_')}__{name.lstrip('_')}"
    parser.recall("told", key, forget=True)  # some servers give every call the same id
    steps = []
    for tool, argument in _calls_in(string(source)) if name == "exec" else [(name, given)]:
        step = _step(tool, argument)
        step["scripted"] = name == "exec"
        if tool == POLL and (parser.recall("running", step["about"]) or parser.recall("told", step["about"])):
            # It is the same command still, and no step of its own.
            step |= {"tool": _SAME_COMMAND, "blind": name == "exec" and ".session_id" not in string(source)}
            yield from _awaited(parser, step["about"])
        else:
            yield from _runs_on(parser, parser.memory.get("awaited", ""))
            yield from left_behind(parser)
            yield seen.ToolStarted(parser.at, step["about"], step["tool"])
        if tool == "update_plan" and (plan := _plan(parser.at, mapping(argument).get("plan"))):
            yield plan
        elif call.get("type") == "web_search_call":  # the server runs it, and no output follows
            yield seen.ToolUsed(parser.at, tool, step["about"], call.get("status") == "failed")
        else:
            steps.append(step)
    _open(parser, key, steps)


def returned(parser: Parser, output: Json) -> Iterator[Item]:
    """The items for a call's output."""
    key = _key(output)
    steps = parser.recall("steps", key, forget=True)
    if steps and steps[0]["scripted"]:
        yield from _script_returned(parser, key, steps, results.printed_by(output.get("output")))
    elif steps and not steps[0].get("ended"):
        yield from _ended(parser, key, steps[0], results.result_of(output.get("output")))


def command_ended(parser: Parser, event: Json) -> Iterator[Item]:
    """The items for a `CommandExecution` item or an `exec_command_end` event."""
    command = _command(event.get("command"))
    result = Result(string(event.get("aggregated_output")), event.get("exit_code") != 0)
    running = parser.memory.get("running", {})
    job = string(event.get("process_id"))
    if event.get("type") == "CommandExecution":
        parser.memory["commands have items"] = True
    if job in running:
        yield from _job_ended(parser, job, result)
    elif event.get("type") != "CommandExecution":
        return  # the call's output follows, and says the same
    elif _end_step(parser, SHELL, command):
        yield _ran(parser.at, command, result)
    elif job := next((job for job, (about, _) in running.items() if about == command), ""):
        yield from _job_ended(parser, job, result)
    elif _end_step(parser, "exec_command") or not parser.recall("told", reader.checksum(command), forget=True):
        yield seen.ToolStarted(parser.at, command)  # the script computed it
        yield _ran(parser.at, command, result)


def patch_ended(parser: Parser, event: Json) -> Iterator[Item]:
    """The items for a `FileChange` item or a `patch_apply_end` event."""
    key = _key(event)
    if key and parser.recall("told", key):
        return
    parser.remember("told", key, True)
    step = _end_step(parser, PATCH, key=key)
    changes = mapping(event.get("changes"))
    moved = [string(mapping(change).get("move_path")) for change in changes.values()]
    paths = [redact(path) for path in (*changes, *moved) if path] or step.get("paths", [])
    yield from _patched(parser.at, paths, failed=not event.get("success", event.get("status") == "completed"))


def left_behind(parser: Parser) -> Iterator[Item]:
    """Ends the unsure jobs as their polls last showed them, since the agent moves on."""
    for job in parser.memory.pop("unsure", {}):
        if running := parser.recall("running", job):
            yield seen.Job(parser.at, job, running[0], running=False)
            yield _ran(parser.at, running[0], Result(running[1]))


def _awaited(parser: Parser, job: str) -> Iterator[Item]:
    """Makes a polled job the running call. Further polls give nothing, since any item is a sign of life."""
    if (running := parser.recall("running", job)) and parser.has_changed("awaited", job):
        yield seen.ToolStarted(parser.at, running[0])


def _runs_on(parser: Parser, job: str) -> Iterator[Item]:
    """Ends the wait for a job that goes on: it has printed something, or the agent turns to another call."""
    parser.memory.pop("awaited", None)
    if running := parser.recall("running", job):
        yield seen.Job(parser.at, job, running[0], running=True, detached=False)


def _key(row: Json) -> str:
    return string(row.get("call_id") or row.get("id"))[-12:]


def _open(parser: Parser, key: str, steps: list[Step]) -> None:
    if steps:
        parser.remember("steps", key, steps, MOST_OPEN_CALLS)


def _end_step(parser: Parser, tool: str, about: str | None = None, key: str = "") -> Step:
    """Marks the oldest such step of the newest call as ended, and gives it. `key` names the call, if it is open."""
    calls: dict[str, list[Step]] = parser.memory.get("steps", {})
    for steps in [calls[key]] if key in calls else reversed(calls.values()):
        for step in steps:
            if step["tool"] == tool and about in (None, step["about"]) and not step.get("ended"):
                step["ended"] = True
                return step
    return {}


def _calls_in(source: str) -> list[tuple[str, object]]:
    calls = script.calls_in(source)
    # A patch that the script puts together still names its files.
    calls = [(tool, source if tool == PATCH and _BEGIN_PATCH not in str(given) else given) for tool, given in calls]
    if not calls and _BEGIN_PATCH in source:
        return [(PATCH, source)]
    return calls or [("exec", None)]


def _command(value: object) -> str:
    if isinstance(value, list):
        words = [string(word) for word in value]
        value = words[-1] if len(words) > 2 and words[-2] in ("-c", "-lc", "-Command") else shlex.join(words)
    return reader.kept_command(string(value))


def _step(tool: str, argument: object) -> Step:
    given = mapping(argument)
    source = given.get("cmd") or given.get("command") or given.get("input") or argument
    if tool == PATCH or (tool in _SHELLS and _PATCH_BY_SHELL.search(text_of(source))):
        folder = string(given.get("workdir"))
        paths = [redact(os.path.join(folder, path).strip()) for path in _PATCHED.findall(text_of(source))[:30]]
        return {"tool": PATCH, "about": brief(", ".join(paths)), "paths": paths}
    if tool in _SHELLS and (command := _command(source)):
        return {"tool": SHELL, "about": command}
    if tool == "request_user_input":
        asked = {string(each.get("id")): brief(each.get("question")) for each in mappings(given.get("questions"))}
        return {"tool": tool, "about": brief(" ".join(asked.values())), "questions": asked}
    subjects = {
        POLL: given.get("session_id"),
        "spawn_agent": given.get("task_name") or re.split(r"\n|(?<=\.) ", string(given.get("message")).strip())[0],
        "close_agent": given.get("target") or given.get("id"),
    }
    if tool in subjects:
        return {"tool": tool, "about": brief(subjects[tool])}
    # A web call has its queries and addresses in lists.
    inner = [arguments.about(each) for value in given.values() for each in mappings(value)] if "web" in tool else []
    return {"tool": tool, "about": brief("; ".join(inner)) or arguments.about(given)}


def _plan(at: float, plan: object) -> seen.TodoList | None:
    steps = [{name: string(step.get(name)) for name in ("step", "status")} for step in mappings(plan)]
    listed = reader.todos(at, [step for step in steps if step["step"]], "step")
    return listed if listed.items or plan == [] else None


def _script_returned(parser: Parser, key: str, steps: list[Step], printed: results.Printed) -> Iterator[Item]:
    """Shares a script's output among its steps. If it still runs, they stay open for the call that waits for it."""
    commands = [step for step in steps if step["tool"] in (SHELL, _SAME_COMMAND)]
    parts = printed.parts
    if commands and any(step["tool"] not in (SHELL, _SAME_COMMAND, PATCH) for step in steps):
        # Any part may be a page or a server's answer, unless it has the form of a command's result.
        parts = [part for part in parts if "wall_time_seconds" in Result(part).fields]
    takers = commands or steps
    shares = dict(zip(map(id, takers), results.shared_out(parts, len(takers)), strict=True))
    waiting = [step for step in steps if not step.get("ended")]
    for place, step in enumerate(waiting):
        result = shares.get(id(step), Result())
        if printed.cell:
            if step in commands and result.text:
                step["tail"] = _tail(result.text)
            continue
        if printed.failed and result.failed is None:
            result = replace(result, failed=True)
        yield from _ended(parser, f"{key}.{place}", step, replace(result, text=result.text or step.get("tail", "")))
    if printed.cell:
        _open(parser, f"cell {printed.cell}", steps)


def _ended(parser: Parser, key: str, step: Step, result: Result) -> Iterator[Item]:
    """The items for one step's result."""
    tool, about = step["tool"], step["about"]
    # Where each command gets an item when it exits, one that has had none still runs.
    runs_on = result.session or (result.failed is None and step["scripted"] and "commands have items" in parser.memory)
    if tool == SHELL and runs_on:
        job = result.session or key
        parser.remember("running", job, [about, _tail(result.text)], 16)
        yield from _runs_on(parser, job)
    elif tool == SHELL:
        if not step["scripted"] and result.went_wrong:
            result = replace(result, failed=True)
        if result.failed is not None:
            parser.remember("told", reader.checksum(about), True)
        yield _ran(parser.at, about, result)
    elif tool == _SAME_COMMAND and (runs_on or (step["blind"] and result.failed is None)):
        if result.text and (running := parser.recall("running", about)):
            running[1] = _tail(result.text)
            yield from _runs_on(parser, about)
        if not runs_on:
            parser.remember("unsure", about, True)
    elif tool == _SAME_COMMAND:
        yield from _job_ended(parser, about, result)
    elif tool == PATCH:
        parser.remember("told", key, True)
        yield from _patched(parser.at, step["paths"], result.went_wrong)
    else:
        failed = result.went_wrong or (tool == "spawn_agent" and not result.fields)
        special = [] if failed else list(_special(parser, step, result.fields))
        yield from special or [seen.ToolUsed(parser.at, tool, about, failed)]


def _special(parser: Parser, step: Step, fields: Json) -> Iterator[Item]:
    """What a tool that is no command and no patch gives, if that is more than having been used."""
    tool, about = step["tool"], step["about"]
    if tool == "view_image" and about:
        yield seen.FileRead(parser.at, about)
    elif tool == "spawn_agent":
        yield from subagents.spawned(parser, about, fields)
    elif tool in ("wait", "wait_agent"):
        yield from subagents.statuses(parser, fields.get("status"))
    elif tool == "close_agent":
        yield from subagents.statuses(parser, {about: fields.get("previous_status")})
        yield seen.Job(parser.at, about, "", running=False)
    elif tool == "request_user_input":
        for identity, answer in mapping(fields.get("answers")).items():
            if chosen := text_of(mapping(answer).get("answers")):
                yield seen.UserAnswered(parser.at, step["questions"].get(identity, identity), chosen)


def _job_ended(parser: Parser, job: str, result: Result) -> Iterator[Item]:
    if running := parser.recall("running", job, forget=True):
        command, tail = running
        parser.remember("told", job, True)
        parser.remember("told", reader.checksum(command), True)
        yield seen.Job(parser.at, job, command, running=False)
        yield _ran(parser.at, command, replace(result, text=result.text or tail))


def _ran(at: float, command: str, result: Result) -> seen.ToolRan:
    return seen.ToolRan(at, command, reader.ends_of(result.text.strip("\n")), result.failed)


def _patched(at: float, paths: list[str], failed: bool) -> list[Item]:
    if failed or not paths:
        return [seen.ToolUsed(at, PATCH, brief(", ".join(paths)), failed)]
    return [seen.Edited(at, path) for path in paths]


def _tail(output: str) -> str:
    return redact(reader.ends_of(output))[-KEPT_TAIL:]
