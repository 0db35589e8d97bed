"""Takes in an agent's message: it joins the conversation, and a closing one may ask something or leave work open."""

from __future__ import annotations

from observer.base.marker import MARKER
from observer.extraction.classifier import AgentKind, Classifier
from observer.extraction.draft import Draft
from observer.state.records import Fact
from observer.state.tags import ReplyTag
from observer.text.abridging import Passage
from observer.text.markdown import Sentence, read_markdown
from observer.text.sentences import pieces
from observer.text.words import clip, one_line

STORED_REPLY, STORED_REMARK = 2600, 700  # for a message that closes its turn, and one in the middle of it
KEPT_IN_A_TURN = 3  # besides the newest
WORTH_KEEPING = 6  # the least weight of a message in mid-turn that outlasts a full report of its turn
FULL_REPORT = 250  # characters
LONGEST_PIECE = 160
LONGEST_ITEM, LONGEST_OFFER, MOST_ITEMS = 240, 360, 5
SHORT_REPLY = 600

Said = list[tuple[Sentence, AgentKind]]


def agent_said(draft: Draft, text: str, closes_turn: bool) -> None:
    classifier, counters = draft.classifier, draft.counters
    said = [(each, classifier.agent_kind(each)) for each in read_markdown(text.split(MARKER)[0])]
    short = sum(len(sentence.text) for sentence, _ in said) <= SHORT_REPLY
    # Not every transcript says whether a message ends its turn, but one that announces the next step does not.
    if said and short and said[-1][1] == "narration":
        closes_turn = False
    counters.answered = closes_turn
    if all(kind == "filler" for _, kind in said):
        return
    _keep_message(draft, said, closes_turn)
    if counters.prompter != "user":
        # It may be about something else altogether, so it overtakes only what it speaks of.
        draft.retire(fact for fact in _open_remarks(draft) if classifier.shared_words(fact.text, text[:SHORT_REPLY]))
    elif closes_turn:
        draft.retire(_open_remarks(draft))
    else:
        draft.retire(draft.of("offer"))
    if closes_turn:
        _keep_what_is_open(draft, said, short)
        draft.retire(job for job in draft.of("job") if job.detail == "until the turn ends")
        if not draft.of("todo", "offer") and not _open_remarks(draft):
            draft.retire(draft.of("plan"))


def work_went_on(draft: Draft) -> None:
    """The agent used a tool, so what it said last did not close the turn."""
    draft.counters.answered = False
    if draft.counters.prompter == "user":
        draft.retire(draft.of("offer"))


def _open_remarks(draft: Draft) -> list[Fact]:
    return [fact for fact in draft.of("pending", "offer") if fact.speaker == "agent"]


def _keep_message(draft: Draft, said: Said, closes_turn: bool) -> None:
    counters = draft.counters
    for_lead = 1
    if closes_turn:
        reports_work = any(fact.turn == counters.turn for fact in draft.of("file", "done"))
        for_lead = 4 if reports_work else 2
    passages = _passages(draft.classifier, said, for_lead)
    whole = " ".join(passage.text for passage in passages)
    previous = draft.newest("reply")
    repeats = previous.count + 1 if previous and previous.at < draft.at and one_line(previous.text) == whole else 0
    _thin_out_turn(draft, whole, closes_turn)
    tag = _sort_of(said, closes_turn) if counters.prompter == "user" else counters.prompter
    draft.add_message("reply", passages, STORED_REPLY if closes_turn else STORED_REMARK, "agent", tag, repeats)


def _thin_out_turn(draft: Draft, newest: str, closes_turn: bool) -> None:
    """Retires the turn's earlier messages that the newest one makes needless."""
    this_turn = [fact for fact in draft.of("reply") if fact.turn == draft.counters.turn]
    # On a screen a message is read again when it has grown.
    draft.retire(fact for fact in this_turn if newest.startswith(one_line(fact.text)[:SHORT_REPLY]))
    draft.retire(draft.of("stopped"))
    earlier = sorted((fact for fact in draft.of("reply") if fact.turn == draft.counters.turn), key=_staying_power)
    draft.retire(earlier[:-KEPT_IN_A_TURN])
    if closes_turn:
        least = WORTH_KEEPING if len(newest) > FULL_REPORT else WORTH_KEEPING // 2
        draft.retire(fact for fact in earlier if fact.tag == "passing" and fact.weight < least)


def _sort_of(said: Said, closes_turn: bool) -> ReplyTag:
    if not closes_turn:
        return "passing"
    return "finished" if _claims_all_is_done(said) else "closing"


def _staying_power(reply: Fact) -> tuple[int, int, float]:
    """Among the earlier messages of one turn."""
    closed_turn = reply.tag in ("closing", "finished")
    return (sum(reply.weights) if closed_turn else 0), reply.weight, reply.at


def _passages(classifier: Classifier, said: Said, for_lead: int) -> list[Passage]:
    """A reply leads with its result, and a paragraph or a list item with its point. So those weigh more."""
    passages: list[Passage] = []
    lead = next((place for place, (each, kind) in enumerate(said) if _can_lead(each, kind)), None)
    for place, (sentence, kind) in enumerate(said):
        parts = [sentence.text] if sentence.form == "code" else pieces(sentence.text, LONGEST_PIECE)
        for number, part in enumerate(parts):
            weight, starts_line = classifier.agent_weight(part, kind), sentence.starts_line and not number
            if weight and place == lead:
                weight += for_lead
            elif weight and sentence.form in ("code", "table", "heading"):
                weight = max(weight - 2, 1)
            elif weight and not starts_line:
                weight = max(weight - 1, 1)
            text = sentence.bullet + part if starts_line else part
            passages.append(Passage(text, min(weight, 9), starts_line))
    return passages


def _can_lead(sentence: Sentence, kind: AgentKind) -> bool:
    return kind not in ("filler", "narration") and sentence.form != "heading" and len(sentence.text) > 25


def _claims_all_is_done(said: Said) -> bool:
    """Every sentence must be known to be a report, so that a missed cue can never become an order to stop."""
    kinds = {kind for _, kind in said}
    return "finished" in kinds and kinds <= {"finished", "report", "filler"}


def _keep_what_is_open(draft: Draft, said: Said, short: bool) -> None:
    offer = _closing_offer(draft.classifier, said)
    if offer:
        draft.replace("offer", offer, "agent")
    # In the body of a long answer, "not yet" mostly explains something, and is not about the work.
    closing = sorted({sentence.line for sentence, _ in said if sentence.form == "prose"})[-2:]
    left = []
    for place, (sentence, kind) in enumerate(said):
        if kind == "left" and (short or sentence.form == "item" or sentence.line in closing):
            left.append(_with_subject(draft.classifier, said, place, sentence.text))
    for text in left[:MOST_ITEMS]:
        if text not in offer:
            draft.add("pending", clip(text, LONGEST_ITEM), "agent")


def _closing_offer(classifier: Classifier, said: Said) -> str:
    last_line = said[-1][0].line
    for place, (sentence, kind) in enumerate(said):
        if kind == "offer" and sentence.line == last_line:
            text = " ".join(each.text for each, _ in said[place:])
            return clip(_with_subject(classifier, said, place, text), LONGEST_OFFER)
    return ""


def _with_subject(classifier: Classifier, said: Said, place: int, text: str) -> str:
    """A sentence such as "Shall I fix it?" comes with the one before it."""
    if place and said[place][0].form == said[place - 1][0].form == "prose" and classifier.lacks_subject(text):
        return f"{clip(said[place - 1][0].text, LONGEST_PIECE)} {text}"
    return text
