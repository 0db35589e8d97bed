"""Notes, rules, forgetting, purging, renaming and merging in any order, against a model of sets of words."""

import json
import shutil
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from observer.base.errors import Refused
from observer.base.paths import HANDSHAKE, PENDING, agent_folder
from observer.config.schema import Config
from observer.state.forgetting import shown_row
from observer.store.agents import agent_names, load_agent, true_name
from observer.store.ledger import Ledger
from observer.writer.requests import ApplyNotes, Forget, Rename, RulesChanged
from observer.writer.writer import Writer

PICK = st.integers(0, 11)


@dataclass
class Known:
    names: list  # the last is the present one
    current: set = field(default_factory=set)
    dropped: set = field(default_factory=set)  # rules that only its log still shows


class Corrections(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home = tempfile.mkdtemp()
        self.writer = Writer(self.home, Config())
        self.agents = [Known([name]) for name in ("ann", "bob", "cy")]
        self.said, self.purged = [], set()

    def teardown(self):
        shutil.rmtree(self.home)

    def apply(self, request):
        time.sleep(0.012)  # a file's time is as coarse as the kernel's tick
        self.writer.apply(request, time.time())
        time.sleep(0.012)

    def agent(self, pick):
        known = self.agents[pick % len(self.agents)]
        return known, known.names[pick // 3 % len(known.names)]

    @initialize()
    def each_has_a_history(self):
        for pick, kind in enumerate(("open", "rule", "decision")):
            self.note(pick, kind)

    @rule(pick=PICK, kind=st.sampled_from(["open", "decision", "rule"]))
    def note(self, pick, kind):
        known, name = self.agent(pick)
        self.said.append(word := f"quince{len(self.said)}x")
        path = Path(agent_folder(self.home, name), PENDING, f"{len(self.said)}.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"kind": kind, "text": word, "project": "/shop", "author": "person"}))
        self.apply(ApplyNotes(agent=name))
        known.current.add(word)

    @rule(pick=PICK)
    def drop_a_rule(self, pick):
        known, name = self.agent(pick)
        for fact in self.writer.store(name).journal.state.capsule("/shop").notes("rule")[:1]:
            self.apply(RulesChanged(dropped={name: [("/shop", fact.id)]}))
            known.current.remove(fact.text)
            known.dropped.add(fact.text)

    @rule(pick=PICK, which=PICK, purge=st.booleans())
    def forget(self, pick, which, purge):
        known, name = self.agent(pick)
        if not (words := self.said if purge else sorted(known.current | known.dropped)):
            return
        word = words[which % len(words)]
        self.apply(Forget(agent=name, text=word, purge=purge))
        for each in self.agents if purge else [known]:
            each.current.discard(word)
            each.dropped.discard(word)
        if purge:
            self.purged.add(word)

    @rule(pick=PICK, purge=st.booleans())
    def forget_all(self, pick, purge):
        known, name = self.agent(pick)
        self.apply(Forget(agent=name, text="", purge=purge))
        if purge:
            self.purged |= known.current | known.dropped
        known.current, known.dropped = set(), set()

    @rule(pick=PICK, new=st.sampled_from(["ann", "bob", "dee", "eve"]))
    def rename(self, pick, new):
        known, name = self.agent(pick)
        if new == known.names[-1]:
            return
        if any(new in other.names for other in self.agents if other is not known):
            with pytest.raises(Refused, match="already an agent"):
                self.apply(Rename(agent=name, new=new))
        else:
            self.apply(Rename(agent=name, new=new))
            known.names = [*(each for each in known.names if each != new), new]

    @precondition(lambda self: len(self.agents) > 1)
    @rule(pick=PICK, step=st.sampled_from([1, -1]))
    def merge(self, pick, step):
        (source, name), (target, into) = self.agent(pick), self.agent(pick + step)
        self.apply(Rename(agent=name, new=into, merge=True))
        self.agents.remove(source)
        target.names = source.names + target.names
        target.current |= source.current
        target.dropped |= source.dropped

    @rule(cleanly=st.booleans())
    def reload(self, cleanly):
        for name in list(self.writer.stores) if cleanly else ():
            self.writer.unload(name)
        self.writer = Writer(self.home, Config())

    def words_in(self, text):
        return {word for word in self.said if word in text}

    @invariant()
    def every_name_leads_to_its_agent(self):
        assert sorted(agent_names(self.home)) == sorted(known.names[-1] for known in self.agents)
        for known in self.agents:
            assert {true_name(self.home, name) for name in known.names} == {known.names[-1]}

    @invariant()
    def memory_disk_handshake_and_log_agree_with_the_model(self):
        for known in self.agents:
            folder, state = agent_folder(self.home, known.names[-1]), load_agent(self.home, known.names[-1]).state
            assert self.words_in(str(state)) == known.current
            if store := self.writer.stores.get(known.names[-1]):
                assert store.journal.state.capsules == state.capsules
            assert self.words_in(Path(folder, HANDSHAKE).read_text()) == known.current
            shown = [shown_row(row, state.tombstones) for row in Ledger(folder).rows()]
            assert self.words_in(str(shown)) == known.current | known.dropped

    @invariant()
    def no_file_holds_a_purged_word(self):
        for path in Path(self.home).rglob("*") if self.purged else ():
            assert not (path.is_file() and self.words_in(path.read_text(errors="replace")) & self.purged), path


TestCorrections = Corrections.TestCase
TestCorrections.settings = settings(max_examples=10, stateful_step_count=12, derandomize=True, phases=[Phase.generate])
