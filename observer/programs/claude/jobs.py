"""Claude Code's background commands and subagents, whose end is told in several places and counts once."""

from __future__ import annotations

import re
from collections.abc import Iterator

from observer.extraction import observations as seen
from observer.programs.claude.wording import body, tag
from observer.sources.transcripts import reader
from observer.sources.transcripts.arguments import brief
from observer.sources.transcripts.reader import Item, Parser

_ENDS = ("completed", "failed", "killed", "stopped")
_TEAMMATE = re.compile(r'<teammate-message teammate_id="([^"]+)"[^>]*>(.*?)</teammate-message>', re.DOTALL)
_FOOTER = re.compile(r"(?:^agentId: \w+ \(.*\n?|^<usage>[^<]*</usage>\s*)+\Z", re.MULTILINE)


def started(parser: Parser, job: str, about: str, is_command: bool) -> Iterator[Item]:
    parser.remember("jobs", job, [about, is_command])
    yield seen.Job(parser.at, job, about, running=True, is_subagent=not is_command)


def report_in(text: str) -> str:
    """A subagent's words, without the program's lines on resuming it and on its cost."""
    return _FOOTER.sub("", text).strip()


def notified(parser: Parser, text: str) -> Iterator[Item]:
    """The ends of jobs that `<task-notification>` blocks tell of."""
    for notice in text.split("</task-notification>"):
        # A monitor's event has no status, and its job goes on.
        if (status := tag("status", notice)) in _ENDS:
            result = body("result", notice) or tag("result", notice)
            result = result.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
            name = re.match(r'Agent "(.*)"', tag("summary", notice))
            yield from _ended(parser, tag("task-id", notice), status, result, brief(name[1]) if name else "")


def polled(parser: Parser, job: str, text: str) -> Iterator[Item]:
    """The end of a job, if the result of a tool that asks after it shows one."""
    if (status := tag("status", text)) not in _ENDS:
        return
    if tag("exit_code", text) not in ("", "0"):
        status = "failed"
    output = body("output", text) or f"{body('stdout', text)}\n{body('stderr', text)}".strip()
    yield from _ended(parser, job, status, output, "subagent" if tag("task_type", text) == "local_agent" else "")


def teammates_reports(parser: Parser, text: str) -> Iterator[Item]:
    """The reports of teammates that this session started. A message in JSON is the team's own signalling."""
    for name, message in _TEAMMATE.findall(text):
        if parser.recall("jobs", name) and not message.strip().startswith('{"'):
            yield from _ended(parser, name, "completed", message, "")


def _ended(parser: Parser, job: str, status: str, text: str, agent_name: str) -> Iterator[Item]:
    """A job's end. A later copy counts only if it has news: a command's output, or a resumed agent's next report."""
    text = report_in(text)
    failed = status != "completed"
    telling = f"{job} {reader.checksum(text)}"
    if parser.recall("ended", telling if text else job):
        return
    parser.remember("ended", job, True, 48)
    parser.remember("ended", telling, True, 48)
    about, is_command = parser.recall("jobs", job) or (agent_name, False)
    yield seen.Job(parser.at, job, about, running=False)
    if is_command:
        yield seen.ToolRan(parser.at, about, reader.ends_of(text), failed)
    elif about and (text or failed):
        yield seen.SubagentReported(parser.at, about, text, job, failed)
