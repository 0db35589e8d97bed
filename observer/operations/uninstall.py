"""Takes us out of an agent program's settings, and deletes the memory."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from observer.base.errors import Refused
from observer.base.names import has_card
from observer.base.paths import CARD, SEARCH_INDEX, models_folder
from observer.delivery import standing_file
from observer.delivery.settings.changes import SettingsEdit, apply, to_disconnect
from observer.delivery.settings.connector import Connector
from observer.memory.lost import NOTICE
from observer.memory.recall.model_files import MODEL
from observer.memory.vault.index import INDEX, loose_lines
from observer.memory.vault.repository import VERSION_FILE
from observer.sources.git import GitError, git
from observer.store.agents import agent_names, load_agent
from observer.store.locks import DAEMON, WRITER, Lock

_AT_THE_TOP = (
    "declined-programs",
    "merging.json",
    "purged.json",
    "vault.busy",
    "daemon.sock",
    "vault.lock",
    "restore.lock",
    NOTICE,
    WRITER,
    DAEMON,
)
_NOTE = r"pending/\d+-[0-9a-f]{12}\.json"
_OF_AN_AGENT = re.compile(
    r"(merged/[^/]+/)*("
    r"(agent|seat|snapshot)\.json|(HANDSHAKE|MANIFEST|STATE)\.md|CLAIMS\.txt|screen_now\.txt|"
    r"given-without-daemon|(reboot|typing)\.lock"
    r"|capture\.log(\.\d+)?|block-[0-9a-f]{16}\.(md|path)|ledger/\d{6,}\.jsonl(\.gz)?|history/[\dT-]+Z-\d+-\w+\.md"
    r"|projects/[^/]*-[0-9a-f]{16}/(HANDSHAKE\.md|WARM_START\.md|last_request\.json)|(aside|pending)/[^/]+)"
)
_MEMORY = re.compile(r"---\n(?:(?!---).*\n)*? *wording: ")
_LARGEST_MARKED = 16 << 20


def files_in(folder: Path) -> Iterator[Path]:
    """All that is not a folder, at any depth. A link counts as a file."""
    if folder.is_dir() and not folder.is_symlink():
        for path in sorted(folder.iterdir()):
            if path.is_dir() and not path.is_symlink():
                yield from files_in(path)
            else:
                yield path


def own_files(home: Path) -> list[Path]:
    """The files in the state folder that are provably ours.

    Each mark comes after the files that it vouches for, so that a deletion which is cut short can be run again.
    """
    marked = [
        *_agents(home / "agents"),
        *_vault(home / "vault"),
        *(path for path in files_in(home / "charters") if _text(path).startswith("<!-- tmbridge charter ")),
        *(path for path in files_in(home / "cache") if path.match(f"cache/{SEARCH_INDEX}") and not path.is_symlink()),
    ]
    marked.sort(key=lambda path: path.name in (CARD, VERSION_FILE))
    return marked + [path for name in _AT_THE_TOP if (path := home / name).is_socket() or _is_plain(path)]


def _agents(agents: Path) -> Iterator[Path]:
    if agents.is_symlink() or not agents.is_dir():
        return
    ours = set()
    for folder in agents.iterdir():
        known = _OF_AN_AGENT if has_card(str(folder)) else re.compile(_NOTE)  # a note may come before any card
        for path in files_in(folder):
            if _is_plain(path) and known.fullmatch(_final_name(path).relative_to(folder).as_posix()):
                ours.add(folder.resolve())
                yield path
    for alias in agents.iterdir():
        if alias.is_symlink() and "/" not in os.readlink(alias) and Path(os.path.realpath(alias)) in ours:
            yield alias


def _final_name(path: Path) -> Path:
    """The file that a killed writer's leftover was to become."""
    return path.with_name(re.sub(r"^\.(\w.*)\.tmp$", r"\1", path.name))


def _vault(vault: Path) -> Iterator[Path]:
    if vault.is_symlink() or not _text(vault / VERSION_FILE).strip().isdigit():
        return
    own_history = _is_our_repository(vault)
    for path in files_in(vault):
        if path.is_relative_to(vault / ".git"):
            ours = own_history
        elif path.name == INDEX:
            ours = _is_plain(path) and not loose_lines(_text(path))
        elif path.name == ".gitattributes":
            ours = _text(path).split() == [INDEX, "merge=union"]
        else:
            ours = path.name == VERSION_FILE or bool(_MEMORY.match(_text(path)))
        if ours:
            yield path


def _is_our_repository(vault: Path) -> bool:
    try:
        return git(str(vault), "log", "--all", "--max-parents=0", "--format=%s").strip() == "Start the vault"
    except GitError:
        return False


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _text(path: Path) -> str:
    if _is_plain(path) and path.stat().st_size <= _LARGEST_MARKED:
        return path.read_text(encoding="utf-8", errors="replace")
    return ""


def disconnect_program(home: str, connector: Connector) -> list[SettingsEdit]:
    """Takes us out of a program's settings and standing files, and returns the edits to its settings."""
    changes = to_disconnect(connector)
    apply(changes)
    if connector.standing_file:
        states = [load_agent(home, name).state for name in agent_names(home)]
        folders = [folder for state in states for folder in (*state.capsules, state.seat.folder if state.seat else "")]
        for folder in {os.getcwd(), *filter(None, folders)}:
            standing_file.remove(folder, connector.standing_file)
    return changes


def purge(home: str) -> list[str]:
    """Deletes our files from the state folder, and the downloaded model. Returns what is left in that folder."""
    root = Path(home).resolve()
    if root.is_dir():
        with ExitStack() as held:
            for lock in (Lock(home, DAEMON), Lock(home, WRITER)):
                if not lock.take():
                    raise Refused("the memory stays: a daemon or a command is using it; stop that, and run this again")
                held.callback(lock.release)
            _delete(own_files(root), root)
    _delete_model(Path(models_folder()))
    with suppress(OSError):
        os.rmdir(home)
    return _left_in(root)


def _delete_model(models: Path) -> None:
    name = f"models--{MODEL.replace('/', '--')}"
    if not models.is_symlink():
        marks = [path for path in (models / "download-failed", models / "CACHEDIR.TAG") if path.is_file()]
        _delete([*files_in(models / name), *files_in(models / ".locks" / name), *marks], models.parent.parent)


def _delete(files: list[Path], root: Path) -> None:
    """Deletes the files, and the folders below `root` in which they leave no file."""
    for path in files:
        path.unlink(missing_ok=True)
    folders = {folder for path in files for folder in path.parents if root in folder.parents}
    for folder in sorted(folders, reverse=True):
        if not any(files_in(folder)):
            for inner, _, _ in os.walk(folder, topdown=False):
                os.rmdir(inner)


def _left_in(root: Path) -> list[str]:
    """What is left in the state folder: each entry, and one level deeper in the folders that have our names."""
    left: list[Path] = []
    for path in sorted(root.glob("*")):
        shared = path.name in ("agents", "vault", "charters", "cache") and not path.is_symlink()
        left += (sorted(path.glob("*")) if shared else []) or [path]
    return [str(path.relative_to(root)) for path in left]
