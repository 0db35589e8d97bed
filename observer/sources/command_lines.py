"""Tells from a command line which agent program it runs, if any."""

from __future__ import annotations

from collections.abc import Iterable

from observer.base.lineage import program_places
from triggers.profile import Profile


def program_of(command: list[str], profiles: Iterable[Profile]) -> Profile | None:
    places = program_places(command)
    for profile in profiles:
        for place in places:
            if profile.process and profile.process.search(command[place]):
                arguments = " ".join(command[place + 1 :])
                return None if profile.not_agent and profile.not_agent.match(arguments) else profile
    return None
