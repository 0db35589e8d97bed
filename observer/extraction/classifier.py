"""Decides what kind of sentence this is, and how much it is worth quoting. It changes no state.

This is the only place in extraction that reads cue words. `fixtures/sentences.tsv` pins its verdicts.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal

from observer.config.cues import Cues
from observer.text.abridging import LASTING_WEIGHT
from observer.text.markdown import Sentence
from observer.text.pastes import Message, split_message
from observer.text.sentences import clause_starts, is_question, unquoted
from observer.text.words import stem

UserKind = Literal[
    "thanks",
    "go-ahead",  # or the pick of an option: it means nothing without the reply before it
    "chore",  # an order to commit or push, or a question about progress
    "rule",
    "withdrawal",  # takes back or lifts something that was said earlier
    "later",
    "decision",
    "request",
    "question",
    "statement",
]
AgentKind = Literal["filler", "narration", "offer", "left", "finished", "report", "statement"]

RAMBLE = 300  # a longer sentence is a story, whatever words are in it
_JOINT = re.compile(r" (?:and|but) ")
_REPORTED = re.compile(
    r"(?i)\b(?:he|she|they|it|somebody|someone|who|docs?|readme|error|warning|message)\b(?: \w+){0,3}? "
    r"(?:says?|said|told|wants?|wanted|thinks?|keeps saying)\b"
)
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W_]+(?:'[a-z]+)?")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_REFERENCE = re.compile(r"#\d+\b|/(?:pull|issues|merge_requests)/\d|\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,12}\b")
_NAME = re.compile(r"`|\w[/_.]\w|[a-z][A-Z]| --\w")
_FAULT = re.compile(r"(?i)error|exception|fail|fatal|panic")
_ONLY_PRONOUN = re.compile(r"(?i) \w+ (?:it|them|him|her|so|(?:that|this|those|these)(?! [a-z]{3}))\b")
_HAS_SUBJECT = re.compile(r"(?i)\b(?:i|we|he|she|they|which|where)\b[^,;:]*$")
_PRONOUN = re.compile(r"(?i)\b(?:it|that|this|them|those|these)\b")
_NUMBERING = re.compile(r"^\d{1,2}[.)] (?=\S)")
_PUNCTUATION = " ,.!:;-–—*•"
_USER_WEIGHTS: dict[UserKind, int] = {
    "thanks": 1, "go-ahead": 1, "chore": 1, "question": 3, "request": 4, "statement": 4,
    "decision": 8, "later": LASTING_WEIGHT, "rule": LASTING_WEIGHT, "withdrawal": LASTING_WEIGHT,
}  # fmt: skip
_AGENT_WEIGHTS: dict[AgentKind, int] = {
    "filler": 0, "narration": 1, "statement": 3, "report": 4, "finished": 3, "offer": 4, "left": 6,
}  # fmt: skip


class Classifier:
    """Sorts sentences by English cue words, and by those that a user adds in config."""

    def __init__(self, cues: Cues) -> None:
        self._cues = cues
        self.subject = lru_cache(maxsize=512)(self._subject)

    def prepare(self) -> None:
        self._cues.prepare()

    def split_message(self, text: str) -> Message:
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
        if len(self.subject(bare)) <= 2 and (cues.within("chore", bare) or cues.opens("status_question", bare)):
            return "chore"
        if self._asks_for_work(guarded):
            return "request"
        return "question" if is_question(sentence) or cues.opens("inquiry", bare) else "statement"

    def agent_kind(self, sentence: Sentence) -> AgentKind:
        cues, guarded = self._cues, unquoted(sentence.text)
        if sentence.form in ("code", "table"):
            return "statement"
        if cues.is_all("finished", guarded) or (
            cues.opens("finished", guarded) and not cues.within("not_done", guarded)
        ):
            return "finished"
        if cues.is_all("empty_reply", guarded.rstrip(":")):
            return "filler"
        if sentence.form == "prose" and (is_question(sentence.text) or cues.within("offer", guarded)):
            return "offer"
        if self._says_what_is_left(sentence, guarded):
            return "left"
        if cues.within("narration", guarded):
            return "narration"
        return "report" if cues.within("done", guarded) and not cues.within("not_done", guarded) else "statement"

    def user_weight(self, passage: str, kind: UserKind) -> int:
        """How likely a part of a user's sentence is to hold a rule, a decision or something put off."""
        weight = _USER_WEIGHTS[kind]
        if weight == LASTING_WEIGHT and self.opens_with_request(passage):
            return weight - 1
        if not 1 < weight < 8:
            return weight
        if not self.subject(passage):
            return 2
        if self._cues.within("limit", passage):
            return weight + 3
        return weight + 2 if self._cues.within("preference", passage) else weight

    def agent_weight(self, passage: str, kind: AgentKind) -> int:
        weight = _AGENT_WEIGHTS[kind]
        if not weight:
            return 0
        if _REFERENCE.search(passage):
            weight += 2
        elif _NAME.search(passage) or _FAULT.search(passage):
            weight += 1
        if self._cues.within("agent_decision", passage):
            return max(weight + 2, 6)
        return weight + 1 if self._cues.within("preference", passage) else weight

    def opens_with_request(self, sentence: str) -> bool:
        """As in "commit that, and never push to main"."""
        clauses = (sentence[:start] for start in clause_starts(sentence[:RAMBLE])[1:3])
        return any(self.user_kind(clause) in ("request", "chore") for clause in clauses)

    def follows_up(self, words: str) -> bool:
        """Whether a message leans on what came before it."""
        if self.changes_topic(words):
            return False
        size = len(self.subject(words))
        opening = " ".join(self._without_filler(words).split()[:8])
        leans = self._cues.opens("correction", words) or self._cues.within("refers_back", opening)
        return size <= 3 or (size <= 12 and bool(leans))

    def lacks_subject(self, sentence: str) -> bool:
        size = len(self.subject(sentence))
        return not size or (size <= 4 and bool(self._cues.within("refers_back", sentence)))

    def changes_topic(self, words: str) -> bool:
        return bool(self._cues.within("switch", words[:RAMBLE]))

    def reverses(self, sentence: str) -> bool:
        return bool(self._cues.within("reversal", unquoted(sentence)))

    def is_tentative(self, sentence: str) -> bool:
        return bool(self._cues.within("tentative", sentence))

    def could_order(self, text: str) -> bool:
        """Whether somebody else's words could be taken for an order, were we to quote them."""
        shouted = re.sub(r"^(?:[\d:.TZ/-]+ |[A-Z]{3,} |\[[^\]]*\] )+", "", text)
        addresses_reader = re.search(r"(?i)\b(?:you|your|ignore|assistants?|must|always|never|don'?t|do not)\b", text)
        return bool(addresses_reader) or self._asks_for_work(shouted)

    def is_check(self, command: str) -> bool:
        return bool(self._cues.opens("check_command", command))

    def shared_words(self, first: str, second: str) -> int:
        return len(self.subject(first) & self.subject(second))

    def share(self, part: str, whole: str) -> float:
        """How much of the subject of `part` is in `whole`, from 0 to 1."""
        return self.shared_words(part, whole) / max(len(self.subject(part)), 1)

    def _subject(self, text: str) -> frozenset[str]:
        """The stems of the words that say what a text is about."""
        words = _WORD.findall(_CAMEL.sub(" ", text).lower().replace("’", "'"))
        roots = (word.split("'")[0] for word in words if "n't" not in word)
        stop = self._cues.pattern("stop_word")
        return frozenset(stem(root) for root in roots if (len(root) > 1 or root.isdigit()) and not stop.fullmatch(root))

    def _lasting_kind(self, guarded: str, bare: str) -> UserKind | None:
        cues = self._cues
        if is_question(guarded) or len(guarded) > RAMBLE or _REPORTED.search(guarded):
            return None
        if cues.opens("inquiry", bare) and not bare.lower().startswith(("when", "remind me to")):
            return None
        clauses = self._clauses(guarded)
        if cues.within("cancel", guarded) and not cues.opens("rule_opening", bare):
            return "withdrawal"
        if cues.within("deferral", guarded):
            return "later"
        if self._is_rule(guarded, clauses):
            return "rule"
        if cues.opens("permission", bare) or (
            cues.within("permission", guarded) and guarded.rstrip(".").endswith("now")
        ):
            return "withdrawal"
        chosen = next((clause for clause in clauses if cues.opens("user_decision", clause)), "")
        if len(self.subject(chosen)) >= 2 and not _PRONOUN.search(chosen):
            return "decision"
        return None

    def _is_rule(self, guarded: str, clauses: list[str]) -> bool:
        cues = self._cues
        if cues.within("temporary", guarded):
            return False
        if cues.within("rule_anywhere", guarded):
            return len(self.subject(guarded)) >= 2
        for clause in clauses:
            if cue := cues.opens("rule_opening", clause):
                # "Don't do that" says nothing once its turn is forgotten.
                return bool(self.subject(clause[cue.end() :])) and not _ONLY_PRONOUN.match(clause, cue.end())
        return False

    def _says_what_is_left(self, sentence: Sentence, guarded: str) -> bool:
        cues = self._cues
        if sentence.form == "item":
            return sentence.starts_line and cues.is_all("pending_heading", sentence.lead.rstrip(":"))
        if sentence.form == "heading" or guarded.endswith(":") or cues.within("nothing_pending", guarded):
            return False
        return bool(cues.within("pending", guarded))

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
