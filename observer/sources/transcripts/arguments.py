"""Reads a tool call's arguments, which a model wrote and which may have any shape."""

from __future__ import annotations

from observer.redaction.masking import redact
from observer.sources.transcripts.reader import Json

LONGEST_ABOUT = 200
_SHORT = 120  # a longer argument is a body, not a name
_TELLING = ("pattern", "url", "query", "q", "skill", "args", "file_path", "notebook_path", "path", "glob")
_BODIES = ("content", "body", "text", "chars", "value", "old_string", "new_string", "new_source")
_SECRET_NAMES = ("pass", "secret", "token", "key", "auth", "credential", "cookie")


def string(value: object) -> str:
    """The value as text if it is a string or a whole number, and otherwise nothing."""
    return str(value) if type(value) in (str, int) else ""


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def brief(value: object) -> str:
    """The value on one short line, redacted before it is cut."""
    return " ".join(redact(string(value)[:4000]).split())[:LONGEST_ABOUT]


def about(given: Json) -> str:
    """What a call was about: the arguments that usually tell, or else its short ones, by name."""
    if telling := [text for name in _TELLING if (text := string(given.get(name)))]:
        return brief(" ".join(telling))
    named = [
        f"{name}={text}"
        for name, value in given.items()
        if 0 < len(text := string(value)) <= _SHORT
        and name not in _BODIES
        and not any(word in name.lower() for word in _SECRET_NAMES)
    ]
    return brief(" ".join(named))
