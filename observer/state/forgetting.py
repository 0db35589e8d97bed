"""Keeps forgotten words out without keeping the words: a tombstone holds only their length and checksum."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin

from msgspec import Struct, structs

from observer.state.records import Claim, Fact, Origin, Row, Tombstone, seconds

FORGOTTEN, PURGED = "[forgotten]", "[purged]"
# What a wrap, a gutter or the capture log's own prefix can put into the middle of a text.
_BETWEEN = r"(?:\n\d{4}-\d\d-\d\dT[\d:.+]+ \||\n[a-z -]*>|[\s│┃…])"
_ITEM = re.compile(r"- |\d+\. |Oldest first")  # with the indented rows under it
_KEPT = re.compile(f"{_BETWEEN}*+(.)", re.DOTALL)
T = TypeVar("T")
Blank = Callable[[str], str]


def _without_gaps(text: str) -> str:
    return re.sub(f"{_BETWEEN}+", "", text)


def _squashed(text: str) -> str:
    """The form of a text that a tombstone's length and checksum are taken from."""
    return _without_gaps(text).lower()


def tombstone_for(text: str, at: float, purged: bool) -> Tombstone:
    """The record by which a forgotten text is recognised without being kept. An empty text stands for everything."""
    words = _squashed(text)
    return Tombstone(len(words), zlib.crc32(words.encode("utf-32-le", "replace")), at, purged)


