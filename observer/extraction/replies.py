"""Takes in an agent's message: it joins the conversation, and a closing one may ask something or leave work open."""

from __future__ import annotations

import re

from msgspec.structs import replace

from observer.base.ours import MARKER
from observer.extraction.classifier import AgentKind, Classifier
from observer.extraction.draft import Draft
from observer.state.tags import CLOSING, ReplyTag
from observer.text.abridging import Passage
from observer.text.markdown import Sentence, read_markdown
from observer.text.sentences import is_question, pieces
from observer.text.words import clip, one_line

STORED_REPLY, STORED_REMARK, STORED_PLAN = 3000, 1500, 5000
LONGEST_ITEM, LONGEST_OFFER, MOST_ITEMS = 240, 360, 5
SHORT_REPLY = 600
SHORTEST_LEAD = 25
_REFERENCE = re.compile(r"#\d+\b|/(?:pull|issues|merge_requests)/\d|\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,12}\b")
_NAME = re.compile(r"`|\w[/_.]\w|[a-z][A-Z]| --\w|\d")

Said = list[tuple[Sentence, AgentKind]]


def agent_said(draft: Draft, text: str, closes_turn: bool) -> None:
    counters = draft.counters
    said = _kinds_in(draft.classifier, text)
    # Not every transcript says whether a message ends its turn, but one that announces the next step does not.
    if said and said[-1][1] == "narration" and sum(len(sentence.text) for sentence, _ in said) <= SHORT_REPLY:
        closes_turn = False
    counters.answered = closes_turn
    if not said or (not closes_turn and all(kind == "filler" for _, kind in said)):
        return
    _keep_message(draft, said, closes_turn)
    if counters.prompter == "user":  # an answer to somebody else may be about something else altogether
        draft.retire(draft.of("offer"))
        if closes_turn:
            draft.retire(fact for fact in draft.of("pending") if fact.speaker == "agent")
    if closes_turn:
        _keep_what_is_open(draft, said)
        draft.retire(job for job in draft.of("job") if job.tag == "attached")


def planned(draft: Draft, text: str) -> None:
    draft.put(draft.message("reply", passages_of(draft.classifier, text, outline=True), STORED_PLAN, "agent", "plan"))


def work_went_on(draft: Draft) -> None:
    """Reopens the turn. The agent used a tool, so what it said just before did not close it."""
    if draft.counters.answered and (last := draft.newest("reply", "call", "report")) and last.at <= draft.at:
        if last.tag in CLOSING and last.turn == draft.counters.turn:
            draft.amend(replace(last, tag="passing"))
        draft.retire(draft.of("offer"))
    draft.counters.answered = False


def passages_of(classifier: Classifier, text: str, outline: bool = False) -> list[Passage]:
    """Markdown as weighted passages. In an `outline`, such as a plan, headings and numbered steps weigh most."""
    return _passages(_kinds_in(classifier, text), outline)


def _kinds_in(classifier: Classifier, text: str) -> Said:
    return [(each, classifier.agent_kind(each)) for each in read_markdown(text.split(MARKER)[0])]


def _keep_message(draft: Draft, said: Said, closes_turn: bool) -> None:
    counters = draft.counters
    tag = _sort_of(said, closes_turn) if counters.prompter == "user" else counters.prompter
    reply = draft.message("reply", _passages(said), STORED_REPLY if closes_turn else STORED_REMARK, "agent", tag)
    previous = draft.newest("reply")
    if previous and previous.at < reply.at and previous.text == reply.text:
        reply = replace(reply, count=previous.count + 1)
    if draft.source == "screen":  # where a message is read again when it has grown
        whole = one_line(reply.text)
        this_turn = [fact for fact in draft.of("reply") if fact.turn == reply.turn]
        draft.retire(fact for fact in this_turn if whole.startswith(one_line(fact.text)[:SHORT_REPLY]))
    draft.retire(draft.of("stopped"))
    draft.put(reply)


def _sort_of(said: Said, closes_turn: bool) -> ReplyTag:
    """A reply's tag. It is `finished` only if every sentence is a report: a missed cue must never order a stop."""
    if not closes_turn:
        return "passing"
    kinds = {kind for _, kind in said}
    return "finished" if "finished" in kinds and kinds <= {"finished", "report", "filler"} else "closing"


def _passages(said: Said, outline: bool = False) -> list[Passage]:
    """Weighs a message's passages: its start and end most, then the start of each line, and whatever names something."""
    passages: list[Passage] = []
    lead = next((place for place, (each, kind) in enumerate(said) if _can_lead(each, kind)), None)
    for place, (sentence, kind) in enumerate(said):
        parts = [sentence.text] if sentence.form == "code" else pieces(sentence.text)
        for number, part in enumerate(parts):
            starts_line = sentence.starts_line and not number
            weight = 3 + starts_line + bool(_NAME.search(part)) + bool(_REFERENCE.search(part) or kind == "report")
            if kind == "filler":
                weight = 1
            elif outline and starts_line and (sentence.form == "heading" or sentence.bullet[:1].isdigit()):
                weight = 8
            elif place == lead:
                weight += 2
            elif sentence.form in ("code", "table", "heading") or kind == "narration":
                weight -= 2
            elif kind == "left" or (sentence.line == said[-1][0].line and sentence.form == "prose"):
                weight += 2
            passages.append(Passage(sentence.bullet + part if starts_line else part, weight, starts_line))
    return passages


def _can_lead(sentence: Sentence, kind: AgentKind) -> bool:
    return kind not in ("filler", "narration") and sentence.form != "heading" and len(sentence.text) > SHORTEST_LEAD


def _keep_what_is_open(draft: Draft, said: Said) -> None:
    """Keeps what the last line asks or says is left, and a list under a heading such as "Next steps"."""
    last_line = [each.text for each, _ in said if each.line == said[-1][0].line and each.form == "prose"]
    for place, text in enumerate(last_line):
        if is_question(text):
            if len(draft.classifier.subject(text)) <= 2:  # such as "Shall I fix it?"
                place = max(place - 1, 0)
            draft.replace("offer", clip(" ".join(last_line[place:]), LONGEST_OFFER), "agent")
            break
    left = [each.text for each, kind in said if kind == "left" and (each.form == "item" or each.text in last_line)]
    for text in left[:MOST_ITEMS]:
        draft.add("pending", clip(text, LONGEST_ITEM), "agent")
