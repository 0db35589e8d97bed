"""The bank: what is offered to a person, and what their verdicts write to the vault and the ledger."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from observer.config.schema import Config
from observer.memory.freshness import done_on_boards
from observer.memory.lasting import write_charter
from observer.memory.namespaces import Scope, may_write, project_namespace, resolved
from observer.memory.vault.memory import Memory, compose, existing_paths
from observer.memory.vault.reading import Contents
from observer.memory.vault.writing import writing
from observer.state.fold import has_manifest, is_proposal
from observer.state.notes import kind_of
from observer.state.records import AgentState, Banked, Capsule, Data, Fact, Row, Unbanked, day, stamp
from observer.text.words import stems

Verdict = Literal["accept", "drop", "wait"]
_TYPES = {"rule": "feedback", "lesson": "feedback", "reference": "reference"}
PASSING = ("temporary", "passing", "withdrawal", "soft")


@dataclass
class Offer:
    """One item that the bank offers as lasting memory, with its verdict."""

    item: Unbanked
    text: str
    namespace: str
    supersedes: Memory | None = None
    verdict: Verdict = "wait"

    @property
    def kind(self) -> str:
        return kind_of(self.item.fact)

    @property
    def source(self) -> str:
        """What its memory is known by, so that a bank that was interrupted knows what it has written."""
        return f"{self.item.fact.id}-{int(self.item.fact.at * 1000)}"


@dataclass
class Stale:
    """A memory that needs a check, or an item that is finished. `accept` prunes it, and `drop` confirms it."""

    what: Memory | Unbanked
    reason: str
    certain: bool
    verdict: Verdict = "wait"

    @property
    def text(self) -> str:
        return self.what.description if isinstance(self.what, Memory) else self.what.fact.text


@dataclass
class Bank:
    """One run of `bank`: the offers and stale items, and what their verdicts write."""

    home: str
    config: Config
    state: AgentState
    vault: Contents
    now: float
    by: str  # `person`, or `agent:NAME`
    offers: list[Offer] = field(init=False)
    stale: list[Stale] = field(init=False)

    def __post_init__(self) -> None:
        capsules = self.state.capsules.values()
        observed = [Unbanked(fact, capsule.project) for capsule in capsules for fact in self._observed(capsule)]
        self.offers = list(map(self._offer, [*self.state.unbanked.values(), *observed]))
        written = {memory.get("source") for memory in self.vault.memories.values()}
        for offer in self.offers:
            if offer.source in written:
                offer.verdict = "accept"
        self.stale = self._stale_memories() + [
            Stale(Unbanked(fact, capsule.project), f"{board} shows it as done", True)
            for capsule in capsules
            for fact, board in done_on_boards(capsule, self.config.boards)[0]
        ]

    def _observed(self, capsule: Capsule) -> Iterator[Fact]:
        """The lasting rules and decisions that were only observed, and that no bank has dealt with."""
        for fact in capsule.of("rule", "decision"):
            is_noted = any(stems(fact.text) == stems(note.text) for note in capsule.notes(fact.kind))
            if not (is_noted or fact.id in self.state.reviewed or fact.tag in PASSING):
                yield fact

    def _offer(self, item: Unbanked) -> Offer:
        is_own = kind_of(item.fact) in ("lesson", "backlog")
        usual = f"agent:{self.state.name}" if is_own else project_namespace(item.project)
        return Offer(item, item.fact.text, resolved(self.home, self.config, item.filing.get("namespace") or usual))

    def _stale_memories(self) -> list[Stale]:
        scopes = [Scope.of(self.home, self.config, self.state.name, project) for project in self.state.capsules]
        memories = self.vault.memories
        found = [Stale(memories[path], "it is done", True) for path in self.state.closed if path in memories]
        for memory in self.vault.current():
            is_readable = any(scope.allows(memory.namespace) for scope in scopes)
            if is_readable and memory.path not in self.state.closed and (doubts := memory.doubts(self.now)):
                found.append(Stale(memory, "; ".join(doubts), False))
        return found

    def similar(self, offer: Offer, vault: Contents | None = None) -> tuple[Memory, bool] | None:
        """An older memory on the same subject, and whether this one plainly overturns it."""
        new = stems(offer.text)
        rejected = stems(offer.item.fact.rejected)
        for memory in reversed((vault or self.vault).current()):
            old = stems(memory.description)
            if memory.namespace == offer.namespace and memory.get("kind") == offer.kind and old != new and old & new:
                if (old - new) and (old - new) <= rejected and memory.at <= offer.item.fact.at:
                    return memory, True
                if len(old & new) >= max(2, 0.6 * len(old)):
                    return memory, False
        return None

    def accept_all(self) -> None:
        """Accepts each offer that the approver may accept.

        An agent approves no rule or charter of its own, and writes nothing that is another's.
        """
        agent = self.by.partition(":")[2] or self.state.name
        for offer in self.offers:
            allowed = not is_proposal(offer.item.fact) and may_write(self.home, self.config, agent, self._memory(offer))
            if allowed or self.by == "person":
                offer.verdict = "accept"
        for each in self.stale:
            each.verdict = "accept" if each.certain else "wait"

    def _memory(self, offer: Offer) -> Memory:
        fact = offer.item.fact
        given = {
            "type": _TYPES.get(offer.kind, "project"),
            "kind": offer.kind,
            "why": fact.why,
            "rejected": fact.rejected,
        }
        given |= offer.item.filing | {"namespace": offer.namespace, "source": offer.source, "approved_by": self.by}
        given["author"] = "person" if fact.speaker == "user" else f"agent:{self.state.name}"
        if offer.supersedes:
            given["supersedes"] = offer.supersedes.path
        if offer.text != fact.text:
            given.pop("description", None)
        body = given.pop("body", "").replace(fact.text, offer.text, 1)  # a proposed memory comes whole
        memory = compose(offer.text, fact.at, self.config.vault.review_at(self.now), given, offer.item.project)
        return Memory("", memory.fields, body or memory.body)

    def write(self) -> list[str]:
        """Writes the vault, and returns the new memories' paths. Doing it again writes nothing twice."""
        accepted = []
        for offer in self.offers:
            if offer.verdict == "accept" and offer.kind == "charter":
                write_charter(self.home, offer.item.project, offer.text)
            elif offer.verdict == "accept":
                accepted.append(offer)
        if not (accepted or self._judged_memories()):
            return []
        added = []
        with writing(self.home) as vault:
            for offer in accepted:
                if not offer.supersedes and (found := self.similar(offer, vault.read())) and found[1]:
                    offer.supersedes = found[0]
                added += [path for path, is_new in vault.add([self._memory(offer)]) if is_new]
            for memory, verdict in self._judged_memories():
                if verdict == "accept":
                    vault.amend(memory.path, {"retired": day(self.now)}, f"Retire {memory.name}")
                else:
                    review = day(self.config.vault.review_at(self.now))
                    files = existing_paths(memory.body, memory.project)
                    checked = {"review": review, "checked": day(self.now), "files": files}
                    vault.amend(memory.path, checked, f"Confirm {memory.name}")
        return added

    def _judged_memories(self) -> list[tuple[Memory, Verdict]]:
        return [
            (each.what, each.verdict) for each in self.stale if isinstance(each.what, Memory) and each.verdict != "wait"
        ]

    def rows(self) -> list[Row]:
        """The ledger rows for the verdicts. There are none if nothing was settled, so a second bank adds nothing."""
        settled = [offer for offer in self.offers if offer.verdict != "wait"]
        pruned = [each.what for each in self.stale if each.verdict == "accept"]
        judged = [memory.path for memory, _ in self._judged_memories()]
        if not (settled or pruned or judged or (self.state.status_changed and has_manifest(self.state))):
            return []
        counts = Counter(offer.verdict for offer in self.offers)
        author, _, agent = self.by.partition(":")
        who = "a person" if self.by == "person" else f"the agent {agent}"
        banked = Banked(
            [offer.item.fact.id for offer in settled if offer.item.fact.kind == "note"],
            [offer.item.fact.id for offer in settled if offer.item.fact.kind != "note"],
            judged,
        )
        told = f"{counts['accept']} accepted, {counts['drop']} dropped, {len(pruned)} pruned, {counts['wait']} waiting"
        event = f"Banked by {who}: {told}."
        commit = Row(timestamp=stamp(self.now), event_code="COMMIT", event=event, data=Data(banked=banked))
        if latest := self.state.latest():
            commit.project = latest.project
        return [replace(row, source="note", author=author) for row in (*self._correction_rows(), commit)]

    def _correction_rows(self) -> list[Row]:
        changes: dict[str, Data] = defaultdict(Data)
        for offer in self.offers:
            if offer.verdict != "wait" and offer.item.fact.kind == "note":
                self._follow_verdict(offer, changes)
        for each in self.stale:
            if each.verdict == "accept" and isinstance(each.what, Unbanked):
                changes[each.what.project].retire.append(each.what.fact.id)
        return [
            Row(timestamp=stamp(self.now), event="Notes were corrected at the bank.", project=project, data=data)
            for project, data in changes.items()
        ]

    def _follow_verdict(self, offer: Offer, changes: dict[str, Data]) -> None:
        """Adds to `changes`, so that the handshake stops saying what a person has dropped, reworded or overturned."""
        fact = offer.item.fact
        project = offer.item.project
        current = self.state.capsule(project).facts
        if offer.verdict == "drop":
            if fact.id in current:
                changes[project].retire.append(fact.id)
            return
        if offer.kind == "rule" and offer.item.filing.get("namespace"):
            changes[project].retire.append(fact.id)  # the vault gives it to those whom it covers
        elif offer.kind == "rule" and is_proposal(fact):
            changes[project].add.append(replace(fact, text=offer.text, speaker="user"))
        elif offer.text != fact.text and fact.id in current:
            changes[project].add.append(replace(fact, text=offer.text))
        if offer.supersedes and (old := offer.supersedes.get("source").partition("-")[0]) in current:
            changes[project].retire.append(old)
