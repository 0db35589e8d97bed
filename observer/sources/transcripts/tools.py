"""Turns tool calls into observations, by one program's table of its tools."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import ClassVar, Literal, NamedTuple

from observer.extraction import observations as seen
from observer.sources.transcripts.arguments import about, brief
from observer.sources.transcripts.reader import Item, Json, Parser, ends_of, kept_command

MOST_OPEN_CALLS = 64
_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)")

Sort = Literal["shell", "read", "edit", "patch", "subagent", "plan", "other"]


class Tool:
    """A tool's sort, and the keys of the arguments that say what a call is about.

    Of an `other` tool all of them are shown. The rest have one subject, under the first key that is there.
    """

    def __init__(self, sort: Sort, *keys: str) -> None:
        self.sort = sort
        self.keys = keys


class Call(NamedTuple):
    """What is kept of a call until it returns. It is stored with the position, so it is short and redacted."""

    sort: Sort
    name: str
    about: str = ""
    paths: Iterable[str] = ()


class ToolParser(Parser):
    """A parser that pairs each tool call with its result.

    A key of `tools` is a tool's name or, where one tool does several things, its name and its `command` argument.
    """

    tools: ClassVar[Mapping[str, Tool]] = {}

    def started(self, identity: object, name: str, given: object) -> Iterator[Item]:
        """The items for a call's start. Arguments that are not what the table says make it an odd call."""
        if not (name and isinstance(name, str)):
            raise TypeError("a tool's name is text")
        arguments = given if isinstance(given, dict) else {"input": given}
        tool = self.tools.get(f"{name} {arguments.get('command')}") or self.tools.get(name) or Tool("other")
        call = _call(tool, brief(name), arguments)
        self.remember("open_calls", identity, list(call), MOST_OPEN_CALLS)
        yield seen.ToolStarted(self.at, call.about, "" if call.sort == "shell" else call.name)
        if call.sort == "plan":  # it stands, even if the user never answers
            yield seen.Planned(self.at, _subject(tool, arguments))

    def call(self, identity: object, name: str = "") -> Call:
        """The call that a result belongs to. One whose start was not read is known by `name` alone."""
        kept = self.recall("open_calls", identity, forget=True)
        return Call(*kept) if kept else Call("other", name or "tool")

    def ended(self, call: Call, output: str, failed: bool | None, instead: Iterable[Item] = ()) -> Iterator[Item]:
        """The items for a call's result. Where it succeeded, `instead` takes their place if it holds any."""
        if not failed and (own := list(self.guarded(instead))):
            yield from own
        elif call.sort == "shell":
            yield seen.ToolRan(self.at, call.about, ends_of(output), failed)
        elif call.sort == "subagent":
            yield seen.SubagentReported(self.at, call.about, output, failed=bool(failed))
        elif call.sort == "read" and not failed:
            yield from (seen.FileRead(self.at, path, hash(output) if output else None) for path in call.paths)
        elif call.paths and not failed:
            yield from (seen.Edited(self.at, path) for path in call.paths)
        else:
            yield seen.ToolUsed(self.at, call.name, call.about, bool(failed))

    def refused(self, call: Call) -> Item:
        """The item for a call that never ran."""
        return seen.ToolUsed(self.at, call.name, call.about, failed=True)


def _call(tool: Tool, name: str, arguments: Json) -> Call:
    if tool.sort == "other":
        return Call(tool.sort, name, _rendered(tool, arguments))
    subject = _subject(tool, arguments)
    if tool.sort == "shell":
        return Call(tool.sort, name, kept_command(subject))
    if tool.sort in ("subagent", "plan"):
        return Call(tool.sort, name, brief(subject))
    named = _PATCHED_FILE.findall(subject) if tool.sort == "patch" else [subject]
    paths = [kept_command(path.strip()) for path in named]
    return Call(tool.sort, name, brief(", ".join(paths)), paths)


def _subject(tool: Tool, arguments: Json) -> str:
    subject = next(filter(None, map(arguments.get, tool.keys)), None)
    if not (isinstance(subject, str) and subject.strip()):
        raise TypeError("a call's subject is text")
    return subject


def _rendered(tool: Tool, arguments: Json) -> str:
    """The arguments that the table names or, for a tool that it does not list, those that usually tell."""
    if not tool.keys:
        return about(arguments)
    return brief(" ".join(_plain(arguments.get(key)) for key in tool.keys))


def _plain(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(each for each in value if isinstance(each, str))
    return str(value) if isinstance(value, str | int | float) else ""
