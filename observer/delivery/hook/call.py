"""What an agent program tells its hook, and the form in which it takes the answer. Standard library only."""

import json
import re
from collections import namedtuple

from observer.agents.identity import SAME_RUN, SESSION, Sighting, identify
from observer.base.lineage import Process, program_run_by
from observer.base.ours import MARKER
from observer.base.project import project_of
from observer.base.seats import SeatSummary, is_shared_server, nearest_run, own_pids

Call = namedtuple(
    "Call",
    [
        "event",
        "recurring",  # the event comes with each prompt or tool call, and not just when context was lost
        "after_tool",  # the event comes with each tool call
        "has_events",  # the program names its events, and so has one for a prompt
        "source",
        "session",
        "subagent",  # its id, if the caller is one
        "transcript",
        "project",
        "prompt",
        "pointed",  # the prompt is one that we typed
        "only_rules",  # the hook is that for a running agent
        "second",  # the hook is that for the second part
        "folder",
        "news",  # what a call tells that asks for nothing: `quit`, `end`, `dialog`, `compacted` or `other`
        "question",  # the dialog's words
    ],
)
SESSION_START = "SessionStart"
# By a SessionEnd's reason. Any other may be a signal, as when the terminal is closed.
_ENDS = {"prompt_input_exit": "quit", "logout": "quit", "clear": "other", "resume": "other"}
LONGEST_PROMPT = 500  # enough to tell whether it only says to carry on


def read_call(payload: bytes, folder: str, only_rules: bool = False, second: bool = False) -> Call:
    """A program's payload, with the options of the hook that it ran."""
    try:
        given = dict(json.loads(payload))
    except (ValueError, TypeError, RecursionError):
        # A payload that was cut at our limit still starts with these fields.
        given = dict(re.findall(r'"(\w+)": ?"([^"\\]*)"', payload[:4000].decode(errors="replace"))[::-1])
    text = {key: value for key, value in given.items() if isinstance(value, str) and "\0" not in value}
    event = text.get("hook_event_name", SESSION_START)
    prompt = text.get("prompt", "").lstrip()[:LONGEST_PROMPT]
    return Call(
        event=event,
        recurring=event not in (SESSION_START, "SubagentStart"),
        after_tool=event == "PostToolUse",
        has_events="hook_event_name" in text,
        source=text.get("source", ""),
        session=text.get("session_id", ""),
        subagent=text.get("agent_id", ""),
        transcript=text.get("transcript_path", ""),
        project=project_of(text.get("cwd") or folder),
        prompt=prompt,
        pointed=prompt.startswith(MARKER),
        only_rules=only_rules,
        second=second,
        folder=text.get("cwd") or folder,
        news=_news(event, text),
        question=(text.get("message") or text.get("tool_name", ""))[:LONGEST_PROMPT],
    )


def _news(event: str, text: dict[str, str]) -> str:
    if event == "SessionEnd":
        return _ENDS.get(text.get("reason", ""), "end")
    if event == "PostCompact":
        return "compacted"
    if event == "Notification":
        return "dialog" if "permission" in text.get("notification_type", "").lower() else "other"
    return "dialog" if event == "PermissionRequest" else ""


def answer(call: Call, text: str, as_json: bool) -> str:
    """What the hook prints: the text itself, or the JSON that carries it."""
    if not (text and (as_json or call.recurring)):
        return text
    return json.dumps({"hookSpecificOutput": {"hookEventName": call.event, "additionalContext": text}})


def caller_of(call: Call, lineage: list[Process], seats: list[SeatSummary]) -> SeatSummary | None:
    """The seat that is certainly the caller's: by its process, or where that cannot tell, by its session id."""
    run = nearest_run(lineage)
    has_own_process = not is_shared_server(run)
    seen = Sighting(
        program_above(lineage),
        call.project,
        pids=own_pids(lineage) if has_own_process else (),
        sessions=() if run and has_own_process else (call.session,),
    )
    name, ground = identify(seen, seats)
    seat = next((seat for seat in seats if seat.name == name), None)
    if seat and (ground == SAME_RUN or (ground == SESSION and seat.project == call.project)):
        return seat
    return None


def program_above(lineage: list[Process]) -> str | None:
    """The name of the nearest agent program among a hook's ancestors."""
    program = program_run_by(run[0].command) if (run := nearest_run(lineage)) else None
    return program[0] if program else None
