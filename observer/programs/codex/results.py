"""Takes apart what a Codex tool returned. Each version wraps it in another way."""

from __future__ import annotations

import re
from dataclasses import dataclass

from observer.sources.transcripts import reader
from observer.sources.transcripts.arguments import mapping, string
from observer.sources.transcripts.reader import Json, text_of

_HEADER = re.compile(
    r"(?:Script |Command: |Chunk ID: |Wall time|Exit code: |Process (?:exited|running)).*?^Output:(?:\n|\Z)",
    re.DOTALL | re.MULTILINE,
)
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)", re.MULTILINE)
_PRINTED_SESSION = re.compile(r"^session[_ ]?id[=: ]+(\d+)$", re.MULTILINE | re.IGNORECASE)
_CELL = re.compile(r"Script running with cell ID (\S+)")
_TRUNCATED = re.compile(r"\A(?:Warning: truncated output .*\n)?Total output lines: \d+\n")
_REFUSAL = re.compile(r"(?i)(?:\w+ ){0,3}(?:failed|rejected|aborted)\b|unsupported (?:custom tool )?call")


@dataclass(frozen=True)
class Result:
    """How one tool call ended."""

    text: str = ""
    failed: bool | None = None
    session: str = ""  # of a command that still runs

    @property
    def fields(self) -> Json:
        return _fields(self.text)

    @property
    def went_wrong(self) -> bool:
        """Whether it failed. Tools other than the shell have no exit code, and say it in their first words."""
        return bool(_REFUSAL.match(self.text)) if self.failed is None else self.failed


@dataclass(frozen=True)
class Printed:
    """What a script printed, a part for each time."""

    parts: list[str]
    failed: bool
    cell: str  # by which it is waited for, if it still runs


def result_of(content: object) -> Result:
    """The result in a tool's output, whether that is JSON, text under a header, or bare text."""
    text = text_of(mapping(content).get("content", content))
    fields = _fields(text)
    if "output" in fields:
        code = fields.get("exit_code", mapping(fields.get("metadata")).get("exit_code"))
        return Result(_bare(string(fields["output"])), _is_failure(string(code)), string(fields.get("session_id")))
    if header := _HEADER.match(text):
        exited, running = _EXIT_CODE.search(header[0]), _RUNNING.search(header[0])
        failed = _is_failure(exited[1] if exited else "")
        return Result(_bare(text[header.end() :]), failed, running[1] if running else "")
    return Result(_bare(text))


def printed_by(content: object) -> Printed:
    first, *parts = [text_of(part) for part in content] if content and isinstance(content, list) else [text_of(content)]
    header, cell = _HEADER.match(first), _CELL.match(first)
    if rest := first[header.end() if header else 0 :].strip("\n"):
        parts.insert(0, rest)
    return Printed(parts, not cell and not first.startswith("Script completed"), cell[1] if cell else "")


def shared_out(parts: list[str], calls: int) -> list[Result]:
    """A result for each of a script's calls. What cannot be told apart goes to the last, whose end it has."""
    whole = [part for part in parts if _fields(part).keys() & {"exit_code", "session_id"}]
    if len(whole) == calls:
        return [result_of(part) for part in whole]
    each, left = divmod(len(parts), calls)
    if left:
        return [*[Result()] * (calls - 1), _joined(parts)]
    return [_joined(parts[place * each : (place + 1) * each]) for place in range(calls)]


def _joined(parts: list[str]) -> Result:
    """One result from printed parts. A script that prints only a command's output also prints its session, to poll it."""
    text = "\n".join(parts)
    sessions = _PRINTED_SESSION.findall(text)
    return Result(_bare(_PRINTED_SESSION.sub("", text)), session=sessions[-1] if sessions else "")


def _fields(text: str) -> Json:
    return reader.object_in(text) if text.startswith("{") else {}


def _is_failure(code: str) -> bool | None:
    return code != "0" if code else None


def _bare(output: str) -> str:
    return _TRUNCATED.sub("", output).strip("\n")
