"""The paths of our files and folders. Plain strings and `os.path`, because the hook cannot afford `pathlib`."""

import os
import zlib

HANDSHAKE = "HANDSHAKE.md"
WARM_START = "WARM_START.md"
MANIFEST = "MANIFEST.md"
CLAIMS = "CLAIMS.txt"
OWN_STATE = "STATE.md"
CARD = "agent.json"
PENDING = "pending"
ASIDE = "aside"
SEARCH_INDEX = "recall-[0-9]*.db*"  # in the cache folder: of any format, and with SQLite's own files
SOCKET_PATH_LIMIT = 100  # bytes; a Unix socket's address holds 104 on macOS
_PLAIN = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.")
_LONGEST_NAME = 120


def xdg(variable: str, default: str) -> str:
    folder = os.environ.get(variable, "")
    return folder if os.path.isabs(folder) else os.path.expanduser(default)


def state_home() -> str:
    chosen = os.path.expanduser(os.environ.get("TMBRIDGE_HOME", ""))
    return os.path.abspath(chosen or os.path.join(xdg("XDG_STATE_HOME", "~/.local/state"), "tmbridge"))


def default_config() -> str:
    return os.path.join(xdg("XDG_CONFIG_HOME", "~/.config"), "tmbridge", "config.yaml")


def digest(text: str) -> str:
    """A short checksum, for names and ids. It is not cryptographic."""
    data = text.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.crc32(data[::-1]):08x}"


def escaped(name: str) -> str:
    """A name as one path component. Different names give different components."""
    text = name
    if not _PLAIN.issuperset(name):
        text = "".join(c if c in _PLAIN else "".join(f"%{byte:02X}" for byte in os.fsencode(c)) for c in name)
    if text.startswith("."):
        text = "%2E" + text[1:]
    return text if 0 < len(text) <= _LONGEST_NAME else _with_digest(text, name)


def _with_digest(component: str, name: str) -> str:
    return f"{component[: _LONGEST_NAME - 20]}~{digest(name)}"


def agent_folder(home: str, name: str) -> str:
    """An agent's folder.

    On a file system that ignores case, a name that could share its folder with another gets a digest as well.
    """
    agents = os.path.join(home, "agents")
    component = escaped(name)
    usual = os.path.join(agents, component)
    distinct = os.path.join(agents, _with_digest(component, name))
    if os.path.lexists(distinct):
        return distinct
    if not _ignores_case(home):
        return usual
    if os.path.lexists(usual):  # whoever has it keeps it
        return usual if component in os.listdir(agents) else distinct
    return usual if name == name.lower() else distinct


def _ignores_case(folder: str) -> bool:
    parent, name = os.path.split(folder)
    return name != name.swapcase() and os.path.lexists(os.path.join(parent, name.swapcase()))


def project_key(project: str) -> str:
    return f"{escaped(os.path.basename(project))[:40]}-{digest(project)}"


def project_folder(home: str, name: str, project: str) -> str:
    return os.path.join(agent_folder(home, name), "projects", project_key(project))


def socket_path(home: str) -> str:
    inside = os.path.join(os.path.realpath(home), "daemon.sock")
    if len(os.fsencode(inside)) <= SOCKET_PATH_LIMIT:
        return inside
    # Not TMPDIR: a service and its clients may disagree about that.
    return f"/tmp/tmbridge-{os.getuid()}/{digest(inside)}.sock"


def with_tilde(path: str) -> str:
    home = os.path.expanduser("~").rstrip("/")
    return "~" + path[len(home) :] if home and (path + "/").startswith(home + "/") else path


def models_folder() -> str:
    return os.path.join(xdg("XDG_CACHE_HOME", "~/.cache"), "tmbridge", "models")


def cache_folder(home: str) -> str:
    return os.path.join(home, "cache")
