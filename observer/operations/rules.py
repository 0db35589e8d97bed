"""Adds, lists and drops standing rules. A lasting one is a memory in the vault; an observed one is in a ledger."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from observer.base.errors import BadUsage, Refused
from observer.base.notes import drop_note, fault_in
from observer.base.project import project_of
from observer.memory.lasting import LastingMemoryCache
from observer.memory.namespaces import Scope, project_namespace, resolved
from observer.memory.rules import LONGEST_RULE, is_rule, rule_text
from observer.memory.vault.memory import compose
from observer.memory.vault.view import VaultView
from observer.memory.vault.writing import writing
from observer.operations.ownership import require_own
from observer.state.fold import is_proposal, keeps_past
from observer.state.records import AgentState, Fact, day, fact_id
from observer.store.agents import agent_names, agents_with_notes
from observer.text.words import clip, one_line
from observer.writer.pending_notes import with_pending
from observer.writer.requests import RulesChanged
from observer.writer.writer import submit

ID_LENGTH = 6


class ListedRule(msgspec.Struct):
    """One line of `rule list`."""

    id: str
    text: str
    status: str  # `standing`, `observed`, `proposed` or `past`
    namespace: str  # where it holds, or would if it were promoted
    date: str
    agent: str | None = None  # who heard or proposed it
    path: str | None = None  # in the vault


@dataclass(frozen=True)
class Rules:
    """The rules that one caller may see and change."""

    view: VaultView

    def listed(self) -> list[ListedRule]:
        """The vault's rules, and then those that only one agent knows."""
        standing = self._standing()
        found = list(standing)
        for state in self._states():
            for project, fact in _rules_known_to(state):
                scope = Scope.of(self.view.home, self.view.config, state.name, project)
                if not any(_same(rule.text, fact.text) and scope.allows(rule.namespace) for rule in standing):
                    found.append(self._of_agent(state, project, fact))
        return found

    def add(self, words: str, namespace: str | None, agent: str | None, why: str = "") -> tuple[ListedRule, bool]:
        """Adds a rule, or proposes it for an agent. Also returns whether it is new.

        `words` is a text, or the id of a rule to promote.
        """
        known = next((rule for rule in self.listed() if rule.id == words), None)
        if not known and re.fullmatch(rf"(?=.*\d)[0-9a-f]{{{ID_LENGTH}}}", words):
            raise Refused(f"no rule has the id `{words}`; `tmbridge rule list` shows them")
        text = known.text if known else one_line(words)
        if fault := fault_in("rule", text, why, ""):
            raise BadUsage(fault)
        if len(text) > LONGEST_RULE:
            raise BadUsage(f"a rule has at most {LONGEST_RULE} characters, and this has {len(text)}; split it")
        view = self.view
        where = view.namespace(namespace or (known.namespace if known else "project"))
        if same := [rule for rule in self._standing() if rule.namespace == where and _same(rule.text, text)]:
            return same[0], False
        now = time.time()
        if not view.caller.is_person:
            if not (proposer := view.caller.name or agent):
                raise Refused("only a person at a terminal adds a rule; to propose one, set TMBRIDGE_AGENT")
            require_own(view.home, view.caller, proposer)
            drop_note(view.home, proposer, view.caller, "rule", text, why=why, filing={"namespace": where})
            return ListedRule(_short_id(proposer, where, text), text, "proposed", where, day(now), proposer), True
        given = {"type": "feedback", "kind": "rule", "namespace": where, "why": why, "how": "Follow it."}
        project = project_of(os.getcwd()) if where == view.namespace("project") else ""
        memory = compose(text, now, view.config.vault.review_at(now), given | {"author": "person"}, project)
        written, _ = view.write([memory])
        path, _ = written[0]
        with suppress(Refused):  # the vault holds it, and a delivery looks there afresh
            submit(view.home, lambda: view.config, RulesChanged(), 60)
        return next(rule for rule in self._standing() if rule.path == path), True

    def drop(self, wanted: str) -> ListedRule:
        """Drops a rule, also from each agent that it covers and that has heard the same words."""
        view = self.view
        if not view.caller.is_person:
            raise Refused("only a person at a terminal drops a rule")
        rule = _only_match(self.listed(), wanted)
        copies: dict[str, list[tuple[str, str]]] = {}
        for state in self._states():
            for project, fact in _rules_known_to(state):
                covered = rule.path and Scope.of(view.home, view.config, state.name, project).allows(rule.namespace)
                if _same(fact.text, rule.text) and (covered or self._of_agent(state, project, fact).id == rule.id):
                    copies.setdefault(state.name, []).append((project, fact.id))
        if rule.path:
            with writing(view.home) as vault:
                vault.amend(rule.path, {"retired": day(time.time())}, f"Drop the rule: {clip(rule.text, 60)}")
        submit(view.home, lambda: view.config, RulesChanged(dropped=copies), 60)
        return rule

    def _standing(self) -> list[ListedRule]:
        view = self.view
        vault = view.read()
        found = []
        for memory in vault.current():
            if is_rule(memory) and view.scope.allows(memory.namespace):
                where = resolved(view.home, view.config, memory.namespace)
                identity = _short_id(memory.path)
                text = rule_text(vault, memory)
                found.append(ListedRule(identity, text, "standing", where, day(memory.at), path=memory.path))
        return found

    def _states(self) -> list[AgentState]:
        cache = LastingMemoryCache(self.view.home, self.view.config)
        names = dict.fromkeys([*agent_names(self.view.home), *agents_with_notes(self.view.home)])
        return [with_pending(cache, name) for name in names if self.view.scope.allows(f"agent:{name}")]

    def _of_agent(self, state: AgentState, project: str, fact: Fact) -> ListedRule:
        filing = state.unbanked[fact.id].filing if fact.id in state.unbanked else {}
        where = resolved(self.view.home, self.view.config, filing.get("namespace") or project_namespace(project))
        status = "past" if keeps_past(state) else "observed"
        if is_proposal(fact):
            status = "proposed"
        return ListedRule(_short_id(state.name, where, fact.text), fact.text, status, where, day(fact.at), state.name)


def _rules_known_to(state: AgentState) -> list[tuple[str, Fact]]:
    """The rules that an agent has heard or proposed, each with its project."""
    found = {(item.project, key): item.fact for key, item in state.unbanked.items() if item.fact.tag == "rule"}
    for project, capsule in state.capsules.items():
        found |= {(project, fact.id): fact for fact in (*capsule.of("rule"), *capsule.notes("rule"))}
    return [(project, fact) for (project, _), fact in found.items()]


def _short_id(*parts: str) -> str:
    return fact_id("rule", " ".join(parts))[:ID_LENGTH]


def _same(one: str, other: str) -> bool:
    return fact_id("rule", one) == fact_id("rule", other)


def _only_match(rules: list[ListedRule], wanted: str) -> ListedRule:
    words = one_line(wanted).lower()
    matches = (
        [rule for rule in rules if wanted in (rule.id, rule.path)]
        or [rule for rule in rules if _same(rule.text, wanted)]
        or [rule for rule in rules if words and words in rule.text.lower()]
    )
    ids = list(dict.fromkeys(rule.id for rule in matches))
    if not ids:
        raise Refused(f"no rule has the id or the words `{clip(wanted, 80)}`; `tmbridge rule list` shows them")
    if len(ids) > 1:
        raise Refused(f"{len(ids)} rules hold those words; give one id of: {', '.join(ids)}")
    return matches[0]
