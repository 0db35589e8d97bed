"""Edits a JSON settings file in place, so that its comments, order and layout stay as the user wrote them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

JsonPath = Sequence[str | int]
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*[\s\S]*?\*/|\A\ufeff)")
_LAST_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[}}\]])")
_GAP = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


class _Item(NamedTuple):
    """A member of an object or a list, with its offsets in the text."""

    key: str | int
    start: int
    value: int
    end: int


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: re.sub(r"[^\n]", " ", match[0]) if match[1] else match[0], text)


def _bare(text: str) -> str:
    """The text as plain JSON, with spaces for its comments and last commas, so that the offsets stay."""
    return _blanked(_LAST_COMMA, _blanked(_COMMENT, text))


def parse(text: str, last_commas: bool = False) -> dict[str, Any]:
    bare = _bare(text) if last_commas else _blanked(_COMMENT, text)
    try:
        data = json.loads(bare) if bare.strip() else {}
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno} is not valid JSON ({error.msg})") from None
    if not isinstance(data, dict):
        raise ValueError("it does not hold a JSON object")
    return data


def value_at(text: str, place: JsonPath) -> Any:
    """The value at a place, or None. It raises ValueError for a text that is not JSON."""
    value: Any = parse(text, last_commas=True)
    for step in place:
        try:
            value = value[step]
        except (KeyError, IndexError, TypeError):
            return None
    return value


def _skip(bare: str, offset: int) -> int:
    return gap.end() if (gap := _GAP.match(bare, offset)) else offset


def _items(bare: str, opening: int) -> Iterator[_Item]:
    offset, index = _skip(bare, opening + 1), 0
    while bare[offset] not in "}]":
        key, value = _decode(bare, offset) if bare[opening] == "{" else (index, offset)
        end = _decode(bare, value := _skip(bare, value))[1]
        yield _Item(key, offset, value, end)
        offset, index = _skip(bare, end), index + 1


def _brackets(text: str, place: JsonPath) -> tuple[int, int]:
    """The offsets at which the object or list at `place` opens and closes."""
    bare = _bare(text)
    offset = _skip(bare, 0)
    for step in place:
        offset = [item.value for item in _items(bare, offset) if item.key == step][-1]  # the last of a doubled key wins
    return offset, _decode(bare, offset)[1] - 1


def add(text: str, place: Sequence[str], value: Any, into: type = list) -> str:
    """Appends `value` to the list at `place`, or adds its one member to the object there. Missing parents are made."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if not _bare(text).strip():
        if text.strip("\ufeff") and not text.endswith("\n"):
            text += newline
        text += "{}" + newline
    if place and value_at(text, place) is None:
        if isinstance(parent := value_at(text, place[:-1]), dict) and place[-1] in parent:
            text = remove(text, place)
        return add(text, place[:-1], {place[-1]: [value] if into is list else value}, dict)
    if not isinstance(value_at(text, place), into):
        raise ValueError(f"`{'.'.join(place)}` is not {'a list' if into is list else 'an object'}")
    opening, closing = _brackets(text, place)
    items = list(_items(_bare(text), opening))
    unit = found[1] if (found := re.search(r'\n([ \t]+)"', text)) else "  "
    margin = newline + unit * len(place)
    shown = json.dumps(value, indent=unit, ensure_ascii=False)
    lines = shown.split("\n")[1:-1] if into is dict else [unit + line for line in shown.split("\n")]
    point = len(text[:closing].rstrip())
    new = "".join(margin + line for line in lines) + ("" if items or "\n" in text[point:closing] else margin)
    if not items:
        return text[:point] + new + text[point:]
    end = items[-1].end
    if "," in _blanked(_COMMENT, text)[end:closing]:
        return f"{text[:point]}{new},{text[point:]}"
    return f"{text[:end]},{text[end:point]}{new}{text[point:]}"


def remove(text: str, place: JsonPath) -> str:
    """Takes out the member at `place`, with its comma."""
    bare, commas = _bare(text), _blanked(_COMMENT, text)
    items = list(_items(bare, _brackets(text, place[:-1])[0]))
    index = max(index for index, item in enumerate(items) if item.key == place[-1])
    item = items[index]
    start, end = len(text[: item.start].rstrip()), item.end
    comma = commas.find(",", end, _skip(bare, end))
    if comma < 0 and index:
        comma = commas.find(",", items[index - 1].end)
    if comma >= end:
        text = text[:comma] + text[comma + 1 :]
    if text[start - 1] != commas[start - 1] and not text[end:].startswith(("\r", "\n")):
        start = item.start  # the line break ends a comment
    text = text[:start] + text[end:]
    return text[:comma] + text[comma + 1 :] if 0 <= comma < start else text


def remove_ours(text: str, place: JsonPath, is_ours: Callable[[Any], bool]) -> str:
    """Takes our entries out of the list or object at `place`, and with them any parents that they leave empty."""
    found = value_at(text, place)
    if not isinstance(found, dict | list):
        return text
    entries = found.items() if isinstance(found, dict) else enumerate(found)
    if not (ours := [key for key, value in entries if is_ours(value)]):
        return text
    for key in reversed(ours):
        text = remove(text, [*place, key])
    while place and not value_at(text, place) and not _holds_comment(text, place):
        text, place = remove(text, place), place[:-1]
    return text


def _holds_comment(text: str, place: JsonPath) -> bool:
    opening, closing = _brackets(text, place)
    return "/" in text[opening:closing]
