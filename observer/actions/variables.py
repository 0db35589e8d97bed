"""An agent's variables: which are stored, and what it gets when its process is gone. Pure."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise

from msgspec.structs import replace

from observer.base.files import storable
from observer.redaction.masking import MASK, redact
from observer.redaction.values import is_secret_name
from observer.sources.processes import SUCCEEDS
from observer.state.records import Origin

LONGEST_VALUE = 4000
MOST_VARIABLES = 100
MARK_LENGTH = 3  # hex digits: enough to tell two keys apart, and of no use for finding one
# These describe one login or one terminal, and would be wrong in the next.
_PASSING = re.compile(
    r"(?:TMUX|SSH_|DBUS_|XDG_SESSION|XDG_RUNTIME|TERM|COLORTERM|WAYLAND_|GPG_|BASH_|LS_COLORS|PROMPT|PS\d|_).*"
    rf"|PWD|OLDPWD|SHLVL|SHELL|COLUMNS|LINES|DISPLAY|XAUTHORITY|TMBRIDGE|TMBRIDGE_AGENT|{SUCCEEDS}"
)
_SETTING = re.compile(r"PATH|.*(?:_HOME|_DIR|_URL|_BASE|_MODEL|_PROXY|_ENDPOINT|_HOST)", re.IGNORECASE)
_ADDRESS = re.compile(r".*[_-](?:URL|BASE|ENDPOINT|HOST)", re.IGNORECASE)
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH|COOKIE|HEADER|WEBHOOK|DSN|_PWD|_PAT$", re.IGNORECASE)
_PLAIN_PART = r"(?:[a-z]{1,16}|[A-Z][a-z]{1,15}|[A-Z]{1,12}|\d{1,5}[a-zA-Z]?|20\d{6}|[a-z]{1,3}\d{1,2})"
_PLAIN_WORD = rf"-{{0,2}}{_PLAIN_PART}(?:[-_./=,]{_PLAIN_PART}){{0,7}}(?:\[1m\]|:\d{{1,5}}[a-z]?)?"
_PLAIN_VALUE = re.compile(
    rf"|{_PLAIN_WORD}|-{_PLAIN_WORD}(?: -{_PLAIN_WORD})*|(?:~|\.{{0,2}})/[^=@]*(?:@[\w.]+/[^=@]*)*"
    rf"|[a-z\d]+://[\w.-]+(?::\d+)?(?:/{_PLAIN_WORD})*/?"
)
_SECRET_FLAG = re.compile(r"-.*(?:key|token|secret|password)", re.IGNORECASE)
_COMMON_WORDS = {"", "API", "BASE", "URL", "ENDPOINT", "HOST", "KEY", "TOKEN", "AUTH"}


def stored_origin(origin: Origin, own: Mapping[str, str], servers: Mapping[str, str]) -> Origin:
    """The origin as it may go to disk, given the variables of the process and of its tmux server."""
    kept, withheld = variables_to_keep(own, servers)
    paired = {key for address in _addresses(own, origin.command) for key in _keys_for(address, withheld)}
    marked = [name for name in withheld if name in paired or (name != "PATH" and own[name] != servers.get(name))]
    return replace(
        origin,
        command=masked(origin.command),
        wrapper=masked(origin.wrapper),
        names=tuple(sorted(own)),
        variables=tuple(kept.items()),
        withheld=tuple(withheld),
        key_marks=tuple((name, _mark(name, own[name])) for name in marked),
    )


def masked(words: Iterable[str]) -> tuple[str, ...]:
    """A command with its secrets masked. The flag before a word only makes it suspect: a number is never a key."""
    shown = []
    for before, word in pairwise(["", *words]):
        flag, equals, value = word.partition("=") if word.startswith("-") else (before, "", word)
        suspect = _SECRET_FLAG.fullmatch(flag) and value and not re.fullmatch(r"[\d.]+[km]?|true|false", value)
        if (
            suspect
            or _may_hide_secret(value)
            or (redact(f"{before} {word}") != f"{redact(before)} {word}" and redact(word) == word)
        ):
            word = f"{flag}={MASK}" if equals else MASK
        shown.append(storable(redact(word)))
    return tuple(shown)


def variables_to_keep(own: Mapping[str, str], servers: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """The values to store, and the names of the variables whose values may be secret or are too large.

    Of what the agent merely inherited from its tmux server, only settings such as paths and addresses are stored.
    """
    kept: dict[str, str] = {}
    withheld = []
    for name, value in sorted(own.items()):
        if (value and _PASSING.fullmatch(name)) or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
            continue
        wanted = value != servers.get(name) or _SETTING.fullmatch(name)
        if not value:
            kept[name] = value  # `API_KEY= claude` keeps a key from it
        elif _SECRET_NAME.search(name):
            withheld.append(name)
        elif wanted and _is_storable(name, value) and len(kept) < MOST_VARIABLES:
            kept[name] = value
        elif wanted:
            withheld.append(name)
    return kept, withheld


def restored_variables(origin: Origin, login: Mapping[str, str]) -> dict[str, str]:
    """What a new login has of the variables that the agent had, with the stored values on top.

    A secret of the agent's own is not swapped for the login's, unless the login has the same address for it.
    """
    stored = dict(origin.variables)
    shared = [address for address in _addresses(stored, ()) if login.get(address) == stored[address]]
    renewed = {key for address in shared for key in _keys_for(address, origin.withheld)}
    others = {name for name, mark in origin.key_marks if not mark.startswith(_mark(name, login.get(name, "")))}
    wanted = set(origin.names or login) - (others - renewed)
    return {name: value for name, value in login.items() if name in wanted} | stored


def missing_variables(origin: Origin, variables: Mapping[str, str]) -> list[str]:
    had = dict.fromkeys((*origin.withheld, *origin.names))
    return [name for name in had if name not in variables and not _PASSING.fullmatch(name)]


def parted_pairs(origin: Origin, variables: Mapping[str, str]) -> list[tuple[str, str]]:
    """The addresses and their keys of which a new process with these variables would have one and not the other."""
    return [
        (address, key)
        for address in _addresses({*dict(origin.variables), *origin.withheld}, origin.command)
        for key in _keys_for(address, origin.withheld)
        if (address in variables or address.startswith("-")) != (key in variables)
    ]


def lost_model_keys(origin: Origin, variables: Mapping[str, str], providers: Collection[str]) -> list[str]:
    """The providers' keys that it had and would lack. Without one it would use another account."""
    lost = [name for name in origin.withheld if name.endswith(("API_KEY", "AUTH_TOKEN")) and name not in variables]
    return [name for name in lost if any(part in providers for part in name.split("_"))]


