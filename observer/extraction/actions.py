"""What the agent did: its edits, and how its tests, builds and other commands ended."""

from __future__ import annotations

import posixpath
import re

from observer.base.project import is_inside
from observer.extraction import commits, tasks
from observer.extraction.draft import Draft
from observer.extraction.observations import ToolRan
from observer.text.words import clip, one_line

_FAILURE = re.compile(
    r"^(?:FAIL(?:ED)?\b|ERROR\b|--- FAIL|\w*Error\b|error(?:\[\w+\])?:|Traceback).*"
    r"|^.*\b[1-9]\d* (?:failed|errors?)\b.*",
    re.M,
)
_SUCCESS = re.compile(r"^(?:OK|PASS|ok\s).*|^.*\b\d+ passed\b.*", re.MULTILINE)
_REDIRECT = re.compile(r"(?<![\d&=-])>>? ?(?![/~$])([\w./-]+\.(?!log\b|out\b|tmp\b)[a-z]{1,5})(?=\s|$)")
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_SEPARATOR = re.compile(r"&&|\|\||[;|\n]")
_PREFIX = re.compile(
    r"^(?:\w+=\S+ |(?:uv|poetry|pipenv) run |npx |bunx |time |timeout \d+ |(?:ba)?sh |\S*python[\d.]* -m |\S*/)+"
)


def edited(draft: Draft, path: str) -> None:
    path = posixpath.normpath(path)
    if draft.project.startswith("/") and is_inside(path, draft.project):
        path = posixpath.relpath(path, draft.project)
    tasks.worked(draft)
    draft.add(
        "file", path, "observer", count=1 + next((fact.count for fact in draft.of("file") if fact.text == path), 0)
    )


def tool_ran(draft: Draft, tool: ToolRan) -> None:
    if not tool.command:
        return
    commits.command_ran(draft, tool)
    if not tool.failed:
        for target in _REDIRECT.findall(_QUOTED.sub("", tool.command.split("\n")[0])):
            edited(draft, target)
    commands = (_PREFIX.sub("", part.strip()) for part in _SEPARATOR.split(tool.command.split("<<")[0]))
    if any(map(draft.classifier.is_check, commands)):
        _check(draft, tool)
    elif tool.failed:
        _count_failure(draft, tool)
    else:
        draft.retire(
            f for f in draft.of("context") if f.tag == "failure" and f.text == clip(one_line(tool.command), 100)
        )


def _check(draft: Draft, tool: ToolRan) -> None:
    """A pipe hides the exit code, so the output's own verdict comes first."""
    failures, success = _FAILURE.findall(tool.output), _SUCCESS.search(tool.output)
    failed = bool(failures) or tool.failed
    if not failed and not success and (tool.failed is None or "|" in tool.command):
        draft.retire(draft.of("check"))  # its end is unknown, and the one before it is out of date
        return
    command, last = clip(one_line(tool.command), 100), draft.newest("check")
    streak = last.count if last and last.tag == "failed" and last.text == command else 0
    if failed:
        evidence = clip(next((line for line in failures if not line.startswith("Traceback")), ""), 90)
        same = streak if last and last.detail == one_line(evidence) else 0
        draft.replace("check", command, "observer", "failed", evidence, same + 1)
    else:
        draft.replace("check", command, "observer", "passed", clip(success[0], 60) if success else "", streak)


def _count_failure(draft: Draft, tool: ToolRan) -> None:
    command = clip(one_line(tool.command), 100)
    earlier = [fact for fact in draft.of("context") if fact.tag == "failure"]
    count = next((fact.count for fact in earlier if fact.text == command), 0)
    draft.retire(earlier)
    evidence = next((line for line in reversed(tool.output.splitlines()) if line.strip()), "")
    draft.add("context", command, "observer", "failure", clip(evidence, 90), count + 1)
