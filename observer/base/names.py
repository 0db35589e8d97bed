"""The names of the known agents, and what to say of a name that is not among them."""

import json
import os

from observer.base.files import read_if_there, write_atomic
from observer.base.paths import CARD, PENDING, agent_folder

CARD_FORMAT = 1


def _card(folder: str) -> dict[str, object]:
    """The content of the file that names a folder's agent. It is empty if that is missing or damaged."""
    try:
        card = json.loads(read_if_there(os.path.join(folder, CARD)) or b"")
    except (ValueError, OSError):
        return {}
    return card if isinstance(card, dict) else {}


def has_card(folder: str) -> bool:
    return _card(folder).keys() == {"v", "name"}


def save_card(folder: str, name: str) -> None:
    """Writes down a folder's agent, since a long name cannot be read back from its escaped form."""
    write_atomic(os.path.join(folder, CARD), json.dumps({"v": CARD_FORMAT, "name": name}, ensure_ascii=False))


def name_in(folder: str) -> str:
    """The name of the agent that a folder holds."""
    if isinstance(name := _card(folder).get("name"), str):
        return name
    from urllib.parse import unquote

    return unquote(os.path.basename(folder))


def agent_folders(home: str) -> list[str]:
    """The agents' folders, without the aliases, which are links, and the folders that a user keeps there."""
    agents = os.path.join(home, "agents")
    if not os.path.isdir(agents):
        return []
    folders = (entry.path for entry in os.scandir(agents) if entry.is_dir(follow_symlinks=False))
    return sorted(filter(_holds_an_agent, folders))


def _holds_an_agent(folder: str) -> bool:
    return any(os.path.lexists(f"{folder}/{part}") for part in ("ledger", PENDING, "seat.json")) or has_card(folder)


def aliases(home: str) -> dict[str, str]:
    """For each earlier name, the agent's present one."""
    agents = os.path.join(home, "agents")
    links = [entry for entry in os.scandir(agents) if entry.is_symlink()] if os.path.isdir(agents) else []
    if not links:
        return {}
    from urllib.parse import unquote

    return {unquote(link.name.partition("~")[0]): name_in(os.path.realpath(link.path)) for link in links}


def suggestion(home: str, name: str) -> str:
    """A clause that offers the nearest known name, or nothing if none is near."""
    from difflib import get_close_matches

    known = {each.lower(): each for each in map(name_in, agent_folders(home))}
    nearest = get_close_matches(name.lower(), known, n=1)
    return f"; did you mean `{known[nearest[0]]}`?" if nearest else ""


def unknown_name_warning(home: str, name: str) -> str | None:
    """The warning for a command that accepts a new name, since an agent need never have been watched."""
    if os.path.isdir(agent_folder(home, name)):
        return None
    return f"warning: `{name}` is not a known agent{suggestion(home, name)}"
