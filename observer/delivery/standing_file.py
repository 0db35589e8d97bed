"""The standing file: a copy of the handshake in the project, for a program that rereads it with every request."""

from __future__ import annotations

import os
from collections.abc import Sequence

from observer.base.files import append, read_if_there, write_atomic
from observer.base.marker import MARKER
from observer.base.paths import digest
from observer.base.project import common_git_folder, repository_of
from observer.state.records import Capsule, Fact

NOBODYS = f"{MARKER} There is no handshake for this session.\n"


def made_for(capsule: Capsule, vault_rules: Sequence[Fact] = ()) -> str:
    """A checksum of all that calls for a rewrite. Each one costs the program its prompt cache."""
    reason = capsule.reason and (capsule.reason.kind, capsule.reason.at)
    requests = [prompt for prompt in capsule.of("prompt") if prompt.tag not in ("answer", "remark")]
    facts = sorted(fact.id for fact in [*requests[-1:], *capsule.of("rule"), *capsule.notes("task", "rule")])
    return digest(repr((reason, facts + [rule.text for rule in vault_rules])))


def keep(folder: str, name: str, text: str) -> None:
    """Git is told first, in the clone's own list of exclusions, so that the file is never seen as untracked."""
    if (repository := repository_of(folder)) and (git_folder := common_git_folder(repository)):
        exclusions = os.path.join(git_folder, "info", "exclude")
        listed = read_if_there(exclusions) or b"\n"
        if name.encode() not in listed.splitlines():
            separator = b"" if listed.endswith(b"\n") else b"\n"
            append(exclusions, separator + name.encode() + b"\n")
    if os.path.isdir(folder) and read_if_there(os.path.join(folder, name)) != text.encode():
        write_atomic(os.path.join(folder, name), text)


def remove(folder: str, name: str) -> None:
    if (read_if_there(path := os.path.join(folder, name)) or b"").startswith(MARKER.encode()):
        os.unlink(path)
