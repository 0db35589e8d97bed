"""A turn that announces a step and stops needs a nudge, and gets one for as long as that helps."""

import pytest

from observer.actions.autopilot import nudge_due
from observer.agents.pipeline import Pipeline
from observer.agents.turns import announced_step
from observer.config.cues import Cues
from observer.config.schema import AgentSettings, Config
from observer.extraction.classifier import Classifier
from observer.extraction.observations import AgentSaid, Edited, FileRead, Interrupted, Job, TodoList, UserSaid
from observer.operations.needs import needs_of
from observer.sources.project_files import has_open_boxes
from observer.state.records import Act, AgentState, Seat
from observer.store.journal import Journal
from triggers.profile import built_in

TODOS = TodoList, (("Write the header", "done"), ("Write the rows", "open"))
STOPS = AgentSaid, "The header is written. Next, I'll write the rows.", True


class Work:
    def __init__(self, project="/p"):
        self.pipeline = Pipeline(Journal(AgentState("a")), built_in("claude"), Config(), Classifier(Cues({})))
        self.state, self.now = self.pipeline.journal.state, 1_800_000_000.0
        self.pipeline.sit(Seat("claude", project, "run"), self.now, running=True)
        self.take((UserSaid, "Add a CSV export"))

    def take(self, *steps):
        for kind, *fields in steps:
            self.now += 1
            self.pipeline.take([kind(self.now, *fields)], self.now)
        return self

    def needs(self, doing="idle", after=60):
        return needs_of(self.state, doing, self.now + after)

    def is_nudged(self):
        self.now += 10
        due = nudge_due(self.state, AgentSettings(max_actions=3), announced_step(self.state, has_open_boxes), self.now)
        if nudged := bool(due and not due.capped):
            self.state.acts.append(Act("nudge", self.now))
        return nudged


@pytest.mark.parametrize(
    ("steps", "needs"),
    [
        ([TODOS, STOPS], ["nudge"]),
        ([TODOS, (AgentSaid, "Now let me write the rows:", False)], ["nudge"]),
        ([TODOS, (AgentSaid, "The header is done. Now writing the rows.", True)], ["nudge"]),
        ([TODOS, (AgentSaid, "Now the rows:", True)], ["nudge"]),
        ([TODOS, (AgentSaid, "Now everything passes.", True)], []),
        ([STOPS], []),
        ([TODOS, (AgentSaid, "The header is written.", True)], []),
        ([TODOS, (AgentSaid, "Let me know what the rows should hold.", True)], []),
        ([TODOS, (AgentSaid, "I'll write the rows once the build is green.", True)], []),
        ([TODOS, (AgentSaid, "I'll write the rows next. Is that right?", True)], ["answer"]),
        ([TODOS, (Job, "1", "make", True), STOPS], []),
        ([TODOS, STOPS, (Interrupted,)], []),
        ([TODOS, STOPS, (Edited, "rows.py")], []),
    ],
)
def test_only_an_announced_step_with_open_work_needs_a_nudge(steps, needs):
    work = Work().take(*steps)
    assert work.needs() == needs
    assert "nudge" not in work.needs("busy") + work.needs(after=5)


def test_a_plan_files_open_boxes_count_as_open_work(tmp_path):
    work = Work(str(tmp_path)).take((FileRead, "docs/PLAN.md"), STOPS)
    (tmp_path / "docs").mkdir()
    for box, needs in (("[ ]", ["nudge"]), ("[x]", [])):
        (tmp_path / "docs/PLAN.md").write_text(f"- [x] Header\n- {box} Rows\n")
        assert work.needs() == needs


def test_nudges_end_without_progress_and_at_the_daily_cap():
    work = Work().take(TODOS, STOPS)
    assert work.is_nudged() and not work.is_nudged()
    assert work.take((Edited, "rows.py"), STOPS).is_nudged()
    assert not work.take((AgentSaid, "I will write the rows now.", True)).is_nudged()
    assert work.take((UserSaid, "Go on with the rows"), TODOS, STOPS).is_nudged()
    assert not work.take((Edited, "more.py"), STOPS).is_nudged()
