"""`tmbridge note`, before Typer is imported. Anything unusual is left to the full command, which explains it."""

import os
import sys

from observer.agents.caller import who_calls
from observer.base.names import unknown_name_warning
from observer.base.notes import drop_note, named
from observer.base.paths import state_home
from observer.base.project import project_of
from observer.base.seats import agent_of_project


def note(kind: str, text: str, why: str = "", rejected: str = "", agent: str | None = None) -> str:
    """Drops a note, and returns what to tell its author."""
    home = state_home()
    caller = who_calls(home)
    if agent is None and caller.is_person and not caller.name:
        caller = caller._replace(name=agent_of_project(home, project_of(os.getcwd())))
    name = named(agent, caller)
    if caller.pid and name != caller.name:
        from observer.operations.ownership import require_own

        require_own(home, caller, name)
    warning = unknown_name_warning(home, name) if name != caller.name else None
    told = drop_note(home, name, caller, kind, text, why, rejected)
    if warning:
        print(warning, file=sys.stderr)
    if caller.is_person:
        from observer.cli.notes import bank_own

        told += bank_own(name, kind.lower())
    return told


def try_note(arguments: list[str]) -> bool:
    """Makes the note if the arguments are plain, and says whether it did."""
    words = []
    options = {}
    rest = iter(arguments)
    for word in rest:
        flag, equals, value = word.partition("=")
        if flag in ("--why", "--rejected", "--agent") and flag[2:] not in options:
            if (given := value if equals else next(rest, None)) is None:
                return False
            options[flag[2:]] = given
        elif word.startswith("-") and " " not in word:
            return False
        else:
            words.append(word)
    if len(words) != 2:
        return False
    print(note(words[0], words[1], **options))
    return True