def _addresses(names: Collection[str], command: Iterable[str]) -> list[str]:
    """The variables and the flags that say where requests go."""
    flags = [word.partition("=")[0] for word in command if word.startswith("--")]
    return [name for name in (*sorted(names), *flags) if _ADDRESS.fullmatch(name)]


def _keys_for(address: str, withheld: Iterable[str]) -> list[str]:
    """The keys that name an address's service, as `OPENAI_API_KEY` does `OPENAI_BASE_URL`."""
    service = {*re.split("[_-]", address.upper())} - _COMMON_WORDS
    return [
        key for key in withheld if _SECRET_NAME.search(key) and key != address and service & {*key.upper().split("_")}
    ]


def _mark(name: str, value: str) -> str:
    return hashlib.sha256(f"{name}={value}".encode(errors="replace")).hexdigest()[:MARK_LENGTH]


def _is_storable(name: str, value: str) -> bool:
    """Whether a value is plainly no secret: a path, a bare address, a number, an option or a word or two."""
    line = f"{name}={value}"
    if len(value) > LONGEST_VALUE or not value.isprintable() or redact(line) != line:
        return False
    parts = value.split(os.pathsep) if name.endswith("PATH") else [value]
    return all(map(_PLAIN_VALUE.fullmatch, parts)) and (value.startswith("/") or not is_secret_name(name))


def _may_hide_secret(word: str) -> bool:
    """Whether a word sets a variable, or holds settings in JSON, that are not plainly harmless."""
    if setting := re.fullmatch(r"([A-Z][A-Z\d_]*)=(.*)", word, re.DOTALL):
        return bool(_SECRET_NAME.search(setting[1])) or not _is_storable(setting[1], setting[2])
    if not re.search(r"""[{\[]\s*["\w]+\s*["]?\s*[:=,]|\["-""", word):
        return False
    texts = [text for text, is_key in re.findall(r'"((?:[^"\\]|\\.)*)"(\s*:)?', word) if not is_key]
    plain = all(_PLAIN_VALUE.fullmatch(text.lstrip("@")) for text in texts)
    return not plain or any(map(is_secret_name, re.findall(r"[\w-]+", word)))
