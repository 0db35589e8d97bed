"""Facts from around the conversation: commits and pull requests, the checkout, the process's vitals and probes."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from observer.extraction.draft import Draft
from observer.extraction.observations import ToolRan
from observer.state.records import Fact
from observer.state.tags import COMMITTED, UNCOMMITTED, UNDONE, FileState
from observer.text.words import clip, one_line

PULL_REQUEST = "pull request"
_COMMIT_LINE = re.compile(
    r"(?m)^\[(?P<branch>[\w./#+ -]{1,200}?)(?: \(root-commit\))? (?P<sha>[0-9a-f]{7,40})\] (?P<subject>.+)"
)
_COMMIT_COMMAND = re.compile(
    r"""\bgit\ (?:-\S+\ \S+\ )*commit\b[^\n]*?\ -[a-z]*m\ ?
        (?:"\$\(cat\ <<-?'?\w+'?\s+([^\n]+)|"([^"\n]+)|'([^'\n]+))""",
    re.VERBOSE,
)
_GIT = r"(?:^|[;&|] ?)git (?:-\S+ \S+ )*"
_AMEND = re.compile(_GIT + r"commit\b[^\n\"']* --amend\b")
_RESET = re.compile(
    _GIT + r"reset (?:--\w+ |-q )*(?:HEAD(?P<back>~\d*|\^+)|(?P<sha>[0-9a-f]{7,40}))(?= ?(?:$|[;&|\n]|--\w))"
)
_ELSEWHERE = re.compile(r"\bcd |\bgit -C ")
_REVERTED = re.compile(r'Revert "(.+)"')
_ADDRESS = re.compile(r"https://\S+/(?:pull|merge_requests)/\d+")


def command_ran(draft: Draft, tool: ToolRan) -> None:
    """Takes in the commits that a command made or undid, and a pull request that it opened."""
    if "git" in tool.command:
        if not tool.failed and (reset := _RESET.search(tool.command)):
            _reset(draft, reset)
        _look_for_commit(draft, tool)
    if " pr create" in tool.command and not tool.failed and (address := _ADDRESS.search(tool.output)):
        draft.add("done", f"Opened {address[0]}", "observer", "commit", PULL_REQUEST)


def record_commit(draft: Draft, subject: str, sha: str = "") -> None:
    subject = clip(one_line(subject), 160)
    if reverted := _REVERTED.fullmatch(subject):
        draft.retire(fact for fact in _commits(draft) if fact.text == reverted[1])
    known = next((fact for fact in _commits(draft) if fact.text == subject), None)
    if known and (not sha or (known.detail and sha[:7] == known.detail[:7])):
        return
    draft.retire(fact for fact in draft.of("pending") if "commit" in fact.text.lower() and fact.speaker == "agent")
    draft.add("done", subject, "observer", "commit", sha[:8])


def on_branch(draft: Draft, name: str) -> None:
    """Sets the branch, unless git itself has named one."""
    if all(fact.source != "git" for fact in draft.of("branch")):
        draft.replace("branch", name, "observer")


def commits_undone(draft: Draft, shas: Collection[str]) -> None:
    gone = {sha[:7] for sha in shas}
    draft.retire(fact for fact in _commits(draft) if fact.detail[:7] in gone)


def _commits(draft: Draft) -> list[Fact]:
    return [fact for fact in draft.of("done") if fact.tag == "commit" and fact.detail != PULL_REQUEST]


def _look_for_commit(draft: Draft, tool: ToolRan) -> None:
    if "commit" not in tool.command and "revert" not in tool.command:
        return
    lines = list(_COMMIT_LINE.finditer(tool.output))
    made = [(line["subject"], line["sha"]) for line in lines]
    if lines and " " not in lines[-1]["branch"] and not _ELSEWHERE.search(tool.command):
        on_branch(draft, lines[-1]["branch"])
    if not made and tool.failed is False:
        made = [("".join(subject), "") for subject in _COMMIT_COMMAND.findall(tool.command)]
    if made and _AMEND.search(tool.command):
        draft.retire(_commits(draft)[-1:])
    for subject, sha in made:
        record_commit(draft, subject, sha)


def _reset(draft: Draft, reset: re.Match[str]) -> None:
    commits = _commits(draft)
    if back := reset["back"]:
        steps = len(back) if back[0] == "^" else int(back[1:] or 1)
        draft.retire(commits[max(len(commits) - steps, 0) :])
        return
    # Back to a commit that we know, those after it go. Back to any other, at least the newest does.
    shas = [fact.detail[:7] for fact in commits]
    target = reset["sha"][:7]
    draft.retire(commits[shas.index(target) + 1 :] if target in shas else commits[-1:])


def worktree_seen(
    draft: Draft, branch: str, head: str, states: Mapping[str, FileState], elsewhere: Mapping[str, str]
) -> None:
    """Takes in what git says: the branch, its head, the state of each edited file and any other project that it is in."""
    known = draft.newest("branch")
    if not known or (known.text, known.detail, known.source) != (draft.cleaned(branch), head, "git"):
        draft.replace("branch", branch, "observer", detail=head)
    same_head = known is not None and known.detail == head
    for fact in draft.of("file"):
        if (state := states.get(fact.text)) is None:
            continue
        if state == COMMITTED and (fact.tag == UNDONE or (fact.tag == UNCOMMITTED and same_head)):
            state = UNDONE  # it became clean without a commit: restored or stashed
        draft.amend(replace(fact, tag=state, detail=elsewhere.get(fact.text, "")))


def edits_settled(draft: Draft, committed_at: Mapping[str, float], asked: Mapping[str, float]) -> None:
    """Marks the edits that are no longer open, so that another's later change to the file is not taken for them.

    `asked` has the time of each edit that git was asked about, by its id. Its answer says nothing of a later one.
    """
    for fact in draft.of("file"):
        is_over = fact.tag in (COMMITTED, UNDONE) or fact.at < committed_at.get(fact.text, 0)
        if is_over and asked.get(fact.id) == fact.at:
            draft.amend(replace(fact, settled=True))


def conditions_seen(
    draft: Draft, checked: Collection[str], faults: Mapping[str, str], possible: Collection[str]
) -> None:
    """Adds the conditions that fail, and retires those that no longer do.

    A condition is known by its key. One that is no longer `possible` was taken out of the config.
    """
    failing = [draft.fact("condition", text, "observer", key=key) for key, text in faults.items()]
    failing_ids = {fact.id for fact in failing}
    known = draft.of("condition")
    draft.retire(
        fact for fact in known if fact.key not in possible or (fact.key in checked and fact.id not in failing_ids)
    )
    for fact in failing:
        if all(fact.id != each.id for each in known):
            draft.put(fact)
