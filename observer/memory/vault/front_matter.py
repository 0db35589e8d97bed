"""A memory file's front matter. It is read line by line, since people write colons and `#` that YAML would not take."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress

_BLOCK = re.compile(r"\A\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"""(\s*)["']?([A-Za-z][\w -]{0,30}?)["']?\s*:(.*)""")
_PLAIN = re.compile(r"(?!(?i:true|false|null|yes|no|on|off)$)(?:[^\W\d]|~/|/|\d{4}-\d\d-\d\d$|1$)(?:[^:#]|:(?=\S))*")


def split(text: str) -> tuple[dict[str, str], str]:
    """A file's fields, with those under `metadata:` among them, and its body."""
    if not (block := _BLOCK.match(text)):
        if re.match(r"\s*---[ \t]*\n\s*\w+:", text):
            raise ValueError("its front matter has no closing `---` line")
        return {}, text.strip()
    fields: dict[str, str] = {}
    key = ""
    depth = 0
    for line in block[1].split("\n"):
        found = _FIELD.fullmatch(line)
        if found and (len(found[1]) <= depth or not fields.get(key)):
            key = re.sub(r"[ -]", "_", found[2].lower())
            depth = len(found[1])
            fields[key] = found[3].strip()
        elif key and not line.startswith("#"):
            fields[key] += f" {line.strip()}".rstrip()
    return {key: _value(raw.strip()) for key, raw in fields.items()}, text[block.end() :].strip()


def _value(raw: str) -> str:
    if len(raw) > 1 and raw[0] == raw[-1] == '"':
        with suppress(ValueError):
            return str(json.loads(raw, strict=False))
    if len(raw) > 1 and raw[0] == raw[-1] and raw[0] in "\"'" and raw[0] not in raw[1:-1].replace("''", ""):
        return raw[1:-1].replace("''", "'")
    return re.sub(r"^[|>][+-]?(?: |$)", "", raw)


def _line(key: str, value: str) -> str:
    plain = _PLAIN.fullmatch(value) and value.isprintable() and value == value.strip()
    return f"{key}: {value if plain else json.dumps(value, ensure_ascii=False)}\n"


def join(fields: Mapping[str, str], body: str) -> str:
    return f"---\n{''.join(_line(key, value) for key, value in fields.items() if value)}---\n\n{body.strip()}\n"


def with_field(text: str, key: str, value: str) -> str:
    """The text with one field of its front matter set. Every other line stays as its author wrote it."""
    if not (block := _BLOCK.match(text)):
        return f"---\n{_line(key, value)}---\n\n{text}"
    others = re.sub(rf"(?im)^\s*{key}\s*:.*\n", "", block[1])
    return text[: block.start(1)] + others + _line(key, value) + text[block.end(1) :]
