"""Finds the project that a folder belongs to, and its git folders and head, without running git."""

import os

from observer.base.files import on_disk, storable

NO_COMMIT = "none"  # the head of a repository before its first commit


def repository_of(folder: str) -> str | None:
    """The root of the repository around a folder. An empty `.git`, as a sandbox leaves behind, makes none."""
    path = os.path.realpath(on_disk(folder))
    while not (os.path.isfile(f"{path}/.git") or os.path.lexists(f"{path}/.git/HEAD")):
        parent = os.path.dirname(path)
        if parent == path:
            return None
        path = parent
    return storable(path)


def project_of(folder: str) -> str:
    return repository_of(folder) or storable(os.path.realpath(folder))


def is_inside(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")


def _text(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read().strip()


def own_git_folder(repository: str) -> str:
    repository = on_disk(repository)
    folder = os.path.join(repository, ".git")
    return os.path.realpath(os.path.join(repository, _text(folder).removeprefix("gitdir:").strip() or folder))


def common_git_folder(repository: str) -> str | None:
    """The `.git` folder that all of a repository's worktrees share."""
    own = own_git_folder(repository)
    folder = os.path.realpath(os.path.join(own, _text(os.path.join(own, "commondir"))))
    return folder if os.path.isdir(folder) else None


def main_worktree(project: str) -> str:
    """The worktree that stands for a whole repository in its charter and lasting memory.

    A bare repository stands for itself.
    """
    common = common_git_folder(project)
    if not common or common == own_git_folder(project):
        return project
    return storable(os.path.dirname(common) if os.path.basename(common) == ".git" else common)


def head_of(repository: str) -> str:
    """The commit that is checked out, read without a process. Empty where that cannot be told."""
    head = _text(os.path.join(own_git_folder(repository), "HEAD"))
    if not head.startswith("ref: "):
        return head
    common = common_git_folder(repository) or ""
    ref = head.removeprefix("ref: ")
    if loose := _text(os.path.join(common, ref)):
        return loose
    packed = (line.partition(" ") for line in _text(os.path.join(common, "packed-refs")).splitlines())
    return next((sha for sha, _, name in packed if name == ref), "" if ref.endswith(".invalid") else NO_COMMIT)
