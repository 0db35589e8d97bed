"""Reads what git knows of a project. No call takes a lock or runs a hook, filter or helper of the repository's."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from observer.base.files import on_disk
from observer.base.project import NO_COMMIT, project_of

TIMEOUT = 10
MOST_COMMITS = 10
MOST_COUNTED = 1000
_SETTINGS = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "log.showSignature": "false",
    "protocol.allow": "never",  # a partial clone would otherwise fetch
}


class GitError(Exception):
    """A git call that failed or timed out."""


@dataclass(frozen=True)
class Worktree:
    """The state of a project's working tree, for the paths that were asked about."""

    branch: str
    head: str
    uncommitted: frozenset[str]  # of the paths that were asked about
    clean: frozenset[str]  # tracked, and the same as HEAD
    commits: tuple[tuple[float, str, str], ...]  # time, sha and subject of new ones that touch those paths
    elsewhere: dict[str, str]  # for a path outside the project, its own project
    dropped: tuple[str, ...]  # commits that led to the head that was known, and do not lead to this one
    committed_at: dict[str, float]  # of the uncommitted paths, those that have a recent commit too


def git(
    folder: str,
    *arguments: str,
    settings: dict[str, str] | None = None,
    codes: Sequence[int] = (0,),
    variables: dict[str, str] | None = None,
    holding: Sequence[int] = (),
) -> str:
    """Runs git, and gives its output. The locks in `holding` last until it has ended, even if we are killed."""
    overrides = _SETTINGS | (settings or {})
    environment = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    environment |= {"GIT_CONFIG_COUNT": str(len(overrides)), "GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1"}
    environment |= variables or {}
    for index, (key, value) in enumerate(overrides.items()):
        environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    command = ["git", "--no-pager", "-C", on_disk(folder), *arguments]
    try:
        done = subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT,
            pass_fds=holding,
            umask=0o077,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitError(f"git did not run in {folder}: {getattr(error, 'strerror', None) or 'it timed out'}") from None
    if done.returncode not in codes:
        raise GitError(f"git failed in {folder}: {done.stderr.decode(errors='replace').strip()[:200]}")
    return done.stdout.decode(errors="replace")


def worktree(project: str, paths: Sequence[str], known_head: str, since: float = 0) -> Worktree:
    """The state of these paths, and how the head has moved from the one that was known."""
    inside = [path for path in paths if not path.startswith(("/", "../"))]
    branch, head, changed = _status(project, inside)
    unchanged = [path for path in inside if path not in changed]
    clean = frozenset(git(project, "ls-files", "-z", "--", *unchanged).split("\0")[:-1] if unchanged else ())
    moved = bool(known_head) and head not in ("", known_head)
    commits = _commits(project, f"{known_head}..{head}", inside) if moved and inside else ()
    dropped = git(project, "rev-list", "-50", f"{head}..{known_head}", "--", codes=(0, 128)) if moved else ""
    elsewhere = {path: project_of(os.path.dirname(os.path.join(project, path))) for path in paths if path not in inside}
    committed_at = _last_committed(project, changed, since)
    return Worktree(branch, head, changed, clean, commits, elsewhere, tuple(dropped.split()), committed_at)


def _status(project: str, paths: Sequence[str]) -> tuple[str, str, frozenset[str]]:
    """The branch, its head, and those of the paths that are not committed."""
    # `status` runs a clean filter on each file whose time has changed.
    keys = git(project, "config", "-z", "--name-only", "--get-regexp", r"^filter\.", codes=(0, 1)).split("\0")
    filters = {key: "false" if key.endswith(".required") else "" for key in keys if key}
    form = "--porcelain=v2", "--branch", "-z"
    scope = "--no-ahead-behind", "--no-renames", "--ignore-submodules=all", "-uall"
    entries = git(project, "status", *form, *scope, "--", *(paths or [".git"]), settings=filters).split("\0")
    headers = dict(entry[2:].split(" ", 1) for entry in entries if entry.startswith("# "))
    fields = {"1": 8, "u": 10, "?": 1}  # before the path, by the kind of entry
    changed = frozenset(entry.split(" ", fields[entry[0]])[-1] for entry in entries if entry[:1] in fields)
    return headers.get("branch.head", ""), headers.get("branch.oid", "").replace("(initial)", ""), changed


def _last_committed(project: str, paths: Collection[str], since: float) -> dict[str, float]:
    """For each of the paths that was committed after `since`, the end of the second in which that last happened."""
    options = f"--since=@{int(since)} +0000", "--format=/%ct", "--name-only", "--no-renames", "-z"
    listed = git(project, "log", *options, "--", *paths, codes=(0, 128)) if paths else ""
    found, at = dict[str, float](), 0.0
    for entry in listed.split("\0"):
        if entry.startswith("/"):  # as no path does
            at = float(entry[1:]) + 1
        elif entry:
            found.setdefault(entry.removeprefix("\n"), at)
    return found


def _commits(project: str, span: str, paths: Sequence[str]) -> tuple[tuple[float, str, str], ...]:
    listed = git(
        project, "log", f"-{MOST_COMMITS}", "--no-merges", "--format=%ct %h %s", span, "--", *paths, codes=(0, 128)
    )
    return tuple(reversed(_log_rows(listed)))


def _log_rows(listed: str) -> list[tuple[float, str, str]]:
    rows = (f"{line} ".split(" ", 2) for line in listed.split("\n") if line)
    return [(float(at), sha, subject.strip()) for at, sha, subject in rows]


def commits_since(project: str, head: str, at: float) -> list[tuple[float, str, str]]:
    """The commits after a head, newest first. A commit's date can be anything, so `at` serves only for an unknown head."""
    listing = "log", f"-{MOST_COUNTED}", "--no-merges", "--format=%ct %H %s", "--ignore-missing"
    if head == NO_COMMIT:
        span = ["HEAD"]
    elif head.isalnum() and git(project, "rev-parse", "-q", "--verify", f"{head}^{{commit}}", codes=(0, 1)):
        span = ["HEAD", f"^{head}"]
    else:
        span = [f"--since=@{int(at) + 1} +0000", "HEAD"]
    return _log_rows(git(project, *listing, *span, "--"))
