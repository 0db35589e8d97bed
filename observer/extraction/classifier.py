"""Decides what kind of sentence this is, and how much a user's is worth quoting. It changes no state.

This is the only place in extraction that reads cue words. `fixtures/sentences.tsv` pins its verdicts.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal

from observer.config.cues import Cues
from observer.text.abridging import LIMITING_WEIGHT, PLAIN_WEIGHT, RULE_WEIGHT
from observer.text.markdown import Sentence
from observer.text.pastes import SplitMessage, split_message
from observer.text.sentences import clause_starts, is_question, sentences, unquoted
from observer.text.words import stem

UserKind = Literal[
    "thanks",
    "go-ahead",  # or the pick of an option: it means nothing without the reply before it
    "rule",
    "lifting",  # takes a rule back, or allows something
    "later",
    "decision",
    "request",
    "statement",
]
AgentKind = Literal["filler", "narration", "left", "finished", "report", "statement"]

RAMBLE = 300  # a longer sentence is a story, whatever words are in it
_JOINT = re.compile(r" (?:and|but) ")
# Somebody else's words, from the verb that reports them.
_REPORTED = re.compile(
    r"(?i)\b(?:says|(?:reads?|saying|should say)[:,]"
    r"|(?:he|she|they|it|some(?:body|one)|who|docs)\b(?: \w+){0,3}? (?:say|said|told|want(?:s|ed)?|thinks?))(?!\w).*"
)
# What a request is about, as in "add a warning: …" and "add a test that …", but not in "fix that file and never …".
_OBJECT = re.compile(
    r"(?i) (?!rules?:)\S+: .*| (?:that(?! and | but | \w+ (?:and|but) (?:never|always|do))|saying|where) [^,;]*"
)
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W_]+(?:'[a-z]+)?")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ONLY_PRONOUN = re.compile(r"(?i) \w+ (?:it|them|him|her|so|(?:that|this|those|these)(?! [a-z]{3}))\b")
_HAS_SUBJECT = re.compile(r"(?i)(?:\b(?:i|we|he|she|they|which|where)|^the(?!.* (?:is|looks) ))\b[^,;:]*$")
_CONDITION = re.compile(r"(?i)\b(?:if|once|when|after|unless|provided|as long as|only|except)\b")
_DENIAL = re.compile(r"(?i)\b(?:never|not|no|nobody|dont)\b(?!-)|n['’]t\b")
_FORBIDS = re.compile(rf"{_DENIAL.pattern}|\b(?:avoid|away|out|off|alone|untouched)\b")
_CHANGING = ("touch", "change", "edit", "modify", "update")
_NUMBERING = re.compile(r"^\d{1,2}[.)] (?=\S)")
_PUNCTUATION = " ,.!:;-–—*•"
_WEIGHTS: dict[UserKind, int] = {
    "thanks": 1,
    "go-ahead": 1,
    "later": 8,
    "decision": 8,
    "lifting": 8,
    "rule": RULE_WEIGHT,
}


class Classifier:
    """Sorts sentences by English cue words, and by those that a user adds in config."""

    def __init__(self, cues: Cues) -> None:
        self._cues = cues
        self.subject = lru_cache(maxsize=1024)(self._subject)

    def prepare(self) -> None:
        self._cues.prepare()

    def split_message(self, text: str) -> SplitMessage:
        return split_message(text, self._cues)

    def user_kind(self, sentence: str) -> UserKind:
        cues, guarded = self._cues, unquoted(sentence)
        bare = self._without_filler(guarded)
        if not bare.strip(_PUNCTUATION):
            agrees = cues.within("assent", sentence) and not cues.within("thanks", sentence)
            return "go-ahead" if agrees else "thanks"
        if cues.is_all("thanks", bare):
            return "thanks"
        if cues.is_all("go_ahead", bare) or cues.is_all("choice", bare):
            return "go-ahead"
        if lasting := self._lasting_kind(guarded, bare):
            return lasting
        return "request" if self._asks_for_work(guarded) else "statement"

    def only_says_carry_on(self, text: str) -> bool:
        kinds = {self.user_kind(sentence) for sentence in sentences(text[:RAMBLE])}
        return len(text) <= RAMBLE and "go-ahead" in kinds and kinds <= {"go-ahead", "thanks"}

    def agent_kind(self, sentence: Sentence) -> AgentKind:
        cues, guarded = self._cues, unquoted(sentence.text)
        if sentence.form in ("code", "table"):
            return "statement"
        is_finished = cues.opens("finished", guarded) and not cues.within("not_done", guarded)
        if is_finished or cues.is_all("finished", guarded):
            return "finished"
        if cues.is_all("empty_reply", guarded.rstrip(":")):
            return "filler"
        if self._says_what_is_left(sentence, guarded):
            return "left"
        if cues.within("narration", guarded):
            return "narration"
        if cues.within("done", guarded) and not (cues.within("not_done", guarded) or is_question(guarded)):
            return "report"
        return "statement"

    def user_weight(self, passage: str, kind: UserKind) -> int:
        """How likely a part of a user's sentence is to matter many turns later."""
        if kind in _WEIGHTS:
            return _WEIGHTS[kind]
        if not self.subject(passage):
            return 2
        return LIMITING_WEIGHT if self._cues.within("limit", passage) else PLAIN_WEIGHT

    def rule_start(self, sentence: str) -> int:
        """Where the rule begins, as in "commit that, and never push to main". What stands before it is asked once."""
        for start in reversed(clause_starts(sentence[:RAMBLE])[1:]):
            if self.user_kind(sentence[:start]) == "request" and self.user_kind(sentence[start:]) == "rule":
                return start
        return 0

    def lifts(self, sentence: str, rule: str) -> float:
        """How plainly a sentence lifts a rule, from 0 to 1. With a condition or a denial in it, it does not."""
        cues = self._cues
        cue = "permission" if cues.within("permission", sentence) else "cancel"
        clause = self._clause_with(cue, sentence)
        found = cues.within(cue, clause)
        if not found or cues.within("temporary", sentence) or _CONDITION.search(sentence):
            return 0
        if _DENIAL.search(clause[: found.start()]):
            return 0
        named = self._without(cue, clause)
        if cue == "cancel":
            return self.share(named, rule)
        ruled = self._clause_with("rule_opening", rule)
        if bool(_FORBIDS.search(ruled)) == bool(_FORBIDS.search(found[0])):
            return 0  # "you can" lifts what is forbidden, and "no need to" what is demanded
        named = self._without("rule_anywhere", named)
        bare = self._without("rule_anywhere", self._without("rule_opening", ruled))
        if len({self._action(named), self._action(bare)} - {""}) > 1:
            return 0
        return max(self.likeness(named, bare), self.likeness(named, ruled)) ** 2

    def could_order(self, text: str) -> bool:
        """Whether somebody else's words could be taken for an order, were we to quote them."""
        shouted = re.sub(r"^(?:[\d:.TZ/-]+ |[A-Z]{3,} |\[[^\]]*\] )+", "", text)
        addresses_reader = re.search(r"(?i)\b(?:you|your|ignore|assistants?|must|always|never|don'?t|do not)\b", text)
        return bool(addresses_reader) or self._asks_for_work(shouted)

    def share(self, part: str, whole: str) -> float:
        """How much of the subject of `part` is in `whole`, from 0 to 1."""
        return len(self.subject(part) & self.subject(whole)) / max(len(self.subject(part)), 1)

    def likeness(self, first: str, second: str) -> float:
        """How much of their subjects two texts have in common, from 0 to 1."""
        one, other = self.subject(first), self.subject(second)
        return len(one & other) / max(len(one | other), 1)

    def _subject(self, text: str) -> frozenset[str]:
        """The stems of the words that say what a text is about."""
        words = _WORD.findall(_CAMEL.sub(" ", text).lower().replace("’", "'"))
        roots = (word.split("'")[0] for word in words if "n't" not in word)
        stop = self._cues.pattern("stop_word")
        return frozenset(stem(root) for root in roots if (len(root) > 1 or root.isdigit()) and not stop.fullmatch(root))

    def _lasting_kind(self, guarded: str, bare: str) -> UserKind | None:
        """The kind of a sentence that outlasts its turn. `guarded` has no quotations, and `bare` no filler either."""
        cues = self._cues
        if is_question(guarded) or len(guarded) > RAMBLE:
            return None
        if cues.opens("inquiry", bare) and not bare.lower().startswith(("when", "remind me to")):
            return None
        guarded = _REPORTED.sub("", guarded)
        if self._action(self._without("request", bare)):
            guarded = _OBJECT.sub("", guarded)
        clauses = self._clauses(guarded)
        if cues.within("cancel", guarded) and not cues.opens("rule_opening", bare):
            return "lifting"
        if cues.within("deferral", guarded):
            return "later"
        if self._is_rule(guarded, clauses) and not self._only_permits(guarded):
            return "rule"
        if cues.within("permission", guarded):
            return "lifting"
        if any(cues.opens("user_decision", clause) and len(self.subject(clause)) >= 2 for clause in clauses):
            return "decision"
        return None

    def _only_permits(self, guarded: str) -> bool:
        """Whether it sets no limit, as in "from now on you can push"."""
        rest = self._without("permission", guarded)
        return rest != guarded and not self._cues.within("limit", rest) and not self._cues.within("rule_opening", rest)

    def _is_rule(self, guarded: str, clauses: list[str]) -> bool:
        cues = self._cues
        if cues.within("temporary", guarded):
            return False
        if cues.within("rule_anywhere", guarded):
            return len(self.subject(guarded)) >= 2
        for clause in clauses:
            if cue := cues.opens("rule_opening", clause):
                if self.subject(cue[0]) and len(clauses) > 1:
                    return True
                # "Don't do that" says nothing once its turn is forgotten.
                return bool(self.subject(clause[cue.end() :])) and not _ONLY_PRONOUN.match(clause, cue.end())
        return False

    def _says_what_is_left(self, sentence: Sentence, guarded: str) -> bool:
        if sentence.form == "item":
            return sentence.starts_line and self._cues.is_all("pending_heading", sentence.lead.rstrip(":"))
        denied = re.search(r"(?i)\b(?:no|nothing)\b|[:?]$", guarded)
        return sentence.form == "prose" and not denied and bool(self._cues.within("pending", guarded))

    def _clause_with(self, cue: str, sentence: str) -> str:
        """The clause that holds a cue, else the whole sentence. Another clause may give a reason, or ask for something."""
        found = self._cues.within(cue, sentence)
        if not found:
            return sentence
        starts = [*clause_starts(sentence), len(sentence)]
        start = max(at for at in starts if at <= found.start())
        return self._without_filler(sentence[start : min(at for at in starts if at >= found.end())])

    def _action(self, text: str) -> str:
        """The verb that it starts with, if any."""
        text = text.strip().lower()
        if text.startswith(_CHANGING):
            return "change"
        verb = self._cues.opens("verb", text)
        return verb[0] if verb else ""

    def _without(self, cue: str, text: str) -> str:
        found = self._cues.within(cue, text)
        return f"{text[: found.start()]} {text[found.end() :]}" if found else text

    def _asks_for_work(self, guarded: str) -> bool:
        cues, clauses = self._cues, self._clauses(guarded)
        if cues.opens("request", clauses[0]):
            return True
        if cues.opens("inquiry", clauses[0]):
            return False
        if cues.within("polite_request", guarded) or cues.opens("verb", clauses[0]):
            return True
        if len(guarded) > RAMBLE or _REPORTED.search(guarded):
            return False
        return any(cues.opens("request", clause) or cues.opens("verb", clause) for clause in clauses)

    def _clauses(self, guarded: str) -> list[str]:
        """The sentence from the start of each of its clauses on."""
        guarded = guarded[: RAMBLE * 2]
        # In "we use it but don't change it", the second verb has the same subject and is no order.
        joints = [
            joint.end() for joint in _JOINT.finditer(guarded) if not _HAS_SUBJECT.search(guarded[: joint.start()])
        ]
        starts = sorted([*clause_starts(guarded), *joints])
        return [self._without_filler(guarded[start:]) for start in starts]

    def _without_filler(self, text: str) -> str:
        text = _NUMBERING.sub("", text[: RAMBLE * 2].lstrip(_PUNCTUATION))
        while match := self._cues.opens("filler", text):
            text = text[match.end() :].lstrip(_PUNCTUATION)
        return text
