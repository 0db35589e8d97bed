"""The table of phases holds for the rows that are really written, and settings follow an agent's names."""

import copy

import pytest

from observer.agents.lifecycle import TRANSITIONS, Event, Phase, phase_of, row_for, unanswered_loss
from observer.agents.pipeline import Pipeline
from observer.agents.settings import with_aliases
from observer.config.cues import Cues
from observer.config.load import load_config
from observer.config.schema import Config
from observer.extraction.classifier import Classifier
from observer.state.records import Act, AgentState, Delivery, Seat
from observer.state.rows import act_row
from observer.store.journal import Journal
from triggers.profile import built_in

NOW = 1_800_000_000.0


def after(state, event):
    journal = Journal(copy.deepcopy(state))
    pipeline = Pipeline(journal, built_in("claude"), Config(), Classifier(Cues({})))
    if event is Event.STARTS:
        pipeline.sit(Seat("claude", "/p", "run", pid=1), NOW, running=True)
    elif event in (Event.ENDS, Event.IS_REBOOTED):
        if event is Event.IS_REBOOTED:
            journal.record(act_row(Act("reboot", NOW)))
        pipeline.leave(NOW, "process-gone")
    elif row := row_for(event, state, NOW):
        journal.record(row)
    return journal.state


def test_every_transition_leads_where_the_table_says():
    reached, waiting = {}, [AgentState("a")]
    while waiting:
        state = waiting.pop()
        if reached.setdefault(phase := phase_of(state, NOW), state) is not state:
            continue
        for event, moves in TRANSITIONS.items():
            if phase in moves:
                waiting.append(after(state, event))
                assert phase_of(waiting[-1], NOW) is moves[phase], (phase, event)
    assert set(reached) == set(Phase) and set(TRANSITIONS) == set(Event)
    assert row_for(Event.IS_DISMISSED, reached[Phase.RUNNING], NOW) is None
    assert row_for(Event.IS_DISMISSED, reached[Phase.RUNNING], NOW, is_there=lambda seat: False)
    assert row_for(Event.IS_OUTLIVED, reached[Phase.STOPPED], NOW) is None


@pytest.mark.parametrize(
    ("delivered", "compacted", "cleared", "loss"),
    [
        (None, 0, 0, "start"),
        ((120, 8), 0, 0, "start"),
        ((120, 7), 110, 0, None),
        ((120, 7), 130, 0, "compaction"),
        ((120, 7), 130, 140, "clear"),
        ((120, 7), 0, 123, None),
        (None, 90, 0, "start"),
    ],
)
def test_what_a_run_is_owed(delivered, compacted, cleared, loss):
    last = delivered and Delivery(delivered[0], "hook", 1, delivered[1])
    state = AgentState("a", delivered=last, compacted_at=compacted, cleared_at=cleared)
    assert unanswered_loss(state, pid=7, started=100) == loss


def test_a_renamed_agent_keeps_its_settings_and_its_opting_out(tmp_path):
    (tmp_path / "c.yaml").write_text("""
agents: {'*': {fallback: codex}, old: {fallback: null}, 'ci-*': {resume: true}, new: {turn_limit: 9}}
notify: [{tmux: true, agents: [old]}]
probes: [{name: db, port: 5, agents: [old]}]
""")
    config = with_aliases(load_config(tmp_path / "c.yaml"), {"old": "new", "ci-1": "build", "x": "y"})
    assert (config.agent("new").fallback, config.agent("new").turn_limit) == (None, 9)
    assert (config.agent("build").resume, config.agent("build").fallback) == (True, "codex")
    assert config.agent("y") == config.agent("anybody")
    assert config.notify[0].agents == config.probes[0].agents == ("new",)
