"""Finds a chat agent's ledger rows, manifest and snapshot in text that was pasted with the chat around it."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, cast, get_args

import msgspec

from observer.base.errors import Refused
from observer.base.notes import LONGEST_TEXT
from observer.base.paths import digest
from observer.memory.markdown import BULLET, cells, heading, keyword
from observer.memory.own_state import SHOWN_ABOVE
from observer.memory.vault.memory import moment
from observer.redaction.masking import redact
from observer.state.records import EventCode
from observer.text.words import one_line

SIZE_LIMIT = 2 << 20
_COLUMNS = ("timestamp", "event_code", "event", "importance", "needs_operator", "open_items")
_OTHER_NAMES = {
    **dict.fromkeys(("time", "date", "ts", "when", "timestamp_utc", "time_utc"), "timestamp"),
    **dict.fromkeys(("code", "type", "kind", "eventcode", "event_type"), "event_code"),
    **dict.fromkeys(("description", "summary", "text", "details"), "event"),
    "priority": "importance",
    "open": "open_items",
    "openitems": "open_items",
    "reason": "why",
    "needs": "needs_operator",
}
_KEYS = {*_COLUMNS, "why", "rejected", "active_work", "locks", "pending_operator_actions"}
_NOTHING = ("none", "null", "nothing", "no", "n_a", "nil", "empty", "false")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*[\w-]*\s*")
_KEY_VALUE = re.compile(r"""\s*(?:[-*]\s+)?[*"']*([A-Za-z][\w ]{0,30}?)[*"']*\s*[:=]\**\s*(.*)""")
_DATED = re.compile(r"[\[(]?(\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:.]+(?:Z|[+-][\d:]+)?)?)[\])]?[\s:—–-]*")
Fields = Mapping[str, Any]
Found = tuple[int, int, Fields]  # a record's line, the first line of its table or block, and its fields


class ChatEntry(msgspec.Struct):
    """One row, manifest item or snapshot from a chat. A list that is None was not given, and so changes nothing."""

    key: str
    at: float | None
    code: EventCode | None  # None: it only says how things stand
    event: str
    high: bool = False
    needs_operator: str | None = None
    open_items: list[str] | None = None
    locks: list[str] | None = None


def read_chat(text: str, name: str) -> list[ChatEntry]:
    """The entries in a pasted chat, in their order. A refusal starts with `name`."""
    lines = [re.sub(r"^(?:\s*> ?)+", "", line).replace("\xa0", " ") for line in redact(text).split("\n")]
    found = sorted([*_table_rows(lines, name), *_fenced_records(lines), *_manifest(lines)], key=lambda each: each[0])
    entries = []
    seen = Counter[tuple[int, str]]()
    for number, block, fields in found:
        if entry := _entry(fields):
            if len(entry.event) > LONGEST_TEXT:
                fault = f"an event may be at most {LONGEST_TEXT} characters"
                raise Refused(f"{name}:{number + 1}: {fault}; nothing was imported")
            seen[block, entry.key] += 1  # the same row twice in one table is two rows
            entries.append(msgspec.structs.replace(entry, key=f"{entry.key}-{seen[block, entry.key]}"))
    if not entries:
        raise Refused(f"{name} holds no ledger table, fenced rows or manifest; `tmbridge protocol` shows their form")
    return entries


def _key(name: str) -> str:
    return _OTHER_NAMES.get(keyword(name), keyword(name))


def _code(text: Any) -> EventCode | None:
    return cast(EventCode, code) if (code := keyword(str(text)).upper()) in get_args(EventCode) else None


def _table_rows(lines: list[str], name: str) -> Iterator[Found]:
    columns: list[str] = []
    block = 0
    for number, line in enumerate(lines):
        row = cells(line)
        if row is None and line.strip():
            columns = []
        if not row or line.lstrip().startswith(("{", '"')):
            continue
        names = list(map(_key, row))
        if "event" in names and len(set(names) & set(_COLUMNS)) >= 3:
            columns = names
            block = number
        elif re.match(r"[\s|:]*--", "".join(lines[number + 1 : number + 2])) and not any(map(_code, row)):
            columns = []  # the header of another table
        elif columns or (len(row) > 2 and _code(row[1])):
            fields = _by_column(row, columns or list(_COLUMNS))
            if fields.get("event") or _code(fields.get("event_code")):
                yield number, block, fields
            elif sum(map(bool, row)) > 1:
                raise Refused(f"{name}:{number + 1}: this row has no event; fix or remove it. Nothing was imported")


def _by_column(row: list[str], columns: list[str]) -> Fields:
    """A row's cells by name. Where there are too many, the event had a `|` in it."""
    while len(row) > len(columns) and not row[-1]:
        row = row[:-1]
    start = columns.index("event")
    end = start + 1 + max(len(row) - len(columns), 0)
    return dict(zip(columns, [*row[:start], " | ".join(row[start:end]), *row[end:]], strict=False))


def _fences(lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """The first line's number and the lines of each fenced block."""
    opening = ""
    start = 0
    for number, line in enumerate(lines):
        if (fence := _FENCE.fullmatch(line)) and not opening:
            opening = fence[1]
            start = number + 1
        elif fence and fence[1].startswith(opening):
            yield start, lines[start:number]
            opening = ""
    if opening or not start:  # cut off at the end, or saved without its fence
        yield start, lines[start:]


def _fenced_records(lines: list[str]) -> Iterator[Found]:
    for start, inside in _fences(lines):
        for record in list(_json_records("\n".join(inside))) or _keyed_records(inside):
            if ("event" in record and "event_code" in record) or "active_work" in record:
                yield start, start, record


def _json_records(text: str) -> Iterator[Fields]:
    """The records in a text of JSON objects: one after another, in a list, or in a list under some key."""
    decoder = json.JSONDecoder(strict=False)
    position = 0
    for opening in re.finditer(r'\{\s*"', text):
        if opening.start() >= position:
            try:
                value, end = decoder.raw_decode(text, opening.start())
            except (ValueError, RecursionError):
                continue
            if (record := {_key(key): each for key, each in value.items()}).keys() & {"event", "active_work"}:
                position = end
                yield record


def _keyed_records(lines: list[str]) -> list[Fields]:
    """The records in lines of `key: value`. A key that comes again starts the next one."""
    records: list[dict[str, Any]] = [{}]
    key = ""
    for line in lines:
        pair = _KEY_VALUE.fullmatch(line)
        bullet = BULLET.fullmatch(line)
        record = records[-1]
        if pair and _key(pair[1]) in _KEYS and not (pair[1] in ("Why", "Rejected") and key == "event"):
            if (key := _key(pair[1])) in record:
                records.append(record := {})
            record[key] = re.sub(r"^[|>][+-]?$", "", pair[2].strip())
        elif bullet and key in ("open_items", "locks", "pending_operator_actions"):
            record[key] = [*(record[key] if isinstance(record[key], list) else []), _unquoted(bullet["text"])]
        elif key and line[:1].isspace() and isinstance(record[key], str):
            record[key] = f"{record[key]} {line.strip()}".strip()
    return [
        {key: _unquoted(value) if isinstance(value, str) else value for key, value in each.items()} for each in records
    ]


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1].replace('\\"', '"') if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


def _manifest(lines: list[str]) -> Iterator[Found]:
    """The records in the bullets under a heading that names MEMORY.md or STATUS.md, up to the chat that follows."""
    found: list[tuple[int, dict[str, Any]]] = []
    section = ""
    status = dict[str, Any]()
    for number, line in enumerate(lines):
        bullet = BULLET.fullmatch(line)
        title = heading(line)
        if section == "memory" and line.startswith(("  ", "\t")) and found and "event" in found[-1][1]:
            found[-1][1]["event"] += "\n" + _continuation(line)
        elif not bullet and (file := _file_heading(line)):
            section = file
            status = {}
            if section == "status":
                found.append((number, status))
        elif section in ("status", "open_items", "locks") and title:
            section = _status_section(title)
        elif bullet and section == "memory":
            found.append((number, _memory_fields(bullet["text"])))
        elif bullet and section:
            _add_status_item(status, section, bullet)
        elif line.strip() and not _FENCE.fullmatch(line) and not (title and section == "memory"):
            section = ""
    for number, fields in found:
        if fields and keyword(fields.get("event", "-")) not in _NOTHING:
            yield number, -1, fields


def _continuation(line: str) -> str:
    bullet = BULLET.fullmatch(line)
    if bullet and re.match(r"\W*(Why|Rejected)", bullet["text"]):
        return bullet["text"]
    return line.strip()


def _file_heading(line: str) -> str:
    """`memory` or `status` if the line introduces that file, and else empty."""
    file = re.search(r"(?i)\b(memory|status)\.md\b", line)
    if file and (heading(line) or line.rstrip().endswith(":") or len(line) < 40):
        return file[1].lower()
    return ""


def _status_section(title: str) -> str:
    if "lock" in title.replace("block", ""):
        return "locks"
    return "open_items" if "open" in title else "status"


def _memory_fields(text: str) -> dict[str, Any]:
    text = text.replace("**", "")
    timestamp = ""
    if dated := _DATED.match(text):
        timestamp = dated[1]
        text = text[dated.end() :]
    return {"event": text, "timestamp": timestamp, "event_code": "STATE_CHANGE", "importance": "high"}


def _add_status_item(status: dict[str, Any], section: str, bullet: re.Match[str]) -> None:
    """Adds a bullet of STATUS.md to the locks or the open items, as its section or its own label says."""
    key = section
    items = [bullet["text"]]
    if label := re.match(r"(?i)\W*(locks?|open(?: items?)?)\W*:\**\s*", bullet["text"]):
        key = "locks" if label[1].lower().startswith("lock") else "open_items"
        items = _items(bullet["text"][label.end() :]) or []
    if (bullet["box"] or "").lower() != "x" and (key != "status" or bullet["box"] is not None):
        status.setdefault("locks" if key == "locks" else "open_items", []).extend(items)


def _items(value: Any) -> list[str] | None:
    """The items in a cell or a field. None if it gives no list, which is not the same as an empty one."""
    if isinstance(value, str) and (keyword(value) or value.strip() == "[]"):
        value = _split_items(value)
    if not isinstance(value, list):
        return None
    items = [one_line(str(item)).removeprefix("- ") for item in value]
    if any(map(_is_placeholder, items)):
        return None
    return [item for item in items if keyword(item) not in ("", *_NOTHING)]


def _split_items(text: str) -> list[str]:
    if not (text.startswith("[") and text.endswith("]")):
        return re.split(r";|<br ?/?>", text)
    if text.startswith('["') and (quoted := re.findall(r'"((?:[^"\\]|\\.)*)"', text)):
        return [each.replace('\\"', '"') for each in quoted]
    return [_unquoted(each) for each in re.split("[;,]", text[1:-1])]


def _is_placeholder(text: str) -> bool:
    """Whether a text is from the protocol's own examples, which are often pasted along."""
    return bool(re.fullmatch(r"<[^<>]*>|<date> .*|<all that are open.*", text.strip(), re.DOTALL))


def _bare(fields: Fields, key: str) -> str:
    return str(fields.get(key) or "").strip("`* ")


def _reasons(fields: Fields) -> str:
    return "".join(
        f" {key.capitalize()}: {fields[key]}" for key in ("why", "rejected") if keyword(str(fields.get(key) or ""))
    )


def _entry(fields: Fields) -> ChatEntry | None:
    event = re.sub(r"<br ?/?>", "\n", str(fields.get("event") or fields.get("active_work") or "")).strip()
    given = _bare(fields, "event_code")
    time = _bare(fields, "timestamp")
    items = _items(fields.get("open_items"))
    locks = _items(fields.get("locks"))
    if event == SHOWN_ABOVE:
        event = ""
    if items and SHOWN_ABOVE in items:
        items = None  # a warm start's list is not the whole of it
    if _is_placeholder(event) or not (event or given or items is not None or locks is not None):
        return None
    event += _reasons(fields)
    code = _code(given) or ("STATE_CHANGE" if "event" in fields else None)
    if given and not _code(given):
        event = f"{given.capitalize()}: {event}"
    at = moment(re.sub(r"\s*UTC$", "", time))
    needs = keyword(str(fields.get("needs_operator") or ""))
    key = digest(repr((at or time, code, keyword(event), *(() if code else (items, locks)))))
    high = keyword(str(fields.get("importance"))) in ("high", "critical")
    return ChatEntry(key, at, code, event, high, None if needs in ("", *_NOTHING) else needs.upper()[:20], items, locks)
