"""The command line with which to start an agent afresh. Pure."""

from __future__ import annotations

from collections.abc import Sequence

from observer.base.lineage import program_places
from triggers.profile import Profile


def fresh_command(command: Sequence[str], profile: Profile) -> list[str]:
    """Without its launch prompt, which would be obeyed again, and its resume flags, which bring the full context back."""
    launch = profile.launch
    words = list(command)
    named = (place for place in program_places(words) if profile.process and profile.process.search(words[place]))
    start = next(named, 0) + 1
    kept = words[:start]
    flag = ""
    values = 0
    for word in words[start:]:
        if word == "--":
            break
        if word.startswith("-") and " " not in word.partition("=")[0]:
            flag = word.partition("=")[0]
            values = 1 if "=" in word else 0
            if flag not in launch.drop:
                kept.append(word)
        elif flag and flag not in launch.switches and _is_value(word, values, flag in launch.lists):
            if flag not in launch.drop:
                kept.append(word)
            values += 1
        else:
            if launch.words == "paths":
                kept.append(word)
            flag = ""
    return kept


def _is_value(word: str, earlier: int, takes_many: bool) -> bool:
    return not earlier or (takes_many and " " not in word.partition("(")[0])
