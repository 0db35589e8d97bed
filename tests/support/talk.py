"""Feeds a conversation to the pipeline, a second at a time."""

import re

from observer.agents.pipeline import Pipeline
from observer.config.cues import Cues
from observer.config.schema import Config
from observer.extraction import observations
from observer.extraction.classifier import Classifier
from observer.handshake.budget import Budget
from observer.handshake.render import render_handshake
from observer.state.records import AgentState, Seat
from observer.store.journal import Journal
from triggers.profile import built_in

START = 1_798_000_000.0
ORDERS = ("Current task", "Pending", "Standing rules")
_CLASSIFIER = Classifier(Cues())


def sections(handshake):
    return dict(re.findall(r"(?m)^## (.+)\n((?:(?!## ).*\n)*)", handshake))


class Talk:
    def __init__(self, journal=None, config=None, project="/srv/shop", now=START):
        self.journal, self.now = journal or Journal(AgentState("work")), now
        classifier = Classifier(Cues(config.cues)) if config else _CLASSIFIER
        self.pipeline = Pipeline(self.journal, built_in("claude"), config or Config(), classifier)
        self.pipeline.sit(Seat(program="claude", project=project, session="one"), self.now, running=True)

    def observe(self, kind, *fields):
        self.now += 1
        self.pipeline.observe([kind(self.now, *fields)], "transcript")
        return self

    def user(self, text):
        return self.observe(observations.UserSaid, text)

    def agent(self, text, closes_turn=True):
        return self.observe(observations.AgentSaid, text, closes_turn)

    def edit(self, path):
        return self.observe(observations.Edited, path)

    def tool(self, command, output="", failed=False):
        return self.observe(observations.ToolRan, command, output, failed)

    def todos(self, **items):
        return self.observe(observations.TodoList, tuple(items.items()))

    @property
    def handshake(self):
        return render_handshake("work", self.journal.capsule, self.now, Budget.of(self.pipeline.config.handshake_size))

    def under(self, *headings):
        return "".join(sections(self.handshake).get(heading, "") for heading in headings)
