"""Keeps the facts behind Current task.

`task` is the latest request for work that stands on its own, and `step` the newest message since then, if there is one.
`proposal` is the part of the agent's reply that a step answers. Each prompt in the conversation carries its role, from
which the handshake works out what a step leans on.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec.structs import replace

from observer.extraction.ageing import move_to_history
from observer.extraction.classifier import UserKind
from observer.extraction.draft import Draft
from observer.state.records import REQUESTS, Fact, FactKind, fact_id
from observer.state.tags import Role
from observer.text.abridging import Passage, request_within, restored, within

LONGEST_TASK, LONGEST_PROPOSAL, LONGEST_REPORT = 440, 320, 200
_SLASH_COMMAND = re.compile(r"/[^/\s]*(?:\s|$)")
_REMARKS = {"rule", "later", "withdrawal"}


def role_of(draft: Draft, said: list[tuple[str, UserKind]], pasted: bool, unanswered: bool) -> Role:
    """`unanswered` says that the turn before this one had not ended."""
    classifier, kinds = draft.classifier, {kind for _, kind in said}
    words = " ".join(sentence for sentence, _ in said)
    size = len(classifier.subject(words))
    asks_for_work = any(kind in ("request", "decision") or classifier.opens_with_request(text) for text, kind in said)
    if not pasted and not asks_for_work and _is_only_a_remark(said, size):
        return "remark"
    if _is_first_request(draft) or classifier.changes_topic(words):
        return "request"
    if _SLASH_COMMAND.match(words):
        return "request" if size > 5 else "step"
    if not pasted and (role := _role_of_signal(draft, kinds, size)):
        return role
    leans = classifier.follows_up(words) or (unanswered and size <= 12)
    return _role_of_content(asks_for_work or pasted, leans, brings_plan=pasted and "plan" in words)


def _is_only_a_remark(said: list[tuple[str, UserKind]], size: int) -> bool:
    kinds = [kind for _, kind in said]
    if set(kinds) == {"thanks"}:
        return True
    # A statement after a rule is its reason. One before it may be a request in words that we do not know.
    opening = next((kind for kind in kinds if kind not in ("thanks", "go-ahead")), None)
    return (opening in _REMARKS or "later" in kinds) and "question" not in kinds and size <= 20


def _is_first_request(draft: Draft) -> bool:
    if draft.of(*REQUESTS) or draft.noted("task"):
        return False
    return all(prompt.tag == "remark" for prompt in draft.of("prompt"))


def _role_of_signal(draft: Draft, kinds: set[UserKind], size: int) -> Role | None:
    """For a message that has no subject of its own."""
    if kinds <= {"go-ahead", "thanks"} or (draft.of("offer") and size <= 3 and "chore" not in kinds):
        return "answer"
    return "chore" if kinds <= {"chore", "go-ahead", "thanks"} else None


def _role_of_content(asks_for_work: bool, leans: bool, brings_plan: bool) -> Role:
    if not asks_for_work:
        return "follow-up" if leans else "talk"
    return "step" if leans and not brings_plan else "request"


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
