"""Observations in, changes to the capsule out. No model is used, and nothing is said that was not seen."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from observer.base.ours import MARKER
from observer.extraction import observations, prompts, replies, steps, surroundings
from observer.extraction.draft import Draft
from observer.extraction.observations import Observation, PlanGiven, UserSaid
from observer.redaction.masking import redact
from observer.text.abridging import Passage
from observer.text.sentences import pieces, sentences
from observer.text.words import one_line
from triggers.pattern import Pattern

STORED_PARAGRAPH = 700


def extract(draft: Draft, observation: Observation, ignored_prompts: tuple[Pattern, ...] = ()) -> None:
    """Adds the facts in one observation to the draft, and retires those that it ends.

    Text is redacted whole, before it is cut into facts: half a secret is harder to recognise.
    """
    draft.at = observation.at
    interrupted = [fact for fact in draft.of("doing") if fact.tag == "interrupted"]
    if isinstance(observation, observations.ToolCall) and not getattr(observation, "after_reply", False):
        replies.work_went_on(draft)
        draft.retire(interrupted)
    elif isinstance(observation, observations.Message | observations.TodoList | observations.PlanApproved):
        draft.retire(draft.of("doing"))
    match observation:
        case observations.UserSaid(text=text) if any(pattern.search(text) for pattern in ignored_prompts):
            prompts.prompted(draft, "script")
        case observations.UserSaid(text=text):
            prompts.user_said(draft, redact(text), bool(interrupted))
        case observations.PlanGiven(text=text):
            prompts.plan_given(draft, redact(text))
        case observations.Prompted(by=by):
            prompts.prompted(draft, by)
        case observations.UserAnswered(question=question, answer=answer):
            prompts.user_answered(draft, redact(question), redact(answer))
        case observations.AgentSaid(text=text, closes_turn=closes_turn):
            replies.agent_said(draft, redact(text), closes_turn)
        case observations.Planned(text=text):
            replies.planned(draft, redact(text))
        case observations.ScreenShowed():
            _screen_showed(draft, observation)
        case observations.Interrupted():
            draft.counters.answered = False
            draft.add("doing", "The user interrupted this turn.", "observer", "interrupted")
        case observations.Rewound(since=since):
            prompts.take_back(draft, [fact for fact in draft.all() if fact.at >= since])
        case observations.Disowned(said_at=said_at):
            prompts.take_back(draft, [fact for fact in draft.all() if fact.at == said_at])
        case _:
            _extract_step(draft, observation)


def _extract_step(draft: Draft, observation: Observation) -> None:
    match observation:
        case observations.ToolStarted():
            steps.started(draft, observation)
        case observations.ToolRan(command=command, output=output):
            steps.command_ran(draft, replace(observation, command=redact(command), output=redact(output)))
        case observations.ToolUsed():
            steps.tool_used(draft, observation)
        case observations.FileRead(path=path):
            steps.file_used(draft, "read", path)
        case observations.Edited(path=path):
            steps.file_used(draft, "file", path)
        case observations.SubagentReported():
            steps.subagent_reported(draft, observation)
        case observations.SubagentWorked():
            steps.subagent_worked(draft, observation)
        case observations.Job():
            steps.job_changed(draft, observation)
        case observations.TodoList():
            steps.todo_list(draft, observation)
        case observations.PlanApproved(path=path):
            draft.replace("plan", path, "observer")
        case observations.Committed(subject=subject, sha=sha):
            surroundings.record_commit(draft, subject, sha)
        case observations.CommitUndone(sha=sha):
            surroundings.commits_undone(draft, [sha])
        case observations.OnBranch(name=name):
            surroundings.on_branch(draft, name)


def by_turn(seen: Iterable[Observation]) -> Iterator[list[Observation]]:
    """Groups observations by turn. Each group becomes one ledger row, so catching up on a long transcript writes few."""
    seen = list(seen)
    disowned = {each.said_at for each in seen if isinstance(each, observations.Disowned)}
    group: list[Observation] = []
    for observation in seen:
        if isinstance(observation, UserSaid) and observation.at in disowned:
            continue
        if group and any(isinstance(each, UserSaid | PlanGiven) for each in (observation, group[-1])):
            yield group
            group = []
        group.append(observation)
    if group:
        yield group


def _screen_showed(draft: Draft, shown: observations.ScreenShowed) -> None:
    """Keeps each paragraph that is mostly words, in place of any earlier one that it contains."""
    if MARKER in shown.text:
        return
    if shown.looks_typed:
        draft.counters.turn += 1
        draft.counters.session_turn += 1
    classifier = draft.classifier
    for paragraph in map(one_line, redact(shown.text).split("\n\n")):
        words = paragraph.split()
        wordy = sum(word.strip(".,;:?!()'’\"").replace("'", "").isalpha() for word in words) >= 0.5 * len(words)
        if not (wordy and len(classifier.subject(paragraph)) >= 2):
            continue
        draft.retire(fact for fact in draft.of("screen") if classifier.share(fact.text, paragraph) == 1)
        parts = [part for sentence in sentences(paragraph) for part in pieces(sentence)]
        passages = [Passage(part, classifier.user_weight(part, "statement")) for part in parts]
        draft.put(draft.message("screen", passages, STORED_PARAGRAPH, "screen", "typed" if shown.looks_typed else ""))
