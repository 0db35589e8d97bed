"""A capsule being changed by extraction. What it gains and loses becomes one ledger row."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from observer.base.redact import redact
from observer.extraction.classifier import Classifier
from observer.state.forgetting import covers, without_purged
from observer.state.records import FORMAT, Capsule, Data, Fact, FactKind, Source, Speaker, Tombstone, fact_id
from observer.state.tags import Tag
from observer.text.abridging import Passage, stored
from observer.text.words import clip, one_line

LONGEST_FACT = 660
# These keep the capsule's size from growing with the session. What falls out is still in the ledger.
CAPS: dict[FactKind, int] = {
    "prompt": 70, "reply": 40, "screen": 40, "pending": 14, "todo": 20, "done": 24, "rule": 30,
    "decision": 16, "file": 30, "context": 8, "condition": 8, "job": 5,
}  # fmt: skip
DEFAULT_CAP = 3
RECENT_MESSAGES = 24  # these stay whatever they hold


class Draft:
    """A working copy of a capsule, with the means to add and retire facts."""

    def __init__(
        self,
        capsule: Capsule,
        classifier: Classifier,
        source: Source,
        session: str,
        tombstones: Sequence[Tombstone] = (),
    ) -> None:
        self._tombstones = tombstones
        self._base = capsule
        self._over_cap: dict[str, float] = {}
        self._working = replace(capsule, facts=dict(capsule.facts))
        self.counters = copy.copy(capsule.counters)
        self.classifier, self.source, self.session = classifier, source, session
        self.project = capsule.project
        self.at = 0.0  # the time of the observation in hand

    def of(self, *kinds: FactKind) -> list[Fact]:
        return self._working.of(*kinds)

    def all(self) -> list[Fact]:
        return list(self._working.facts.values())

    def newest(self, *kinds: FactKind) -> Fact | None:
        facts = self.of(*kinds)
        return facts[-1] if facts else None

    def noted(self, kind: str) -> list[Fact]:
        return self._working.notes(kind)

    def fact(self, kind: FactKind, text: str, speaker: Speaker, tag: Tag = "") -> Fact:
        """A fact of the observation in hand, which is not added yet."""
        text, turn = clip(one_line(self._cleaned(text)), LONGEST_FACT), self.counters.turn
        return Fact(fact_id(kind, text), kind, text, self.at, speaker, self.source, self.session, turn, tag, v=FORMAT)

    def add(self, kind: FactKind, text: str, speaker: Speaker, tag: Tag = "", detail: str = "", count: int = 0) -> None:
        self.put(replace(self.fact(kind, text, speaker, tag), detail=one_line(self._cleaned(detail)), count=count))

    def add_message(
        self, kind: FactKind, passages: Sequence[Passage], room: int, speaker: Speaker, tag: Tag = "", count: int = 0
    ) -> None:
        """A part of the conversation. Unlike other facts, the same words in another turn are another fact."""
        text, weights = stored(passages, room)
        text = without_purged(text, self._tombstones)
        identity = fact_id(f"{kind} {self.counters.turn}", text)
        self.put(replace(self.fact(kind, "", speaker, tag), id=identity, text=text, weights=weights, count=count))

    def put(self, fact: Fact) -> None:
        facts = self._working.facts
        known = facts.get(fact.id)
        if not fact.text or (known and known.at > fact.at) or covers(fact, self._tombstones):
            return
        facts.pop(fact.id, None)
        facts[fact.id] = fact
        same = self.of(fact.kind)
        if len(same) > CAPS.get(fact.kind, DEFAULT_CAP):
            protected = RECENT_MESSAGES if fact.kind in ("prompt", "reply") else 1
            weakest = facts.pop(min(same[:-protected], key=self._staying_power).id)
            if weakest.kind == "rule":
                self._over_cap[weakest.id] = weakest.at

    def amend(self, fact: Fact) -> None:
        self._working.facts[fact.id] = fact

    def recast(self, fact: Fact, kind: FactKind) -> None:
        self._working.facts.pop(fact.id, None)
        self.put(replace(fact, id=fact_id(kind, fact.text), kind=kind, tag="", detail="", v=FORMAT))

    def retire(self, facts: Iterable[Fact]) -> None:
        """Newest means said last: nothing retires a fact that was said after it."""
        for fact in list(facts):
            if fact.at <= self.at:
                self._working.facts.pop(fact.id, None)

    def replace(
        self, kind: FactKind, text: str, speaker: Speaker, tag: Tag = "", detail: str = "", count: int = 0
    ) -> None:
        self.retire(self.of(kind))
        if not self.of(kind):
            self.add(kind, text, speaker, tag, detail, count)

    def changes(self) -> Data | None:
        before, after = self._base.facts, self._working.facts
        data = Data(
            add=[fact for identity, fact in after.items() if before.get(identity) != fact],
            retire=[identity for identity in before if identity not in after],
            over_cap=self._over_cap,
            counters=self.counters if self.counters != self._base.counters else None,
        )
        return data if data.add or data.retire or data.counters else None

    def _cleaned(self, text: str) -> str:
        return without_purged(redact(text), self._tombstones)

    def _staying_power(self, fact: Fact) -> tuple[int, float]:
        """Of a kind that is full, the fact with the least goes."""
        if fact.kind == "prompt":
            return (9 if fact.turn == self.counters.work_from else fact.weight), fact.at
        if fact.kind == "reply":
            return fact.tag != "passing" or fact.weight >= 6, fact.at
        if fact.kind == "file":
            return fact.count > 1, fact.at
        return fact.tag in ("commit", "typed") or fact.speaker == "user", fact.at
