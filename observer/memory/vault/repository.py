"""The vault's git repository, and its lock."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from observer.base.errors import Refused
from observer.base.files import append, make_folder, read_if_there, write_atomic
from observer.memory.vault.index import INDEX
from observer.memory.vault.reading import vault_folder
from observer.sources.git import GitError, git
from observer.store.locks import Lock

_UNDER_WAY = {
    "MERGE_HEAD": "a merge or rebase",
    "rebase-merge": "a merge or rebase",
    "rebase-apply": "a merge or rebase",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "sequencer": "a cherry-pick or revert",
    "BISECT_LOG": "a bisection",
}
FORMAT = 1
VERSION_FILE = ".vault-version"
_UNION = f"{INDEX} merge=union\n"  # so that two clones' new lines merge
_IDENTITY = {"user.name": "Memory Bridge", "user.email": "tmbridge@localhost"}
_SETTINGS = {
    "commit.gpgSign": "false",
    "gc.autoDetach": "false",
    "maintenance.autoDetach": "false",
    "core.safecrlf": "false",
}
# Every vault starts with the very same commit, so two that were begun apart can be merged.
_FIRST = {"GIT_AUTHOR_DATE": "2026-01-01T00:00:00Z", "GIT_COMMITTER_DATE": "2026-01-01T00:00:00Z"}


def obstacle(folder: str) -> str | None:
    """Why nothing may be committed there, and what to do about it."""
    own, _, top = git(folder, "rev-parse", "--absolute-git-dir", "--show-toplevel").removesuffix("\n").partition("\n")
    if os.path.exists(top) and not os.path.samefile(top, folder):  # git went on to a repository around ours
        return f"{folder}/.git is damaged; restore it, or move it away to begin a new history"
    for name, what in _UNDER_WAY.items():
        if os.path.exists(f"{own}/{name}"):
            return f"{what} is under way in {folder}; finish or abort it there"
    if unmerged := git(folder, "ls-files", "--unmerged", "-z"):
        path = unmerged.split("\0")[0].partition("\t")[2]
        return f"{path} has an unresolved conflict in {folder}; resolve it, and `git add` it"
    if not git(folder, "symbolic-ref", "-q", "HEAD", codes=(0, 1)):
        return (
            "the vault is on a detached HEAD, where a new memory would be lost at the next checkout; "
            f"go back to a branch, as with `git -C {shlex.quote(folder)} switch main`"
        )
    return None


class Repository:
    """The git repository that holds the vault."""

    def __init__(self, folder: str, lock: Lock) -> None:
        self.folder = Path(folder)
        self._lock = lock
        self._settings = dict(_SETTINGS)

    def _git(self, *arguments: str, codes: Sequence[int] = (0,), first: bool = False) -> str:
        settings = self._settings | _IDENTITY if first else self._settings
        variables = _FIRST if first else None
        held = self._lock.descriptors
        return git(str(self.folder), *arguments, settings=settings, codes=codes, variables=variables, holding=held)

    def prepare(self, after_kill: bool) -> None:
        """Makes the repository if need be, and raises if nothing may be committed to it."""
        make_folder(self.folder)
        own = self.folder / ".git"
        if after_kill:
            for stale in [*own.glob("*.lock"), *own.glob("refs/heads/**/*.lock")]:
                stale.unlink()
        if not own.exists() or after_kill:
            self._git("init", "-q", "--initial-branch=main", "--template=")
        if cause := obstacle(str(self.folder)):
            raise Refused(cause)
        version = (read_if_there(self.folder / VERSION_FILE) or b"").strip()
        if version.isdigit() and int(version) > FORMAT:
            raise Refused(f"{self.folder} was written by a newer release; upgrade tmbridge")
        given = self._git("config", "--get-regexp", r"^user\.(name|email)$", ".", codes=(0, 1))
        self._settings |= {key: value for key, value in _IDENTITY.items() if key not in given}
        attributes = read_if_there(self.folder / ".gitattributes") or b""
        first = not self._git("rev-parse", "-q", "--verify", "HEAD", codes=(0, 1))
        if first or not version:
            if _UNION.strip().encode() not in attributes:
                separator = b"\n" if attributes else b""
                append(self.folder / ".gitattributes", separator + _UNION.encode())
            write_atomic(self.folder / VERSION_FILE, f"{FORMAT}\n")
            self.commit([".gitattributes", VERSION_FILE], "Start the vault", first)

    def changed(self) -> list[str]:
        """The Markdown files that differ from the last commit."""
        entries = self._git("status", "--porcelain", "--no-renames", "-uall", "-z").split("\0")
        return [entry[3:] for entry in entries if entry.lower().endswith(".md")]

    def commit(self, paths: Sequence[str], message: str, first: bool = False) -> None:
        """Commits only these paths: whatever else a person has staged stays staged."""
        self._git("update-index", "--add", "--remove", "--", *paths)
        if staged := self._git("diff", "--cached", "--name-only", "--no-renames", "-z", "--", *paths).split("\0")[:-1]:
            self._git("commit", "-q", "--no-verify", "-m", message, "--", *staged, first=first)


@contextmanager
def opened(home: str) -> Iterator[Repository]:
    """Holds the vault's lock, and gives its repository, ready for a commit."""
    lock = Lock(home, "vault.lock")
    busy = Path(home, "vault.busy")
    lock.take(wait=True)
    try:
        after_kill = busy.exists()  # then git's own lock files are left over from us
        os.close(os.open(busy, os.O_CREAT, 0o600))
        repository = Repository(vault_folder(home), lock)
        try:
            repository.prepare(after_kill)
            yield repository
        except (GitError, Refused) as error:
            busy.unlink()
            raise Refused(str(error)) from None
        busy.unlink()
    finally:
        lock.release()
