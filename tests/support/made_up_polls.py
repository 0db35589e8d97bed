"""A fleet and its seating that need no tmux."""

import time
from dataclasses import replace

from observer.config.schema import Config
from observer.daemon.fleet import Fleet
from observer.daemon.paneless import Paneless
from observer.daemon.seating import Seating
from observer.sources.processes import AgentProcess, Occupant
from observer.sources.tmux.panes import Pane
from observer.sources.tmux.poller import Poll, Sample
from observer.writer.requests import Rename
from observer.writer.writer import Writer
from triggers.view import Screen

NO_SUCH_PID = 1 << 23


class Daemon:
    def __init__(self, root, config=None):
        self.folder = str(root)
        self.fleet = Fleet(Writer(str(root / "state"), config or Config()), lambda work, then: None)
        self.seating = Seating(self.fleet, Paneless(self.fleet), "t")

    def sample(self, number=1, session="work", **process):
        pane = Pane(
            id=f"%{number}",
            activity=0,
            server=f"{NO_SUCH_PID}-1",
            pid=NO_SUCH_PID + 100 + number,
            width=80,
            height=24,
            history=0,
            dead=False,
            window_index=str(number),
            pane_index="0",
            session=session,
            window_name="w",
        )
        agent = AgentProcess(
            pid=NO_SUCH_PID + number, started=100.0, program="claude", folder=self.folder, command=("claude",)
        )
        return Sample(pane, Occupant(agent=replace(agent, **process)), None, self.folder, Screen([""], 80), wanted=True)

    def poll(self, *samples, server=f"{NO_SUCH_PID}-1"):
        self.seating.take(Poll(server, frozenset(each.pane.id for each in samples), list(samples)), time.time())
        for store in self.fleet.writer.stores.values():
            store.save(time.time())

    def rename(self, old, new, merge=False):
        self.fleet.writer.apply(Rename(agent=old, new=new, merge=merge), time.time())
        self.fleet.corrected()
