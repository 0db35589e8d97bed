"""Reads a command line word by word: which agent program it runs, if any, and which flag each word belongs to."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from observer.base.lineage import program_places
from triggers.profile import LaunchSyntax, Profile


def program_of(command: list[str], profiles: Iterable[Profile]) -> Profile | None:
    """The profile of the agent that a command starts, if it starts one."""
    places = program_places(command)
    for profile in profiles:
        if (place := _place_of(profile, command, places)) is not None:
            return profile if _starts_agent(command[place + 1 :], profile) else None
    return None


def _place_of(profile: Profile, command: Sequence[str], places: Iterable[int]) -> int | None:
    return next((place for place in places if profile.process and profile.process.search(command[place])), None)


def is_one_off(command: Sequence[str], profile: Profile) -> bool:
    """Whether a command starts the program to do one job and end, with nobody at its prompt."""
    place = _place_of(profile, command, program_places(list(command))) or 0
    arguments = command[place + 1 :]
    launch = profile.launch
    names = names_in(arguments, launch)
    if not names.isdisjoint(launch.one_off):
        return True
    if launch.interactive and names.isdisjoint(launch.interactive):
        return any(word.stands_alone for word in words_of(arguments, launch))
    return False


def _starts_agent(arguments: list[str], profile: Profile) -> bool:
    if profile.not_agent and profile.not_agent.match(shlex.join(arguments)):
        return False
    return names_in(arguments, profile.launch).isdisjoint(profile.other_commands)


class Word(NamedTuple):
    """One word of a command line, and the part that it plays."""

    text: str
    flags: tuple[str, ...] = ()  # those that it is: several, if it is a cluster such as `-yc`
    value_of: str = ""
    doubtful: bool = False  # it stands alone, unless the flag before it takes more values than the profile knows

    @property
    def stands_alone(self) -> bool:
        return not (self.flags or self.value_of)


def names_in(arguments: Sequence[str], launch: LaunchSyntax) -> set[str]:
    """The flags, and the first word that stands alone before any `--`, which may be a subcommand."""
    words = list(words_of(arguments[: [*arguments, "--"].index("--")], launch))
    return {flag for word in words for flag in word.flags} | {*[word.text for word in words if word.stands_alone][:1]}


def words_of(arguments: Sequence[str], launch: LaunchSyntax) -> Iterator[Word]:
    """Each argument, with the part that it plays."""
    flag = ""  # the one that may take the next word as a value
    has_value = flags_ended = False
    for text in arguments:
        name = text.partition("=")[0]
        if not flags_ended and text.startswith("-") and text != "-" and " " not in name:
            flags, has_value = _flags_in(text, launch)
            flags_ended = text == "--"
            flag = "" if flags_ended or has_value else flags[-1]
            yield Word(text, flags)
        elif flag and _takes(flag, text, has_value, launch):
            has_value = True
            yield Word(text, value_of=flag)
        else:
            yield Word(text, doubtful=bool(flag) and flag not in (*launch.switches, *launch.drop))


def _flags_in(text: str, launch: LaunchSyntax) -> tuple[tuple[str, ...], bool]:
    """The flags in a word, and whether the last one's value is in it too. In a cluster only the last can have one."""
    name, equals, _ = text.partition("=")
    if text.startswith("--") or name in (*launch.switches, *launch.drop, *launch.lists):
        return (name,), bool(equals)
    flags = []
    for letter in name[1:]:
        flags.append(f"-{letter}")
        if flags[-1] not in launch.switches:
            break
    return tuple(flags) or (name,), len(text) > len(flags) + 1


def _takes(flag: str, text: str, has_value: bool, launch: LaunchSyntax) -> bool:
    if flag in launch.switches:
        return not has_value and text in ("true", "false")
    return not has_value or flag in launch.lists
