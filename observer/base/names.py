"""The names of the known agents, and what to say of a name that is not among them."""

import json
import os

from observer.base.files import read_if_there
from observer.base.paths import CARD, agent_folder


def name_in(folder: str) -> str:
    """The name of the agent that a folder holds."""
    try:
        name = json.loads(read_if_there(os.path.join(folder, CARD)) or b"")["name"]
    except (ValueError, KeyError, TypeError):
        name = None
    if isinstance(name, str):
        return name
    from urllib.parse import unquote

    return unquote(os.path.basename(folder))


def agent_folders(home: str) -> list[str]:
    """Without the aliases, which are links."""
    agents = os.path.join(home, "agents")
    if not os.path.isdir(agents):
        return []
    return sorted(entry.path for entry in os.scandir(agents) if entry.is_dir(follow_symlinks=False))


def suggestion(home: str, name: str) -> str:
    """A clause that offers the nearest known name, or nothing if none is near."""
    from difflib import get_close_matches

    known = {each.lower(): each for each in map(name_in, agent_folders(home))}
    nearest = get_close_matches(name.lower(), known, n=1)
    return f"; did you mean `{known[nearest[0]]}`?" if nearest else ""


def unknown_name_warning(home: str, name: str) -> str | None:
    """For a command that accepts a new name, since an agent need never have been watched."""
    if os.path.isdir(agent_folder(home, name)):
        return None
    return f"warning: `{name}` is not a known agent{suggestion(home, name)}"
