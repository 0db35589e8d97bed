"""Takes in a user's message: it starts a turn, joins the conversation, and may set the task or something lasting."""

from __future__ import annotations

import re
import zlib

from msgspec.structs import replace

from observer.base.marker import MARKER
from observer.extraction import ageing, lasting, tasks
from observer.extraction.classifier import Classifier, UserKind
from observer.extraction.draft import Draft
from observer.state.records import Prompter
from observer.text.abridging import Passage, restored
from observer.text.pastes import Message
from observer.text.sentences import is_question, pieces, sentences
from observer.text.words import clip, counted, one_line

STORED_PROMPT = 1500
LONGEST_PIECE = 160
LONGEST_GIST = 140
REMEMBERED_PROMPTS = 24
SCRIPTED_AT = 3  # a person may send the same words twice; a third time it is a script
LIKELY_TO_LAST = 6  # the least weight of words that may hold a rule or a decision
_WRAPPED = re.compile(r"(?:,|\b(?:a|an|the|and|or|to|of|in|for|with|that))$")


def user_said(draft: Draft, text: str) -> None:
    if text.lstrip().startswith(MARKER):
        return
    text = text.split(MARKER)[0].split("# Handshake: ")[0]
    classifier = draft.classifier
    message = classifier.split_message(text)
    said = [(each, classifier.user_kind(each)) for line in _logical_lines(message.own) for each in sentences(line)]
    passages = _passages(classifier, said, message)
    if not passages:
        return
    if _is_scripted(draft, text, passages):
        prompted(draft, "script")
        return
    unanswered = not draft.counters.answered
    start_turn(draft)
    ageing.let_go(draft)
    _demote_repeated(draft, passages)
    role = tasks.role_of(draft, said, bool(message.pasted), unanswered)
    draft.add_message("prompt", passages, STORED_PROMPT, "user", role)
    lasting.take_sentences(draft, said)
    tasks.take_prompt(draft, passages, role)


def start_turn(draft: Draft) -> None:
    counters = draft.counters
    counters.turn += 1
    counters.session_turn += 1
    counters.answered, counters.prompter = False, "user"


def prompted(draft: Draft, by: Prompter) -> None:
    """Something other than the user has set the agent to work. Its words are not kept, and it is no turn."""
    draft.counters.answered, draft.counters.prompter = False, by


def user_answered(draft: Draft, question: str, answer: str) -> None:
    """The agent wrote the question and the options, so the answer is a decision and never a rule."""
    draft.retire(draft.of("offer"))
    draft.add(
        "decision", clip(one_line(answer), 300), "user", "dialog", f'answering: "{clip(one_line(question), 120)}"'
    )


def _logical_lines(lines: list[str]) -> list[str]:
    """A line break in the middle of a sentence is only a wrap."""
    joined: list[str] = []
    for line in map(str.strip, lines):
        if joined and line[0].islower() and _WRAPPED.search(joined[-1][-10:]):
            joined[-1] += " " + line
        else:
            joined.append(line)
    return joined


def _passages(classifier: Classifier, said: list[tuple[str, UserKind]], message: Message) -> list[Passage]:
    passages = []
    for sentence, kind in said:
        for place, piece in enumerate(pieces(sentence, LONGEST_PIECE)):
            starts_line = not place and sentence[0].isascii()
            passages.append(Passage(piece, classifier.user_weight(piece, kind), starts_line))
    if message.pasted:
        passages.append(Passage(_paste_marker(classifier, message), 4, True))
    return passages


def _paste_marker(classifier: Classifier, message: Message) -> str:
    """What could be taken for an order is not quoted, though a document's title is."""
    titled = any(line.startswith("#") for line in message.pasted[:3])
    gist = [clip(one_line(line), LONGEST_GIST) for line in message.gist]
    parts = [line for place, line in enumerate(gist) if (titled and not place) or not classifier.could_order(line)]
    ending = clip(one_line(message.last_paragraph), LONGEST_PIECE)
    if ending and ending not in parts and (is_question(ending) or not classifier.could_order(ending)):
        parts.append(ending)
    size = counted(sum(bool(line.strip()) and not line.startswith("```") for line in message.pasted), "line")
    return f"[pasted: {size}: {' … '.join(parts)}]" if parts else f"[pasted: {size}]"


def _is_scripted(draft: Draft, text: str, passages: list[Passage]) -> bool:
    """The same long message for the third time. What the first two added is taken back."""
    checksum, counters = zlib.crc32(one_line(text).encode(errors="replace")), draft.counters
    counters.prompts = [*counters.prompts, checksum][-REMEMBERED_PROMPTS:]
    whole = " ".join(passage.text for passage in passages)
    if counters.prompts.count(checksum) < SCRIPTED_AT or len(draft.classifier.subject(whole)) < 4:
        return False
    turns = {fact.turn for fact in draft.of("prompt") if one_line(fact.text) == whole}
    if any(fact.turn not in turns for fact in draft.of("prompt")):
        tasks.take_back(draft, [fact for fact in draft.all() if fact.turn in turns and fact.speaker == "user"])
    return True


def _demote_repeated(draft: Draft, passages: list[Passage]) -> None:
    """Words that are said in turn after turn must not crowd out a rule that was said once."""
    share = draft.classifier.share
    weighty = [passage.text for passage in passages if passage.weight >= LIKELY_TO_LAST]
    for prompt in draft.of("prompt"):
        if not weighty or prompt.weight < LIKELY_TO_LAST:
            continue
        weights = []
        for old in restored(prompt.text, prompt.weights):
            repeated = old.weight >= LIKELY_TO_LAST and any(share(old.text, new) >= 0.7 for new in weighty)
            weights.append(old.weight - 3 if repeated else old.weight)
        draft.amend(replace(prompt, weights=tuple(weights)))
