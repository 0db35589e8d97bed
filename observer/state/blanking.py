"""Blanks words in a stored record. Every field is blanked unless it is listed here, so a new one is covered."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin

from msgspec import Struct, structs

from observer.state.forgetting import PURGED, without_purged
from observer.state.records import Claim, Origin, Tombstone

T = TypeVar("T")
Blank = Callable[[str], str]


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
            command, wrapper = (_without_prompt(words, prompts) for words in (value.command, value.wrapper))
            return structs.replace(value, command=command, wrapper=wrapper)
        if isinstance(value, list | tuple | set):
            return type(value)(map(walk, value))
        if isinstance(value, dict):  # plain keys may be words too
            return {key: walk(item) for key, item in value.items() if _is_filed_by_id(item)}
        return _with_fields(value, walk, _RELAUNCH) if isinstance(value, Struct) else value

    result: T = walk(record)
    return result


def without_purged_texts(record: T, stones: Sequence[Tombstone]) -> T:
    purged = [stone for stone in stones if stone.purged and stone.length]
    return blanked(record, lambda text: without_purged(text, purged)) if purged else record


def _is_filed_by_id(item: Any) -> bool:
    return isinstance(item, Struct) and not isinstance(item, Claim)


def _with_fields(record: Struct, walk: Callable[[Any], Any], kept: Collection[str]) -> Struct:
    changes = {}
    for name, qualified in _free_fields(type(record)):
        if qualified not in kept and (before := getattr(record, name)) and (after := walk(before)) != before:
            changes[name] = after
    return structs.replace(record, **changes) if changes else record


@cache
def _free_fields(record: type[Struct]) -> list[tuple[str, str]]:
    """Those whose type is no fixed choice of words."""
    return [
        (field.name, f"{record.__name__}.{field.name}")
        for field in structs.fields(record)
        if not any(get_origin(each) is Literal for each in (field.type, *get_args(field.type)[:1]))
        or get_origin(field.type) is dict
    ]


def _withholding(origin: Origin, blank: Blank) -> Origin:
    """A relaunch must not get half of a value."""
    gone = [name for name, value in origin.variables if blank(f"{name}={value}") != f"{name}={value}"]
    if not gone:
        return origin
    variables = tuple(pair for pair in origin.variables if pair[0] not in gone)
    return structs.replace(origin, variables=variables, withheld=(*origin.withheld, *gone))


def _without_prompt(words: tuple[str, ...], prompts: Collection[str]) -> tuple[str, ...]:
    """A prompt is one word, a flag's value, or all the last words."""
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
