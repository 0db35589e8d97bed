"""What the user plainly meant to outlast its turn: rules, decisions, and things put off.

In doubt a fact is not added, or is retired. Its sentence is still in the conversation.
"""

from __future__ import annotations

import re

from observer.extraction.classifier import UserKind
from observer.extraction.draft import Draft
from observer.state.records import Fact
from observer.state.tags import Tag
from observer.text.sentences import clause_starts

_LEAD_IN = re.compile(r"(?i)^(?:[-*•] |\d{1,2}[.)] |(?:and|but|also|btw|oh|so|ok|okay)\b,? )+")
_NAMES = re.compile(r"\S*[/_`]\S*|\w+\.\w+")
_OPENS_WITH_PRONOUN = re.compile(r"(?i)(?:it|they|that|this|those)\b")
_PERMISSION = re.compile(r"(?i)\b(?:can|may|free|allowed)\b")
_PUTTING_OFF = "things later point leave till until wait remind forget end"  # words that name no piece of work


def take_sentences(draft: Draft, said: list[tuple[str, UserKind]]) -> None:
    listing = False  # "two things for later" was said, and the things follow
    previous = ""
    for whole, kind in said:
        sentence = _LEAD_IN.sub("", whole)
        if kind == "rule":
            _add_rule(draft, sentence)
        elif kind == "withdrawal":
            _withdraw(draft, sentence)
        elif kind == "later" and not _subject_put_off(draft, sentence) - {"two", "three"}:
            listing = True
        elif kind == "later" or (listing and kind in ("request", "statement")):
            leans = previous and _OPENS_WITH_PRONOUN.match(sentence)
            tag: Tag = "wish" if draft.classifier.is_tentative(sentence) else "deferred"
            draft.add("pending", f"{previous} {sentence}" if leans else sentence, "user", tag, "for later")
        elif kind in ("decision", "request", "chore", "statement"):
            _override(draft, sentence, kind)
        if kind == "decision":
            draft.add("decision", sentence, "user")
        previous = sentence


def work_done(draft: Draft, description: str) -> None:
    """A commit or a finished todo settles the open item that it names."""
    for fact in draft.of("pending"):
        about = _subject_put_off(draft, fact.text)
        if about and len(about & draft.classifier.subject(description)) >= 0.6 * len(about):
            draft.retire([fact])


def _subject_put_off(draft: Draft, text: str) -> frozenset[str]:
    return draft.classifier.subject(text) - draft.classifier.subject(_PUTTING_OFF)


def _earlier(draft: Draft) -> list[Fact]:
    facts = draft.of("rule", "decision", "pending")
    return [fact for fact in facts if fact.turn < draft.counters.turn and fact.speaker == "user"]


def _add_rule(draft: Draft, sentence: str) -> None:
    classifier = draft.classifier
    for start in reversed(clause_starts(sentence)[1:]):
        if (
            classifier.user_kind(sentence[:start]) in ("request", "chore")
            and classifier.user_kind(sentence[start:]) == "rule"
        ):
            sentence = _LEAD_IN.sub("", sentence[start:])  # what stands before it is asked for only once
            break
    for fact in _earlier(draft):
        if fact.kind != "rule":
            continue
        shared, part = classifier.shared_words(fact.text, sentence), classifier.share(fact.text, sentence)
        same_names = set(_NAMES.findall(fact.text)) == set(_NAMES.findall(sentence))
        if part == 1 or (same_names and shared >= 3 and part >= 0.7) or (shared >= 2 and classifier.reverses(sentence)):
            draft.retire([fact])
    draft.add("rule", sentence, "user")


def _withdraw(draft: Draft, sentence: str) -> None:
    """The one fact that the sentence is most about goes. Of equals, that is the newest."""
    classifier = draft.classifier
    candidates = _earlier(draft) + draft.of("todo")
    closest = max(reversed(candidates), key=lambda fact: classifier.shared_words(fact.text, sentence), default=None)
    shared = classifier.shared_words(closest.text, sentence) if closest else 0
    if _PERMISSION.search(sentence):
        # Most permissions lift nothing, so one word in common is not enough.
        if closest and shared and (shared > 1 or classifier.share(closest.text, sentence) >= 0.5):
            draft.retire([closest])
    elif closest and shared:
        draft.retire([closest])
    else:
        # It was named in other words. The likeliest are a mere wish, and what was said just before.
        draft.retire(fact for fact in _earlier(draft) if fact.tag == "wish" or fact.turn == draft.counters.turn - 1)


def _override(draft: Draft, sentence: str, kind: UserKind) -> None:
    """A later message may take up what was put off, order what was forbidden, or reverse a decision."""
    classifier = draft.classifier
    for fact in _earlier(draft):
        shared, part = classifier.shared_words(fact.text, sentence), classifier.share(fact.text, sentence)
        if not shared:
            continue
        if fact.kind == "pending":
            overridden = kind != "statement" and max(part, classifier.share(sentence, fact.text)) >= 0.25
        elif fact.kind == "rule":
            orders_it = kind != "statement" and part == 1 and classifier.share(sentence, fact.text) >= 0.3
            overridden = orders_it or (shared >= 2 and classifier.reverses(sentence))
        else:
            overridden = classifier.reverses(sentence) or (kind == "decision" and part >= 0.5)
        if overridden:
            draft.retire([fact])