def _places(squashed: str, stone: Tombstone) -> Iterator[int]:
    """Where a tombstone's text starts in a squashed text."""
    data = memoryview(squashed.encode("utf-32-le", "replace"))
    size = stone.length * 4
    return (at // 4 for at in range(0, len(data) - size + 1, 4) if zlib.crc32(data[at : at + size]) == stone.checksum)


def is_forgotten(text: str, said_at: float, stones: Sequence[Tombstone]) -> bool:
    """Whether a text holds something that was forgotten after it was said. What is said again counts anew."""
    relevant = [stone for stone in stones if said_at <= stone.at]
    squashed = _squashed(text) if relevant else ""
    return any(next(_places(squashed, stone), None) is not None for stone in relevant)


def covers(fact: Fact, stones: Sequence[Tombstone]) -> bool:
    """Whether any of a fact's words were forgotten."""
    if not stones:
        return False
    return is_forgotten(
        f"{fact.text} {fact.detail} {fact.why} {fact.rejected} {fact.key} {fact.whole}", fact.at, stones
    )


def without_purged(text: str, stones: Sequence[Tombstone]) -> str:
    """The text with all that was purged taken out. A purged secret may still be on the screen, or be said again."""
    for stone in stones:
        if stone.purged and stone.length and (places := list(_places(_squashed(text), stone))):
            text = _cut_out(text, places, stone.length)
    return text


def _cut_out(text: str, places: list[int], length: int) -> str:
    """Replaces stretches of a text, which are given by their places in its squashed form."""
    # A letter such as `İ` is two characters in lower case.
    offsets = [match.start(1) for match in _KEPT.finditer(text) for _ in match[1].lower()]
    parts = []
    done = 0
    for place in places:
        if offsets[place] >= done:  # else it overlaps the last one
            parts += [text[done : offsets[place]], PURGED]
        done = offsets[place + length - 1] + 1
    return "".join(parts) + text[done:]


def purge_pattern(text: str) -> re.Pattern[str]:
    """Finds a text in a record's field, in any case and however it is spaced."""
    return re.compile(f"{_BETWEEN}*+".join(map(re.escape, _without_gaps(text))), re.IGNORECASE)


def stored_pattern(texts: Iterable[str]) -> re.Pattern[str]:
    """Finds any of the texts as a file may have it: wrapped, escaped for JSON, or escaped in a name."""
    between = rf"(?:{_BETWEEN}|\\+[nrt]|%20)*"
    choices = (between.join(map(_escapes, _without_gaps(text))) for text in sorted(texts))
    return re.compile("|".join(choices), re.IGNORECASE)


def _escapes(character: str) -> str:
    """A pattern for each way in which a file may spell a character."""
    if character.isascii() and character.isalnum():
        return character
    forms = {character, f"\\{character}", f"\\u{ord(character):04x}"}
    for each in (character, character.lower(), character.upper()):
        forms |= {json.dumps(each)[1:-1], "".join(f"%{byte:02x}" for byte in each.encode(errors="replace"))}
    return f"(?:{'|'.join(map(re.escape, sorted(forms, key=len, reverse=True)))})"


def forgotten_lines(lines: Sequence[tuple[float, str]], stones: Sequence[Tombstone]) -> set[int]:
    """The places of the dated lines that hold a forgotten text, or a part of one that was wrapped."""
    squashed = [_squashed(text) for _, text in lines]
    owners = [place for place, words in enumerate(squashed) for _ in words]
    hidden = set()
    for stone in stones:
        if stone.length:
            holding = {place for at in _places("".join(squashed), stone) for place in owners[at : at + stone.length]}
        else:
            holding = set(range(len(lines)))
        hidden |= {place for place in holding if lines[place][0] <= stone.at}
    return hidden


def shown_row(row: Row, stones: Sequence[Tombstone]) -> Row:
    """A ledger row as any command shows it: without what was forgotten since."""
    at = seconds(row.timestamp)
    if not any(at <= stone.at for stone in stones) or row.data.tombstone:
        return row
    kept = [fact for fact in row.data.add if not covers(fact, stones)]
    data = structs.replace(row.data, add=kept, transcript=None, child=None, restored=None, handover=None)
    if data.seat and is_forgotten(" ".join(data.seat.origin.command), at, stones):
        data.seat = structs.replace(data.seat, origin=Origin())
    if data.episode and is_forgotten(data.episode.text, data.episode.at, stones):
        data.episode = structs.replace(data.episode, text=FORGOTTEN)
    if data.note and not kept:
        data.note = structs.replace(data.note, filing={})  # a proposed memory stands there whole
    # An imported row may have a chat agent's words in its sentence alone.
    sentence_is_gone = row.author == "agent" and not row.data.add and is_forgotten(row.event, at, stones)
    is_changed = sentence_is_gone or kept != row.data.add or data.episode != row.data.episode
    items = [item for item in row.open_items if not item.endswith("…") and not is_forgotten(item, at, stones)]
    return structs.replace(row, data=data, open_items=items, event=FORGOTTEN if is_changed else row.event)


def shown_handshake(text: str, written_at: float, stones: Sequence[Tombstone]) -> str:
    """An earlier handshake without the entries that hold something that was forgotten since."""
    entries = re.split(r"\n(?! )", text)
    return "\n".join(entry for entry in entries if not (_ITEM.match(entry) and is_forgotten(entry, written_at, stones)))


def _named(**fields: str) -> frozenset[str]:
    return frozenset(f"{record}.{field}" for record, names in fields.items() for field in names.split())


# Ids, checksums, times and words of our own. They hold nobody's text.
MADE_BY_US = _named(
    Row="timestamp author",
    Data="retire over_cap dropped_rule request",
    Fact="id tag",
    Episode="rule resets_at",
    Seat="server pane window pane_index layout",
    Noted="file head",
    Banked="notes observed",
    Capsule="known_head noted_head over_cap episode_counts",
    AgentState="requests folded reviewed",
)
# These tie an agent to its project, its pane and its transcript. A text in one of them can only be reported.
STRUCTURE = MADE_BY_US | _named(
    Row="project session",
    Fact="session",
    Seat="program project session socket tmux_session folder",
    Origin="program",
    Cursor="path session",
    Delivery="program session",
    Unbanked="project",
    Claim="project",
    Capsule="project session",
    AgentState="name",
)
# What a purge of everything leaves as well: the way to start the agent again. An origin has its own rule.
_RELAUNCH = STRUCTURE | _named(Row="needs_operator", Seat="window_name")


def blanked(record: T, blank: Blank, kept: Collection[str] = STRUCTURE) -> T:
    """A copy with `blank` applied to each text, or the record itself if that changes nothing."""

    def walk(value: Any) -> Any:
        if isinstance(value, str):
            return blank(value)
        if isinstance(value, list | tuple | set):
            return type(value)(map(walk, value))
        if isinstance(value, dict):
            return {key if _is_filed_by_id(item) else blank(key): walk(item) for key, item in value.items()}
        if isinstance(value, Origin):
            value = _withholding(value, blank)
        return _with_fields(value, walk, kept) if isinstance(value, Struct) else value

    result: T = walk(record)
    return result


def emptied(record: T, prompts: Collection[str]) -> T:
    """A copy with all its words blanked. Of a command, only those go that are one of the `prompts`, without spaces."""

    def walk(value: Any) -> Any:
        if isinstance(value, str):
            return value and PURGED
        if isinstance(value, Origin):
            command = _without_prompt(value.command, prompts)
            return structs.replace(value, command=command, wrapper=_without_prompt(value.wrapper, prompts))
        if isinstance(value, list | tuple | set):
            return type(value)(map(walk, value))
        if isinstance(value, dict):  # plain keys may be words too
            return {key: walk(item) for key, item in value.items() if _is_filed_by_id(item)}
        return _with_fields(value, walk, _RELAUNCH) if isinstance(value, Struct) else value

    result: T = walk(record)
    return result


def without_purged_texts(record: T, stones: Sequence[Tombstone]) -> T:
    """A record with every purged text blanked in it."""
    purged = [stone for stone in stones if stone.purged and stone.length]
    return blanked(record, lambda text: without_purged(text, purged)) if purged else record


def _is_filed_by_id(item: Any) -> bool:
    """Whether a dict's item has an id of ours as its key. Other keys, such as a claim's path, may be words."""
    return isinstance(item, Struct) and not isinstance(item, Claim)


def _with_fields(record: Struct, walk: Callable[[Any], Any], kept: Collection[str]) -> Struct:
    """A copy of a record with `walk` applied to each field that is not `kept`."""
    changes = {}
    for name, qualified in _free_fields(type(record)):
        if qualified not in kept and (before := getattr(record, name)) and (after := walk(before)) != before:
            changes[name] = after
    return structs.replace(record, **changes) if changes else record


@cache
def _free_fields(record: type[Struct]) -> list[tuple[str, str]]:
    """The plain and the qualified name of each field whose type is no fixed choice of words."""
    return [
        (field.name, f"{record.__name__}.{field.name}")
        for field in structs.fields(record)
        if not any(get_origin(each) is Literal for each in (field.type, *get_args(field.type)[:1]))
        or get_origin(field.type) is dict
    ]


def _withholding(origin: Origin, blank: Blank) -> Origin:
    """An origin without the variables that `blank` would change. A relaunch must not get half of a value."""
    gone = [name for name, value in origin.variables if blank(f"{name}={value}") != f"{name}={value}"]
    if not gone:
        return origin
    variables = tuple(pair for pair in origin.variables if pair[0] not in gone)
    return structs.replace(origin, variables=variables, withheld=(*origin.withheld, *gone))


def _without_prompt(words: tuple[str, ...], prompts: Collection[str]) -> tuple[str, ...]:
    """A command with its prompt blanked. A prompt is one word, a flag's value, or all the last words."""
    kept = list(words)
    for place, word in enumerate(words[1:], 1):
        flag, _, value = word.partition("=")
        if "".join("".join(words[place:]).split()) in prompts:
            return (*kept[:place], PURGED)
        if "".join(word.split()) in prompts:
            kept[place] = PURGED
        elif flag.startswith("-") and "".join(value.split()) in prompts:
            kept[place] = f"{flag}={PURGED}"
    return tuple(kept)
