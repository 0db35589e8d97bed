"""Decides on claims and releases. A claim on a folder covers all that is in it."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping, Sequence

import psutil

from observer.agents.lifecycle import runs
from observer.base.errors import Refused
from observer.base.paths import with_tilde
from observer.base.project import is_inside
from observer.sources.processes import is_there
from observer.state.records import AgentState, Claim, Data, Fingerprints, Released, Row, stamp

DELETED = "deleted"


def shown(path: str, project: str) -> str:
    """A claimed path as a person reads it: from the project's root, if it is in the project."""
    return path.removeprefix(project.rstrip("/") + "/") if is_inside(path, project) else with_tilde(path)


def held(state: AgentState, project: str) -> list[str]:
    return [shown(path, project) for path in state.claims]


def is_dead_holder(state: AgentState) -> bool:
    """Whether the agent holds claims and is known to have ended.

    One that was never watched, and claimed from no agent program, is not known to be dead.
    """
    pids = {claim.pid for claim in state.claims.values() if claim.pid}
    seat = state.seat
    if not state.claims or any(map(psutil.pid_exists, pids - {seat.pid if seat else 0})):
        return False
    if not seat:
        return bool(pids)
    return not runs(state, is_there if seat.pid else None)


def _covers(paths: Iterable[str], path: str) -> bool:
    return any(is_inside(path, claimed) for claimed in paths)


def claim_row(
    state: AgentState, others: Sequence[AgentState], wanted: Sequence[Claim], taken: Fingerprints
) -> Row | None:
    """The row that takes all the wanted claims, or None if the agent has them already.

    If another agent holds one of them, it raises, and none is taken.
    """
    conflicts = [
        f"{shown(claim.path, claim.project)} is held by {other.name} since {stamp(theirs.at)[:16]}Z"
        + _how_to_free(other)
        for claim in wanted
        for other in others
        for theirs in other.claims.values()
        if is_inside(claim.path, theirs.path) or is_inside(theirs.path, claim.path)
    ]
    if conflicts:
        raise Refused(f"nothing was claimed: {'; '.join(conflicts)}")
    if not (new := [claim for claim in wanted if claim.path not in state.claims]):
        return None
    project = new[0].project
    data = Data(claimed=new, fingerprints=None if project in state.fingerprints else taken)
    event = f"Claimed {', '.join(shown(claim.path, project) for claim in new)}."
    return Row(
        timestamp=stamp(new[0].at), event_code="LOCK_SET", event=event, project=project, source="note", data=data
    )


def unclaimed_changes(state: AgentState, others: Sequence[AgentState], now: Mapping[str, Fingerprints]) -> list[str]:
    """The protected files that changed without a claim.

    Another agent's change is its own: while it holds the file, and afterwards for as long as it is as it left it.
    """
    found = []
    for project, before, path, digest in _changes(state, now):
        if any(_covers(each.claims, path) for each in (state, *others)):
            continue
        releases = (other.left[path] for other in others if path in other.left)
        if any(at >= before.at - 0.001 and left == digest for at, left in releases):
            continue
        how = "changed" if path in before.digests else "new"
        found.append(f"{shown(path, project)} ({DELETED if digest == DELETED else how})")
    return found


def _changes(state: AgentState, now: Mapping[str, Fingerprints]) -> Iterable[tuple[str, Fingerprints, str, str]]:
    """Each protected file that has changed: its project, the project's earlier fingerprints, its path and its digest."""
    for project, before in state.fingerprints.items():
        after = now.get(project, before).digests
        for path in sorted({*before.digests, *after}):
            old = before.digests.get(path, DELETED)
            new = after.get(path, DELETED)
            if old != new and old and new:  # one that cannot be read has not thereby changed
                yield project, before, path, new


def release_row(state: AgentState, now: Mapping[str, Fingerprints], at: float) -> Row:
    project = next(iter(state.claims.values())).project
    digests = {path: DELETED for before in state.fingerprints.values() for path in before.digests}
    digests |= {path: digest for taken in now.values() for path, digest in taken.digests.items()}
    left = {path: digest for path, digest in digests.items() if _covers(state.claims, path)}
    data = Data(released=Released(list(state.claims), left))
    event = f"Released {', '.join(held(state, project))}."
    return Row(timestamp=stamp(at), event_code="LOCK_RELEASE", event=event, project=project, source="note", data=data)


def _how_to_free(holder: AgentState) -> str:
    if not is_dead_holder(holder):
        return ""
    return f", which has ended (free it with `tmbridge release --force --agent {shlex.quote(holder.name)}`)"
