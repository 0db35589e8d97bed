"""The states of the vault's repository in which a commit would be lost, or would record a conflict."""

from __future__ import annotations

import os
import shlex

from observer.sources.git import git

_UNDER_WAY = {
    "MERGE_HEAD": "a merge or rebase",
    "rebase-merge": "a merge or rebase",
    "rebase-apply": "a merge or rebase",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "sequencer": "a cherry-pick or revert",
    "BISECT_LOG": "a bisection",
}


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
