"""The bank: what is offered to a person, and what their verdicts write to the vault and the ledger."""

from __future__ import annotations

from collections import Counter, defaultdict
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
from observer.state.records import AgentState, Banked, Data, Fact, Row, Unbanked, day, stamp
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
        return self.item.fact.tag if self.item.fact.kind == "note" else self.item.fact.kind

    @property
    def source(self) -> str:
        """Stands in its memory, so that a bank that was interrupted knows what it has written."""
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
        observed = [
            Unbanked(fact, capsule.project)
            for capsule in self.state.capsules.values()
            for fact in capsule.of("rule", "decision")
            if fact.id not in self.state.reviewed and fact.tag not in PASSING
            and not any(stems(fact.text) == stems(note.text) for note in capsule.notes(fact.kind))
        ]  # fmt: skip
        self.offers = list(map(self._offer, [*self.state.unbanked.values(), *observed]))
        self.stale = self._stale_memories() + [
            Stale(Unbanked(fact, capsule.project), f"{board} shows it as done", True)
            for capsule in self.state.capsules.values()
            for fact, board in done_on_boards(capsule, self.config.boards)[0]
        ]

    def _offer(self, item: Unbanked) -> Offer:
        own = item.fact.kind == "note" and item.fact.tag in ("lesson", "backlog")
        namespace = item.filing.get("namespace") or (
            f"agent:{self.state.name}" if own else project_namespace(item.project)
        )
        offer = Offer(item, item.fact.text, resolved(self.home, self.config, namespace))
        if any(memory.get("source") == offer.source for memory in self.vault.memories.values()):
            offer.verdict = "accept"
        return offer

    def _stale_memories(self) -> list[Stale]:
        scopes = [Scope.of(self.home, self.config, self.state.name, project) for project in self.state.capsules]
        found = [
            Stale(self.vault.memories[path], "it is done", True)
            for path in self.state.closed
            if path in self.vault.memories
        ]
        return found + [
            Stale(memory, "; ".join(doubts), False)
            for memory in self.vault.current()
            if memory.path not in self.state.closed and any(scope.allows(memory.namespace) for scope in scopes)
            and (doubts := memory.doubts(self.now))
        ]  # fmt: skip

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
            offer.verdict = "accept" if self.by == "person" or allowed else offer.verdict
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
        given |= {"author": "person" if fact.speaker == "user" else f"agent:{self.state.name}"}
        given |= {"supersedes": offer.supersedes.path} if offer.supersedes else {}
        body = given.pop("body", "").replace(fact.text, offer.text, 1)  # a proposed memory comes whole
        given |= {"description": ""} if offer.text != fact.text else {}
        memory = compose(offer.text, fact.at, self.config.vault.review_at(self.now), given, offer.item.project)
        return Memory("", memory.fields, body or memory.body)

    def write(self) -> list[str]:
        """Writes the vault, and returns the new memories' paths. Doing it again writes nothing twice."""
        accepted = [offer for offer in self.offers if offer.verdict == "accept"]
        memories = []
        for offer in accepted:
            if offer.kind == "charter":
                write_charter(self.home, offer.item.project, offer.text)
            else:
                memories.append(offer)
        judged = [
            (each.what, each.verdict) for each in self.stale if isinstance(each.what, Memory) and each.verdict != "wait"
        ]
        if not (memories or judged):
            return []
        added = []
        with writing(self.home) as vault:
            for offer in memories:
                if not offer.supersedes and (found := self.similar(offer, vault.read())) and found[1]:
                    offer.supersedes = found[0]
                added += [path for path, is_new in vault.add([self._memory(offer)]) if is_new]
            for memory, verdict in judged:
                if verdict == "accept":
                    vault.amend(memory.path, {"retired": day(self.now)}, f"Retire {memory.name}")
                else:
                    files = existing_paths(memory.body, memory.project)
                    checked = {
                        "review": day(self.config.vault.review_at(self.now)),
                        "checked": day(self.now),
                        "files": files,
                    }
                    vault.amend(memory.path, checked, f"Confirm {memory.name}")
        return added

    def rows(self) -> list[Row]:
        """None where nothing was settled, so that a second bank adds nothing."""
        settled = [offer for offer in self.offers if offer.verdict != "wait"]
        pruned = [each.what for each in self.stale if each.verdict == "accept"]
        judged = [each.what.path for each in self.stale if each.verdict != "wait" and isinstance(each.what, Memory)]
        if not (settled or pruned or judged or (self.state.status_changed and has_manifest(self.state))):
            return []
        counts = Counter(offer.verdict for offer in self.offers)
        author = self.by.partition(":")[0]
        banked = Banked(
            [offer.item.fact.id for offer in settled if offer.item.fact.kind == "note"],
            [offer.item.fact.id for offer in settled if offer.item.fact.kind != "note"],
            judged,
        )
        told = f"{counts['accept']} accepted, {counts['drop']} dropped, {len(pruned)} pruned, {counts['wait']} waiting"
        commit = Row(
            timestamp=stamp(self.now),
            event_code="COMMIT",
            event=f"Banked by {self._who()}: {told}.",
            data=Data(banked=banked),
        )
        commit.project = latest.project if (latest := self.state.latest()) else ""
        return [replace(row, source="note", author=author) for row in (*self._correction_rows(), commit)]

    def _who(self) -> str:
        return "a person" if self.by == "person" else f"the agent {self.by.partition(':')[2]}"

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
        """The handshake must not go on saying what a person has dropped, reworded or overturned."""
        fact = offer.item.fact
        project = offer.item.project
        capsule = self.state.capsule(project)
        if offer.verdict == "drop" and fact.id in capsule.facts:
            changes[project].retire.append(fact.id)
        elif offer.verdict == "accept" and offer.kind == "rule" and offer.item.filing.get("namespace"):
            changes[project].retire.append(fact.id)  # the vault gives it to those whom it covers
        elif offer.verdict == "accept" and offer.kind == "rule" and is_proposal(fact):
            changes[project].add.append(replace(fact, text=offer.text, speaker="user"))
        elif offer.verdict == "accept" and offer.text != fact.text and fact.id in capsule.facts:
            changes[project].add.append(replace(fact, text=offer.text))
        old: Fact | None = (
            capsule.facts.get(offer.supersedes.get("source").partition("-")[0]) if offer.supersedes else None
        )
        if old and offer.verdict == "accept":
            changes[project].retire.append(old.id)
