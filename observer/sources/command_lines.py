"""Reads a command line word by word: which agent program it runs, if any, and which flag each word belongs to."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator, Sequence

from observer.base.lineage import program_places
from triggers.profile import Launch, Profile


def program_of(command: list[str], profiles: Iterable[Profile]) -> Profile | None:
    places = program_places(command)
    for profile in profiles:
        for place in places:
            if profile.process and profile.process.search(command[place]):
                return profile if _starts_agent(command[place + 1 :], profile) else None
    return None


def _starts_agent(arguments: list[str], profile: Profile) -> bool:
    if profile.not_agent and profile.not_agent.match(shlex.join(arguments)):
        return False
    words = list(flagged_words(arguments, profile.launch))
    subcommand = next((word for flag, word in words if not flag), "")
    return {subcommand, *(flag for flag, _ in words)}.isdisjoint(profile.other_commands)


def flagged_words(arguments: Sequence[str], launch: Launch) -> Iterator[tuple[str, str]]:
    """Each word before `--`, after the flag that it is or whose value it is. A word that stands alone has no flag."""
    flag = ""
    values = 0
    for word in arguments:
        if word == "--":
            return
        if word.startswith("-") and " " not in word.partition("=")[0]:
            flag = word.partition("=")[0]
            values = 1 if "=" in word else 0
        elif flag and flag not in launch.switches and _is_value(word, values, flag in launch.lists):
            values += 1
        else:
            flag = ""
        yield flag, word


def _is_value(word: str, earlier: int, takes_many: bool) -> bool:
    return not earlier or (takes_many and " " not in word.partition("(")[0])
