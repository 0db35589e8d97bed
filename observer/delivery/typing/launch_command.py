"""The command line with which to start an agent afresh. Pure."""

from __future__ import annotations

from collections.abc import Sequence

from observer.base.lineage import program_places
from observer.sources.command_lines import flagged_words
from triggers.profile import Profile


def fresh_command(command: Sequence[str], profile: Profile) -> list[str]:
    """Without its launch prompt, which would be obeyed again, and its resume flags, which bring the full context back."""
    launch = profile.launch
    words = list(command)
    named = (place for place in program_places(words) if profile.process and profile.process.search(words[place]))
    start = next(named, 0) + 1
    kept = words[:start]
    if launch.subcommand:
        kept.append(launch.subcommand)
    for flag, word in flagged_words(words[start:], launch):
        if flag not in launch.drop and (flag or launch.words == "paths"):
            kept.append(word)
    return kept
