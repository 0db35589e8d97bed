"""Keeps the facts behind Current task.

`task` is the latest request for work that stands on its own, and `step` the newest message since then, if there is one.
`proposal` is the part of the agent's reply that a step answers. Each prompt in the conversation carries its role, from
which the handshake works out what a step leans on.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from observer.extraction.ageing import move_to_history
from observer.extraction.classifier import UserKind
from observer.extraction.draft import Draft
from observer.state.records import REQUESTS, Fact, FactKind, fact_id
from observer.text.abridging import Passage, request_within, restored, within

Role = Literal[
    "request",  # asks for work, and stands on its own
    "step",  # asks for work, and leans on what came before
    "talk",  # a question or a statement that stands on its own
    "follow-up",  # one that leans on what came before
    "answer",  # a go-ahead, or a short answer to the agent's question
    "chore",
    "remark",  # only thanks, a rule, or something put off or taken back
]
LONGEST_TASK, LONGEST_PROPOSAL, LONGEST_REPORT = 440, 320, 200
_REMARKS = {"rule", "later", "withdrawal"}


def role_of(draft: Draft, said: list[tuple[str, UserKind]], pasted: bool, unanswered: bool) -> Role:
    classifier, kinds = draft.classifier, {kind for _, kind in said}
    words = " ".join(sentence for sentence, _ in said)
    size = len(classifier.subject(words))
    asks_for_work = any(kind in ("request", "decision") or classifier.opens_with_request(text) for text, kind in said)
    # A statement after a rule is its reason. One before it may be a request in words that we do not know.
    opening = next((kind for _, kind in said if kind not in ("thanks", "go-ahead")), None)
    lays_down = opening in _REMARKS or "later" in kinds
    only_remarks = lays_down and "question" not in kinds and not asks_for_work and size <= 20
    if not pasted and (kinds == {"thanks"} or only_remarks):
        return "remark"
    is_first = not (draft.of(*REQUESTS) or draft.noted("task")) and all(
        each.tag == "remark" for each in draft.of("prompt")
    )
    if is_first or classifier.changes_topic(words):
        return "request"
    if words.startswith("/") and "/" not in words.split()[0][1:]:
        return "request" if size > 5 else "step"
    if not pasted and (kinds <= {"go-ahead", "thanks"} or (draft.of("offer") and size <= 3 and "chore" not in kinds)):
        return "answer"
    if not pasted and kinds <= {"chore", "go-ahead", "thanks"}:
        return "chore"
    leans = classifier.follows_up(words) or (unanswered and size <= 12)
    if asks_for_work or pasted:
        return "step" if leans and not (pasted and "plan" in words) else "request"
    return "follow-up" if leans else "talk"


def take_prompt(draft: Draft, passages: Sequence[Passage], role: Role) -> None:
    offer, reply = draft.newest("offer"), draft.newest("reply")
    draft.retire(draft.of("offer"))
    if role == "remark":
        return
    draft.retire(draft.of("proposal"))
    _set(draft, draft.fact(_kind(role), request_within(passages, LONGEST_TASK), "user", role))
    if role in ("request", "talk") or not reply or reply.turn != draft.counters.turn - 1:
        return
    if role == "answer":
        draft.add("proposal", _proposal(reply, offer), "agent", "question" if offer else "")
    elif reply.tag != "passing":
        draft.add("proposal", within(restored(reply.text, reply.weights), LONGEST_REPORT), "agent", "report")


def worked(draft: Draft) -> None:
    """A file or the todo list changed. A message that leads to that was a request, whatever its wording or language."""
    step, prompt = draft.newest("step"), draft.newest("prompt")
    if step and prompt and step.tag == "talk" and step.turn == prompt.turn == draft.counters.turn:
        draft.amend(replace(prompt, tag="request"))
        _set(draft, replace(step, id=fact_id("task", step.text), kind="task", tag="request"))
    unleaning = [each for each in draft.of("prompt") if each.tag in ("request", "talk")]
    if unleaning and unleaning[-1].tag == "request":
        draft.counters.work_from = unleaning[-1].turn


def take_back(draft: Draft, facts: Sequence[Fact]) -> None:
    """Retires what was rewound or was never the user's, and works the task out again from the prompts that remain."""
    draft.retire(fact for fact in facts if fact.source != "note")
    if not any(fact.kind in REQUESTS for fact in facts):
        return
    draft.retire(draft.of(*REQUESTS, "proposal"))
    prompts = [prompt for prompt in draft.of("prompt") if prompt.tag not in ("", "remark")]
    for prompt in [each for each in prompts if each.tag == "request"][-1:] + prompts[-1:]:
        request = draft.fact(
            _kind(prompt.tag), request_within(restored(prompt.text, prompt.weights), LONGEST_TASK), "user", prompt.tag
        )
        draft.put(replace(request, at=prompt.at, turn=prompt.turn, session=prompt.session))


def _kind(role: str) -> FactKind:
    return "task" if role == "request" else "step"


def _set(draft: Draft, request: Fact) -> None:
    draft.retire(draft.of("step", "asked", "chore"))
    if request.kind == "task":
        draft.retire(draft.of("task"))
        draft.retire(fact for fact in draft.of("plan") if fact.turn < request.turn)
        draft.retire(fact for fact in draft.of("pending") if fact.speaker == "agent")
        for fact in draft.of("decision"):
            if fact.tag == "dialog" and fact.turn < request.turn:
                move_to_history(draft, fact)
    draft.put(request)


def _proposal(reply: Fact, offer: Fact | None) -> str:
    """The end of the reply, since that is what a short message answers. Options are named by how they begin."""
    passages = restored(reply.text, reply.weights)
    weighted = []
    for place, passage in enumerate(passages):
        weight = passage.weight
        if offer and passage.text in offer.text:
            weight = 30
        elif passage.text[:1].isdigit() and passage.starts_line:
            weight += 6
        weighted.append(passage._replace(weight=weight and weight + 6 * place // len(passages)))
    return within(weighted, LONGEST_PROPOSAL)
