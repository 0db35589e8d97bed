"""The standing file: a copy of the handshake in the project, for a program that rereads it with every request."""

from __future__ import annotations

import os
from collections.abc import Sequence

from observer.base.errors import Refused
from observer.base.files import append, read_if_there, write_atomic
from observer.base.ours import MARKER
from observer.base.paths import digest
from observer.base.project import common_git_folder, repository_of
from observer.state.records import Capsule, Fact

NOBODYS = f"{MARKER} There is no handshake for this session.\n"


def made_for(capsule: Capsule, vault_rules: Sequence[Fact] = ()) -> str:
    """A checksum of all that calls for a rewrite of the file. Each rewrite costs the program its prompt cache."""
    reason = capsule.reason and (capsule.reason.kind, capsule.reason.at)
    requests = [prompt for prompt in capsule.of("prompt") if prompt.tag not in ("answer", "remark")]
    facts = sorted(fact.id for fact in [*requests[-1:], *capsule.of("rule"), *capsule.notes("task", "rule")])
    return digest(repr((reason, facts + [rule.text for rule in vault_rules])))


def keep(folder: str, name: str, text: str) -> None:
    """Writes the file. It is first put in the clone's own list of exclusions, so git never shows it as untracked."""
    path = os.path.join(folder, name)
    if os.path.lexists(path) and not _is_ours(path):
        raise Refused("a file that is not ours has that name; move it away")
    if (repository := repository_of(folder)) and (git_folder := common_git_folder(repository)):
        exclusions = os.path.join(git_folder, "info", "exclude")
        listed = read_if_there(exclusions) or b"\n"
        if name.encode() not in listed.splitlines():
            separator = b"" if listed.endswith(b"\n") else b"\n"
            append(exclusions, separator + name.encode() + b"\n")
    if os.path.isdir(folder) and read_if_there(path) != text.encode():
        write_atomic(path, text)


def holds_handshake(path: str) -> bool:
    return _is_ours(path) and read_if_there(path) != NOBODYS.encode()


def withdraw(path: str) -> None:
    """Takes the handshake out. The file stays, since a program may load it only if it is there at its start."""
    if holds_handshake(path):
        write_atomic(path, NOBODYS)


def remove(folder: str, name: str) -> None:
    if _is_ours(path := os.path.join(folder, name)):
        os.unlink(path)


def _is_ours(path: str) -> bool:
    is_plain = os.path.isfile(path) and not os.path.islink(path)
    return is_plain and (read_if_there(path) or b"").startswith(MARKER.encode())
