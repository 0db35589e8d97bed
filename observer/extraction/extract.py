"""Observations in, changes to the capsule out. No model is used, and nothing is said that was not seen."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from observer.base.marker import MARKER
from observer.base.redact import redact
from observer.extraction import actions, commits, observations, prompts, replies, tasks, todos
from observer.extraction.draft import Draft
from observer.extraction.observations import Observation, UserSaid
from observer.state.records import Fact
from observer.state.tags import key_as_tag
from observer.text.abridging import Passage
from observer.text.sentences import pieces, sentences
from observer.text.words import clip, one_line
from triggers.pattern import Pattern

STORED_PARAGRAPH = 700


def extract(draft: Draft, observation: Observation, ignored_prompts: tuple[Pattern, ...] = ()) -> None:
    """Text is redacted whole, before it is cut into facts: half a secret is harder to recognise."""
    draft.at = observation.at
    draft.retire(draft.of("doing"))
    match observation:
        case observations.UserSaid(text=text) if any(pattern.search(text) for pattern in ignored_prompts):
            prompts.prompted(draft, "script")
        case observations.UserSaid(text=text):
            prompts.user_said(draft, redact(text))
        case observations.Prompted(by=by):
            prompts.prompted(draft, by)
        case observations.UserAnswered(question=question, answer=answer):
            prompts.user_answered(draft, redact(question), redact(answer))
        case observations.AgentSaid(text=text, closes_turn=closes_turn):
            replies.agent_said(draft, redact(text), closes_turn)
        case observations.ScreenShowed():
            _screen_showed(draft, observation)
        case observations.Interrupted():
            draft.counters.answered = False
            draft.add("doing", "The user interrupted this turn.", "observer", "interrupted")
        case observations.Rewound(since=since):
            _take_back(draft, [fact for fact in draft.all() if fact.at >= since])
        case observations.Disowned(said_at=said_at):
            _take_back(draft, [fact for fact in draft.all() if fact.at == said_at])
        case _:
            _extract_action(draft, observation)


def _extract_action(draft: Draft, observation: Observation) -> None:
    match observation:
        case observations.ToolStarted(about=command):
            replies.work_went_on(draft)
            draft.add("doing", clip(one_line(redact(command)), 160), "observer")
        case observations.ToolRan(at=at, command=command, output=output, failed=failed):
            replies.work_went_on(draft)
            actions.tool_ran(draft, observations.ToolRan(at, redact(command), redact(output), failed))
        case observations.Edited(path=path):
            actions.edited(draft, path)
        case observations.Committed(subject=subject, sha=sha):
            commits.record_commit(draft, subject, sha)
        case observations.CommitUndone(sha=sha):
            commits.commits_undone(draft, [sha])
        case observations.TodoList():
            todos.todo_list(draft, observation)
        case observations.PlanApproved(path=path):
            draft.replace("plan", path, "observer")
        case observations.Job():
            draft.retire(fact for fact in draft.of("job") if fact.key == observation.id)
            if observation.running:
                about = clip(one_line(redact(observation.about)), 100)
                draft.add(
                    "job",
                    about,
                    "observer",
                    key_as_tag(observation.id),
                    "" if observation.detached else "until the turn ends",
                )


def by_turn(seen: Iterable[Observation]) -> Iterator[list[Observation]]:
    """One ledger row is written for each of these groups, so catching up on a long transcript writes few."""
    seen = list(seen)
    disowned = {each.said_at for each in seen if isinstance(each, observations.Disowned)}
    group: list[Observation] = []
    for observation in seen:
        if isinstance(observation, UserSaid) and observation.at in disowned:
            continue
        if group and (isinstance(observation, UserSaid) or isinstance(group[-1], UserSaid)):
            yield group
            group = []
        group.append(observation)
    if group:
        yield group


def _take_back(draft: Draft, facts: list[Fact]) -> None:
    """Edits and commits happened all the same."""
    said = [fact for fact in facts if fact.kind not in ("file", "branch", "condition")]
    turns = {fact.turn for fact in said if fact.kind == "prompt"}
    tasks.take_back(draft, [fact for fact in said if fact.tag != "commit"])
    draft.counters.turn -= len(turns)
    draft.counters.session_turn = max(draft.counters.session_turn - len(turns), 0)


def _screen_showed(draft: Draft, shown: observations.ScreenShowed) -> None:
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
        parts = [part for sentence in sentences(paragraph) for part in pieces(sentence, prompts.LONGEST_PIECE)]
        passages = [Passage(part, classifier.user_weight(part, "statement")) for part in parts]
        draft.add_message("screen", passages, STORED_PARAGRAPH, "screen", "typed" if shown.looks_typed else "")
