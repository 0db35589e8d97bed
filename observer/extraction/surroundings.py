"""Facts that come from around the conversation: git, the process's vitals and probes."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import msgspec

from observer.extraction.draft import Draft
from observer.state.tags import COMMITTED, UNCOMMITTED, UNDONE, FileState


def worktree_seen(
    draft: Draft, branch: str, head: str, states: Mapping[str, FileState], elsewhere: Mapping[str, str]
) -> None:
    known = draft.newest("branch")
    if not known or (known.text, known.detail, known.source) != (branch, head, "git"):
        draft.replace("branch", branch, "observer", detail=head)
    same_head = known is not None and known.detail == head
    for fact in draft.of("file"):
        if (state := states.get(fact.text)) is None:
            continue
        if state == COMMITTED and (fact.tag == UNDONE or (fact.tag == UNCOMMITTED and same_head)):
            state = UNDONE  # it became clean without a commit: restored or stashed
        draft.amend(msgspec.structs.replace(fact, tag=state, detail=elsewhere.get(fact.text, "")))


def edits_settled(draft: Draft, committed_at: Mapping[str, float], asked: Mapping[str, float]) -> None:
    """Marks the edits that are no longer open, so that another's later change to the file is not taken for them.

    `asked` has the time of each edit that git was asked about, by its id. Its answer says nothing of a later one.
    """
    for fact in draft.of("file"):
        is_over = fact.tag in (COMMITTED, UNDONE) or fact.at < committed_at.get(fact.text, 0)
        if is_over and asked.get(fact.id) == fact.at:
            draft.amend(msgspec.structs.replace(fact, settled=True))


def conditions_seen(
    draft: Draft, checked: Collection[str], faults: Mapping[str, str], possible: Collection[str]
) -> None:
    """Adds the conditions that fail, and retires those that no longer do.

    A condition is known by its key. One that is no longer `possible` was taken out of the config.
    """
    known = {fact.key: fact for fact in draft.of("condition")}
    draft.retire(f for tag, f in known.items() if tag not in possible or (tag in checked and faults.get(tag) != f.text))
    for tag, text in faults.items():
        if tag not in known or known[tag].text != text:
            draft.add("condition", text, "observer", key=tag)
