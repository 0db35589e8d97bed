"""A capsule being changed by extraction. What it gains and loses becomes one ledger row."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from observer.extraction.classifier import Classifier
from observer.redaction.masking import redact
from observer.state.fact_kinds import FACT_KINDS, FactKind
from observer.state.forgetting import covers, without_purged
from observer.state.records import Capsule, Data, Fact, Source, Speaker, Tombstone, fact_id
from observer.state.tags import CLOSING, Tag
from observer.text.abridging import Passage, stored
from observer.text.words import clip, one_line

LONGEST_FACT, LONGEST_KEY = 660, 80
RECENT = 24  # so many of the newest prompts stay, whatever they hold
RECENT_STEPS = 48  # likewise of remarks and calls
SLIGHT_REMARK = 100  # characters up to which a remark goes before the longer ones
KEPT_CLOSING = 40  # replies that closed a turn, beyond which they go like any other
_KEPT_TAGS = (*CLOSING, "plan")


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
        self.classifier = classifier
        self.source = source
        self.session = session
        self.project = capsule.project
        self.at = 0.0  # the time of the observation in hand

    def of(self, *kinds: FactKind) -> list[Fact]:
        return self._working.of(*kinds)

    def all(self) -> list[Fact]:
        return list(self._working.facts.values())

    def newest(self, *kinds: FactKind) -> Fact | None:
        return self._working.newest(*kinds)

    def open_since(self) -> float:
        return self._working.open_since()

    def fact(self, kind: FactKind, text: str, speaker: Speaker, tag: Tag = "", detail: str = "", key: str = "") -> Fact:
        """A fact of the observation in hand, which is not added yet."""
        text = self._short(text, LONGEST_FACT)
        detail = self._short(detail, LONGEST_FACT)
        key = self._short(key, LONGEST_KEY)
        turn = self.counters.turn
        return Fact(
            fact_id(kind, text), kind, text, self.at, speaker, self.source, self.session, turn, tag, detail, key=key
        )

    def message(self, kind: FactKind, passages: Sequence[Passage], room: int, speaker: Speaker, tag: Tag = "") -> Fact:
        """A part of the conversation, not added yet. The same words in another turn are another fact."""
        text, weights = stored(passages, room)
        text = without_purged(text, self._tombstones)
        identity = fact_id(f"{kind} {self.counters.turn}", text)
        return replace(self.fact(kind, "", speaker, tag), id=identity, text=text, weights=weights)

    def add(self, kind: FactKind, text: str, speaker: Speaker, tag: Tag = "", detail: str = "", key: str = "") -> None:
        self.put(self.fact(kind, text, speaker, tag, detail, key))

    def tally(self, fact: Fact) -> None:
        """Adds a fact that may come again. It then stands once, at its latest time, with a count."""
        known = self._working.facts.get(fact.id)
        self.put(replace(fact, count=max(known.count, 1) + 1 if known else 1))

    def put(self, fact: Fact) -> None:
        """Adds a fact, unless it is empty, forgotten or known from a later time. In a full kind, another makes room."""
        facts = self._working.facts
        known = facts.get(fact.id)
        if not (fact.text or fact.key) or (known and known.at > fact.at) or covers(fact, self._tombstones):
            return
        facts.pop(fact.id, None)
        facts[fact.id] = fact
        same = self.of(fact.kind)
        if len(same) > FACT_KINDS[fact.kind].cap:
            weakest = facts.pop(_weakest(same).id)
            if weakest.kind == "rule":
                self._over_cap[weakest.id] = weakest.at

    def amend(self, fact: Fact) -> None:
        """Changes a fact where it stands."""
        self._working.facts[fact.id] = fact

    def retire(self, facts: Iterable[Fact]) -> None:
        """Takes facts out of the draft. Newest means said last: nothing retires a fact that was said after it."""
        for fact in list(facts):
            if fact.at <= self.at:
                self._working.facts.pop(fact.id, None)

    def replace(self, kind: FactKind, text: str, speaker: Speaker, detail: str = "") -> None:
        """Makes this the only fact of its kind, unless a newer one is known."""
        self.retire(self.of(kind))
        if not self.of(kind):
            self.add(kind, text, speaker, detail=detail)

    def cleaned(self, text: str) -> str:
        """The text without secrets, and without what was purged."""
        return without_purged(redact(text), self._tombstones)

    def _short(self, text: str, longest: int) -> str:
        return clip(one_line(self.cleaned(text)), longest) if text else ""

    def changes(self) -> Data | None:
        """The data for a ledger row, or None if nothing has changed."""
        before, after = self._base.facts, self._working.facts
        data = Data(
            add=[fact for identity, fact in after.items() if before.get(identity) != fact],
            retire=[identity for identity in before if identity not in after],
            over_cap=self._over_cap,
            counters=self.counters if self.counters != self._base.counters else None,
        )
        return data if data.add or data.retire or data.counters else None


def _weakest(facts: list[Fact]) -> Fact:
    """The one that makes room in a kind that is full. They come oldest first, and of equals the oldest goes."""
    kind = facts[0].kind
    if kind == "prompt":
        return min(facts[1:-RECENT], key=lambda fact: fact.weight)  # the first sets the scene
    if kind == "reply":
        older = facts[:-RECENT_STEPS]
        closing = {fact.id for fact in [each for each in facts if each.tag in _KEPT_TAGS][-KEPT_CLOSING:]}
        others = [fact for fact in older if fact.id not in closing]
        return next((fact for fact in others if len(fact.text) <= SLIGHT_REMARK), (others or older)[0])
    if kind == "call":
        uneventful = (fact for fact in facts[:-RECENT_STEPS] if not (fact.tag or fact.detail or fact.count > 1))
        return next(uneventful, facts[0])
    if FACT_KINDS[kind].repeats:
        return min(facts[: -len(facts) // 3], key=lambda fact: fact.count > 1)
    return min(facts[:-1], key=lambda fact: fact.tag in ("commit", "typed"))
